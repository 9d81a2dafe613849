"""`rig export`: a folder that can leave the lab."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rig.cli.terminal import flag, progress_bars
from rig.errors import RigError

app = typer.Typer()

_UNMEASURED = "For what has no results yet"


@app.command()
def export(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", help="Trials, studies, results, visits' sheets or files of points."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or an earlier export to replace.")],
    videos: Annotated[
        bool, typer.Option("--videos", help="Also the videos, with heads covered and no sound.")
    ] = False,
    key: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The key to the codes; by default ~/.surround-rig/export-key.json."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="A word, or a label's name, to leave as typed; repeat for each."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The pose model that looks for bystanders, and measures new videos.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu or cuda.")] = None,
    calibration: Annotated[
        Path | None, flag(_UNMEASURED, "Ours or another tool's; else the nearest.")
    ] = None,
    skeleton: Annotated[str | None, flag(_UNMEASURED, "Of the keypoints: body-25b… or a TOML file.")] = None,
    fps: Annotated[float | None, flag(_UNMEASURED, "The rate of keypoints, images or points.")] = None,
    unit: Annotated[str | None, flag(_UNMEASURED, "m, cm or mm.")] = None,
    up: Annotated[str | None, flag(_UNMEASURED, "The vertical: x, y, z, -y… or none.")] = None,
) -> None:
    """A folder that can leave the lab: codes for names, and no pictures, dates or paths."""
    from rig.pipeline.export.folder import export_folder
    from rig.pipeline.options import absolute_if_path, lab_defaults
    from rig.store.settings import load_settings

    usual = lab_defaults(load_settings())
    options = replace(
        usual,
        model=absolute_if_path(model),
        device=device or usual.device,
        calibration=calibration and calibration.absolute(),
        skeleton=absolute_if_path(skeleton),
        fps=fps,
        unit=unit,
        up=up,
    )
    with progress_bars() as progress:
        done = export_folder(inputs, out, videos, key, keep or (), options, progress)
    for source, folder in done.trials.items():
        print(f"{folder.relative_to(done.folder)}  {source}")
    for sheet in done.contact_sheets:
        print(f"Contact sheet: {sheet}")
    print(f"Export: {done.folder}\nKey: {done.key} (keep it, and never send it)")
    if done.contact_sheets:
        print(
            "A head may have been missed. Look over each contact sheet, and play the videos, before sending."
        )
    print("This does not make the data anonymous: people can be known by their build and their movement.")
    for source, problem in done.failed.items():
        print(f"Not exported: {source}: {problem}", file=sys.stderr)
    if done.failed:
        raise RigError("exports_failed", failed=len(done.failed), count=len(done.failed) + len(done.trials))
