"""`rig gait`."""

from pathlib import Path
from typing import Annotated

import typer

from rig.cli.terminal import (
    AsJson,
    BiasFlag,
    End,
    MassKg,
    Signals,
    SignalsOffset,
    Start,
    bias_flag,
    flag,
    signal_flags,
)

app = typer.Typer()

_CHOOSING, _MEASURING = "Choosing among a folder's trials", "Measuring a trial or a file of points"


@app.command()
def gait(
    inputs: Annotated[
        list[Path], typer.Argument(help="One person's trials, results, or files of 3D points.")
    ],
    out: Annotated[Path | None, typer.Option(help="The folder to write; by default INPUT-gait here.")] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The lab's own controls, to draw as a band.")
    ] = None,
    previous: Annotated[
        Path | None, typer.Option(help="An earlier visit's gait folder, sheet or walks.")
    ] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the events from this table, like events.csv.")
    ] = None,
    movement: Annotated[
        str | None,
        typer.Option(help="walk or run: which strides count. By default the label's, or the commoner."),
    ] = None,
    start: Start = None,
    end: End = None,
    bias: BiasFlag = None,
    as_json: AsJson = False,
    subject: Annotated[str | None, flag(_CHOOSING, "Whose trials.")] = None,
    date: Annotated[list[str] | None, flag(_CHOOSING, "Which day's.", metavar="YYYY-MM-DD")] = None,
    calibration: Annotated[Path | None, flag(_MEASURING, "The cameras' calibration.")] = None,
    model: Annotated[str | None, flag(_MEASURING, "The pose model for videos.")] = None,
    camera: Annotated[str | None, flag(_MEASURING, "Use this one side-on camera alone.")] = None,
    person: Annotated[
        str | None, flag(_MEASURING, "Which person: from 1 in pictures, or NAME of a file's NAME:point.")
    ] = None,
    skeleton: Annotated[str | None, flag(_MEASURING, "The skeleton that names the points.")] = None,
    fps: Annotated[float | None, flag(_MEASURING, "The rate of files that hold none.")] = None,
    up: Annotated[str | None, flag(_MEASURING, "The vertical: x, y, z, -y… or none.")] = None,
    unit: Annotated[str | None, flag(_MEASURING, "m, cm or mm, overruling the file.")] = None,
    signals: Signals = None,
    signals_offset: SignalsOffset = None,
    mass_kg: MassKg = None,
) -> None:
    """Foot strikes, strides and gait cycles of one person's walks or runs, on one page."""
    from dataclasses import replace

    import msgspec

    from rig.analyses.gait.page import PAGE, gait_text
    from rig.pipeline.gait import gait
    from rig.pipeline.options import lab_defaults
    from rig.store.settings import load_settings

    first = inputs[0].resolve()
    out = out or Path(f"{(first.parent if first.name == 'results' else first).stem}-gait")
    options = replace(
        lab_defaults(load_settings()),
        calibration=calibration,
        model=model,
        camera=camera,
        skeleton=skeleton,
        fps=fps,
        up=up,
        unit=unit,
        start_s=start,
        end_s=end,
        bias=bias_flag(bias),
        **signal_flags(signals, signals_offset, mass_kg),
    )
    summary = gait(
        inputs,
        out,
        reference=reference,
        previous=previous,
        events=events,
        movement=movement,
        subject=subject,
        dates=date or (),
        **vars(options) | {"person": person},
    ).summary
    print(msgspec.json.encode(summary).decode() if as_json else f"{gait_text(summary)}\nPage: {out / PAGE}")
