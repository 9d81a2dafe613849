"""Any file of 3D points as `Points`: in metres, under our names, with its gaps found."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from rig.anatomy import canonical_names, skeleton_of
from rig.anatomy.bodies import body_of
from rig.anatomy.landmarks import Landmarks, recognise, with_subjects_marked
from rig.anatomy.posture import is_mirrored
from rig.errors import InputError
from rig.formats.c3d import read_c3d
from rig.formats.keypoints import deeplabcut
from rig.formats.marker_notes import label_notes
from rig.formats.marker_sets import (
    centres_notes,
    measured_points,
    one_source,
    under_our_names,
    with_joint_centres,
    without_empty_joints,
)
from rig.formats.marker_statics import with_static
from rig.formats.markers import MarkerTable, seen_labels
from rig.formats.point_checks import FARTHEST_JOINT_M, filled_gaps, lacks_depth, outliers
from rig.formats.point_fills import filled_spans
from rig.formats.point_vertical import vertical_of
from rig.formats.series_csv import read_points_csv
from rig.formats.skeleton import anipose_settings, load_skeleton
from rig.formats.tables import LARGEST_NUMBER
from rig.formats.trc import read_trc
from rig.limits import check_fps, check_times
from rig.model.motion import Points, given_points
from rig.model.notes import Note
from rig.model.skeleton import Skeleton, SkeletonFile, lengths
from rig.problems import Problem
from rig.signal.sampling import rate_of
from rig.units import METRES, parse_up
from triangulate import Bools, Floats

# A person's median bone is about 0.35 m. These bounds catch a wrong unit and nothing else.
_BONE_M = (0.04, 3.0)


def read_points(
    path: Path,
    *,
    up: str | None = None,
    unit: str | None = None,
    fps: float | None = None,
    skeleton: str | None = None,
    person: str | None = None,
    static: Path | None = None,
) -> Points:
    """A TRC, C3D, CSV or Excel file's points, with a note on each thing that was assumed about them.

    `static` is a standing trial with markers that were taken off before this one.
    """
    check_fps(fps)
    file = _skeleton_file(path, skeleton)
    of_an_animal = file is not None and bool(file.segments) and not file.human
    markers, notes = _labelled(path, fps, person, file)
    check_times({str(path): markers.time_s})
    time_s, stated = markers.time_s - markers.time_s[0], unit.strip().casefold() if unit else markers.unit
    if static:
        markers, carried = with_static(markers, stated, static, _labelled(static, fps, person, file)[0], file)
        notes += carried
    known = None if of_an_animal else recognise(seen_labels(markers.labels, markers.xyz), file)
    joints, xyz = canonical_names(markers.labels), markers.xyz
    if known:
        keypoints_wanted = bool(skeleton) and not (file and file.markers)
        labels, xyz, known, choice = one_source(*without_empty_joints(markers), known, keypoints_wanted)
        joints, known = under_our_names(labels, known) if known else (canonical_names(labels), None)
        notes += choice
    notes += _emptied(xyz, filled_gaps(xyz), joints, Problem("point_stood_still"))
    unit = _unit(stated, xyz, Skeleton(joints) if of_an_animal else _rough_skeleton(joints, known), path)
    if not stated:
        notes.append(Note("unit_assumed", unit=unit))
    xyz_m = xyz * METRES[unit]
    far = outliers(xyz_m, measured_points(joints, known))
    notes += _emptied(xyz_m, far, joints, Problem("point_far_from_body", farthest_m=FARTHEST_JOINT_M))
    with_centres, xyz_m = with_joint_centres(joints, xyz_m, known)
    body = body_of(with_centres, file, unseen=set(with_centres) - {*seen_labels(with_centres, xyz_m)})
    if not of_an_animal:
        _check_person(xyz_m, body, path)
    notes += _fills_emptied(xyz_m, time_s, body, known, len(joints))
    notes += centres_notes(with_centres[len(joints) :], known)
    notes += [] if of_an_animal else label_notes(body, seen_labels(body.joints, xyz_m), known, file)
    vertical = markers.up if up is None else parse_up(up)
    if up is None and vertical is not None and not of_an_animal:
        vertical, found = vertical_of(markers, body.joints, xyz_m)
        notes += found
        if vertical is None:
            # What stands in for an angle without a vertical takes the person to be upright.
            body = replace(body, angles=tuple(replace(a, without_vertical=None) for a in body.angles))
    points = given_points(body, time_s, xyz_m, vertical)
    events = tuple(sorted(event for marked in markers.events.values() for event in marked))
    first_frame = round(markers.time_s[0] * rate_of(markers.time_s))
    return replace(
        points, notes=tuple(notes), events=events, first_frame=first_frame, signals=markers.signals
    )


def _labelled(
    path: Path, fps: float | None, person: str | None, file: SkeletonFile | None
) -> tuple[MarkerTable, list[Note]]:
    """One person's points, each label once, after the skeleton file's renaming."""
    markers = _read(path, fps)
    if file is None or file.markers:
        markers = replace(markers, labels=with_subjects_marked(markers.labels, file))
    markers = _one_person(markers, person, file, path)
    labels = file.rename(markers.labels) if file else markers.labels
    xyz = np.where((abs(markers.xyz) <= LARGEST_NUMBER).all(axis=-1, keepdims=True), markers.xyz, np.nan)
    labels, xyz, doubted = _once_each(labels, xyz)
    named = skeleton_of(canonical_names(labels))
    notes = _repeated({labels[i]: _is_needed(named, i) for i in doubted}, path)
    return replace(markers, labels=labels, xyz=xyz), notes


def _rough_skeleton(joints: tuple[str, ...], known: Landmarks | None) -> Skeleton:
    """With each outer marker for a centre that the file lacks, which is near enough to tell a unit."""
    stand_ins = {label: name.replace("outer_", "") for name, label in (known.labels.items() if known else ())}
    return skeleton_of(
        joint if stand_ins.get(joint, joint) in joints else stand_ins[joint] for joint in joints
    )


def _fills_emptied(
    xyz_m: Floats, time_s: Floats, body: Skeleton, known: Landmarks | None, read: int
) -> list[Note]:
    """Empty, in place, the points that are no rigid body's. Those past the first `read` are our centres."""
    gaps = filled_spans(xyz_m, time_s, body, known, body.joints[read:])
    if body.joints[read:] and gaps.any():
        # The centres rest on sizes and axes from the whole trial, which the filled frames have bent.
        sound_m = np.where(gaps[:, :read, None], np.nan, xyz_m[:, :read])
        again, again_m = with_joint_centres(body.joints[:read], sound_m, known)
        xyz_m[:, read:] = np.nan
        xyz_m[:, [body.joints.index(joint) for joint in again]] = again_m
    return _emptied(xyz_m, gaps, body.joints, Problem("point_stretched_segments"))


