"""A folder of gait files. `docs/how-to/gait.md` describes them."""

from pathlib import Path
from typing import cast

import msgspec

from rig.analyses.gait.analysis import ANALYSIS as GAIT
from rig.analyses.gait.summary import Walks
from rig.analyses.gait.tables import gait_folder
from rig.errors import InputError
from rig.formats.c3d import c3d_notes, fits_c3d, write_c3d
from rig.model.clinic import Clinic
from rig.model.gait import GAIT_VERSION, PARAMETERS_OF, GaitSummary, mode_of
from rig.model.motion import Points
from rig.store.analysis_folders import fill_folder
from rig.store.event_tables import (
    check_read,
    recordings_in,
)
from rig.store.staging import staged_folder

SUMMARY = "gait.json"


def write_gait(
    folder: Path, walks: Walks, summary: GaitSummary, table: Path | None = None, clinic: Clinic | None = None
) -> GaitSummary:
    """Gives the summary as it was written. `table` is the user's own `events.csv`."""
    summary, (result, gait), *others = summary.copy(), *walks.values()
    points = result.source if isinstance(result.source, Points) and not others else None
    if points:
        lost = [note for note in c3d_notes(points, gait.events) if note.text not in summary["notes"]]
        summary["notes"] = [*summary["notes"], *(note.text for note in lost)]
        summary["findings"] = [*summary.get("findings", ()), *(note.stored() for note in lost)]
    trials = {name: (result, gait.events) for name, (result, gait) in walks.items()}
    with staged_folder(folder, GAIT.name, check_read) as stage:
        figures = fill_folder(stage, GAIT, trials, gait_folder(walks, summary), table, clinic)
        if points and fits_c3d(points):
            write_c3d(stage / "points.c3d", points, gait.events, result.kinetics)
    return cast(GaitSummary, figures)


def read_gait(path: Path) -> GaitSummary:
    file = path / SUMMARY if path.is_dir() else path
    try:
        content = msgspec.json.decode(file.read_bytes())
        if content["format_version"] <= GAIT_VERSION:
            summary = msgspec.convert(content, GaitSummary)
            if (
                summary["parameters"].keys() != set(PARAMETERS_OF[mode_of(summary)])
                or len(summary["strides"]) != 2
            ):
                raise ValueError("figures are missing")
            return summary
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError("gait_damaged", file=file, cause=error) from None
    raise InputError("written_by_newer_release", path=file)


def recordings_of(summary: GaitSummary) -> set[str]:
    """A key for each of its recordings, which a copy shares, and another person in that recording does not.

    Points that a program brought have no hash, so their footprints and events stand for one.
    """
    return {
        f"{digest} {trial.get('person', '').casefold()}"
        for trial in summary["trials"]
        for digest in recordings_in(trial["inputs"])
        or [msgspec.json.encode([trial["events"], trial["footprints"]], order="sorted").decode()]
    }
