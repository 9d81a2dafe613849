"""`rig plan`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rig.cli.terminal import AsJson, flag, progress_bars
from rig.errors import InputError

app = typer.Typer()

_IMAGINED, _RECORDED = "An imagined rig", "A recorded trial"


@app.command()
def plan(
    trial: Annotated[
        Path | None, typer.Argument(help="A recorded trial, to try subsets of its cameras.")
    ] = None,
    calibration: Annotated[Path | None, typer.Option(help="The rig to judge, or the trial's.")] = None,
    room: Annotated[
        str | None,
        typer.Option("--room-m", "--room", metavar="8x4", help="The floor's two sides, in metres."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Draw the floor's map on this HTML page too.")] = None,
    cams: Annotated[int | None, flag(_IMAGINED, "How many cameras; 6 by default.")] = None,
    radius_m: Annotated[
        float | None, flag(_IMAGINED, "Their distance; 3, or to the room's walls.", "--radius-m", "--radius")
    ] = None,
    arc_deg: Annotated[
        float | None, flag(_IMAGINED, "The arc that they span; 360 by default.", "--arc-deg", "--arc")
    ] = None,
    at: Annotated[
        list[str] | None,
        flag(_IMAGINED, "A camera's place, in metres from the middle; repeat it.", metavar="X,Y"),
    ] = None,
    upright: Annotated[bool, flag(_IMAGINED, "Their pictures are taller than wide.", "--upright")] = False,
    noise_px: Annotated[float, typer.Option(help="The simulated keypoints' scatter.")] = 3.0,
    skeleton: Annotated[str | None, flag(_RECORDED, "As for `rig replay`.")] = None,
    model: Annotated[str | None, flag(_RECORDED, "As for `rig replay`.")] = None,
    fps: Annotated[float | None, flag(_RECORDED, "As for `rig replay`.")] = None,
    person: Annotated[int | None, flag(_RECORDED, "As for `rig replay`.")] = None,
    pairs: Annotated[list[str] | None, flag(_RECORDED, "As for `rig replay`.", "--map")] = None,
    offset: Annotated[list[str] | None, flag(_RECORDED, "As for `rig replay`.")] = None,
    unit: Annotated[str | None, typer.Option(help="The calibration's unit: m, cm or mm.")] = None,
    as_json: AsJson = False,
) -> None:
    """What a camera layout can and can't measure, and where on the floor, before it is built."""
    from rig.formats.calibration import read_calibration
    from rig.pipeline import planning
    from rig.pipeline.options import lab_defaults, parse_offsets
    from rig.report.floor_map import floor_text
    from rig.report.planning import plan_text, subsets_text
    from rig.simulate.floor_map import floor_map, in_room_frame
    from rig.store.pairing import parse_map
    from rig.store.settings import load_settings

    on_an_arc = (cams, radius_m, arc_deg) != (None, None, None)
    if (trial or calibration) and (on_an_arc or at or upright):
        raise InputError("imagined_rig_with_calibration")
    if at and on_an_arc:
        raise InputError("places_and_arc")
    if trial and trial.is_file() and calibration is None:
        trial, calibration = None, trial
    if trial and (room or out):
        raise InputError("map_of_a_trial")
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError("map_is_a_page", path=out)
    if trial:
        options = replace(
            lab_defaults(load_settings()),
            calibration=calibration,
            model=model,
            skeleton=skeleton,
            person=person,
            map=parse_map(pairs or []),
            offsets_s=parse_offsets(offset or []),
            fps=fps,
            unit=unit,
        )
        with progress_bars() as progress:
            content = planning.plan_subsets(trial, options, progress)
        print(json.dumps(content, indent=2) if as_json else subsets_text(content))
        return
    room_m = None if room is None else planning.parse_room(room)
    if calibration:
        rig = read_calibration(calibration, unit)
    elif at:
        rig = planning.layout_at(at, room_m, upright)
    else:
        rig = planning.layout(cams, radius_m, arc_deg, room_m, upright)
    with progress_bars() as progress:
        content = planning.plan(rig, noise_px, progress)
    floor = floor_map(in_room_frame(rig, room_m) if calibration else rig, room_m, noise_px)
    if out:
        planning.write_floor_page(floor, out)
    if as_json:
        print(json.dumps(content | {"floor": planning.floor_as_json(floor)}, indent=2))
    else:
        print(plan_text(content), floor_text(floor), *[f"Wrote {out}"] * bool(out), sep="\n\n")
