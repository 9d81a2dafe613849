"""`rig visit`: one person's trials as one sheet."""

import logging
import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from rig.angles.visit import sheet, tested
from rig.errors import InputError
from rig.formats.tables import write_csv
from rig.pipeline.folders import unused_folder
from rig.pipeline.replay.layout import only_trial
from rig.pipeline.replay.options import ReplayOptions
from rig.pipeline.replay.plan import plan_replay
from rig.pipeline.replay.trial import run_plan
from rig.pipeline.results.folder import find_results, read_results, read_summary, write_json
from rig.pipeline.results.point_file import angles_from_file
from rig.pipeline.results.result import Result, with_neutral
from rig.pipeline.results.shapes import check_visit
from rig.pipeline.results.staging import our_files, staged_folder
from rig.report.visit import visit_page, visit_table

log = logging.getLogger(__name__)

_VERSION = 1


def visit(
    trials: Sequence[str | PathLike[str]],
    previous: Sequence[str | PathLike[str]] = (),
    labels: Mapping[str, str] | None = None,
    neutral: str | PathLike[str] | None = None,
    options: ReplayOptions | None = None,
) -> dict[str, Any]:
    """The content of `visit.json`, from trials, their results folders, or files of 3D points.

    `previous` is an earlier visit's folder, or its trials. `labels` maps a trial's name to `MOVEMENT:SIDE`.
    `neutral` is a standing trial to take this visit's zero from. `options` measure a trial without results.
    """
    labels, options = labels or {}, options or ReplayOptions()
    if neutral is None:
        summaries = [_summary(Path(trial), options) for trial in trials]
    else:
        standing = _result(Path(neutral), options)
        others = [Path(trial) for trial in trials if Path(trial).resolve() != Path(neutral).resolve()]
        summaries = [with_neutral(_result(trial, options), standing).summary for trial in others]
    if not summaries:
        raise InputError("A visit needs at least one trial of a movement.")
    before = _previous([Path(path) for path in previous], labels, options)
    names = [trial["name"] for trial in (*summaries, *(before["trials"] if before else ()))]
    if unknown := sorted(labels.keys() - set(names)):
        raise InputError(f"--label names {unknown[0]}, which is none of the trials: {', '.join(names)}.")
    return _visit(summaries, labels, before)


def write_visit(content: dict[str, Any], folder: Path | None = None) -> Path:
    """Write a visit's folder. By default a new one, since the last is next time's `previous`."""
    if folder is None:
        stem = re.sub(r"\W+", "-", f"visit {content['subject']}").strip("-")[:60]
        folder = unused_folder(Path(stem))
    with staged_folder(folder, "visit") as stage:
        write_json(stage / "visit.json", content)
        write_csv(stage / "visit.csv", visit_table(content))
        (stage / "visit.html").write_text(visit_page(content), encoding="utf-8", newline="\n")
    return folder


def _result(path: Path, options: ReplayOptions) -> Result:
    """A trial without results is measured now, and nothing is written to it."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if find_results(path) or our_files(path / "results") or our_files(path):
        return read_results(path)
    if path.suffix.lower() in (".trc", ".c3d", ".csv", ".xlsx"):
        return angles_from_file(path)
    log.info("%s has no results yet: measuring it now.", path)
    try:
        return run_plan(plan_replay(only_trial(path), options), None)[0]
    except InputError as error:
        raise InputError(f"{error} Run `rig replay {path}` first, then `rig visit`.") from None


def _summary(path: Path, options: ReplayOptions) -> dict[str, Any]:
    return read_summary(path) if find_results(path) else _result(path, options).summary


def _visit(
    summaries: list[dict[str, Any]], labels: Mapping[str, str], before: dict[str, Any] | None
) -> dict[str, Any]:
    named = [summary["labels"].get("subject") for summary in summaries] + [before and before["subject"]]
    subjects = list({name.strip().casefold(): name for name in reversed(named) if name}.values())
    if len(subjects) > 1:
        raise InputError(f"These trials are of {' and '.join(sorted(subjects))}. A visit is one person's.")
    names = [summary["name"] for summary in summaries]
    if shared := [name for name in labels if names.count(name) > 1]:
        raise InputError(
            f"Several trials are named {shared[0]}, so --label can't tell them apart. Rename them, or "
            "measure each with its --movement and --side."
        )
    trials, tests = [], []
    for summary in summaries:
        movement, _, side = labels.get(summary["name"], "").partition(":")
        movement, side = (
            movement or summary["labels"].get("movement", ""),
            side or summary["labels"].get("side", ""),
        )
        tests.append(tested(summary, movement, side))
        kept = {name: summary[name] for name in ("name", "method", "neutral", "inputs")}
        trials.append({**kept, "movement": movement, "side": side})
    return {
        "format_version": _VERSION,
        "subject": subjects[0] if subjects else "",
        "previous": before and before["name"],
        "rows": sheet(tests, before["rows"] if before else ()),
        "trials": trials,
        "notes": [f"{summary['name']}: {note}" for summary in summaries for note in summary["notes"]],
    }


def _previous(paths: list[Path], labels: Mapping[str, str], options: ReplayOptions) -> dict[str, Any] | None:
    if not paths:
        return None
    file = paths[0] if paths[0].suffix == ".json" else paths[0] / "visit.json"
    name = ", ".join(map(str, paths))
    if len(paths) > 1 or not file.is_file():
        return {**_visit([_summary(path, options) for path in paths], labels, None), "name": name}
    try:
        content = msgspec.json.decode(file.read_bytes())
        if content["format_version"] <= _VERSION:
            check_visit(content)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{file} is not a visit, or is damaged. Give --previous its trials instead."
        ) from None
    if content["format_version"] > _VERSION:
        raise InputError(f"{file} was written by a newer surround-rig. Upgrade to read it.")
    # A row that this sheet only carried over belongs to the visit before it.
    rows = [r for r in content["rows"] if any(s["status"] != "not tested" for s in r["sides"].values())]
    return {**content, "rows": rows, "name": name}
