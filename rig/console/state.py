"""A session as the page shows it."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from capture.channel import CameraStatus
from capture.take import Take
from rig.console.archive import State
from rig.console.phones import describe_delivery, describe_invitation
from rig.console.words import for_page
from rig.errors import RigError
from rig.recording.session import Session

if TYPE_CHECKING:
    from rig.recording.calibration_run import CalibrationRun


_FIGURES = {"held_out_mm": "Held-out error", "left_out_mm": "One camera left out"}


class _Stored(msgspec.Struct):
    """What the page shows of a calibration's metadata."""

    verdict: str = ""
    evidence: Literal["board", "people"] = "board"
    problems: list[str] = []
    findings: str = ""
    made: str = ""
    sizes: str = ""
    figures: list[list[str]] = []
    checks: dict[str, Any] = {}


def describe(session: Session) -> State:
    capture = session.capture
    cameras, skews_ms, take = capture.status(), capture.offsets_ms(), capture.recording
    run, job, remembered = session.calibration_run, session.board_job, session.preferences
    return {
        "cameras": [_camera(camera, skews_ms.get(camera.name)) for camera in cameras],
        "invitation": describe_invitation(session, cameras),
        "recording": _recording(session, take) if take and not session.calibrating else None,
        "disk_left_s": session.disk_left_s,
        "notices": [notice.text for notice in session.notices],
        "labels": session.labels,
        "obstacles": session.obstacles(session.labels),
        "ending": session.ending.is_set(),
        "square_mm": (job and job.facts.square_mm)
        or session.settings.board.square_mm
        or remembered.square_mm,
        "fisheye": job.method.lens == "fisheye" if job else remembered.fisheye,
        "simulated": session.simulated,
        "run": run and _run(run),
        "calibration": _active_calibration(session.calibration_file),
        "live": _live(session) if session.choices.live else None,
    }


def _recording(session: Session, take: Take) -> State:
    seconds = session.capture.elapsed_s(take)
    labels, marked = take.manifest.labels, take.signals.marked
    return {"folder": take.folder.name, "labels": labels, "seconds": seconds, "marked": marked}


def _camera(camera: CameraStatus, skew_ms: float | None) -> State:
    return {
        "name": camera.name,
        "state": camera.state,
        "problem": for_page(camera.problem),
        "size": camera.stream.shown_size,
        "rate_hz": camera.rate_hz,
        "lost": camera.lost,
        "skew_ms": skew_ms,
        **describe_delivery(camera),
    }


def _run(run: "CalibrationRun") -> State:
    if not run.running:
        failed = run.result is not None and run.result.verdict.outcome == "failed"
        problems = run.result.verdict.problems if run.result and failed else [run.error or run.no_floor]
        return {
            "phase": "failed" if failed or run.error else "done",
            "problems": [for_page(problem) for problem in problems if problem],
            "page": failed,
        }
    if question := run.question:
        from rig.report.replacement import side_by_side

        return {
            "phase": "asking",
            "advice": "Replace the calibration in force?",
            "losses": [loss.text for loss in question.losses],
            "both": side_by_side(question.old, question.new),
        }
    if run.solving:
        step, done, total = run.solving
        return {"phase": "solving", "advice": f"{step}…", "share": done / max(total, 1)}
    guiding, guidance = run.guiding, run.guiding.guidance
    return {
        "phase": guiding.phase,
        "advice": guiding.advice.text,
        "board": str(guiding.board or ""),
        "pairs": guidance.pairs_needed if guidance else [],
        "cameras": {
            camera.name: {"cells": camera.cells, "coverage": camera.coverage, "enough": camera.enough}
            for camera in (guidance.cameras if guidance else ())
        },
    }


def _active_calibration(path: Path | None) -> State | None:
    with suppress(OSError):
        return None if path is None else _calibration(path, path.stat().st_mtime)
    return None


@lru_cache(1)
def _calibration(path: Path, modified_s: float) -> State:
    """`modified_s` tells the cache of a new file. It is not the calibration's date: a copy has its own."""
    from rig.calibration.verdict import HEADLINES, headline
    from rig.formats.calibration import read_calibration, read_metadata
    from rig.report.figure import room_data
    from rig.store.calibrations import verdict_problems

    try:
        rig, metadata = read_calibration(path), read_metadata(path)
    except RigError as error:
        return {
            "outcome": "failed",
            "headline": "It can't be read",
            "problems": [for_page(error)],
        }
    try:
        stored = msgspec.convert(metadata, _Stored)
    except msgspec.ValidationError:
        stored = _Stored()
    outcome = next((outcome for outcome in HEADLINES if outcome == stored.verdict), None)
    # 0.1.0 stored only the numbers.
    older = [
        (name, f"{mm:.2f} mm")
        for key, name in _FIGURES.items()
        if isinstance(mm := stored.checks.get(key), float)
    ]
    return {
        "outcome": outcome,
        "headline": headline(outcome, stored.evidence)
        if outcome
        else "Made by another tool, and not checked here",
        "problems": [problem.text for problem in verdict_problems(stored.findings, stored.problems)],
        "made": stored.made,
        "sizes": stored.sizes,
        "figures": stored.figures or older,
        # Lenses that were fitted to people are weakly known, and must not pass for measured ones.
        "lenses_known": stored.evidence == "board",
        "floor": rig.up is not None,
        "page": path.with_suffix(".html").is_file(),
        "scene": room_data(rig),
    }


def _live(session: Session) -> State:
    from rig.anatomy import ANGLES
    from rig.model.reasons import EXPLANATIONS, Reason
    from rig.report.figure import room_data

    moment = session.watch.moment

    def reading(column: str) -> float | dict[str, str] | None:
        value = moment.angles[column] if moment else None
        if isinstance(value, str):
            return {"reason": value.replace("_", " "), "why": EXPLANATIONS[Reason[value.upper()]]}
        return value

    return {
        "ended": not session.watch.live,
        "chosen": session.preferences.live_angles,
        "notes": [note.text for note in moment.notes] if moment else [],
        "people": moment and moment.people_inside,
        "angles": [
            {"title": angle.title, "caveat": angle.caveat, "readings": list(map(reading, angle.columns))}
            for angle in ANGLES
            if moment is None or angle.columns[0] in moment.angles
        ],
        "scene": moment and room_data(moment.rig, moment.joints, moment.xyz_m),
    }
