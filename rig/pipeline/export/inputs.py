"""What a replay elsewhere needs, written afresh: keypoints, calibration, amendments and signals."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from typing import Any

import msgspec
import numpy as np

from capture.manifest import Manifest, write_manifest
from capture.toml_files import toml_text
from rig.anatomy import skeleton_of
from rig.formats.bias_file import write_bias
from rig.formats.calibration import read_metadata, write_calibration
from rig.formats.calibration.plates import plate_corners_m, with_plates
from rig.formats.keypoints import archive
from rig.model.bias import INPUT
from rig.model.motion import Keypoints
from rig.model.result import Result
from rig.pipeline.opening import OpenTrial
from rig.privacy.names import Renaming
from rig.privacy.results import coded_bias, coded_skeleton
from rig.store import amendments, exported
from rig.store.amendments import Amendments
from rig.store.exported import Exported, write_exported, write_signal_archive
from rig.store.square_pixels import lenses_in_square_pixels

_SAME_TAKE_S = 3600.0
"""No cameras of one take were started further apart."""
_CALIBRATION_WORDS = ("verdict", "evidence", "scale_from", "solver")
"""Of a calibration's metadata, these go with its checks and plates. Its date and backgrounds don't."""


def in_own_pixels(trial: OpenTrial, keypoints: Mapping[str, Keypoints]) -> dict[str, Keypoints]:
    """As the videos show them, which may be crops of the calibrated pictures."""
    return {
        c: replace(view, pixels=view.pixels - np.array(trial.crops.get(c, 0.0)))
        for c, view in keypoints.items()
    }


def write_inputs(
    folder: Path,
    trial: OpenTrial,
    keypoints: Mapping[str, Keypoints],
    names: Renaming,
    labels: Mapping[str, str],
    result: Result | None,
) -> None:
    """`result` is the coded one of its first person. A trial that could not be measured has none."""
    write_manifest(folder, Manifest(ended="complete", shared_clock=False, labels=dict(labels)))
    write_exported(folder, _how_measured(trial, keypoints, names, result))
    skeleton = next(iter(keypoints.values())).skeleton
    coded = coded_skeleton(skeleton, names)
    (folder / "keypoints").mkdir()
    for camera, view in in_own_pixels(trial, keypoints).items():
        archive.write(
            folder / "keypoints" / (names.camera(camera) + archive.ENDING), replace(view, skeleton=coded)
        )
    # Even a file that only names the points says that they need not be a person's.
    if coded.file or skeleton.human != skeleton_of(skeleton.joints).human:
        _write_toml(folder / exported.SKELETON, coded.file or {})
    if trial.cameras.rig:
        _write_calibration(folder / exported.CALIBRATION, trial, names, result)
    _write_amendments(folder, trial, names, result)
    if result and trial.lab_bias and INPUT in result.summary["inputs"]:
        write_bias(coded_bias(trial.lab_bias.bias, result, names), folder)
    if result and result.kinetics:
        write_signal_archive(folder, result.kinetics)


def remove_inputs(folder: Path) -> None:
    """All but the videos."""
    for path in folder.iterdir():
        if path.is_file():
            path.unlink()
        elif path.name != "videos":
            shutil.rmtree(path)


def _how_measured(
    trial: OpenTrial, keypoints: Mapping[str, Keypoints], names: Renaming, result: Result | None
) -> Exported:
    options, videos, origin = trial.options, trial.videos, trial.provenance
    offsets_s = names.by_camera(options.given_offsets_s(trial.cameras.pairs))
    if result and any(clock["source"] == "sound" for clock in result.summary.get("clocks", {}).values()):
        offsets_s = dict(result.summary["offsets_s"])
    signals = result.summary.get("signals") if result else None
    model = origin.settings.get("model")
    return Exported(
        exported.VERSION,
        model=model and names.codes.text(model),
        weights=origin.inputs.get("weights"),
        people=options.people,
        cutoff_hz=options.cutoff_hz,
        mass_kg=signals["mass_kg"] if signals and signals["mass_source"] != "plates" else None,
        shared_clock=videos.stamped(keypoints),
        offsets_s=offsets_s,
        starts_s=names.by_camera(_plausible(videos.expected_starts_s)),
        first_frame_s=names.by_camera(
            {c: float(v.time_s[0]) for c, v in videos.recordings.items() if v.time_s[0]}
        ),
        crops_px=names.by_camera(trial.crops),
    )


def _plausible(starts_s: Mapping[str, float]) -> dict[str, float]:
    """Against a camera whose clock was never set, and so shows a known date, the rest would tell theirs."""
    usual_s = median_low(starts_s.values() or [0.0])
    near_s = {camera: at_s for camera, at_s in starts_s.items() if abs(at_s - usual_s) < _SAME_TAKE_S}
    return {camera: at_s - min(near_s.values()) for camera, at_s in near_s.items()}


def _write_calibration(path: Path, trial: OpenTrial, names: Renaming, result: Result | None) -> None:
    assert trial.cameras.rig
    rig, codes = names.rig(lenses_in_square_pixels(trial.cameras.rig, trial.videos.recordings)), names.codes
    # Our file states its vertical, so one that the replay found to be false must not go into it.
    if result and result.summary["method"] == "3d" and result.summary["up"] is None:
        rig = replace(rig, up=None)
    metadata: dict[str, Any] = {}
    if file := trial.cameras.file:
        own = read_metadata(file)
        metadata = {key: own[key] for key in _CALIBRATION_WORDS if key in own and codes.passes(str(own[key]))}
        checks_mm = {check: mm for check, mm in trial.cameras.checks_mm.items() if codes.passes(check)}
        if checks_mm:
            metadata["checks"] = {f"{c.removeprefix('calibration_')}_mm": mm for c, mm in checks_mm.items()}
        metadata = with_plates(metadata, {codes.text(n): m for n, m in plate_corners_m(own, file).items()})
    write_calibration(path, rig, metadata=metadata)


def _write_amendments(folder: Path, trial: OpenTrial, names: Renaming, result: Result | None) -> None:
    """The span and the person go here even if flags gave them. The history of changes stays behind."""
    options = trial.options
    events = result.summary.get("corrections", []) if result else map(names.correction, trial.amended.events)
    amended = Amendments(
        start_s=max(options.start_s, 0.0) if options.start_s else options.start_s,
        end_s=options.end_s,
        person=options.person,
        events=list(events),
        mends=list(map(names.mend, trial.amended.mends)),
    )
    if amended != Amendments():
        _write_toml(folder / amendments.FILE_NAME, amended)


def _write_toml(path: Path, content: object) -> None:
    tables = {name: value for name, value in msgspec.to_builtins(content).items() if value not in ([], {})}
    path.write_text(toml_text(tables), encoding="utf-8", newline="\n")
