"""A new calibration's file, with its page and its figures, and what is read back from them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from calib_boards.board import Picture
from capture.manifest import read_manifest
from rig.calibration import appearance
from rig.calibration.appearance import ViewChange
from rig.calibration.board_facts import BoardFacts
from rig.calibration.from_board import Calibration
from rig.calibration.merits import Merits
from rig.calibration.refit import with_refitted
from rig.errors import InputError
from rig.formats.calibration import read_calibration, read_metadata
from rig.problems import Problem, StoredProblem
from rig.report.calibration import calibration_page
from rig.report.calibration_figures import AnyCalibration, figures, sizes_text
from rig.store.optics import filmed_optics
from rig.store.pairing import pair_cameras
from rig.store.replacing import NO_CONSENT, Consent, our_metadata, replace_calibration
from triangulate import Rig


def checked_destination(out: Path) -> Path:
    """The file that `--out` means, refused now rather than after the work."""
    out = out / "calibration.toml" if out.is_dir() else out
    if out.suffix.lower() != ".toml":
        raise InputError("calibration_out_not_toml", out=out)
    return out


def save(
    calibration: AnyCalibration, out: Path, consent: Consent = NO_CONSENT, trial: Path | None = None
) -> Path:
    """Write the page, whose path is returned, and beside it the calibration unless it failed.

    `trial` is the recording that it was made from, which tells how each phone was set.
    """
    metadata, optics = _metadata(calibration), filmed_optics(trial) if trial else {}
    for camera in metadata["cameras"].values():
        camera["optics"] = optics.get(camera["name"])
    return _write(calibration, calibration.rig, metadata, out, consent)


def merits_of(calibration: AnyCalibration) -> Merits:
    return Merits.of(calibration.rig, _metadata(calibration))


def save_refit(
    calibration: AnyCalibration,
    camera: str,
    source: Path,
    unit: str | None,
    out: Path,
    consent: Consent = NO_CONSENT,
) -> Path:
    """As `save`, for the calibration in `source` with this camera's new place.

    The worse verdict stands, and so does the weaker evidence: the other cameras are as they were.
    """
    earlier, metadata = our_metadata(source), _metadata(calibration)
    if earlier.get("verdict") == "limited":
        metadata |= {"verdict": "limited", "problems": [*metadata["problems"], *earlier.get("problems", [])]}
    if earlier.get("evidence") == "people":
        metadata["evidence"] = "people"
    # What the other cameras' views looked like still holds, and so does this one's lens.
    tables = earlier.get("cameras")
    metadata["cameras"] = {
        key: table if table.get("name") != camera else {"name": camera, "optics": table["optics"]}
        for key, table in (tables.items() if isinstance(tables, dict) else ())
        if isinstance(table, dict) and (table.get("name") != camera or "optics" in table)
    }
    metadata |= {"scale_from": earlier.get("scale_from"), "refitted": camera}
    metadata |= {"plates": earlier["plates"]} if "plates" in earlier else {}
    rig = with_refitted(read_calibration(source, unit), calibration.rig, camera)
    return _write(calibration, rig, {"board": earlier.get("board"), **metadata}, out, consent)


def filmed_at(trial: Path) -> str:
    """Empty for a recording that is not ours: a file's date is that of its last copy."""
    manifest = read_manifest(trial) if trial.is_dir() else None
    return manifest.started if manifest else ""


def calibrated_with(calibration: Path | None) -> BoardFacts:
    stored = read_metadata(calibration).get("board") if calibration else None
    if not (isinstance(stored, dict) and isinstance(stored.get("square_mm"), int | float)):
        raise InputError("square_size_missing")
    thickness_mm = stored.get("thickness_mm")
    known = isinstance(thickness_mm, int | float) and thickness_mm > 0
    return BoardFacts(stored["square_mm"], thickness_mm=thickness_mm if known else None)


def changed_views(calibration: Path, pictures: Mapping[str, Picture]) -> list[ViewChange]:
    """Compare a grey or BGR picture from each camera with how its view looked at calibration.

    Empty if nothing has changed, or if the calibration was made by another tool and remembers no views.
    """
    cameras = read_metadata(calibration).get("cameras")
    tables = (
        [table for table in cameras.values() if isinstance(table, dict)] if isinstance(cameras, dict) else []
    )
    remembered = {
        str(table["name"]): table["background"] for table in tables if {"name", "background"} <= table.keys()
    }
    if not remembered:
        return []
    rig = read_calibration(calibration)
    pairs = (
        {name: name for name in pictures}
        if set(pictures) <= set(rig.names)
        else pair_cameras(list(pictures), rig.names)
    )
    lenses = {camera.name: camera.lens for camera in rig}
    return appearance.changed_views(
        remembered, lenses, {camera: pictures[name] for name, camera in pairs.items()}
    )


def stored_findings(problems: Sequence[object]) -> str:
    """A verdict's codes and fields. They are JSON, as TOML has no null and `toml` misreads nested tables."""
    return msgspec.json.encode([Problem.of(problem).stored() for problem in problems]).decode()


def verdict_problems(findings: str, sentences: Sequence[str]) -> list[Problem]:
    """From a calibration's `findings`. One from before 0.3.0 has only the sentences of its `problems`."""
    try:
        return [
            Problem.restored(stored) for stored in msgspec.json.decode(findings, type=list[StoredProblem])
        ]
    except msgspec.DecodeError:
        return [Problem.restored(sentence) for sentence in sentences]


def _write(
    calibration: AnyCalibration, rig: Rig, metadata: Mapping[str, Any], out: Path, consent: Consent
) -> Path:
    failed = calibration.verdict.outcome == "failed"
    page = out.with_name(f"{out.stem}{'-failed' if failed else ''}.html")
    html = calibration_page(calibration)
    if not failed:
        replace_calibration(out, rig, metadata, consent=consent)
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(html, encoding="utf-8")
    return page


def _metadata(calibration: AnyCalibration) -> dict[str, Any]:
    checks, verdict = asdict(calibration.checks), calibration.verdict
    # Tables are keyed by number, as a name may hold anything, and `toml` can't read every quoted key.
    cameras = {f"cam_{index}": _plain(camera) for index, camera in enumerate(checks.pop("cameras"))}
    metadata: dict[str, Any] = {
        "verdict": verdict.outcome,
        "problems": list(map(str, verdict.problems)),
        "findings": stored_findings(verdict.problems),
        "evidence": verdict.evidence,
        "made": calibration.made or None,
        "sizes": sizes_text(calibration),
        "figures": [shown.stored() for shown in figures(calibration) if shown.limit],
    }
    if isinstance(calibration, Calibration):
        footage, scene, views = (
            calibration.solution.footage,
            calibration.solution.scene,
            calibration.solution.views,
        )
        metadata["solver"] = calibration.solver
        metadata["board"] = {
            **asdict(footage.board),
            "square_mm": round(footage.square_m * 1e3, 6),
            "thickness_mm": round(scene.thickness_m * 1e3, 2) if views.back.any() else None,
        }
        for camera in cameras.values():
            camera["background"] = calibration.backgrounds.get(camera["name"])
    else:
        metadata["scale_from"] = "tape" if calibration.scale_from == "the tape" else "height"
    return {**metadata, "checks": _plain(checks), "cameras": cameras}


def _plain(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Rounded, and without those that don't apply."""
    known = {key: value for key, value in figures.items() if value == value}
    return {key: round(value, 4) if isinstance(value, float) else value for key, value in known.items()}
