"""Any file of 3D points as `Points`: in metres, under our names, with its gaps found."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats.c3d import read_c3d
from rig.formats.markers import Markers
from rig.formats.series_csv import read_points_csv
from rig.formats.trc import read_trc
from rig.motion import Points, Reason
from rig.skeletons import bones_among, canonical_names, load_skeleton
from rig.units import METRES
from triangulate import Bools, Floats

# A person's median bone is about 0.35 m. These bounds catch a wrong unit and nothing else.
_BONE_M = (0.04, 3.0)


def read_points(
    path: Path,
    *,
    unit: str | None = None,
    fps: float | None = None,
    skeleton: str | None = None,
    person: str | None = None,
) -> tuple[Points, list[str]]:
    """A TRC, C3D, CSV or Excel file's points, and a note on each thing that was assumed about them."""
    markers = _one_person(_read(path, fps), person, path)
    labels = load_skeleton(skeleton).rename(markers.labels) if skeleton else markers.labels
    if twice := sorted({label for label in labels if labels.count(label) > 1}):
        raise InputError(f"{path} has two points named {twice[0]}. Rename or remove one.")
    joints, xyz, notes = canonical_names(labels), markers.xyz.copy(), []
    xyz[np.isnan(xyz).any(axis=-1)] = np.nan
    held = filled_gaps(xyz)
    if held.any():
        xyz[held] = np.nan
        names = ", ".join(joint for joint, frames in zip(joints, held.T, strict=True) if frames.any())
        notes.append(f"Where a point stood exactly still in a moving file, it was taken for a gap: {names}.")
    stated = unit.strip().casefold() if unit else markers.unit
    unit = _unit(stated, xyz, joints, path)
    if not stated:
        notes.append(f"The file states no unit; {unit} fits the size of the body. --unit overrules that.")
    reasons = np.where(np.isnan(xyz[..., 0]), Reason.MISSING_KEYPOINT, Reason.MEASURED).astype(np.uint8)
    time_s = markers.time_s - markers.time_s[0]
    return Points(joints, time_s, xyz * METRES[unit], reasons, markers.up), notes


def filled_gaps(xyz: Floats) -> Bools:
    """(frame, joint): where a tool has hidden a gap behind the last value, or behind zeros.

    Measured points tremble, so an exact repeat was not measured. But a point at rest may repeat when it is
    rounded, and a made-up figure may well stand still: neither is a gap.
    """
    gaps = np.zeros(xyz.shape[:2], np.bool_)
    steps = abs(np.diff(xyz, axis=0)).max(axis=-1)
    moving, present = steps > 0, np.isfinite(steps)
    lively = moving.sum(axis=1) > 0.75 * present.sum(axis=1)
    if not moving.any() or lively.mean() < 0.2:
        return gaps
    changes = abs(np.diff(xyz, axis=0))
    resolution = changes[changes > 0].min()
    for joint, step in enumerate(steps.T):
        edges = np.flatnonzero(np.diff(step == 0, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in edges[edges[:, 1] - edges[:, 0] >= 2]:
            if _abrupt(step[:start][::-1], resolution) or _abrupt(step[stop:], resolution):
                gaps[start + 1 : stop + 1, joint] = True
    gaps[(xyz == 0).all(axis=-1) & moving.any(axis=0)] = True
    return gaps


def _abrupt(steps: Floats, resolution: float) -> bool:
    """Whether these steps away from a standstill start at once. One that truly rests creeps or eases off."""
    eased = len(steps) > 2 and steps[0] < 0.4 * steps[1] and steps[1] < steps[2]
    return len(steps) > 0 and steps[0] > 5 * resolution and not eased


def _read(path: Path, fps: float | None) -> Markers:
    match path.suffix.lower():
        case ".trc":
            return read_trc(path)
        case ".c3d":
            return read_c3d(path)
        case ".csv" | ".tsv" | ".txt" | ".xlsx":
            return read_points_csv(path, fps)
    raise InputError(f"{path} is no TRC, C3D, CSV or Excel file of points. For videos, use `rig replay`.")


def _one_person(markers: Markers, person: str | None, path: Path) -> Markers:
    owners = [label.rpartition(":")[0] for label in markers.labels]
    people = sorted(
        owner
        for owner in set(owners)
        if bones_among(
            canonical_names([n for n, o in zip(markers.labels, owners, strict=True) if o == owner])
        )
    )
    if person is None and len(people) < 2:
        return markers
    if person not in people:
        raise InputError(f"{path} holds the points of: {', '.join(people)}. Name one with --person.")
    own = [index for index, owner in enumerate(owners) if owner == person]
    return replace(markers, labels=tuple(markers.labels[index] for index in own), xyz=markers.xyz[:, own])


def _unit(stated: str | None, xyz: Floats, joints: tuple[str, ...], path: Path) -> str:
    if stated is not None and stated not in METRES:
        raise InputError(f"The unit of {path}, {stated!r}, is unknown. Give --unit m, cm or mm.")
    lengths = np.array([np.linalg.norm(xyz[:, a] - xyz[:, b], axis=-1) for a, b in bones_among(joints)])
    if not np.isfinite(lengths).any():
        if stated is None:
            raise InputError(f"{path} states no unit, and holds no body to tell it from. Give --unit.")
        return stated
    bone = float(np.nanmedian(lengths))
    unit = stated or min(METRES, key=lambda name: abs(np.log(max(bone, 1e-9) * METRES[name] / 0.35)))
    if not _BONE_M[0] < bone * METRES[unit] < _BONE_M[1]:
        raise InputError(
            f"Read in {unit}, the body in {path} has bones {bone * METRES[unit]:.3g} m long. "
            "Give the right unit with --unit."
        )
    return unit