def _check_person(xyz_m: Floats, body: Skeleton, path: Path) -> None:
    if body.human and lacks_depth(xyz_m, body.drawn):
        raise InputError("points_without_depth", path=path)
    if is_mirrored(xyz_m, body.joints):
        raise InputError("body_mirrored", path=path)


def _skeleton_file(path: Path, name: str | None) -> SkeletonFile | None:
    file = load_skeleton(found) if (found := name or anipose_settings(path)) else None
    # Anipose has turned these to its `axes` already.
    turned = path.absolute().parent.name.startswith("pose-3d")
    return msgspec.structs.replace(file, axes=()) if file and file.optional and turned else file


def _once_each(labels: tuple[str, ...], xyz: Floats) -> tuple[tuple[str, ...], Floats, list[int]]:
    """Copies of a point, and pieces of its path, as one. Those that disagree are emptied, and listed."""
    columns: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        columns.setdefault(label, []).append(index)
    once, doubted = xyz.take([places[0] for places in columns.values()], axis=1), []
    for point, places in enumerate(columns.values()):
        if len(places) > 1:
            once[:, point] = np.fmin.reduce(xyz[:, places], axis=1)
            if (once[:, point] < np.fmax.reduce(xyz[:, places], axis=1)).any():
                doubted.append(point)
    once[:, doubted] = np.nan
    return tuple(columns), once, doubted


def _is_needed(body: Skeleton, point: int) -> bool:
    of_angles = (body.needed(angle, side) or () for angle in body.angles for side in ("left", "right"))
    return point in body.drawn or any(point in points for points in of_angles)


def _repeated(needed_by_label: dict[str, bool], path: Path) -> list[Note]:
    for label in filter(needed_by_label.get, needed_by_label):
        raise InputError("label_twice", path=path, label=label)
    names = list(needed_by_label)
    return [Note("repeated_labels", labels=names)] if names else []


def _emptied(xyz: Floats, gaps: Bools, joints: tuple[str, ...], why: Problem) -> list[Note]:
    """Empty these gaps, in place. Returns a note on them, if there are any."""
    xyz[gaps] = np.nan
    names = [joint for joint, frames in zip(joints, gaps.T, strict=True) if frames.any()]
    return [Note("hidden_gaps", joints=names, why=why)] if names else []


def _read(path: Path, fps: float | None) -> MarkerTable:
    match path.suffix.lower():
        case ".trc":
            return read_trc(path)
        case ".c3d":
            return read_c3d(path)
        case ".csv" | ".tsv" | ".txt" | ".xlsx":
            return read_points_csv(path, fps)
        case ".h5" if deeplabcut.is_table(path):
            return deeplabcut.read_3d(path, fps)
    raise InputError("not_a_point_file", path=path)


def _one_person(
    markers: MarkerTable, person: str | None, file: SkeletonFile | None, path: Path
) -> MarkerTable:
    """Labels of the form `NAME:point` may be of several people, and of things such as a box or a bat."""
    owners = [label.rpartition(":")[0] for label in markers.labels]

    def is_person(owner: str) -> bool:
        labels = [label for label, whose in zip(markers.labels, owners, strict=True) if whose == owner]
        labels = list(file.rename(labels)) if file else labels
        return bool(skeleton_of(canonical_names(labels)).segments or recognise(labels, file))

    people = sorted(filter(is_person, set(owners)))
    if person is None and len(people) < 2:
        return markers
    if person not in people:
        alike = [name for name in people if person and name.casefold() == person.strip().casefold()]
        if not any(people):
            raise InputError("file_names_no_people", path=path)
        if len(alike) != 1:
            raise InputError("file_has_several_people", path=path, people=people)
        (person,) = alike
    # Events that name no subject can only be given to someone who is alone in the file.
    whose = (person, "") if len(people) == 1 else (person,)
    markers = replace(markers, events={name: markers.events.get(name, ()) for name in whose})
    theirs = [index for index, owner in enumerate(owners) if owner == person]
    return replace(
        markers, labels=tuple(markers.labels[index] for index in theirs), xyz=markers.xyz[:, theirs]
    )


def _unit(stated: str | None, xyz: Floats, skeleton: Skeleton, path: Path) -> str:
    if stated is not None and stated not in METRES:
        raise InputError("file_unit_unknown", path=path, stated=stated)
    # A hand's many small bones would outvote the limbs.
    bones = lengths(xyz, skeleton.rigid or skeleton.segments)
    if not np.isfinite(bones).any():
        if stated is None:
            raise InputError("file_unit_missing", path=path)
        return stated
    bone = float(np.nanmedian(bones))
    unit = stated or min(METRES, key=lambda name: abs(np.log(max(bone, 1e-9) * METRES[name] / 0.35)))
    if not _BONE_M[0] < bone * METRES[unit] < _BONE_M[1]:
        raise InputError("file_unit_wrong", unit=unit, path=path, bone_m=bone * METRES[unit])
    return unit
