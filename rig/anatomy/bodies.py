"""Any body: a person's as its points' names give it, with or in place of what a skeleton file defines."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import pairwise

import msgspec
import numpy as np

from rig.anatomy import canonical_names, skeleton_of
from rig.anatomy.landmarks import marker_faults
from rig.anatomy.own_angles import BACKWARDS, kind_and_points, own_angles
from rig.errors import InputError
from rig.model.angles import Angle, by_column
from rig.model.skeleton import Segment, Skeleton, SkeletonFile
from rig.problems import Problem
from rig.signal.vectors import cross, square_to, unit
from triangulate import Floats


def body_of(names: Iterable[str], file: SkeletonFile | None, unseen: Container[str] = ()) -> Skeleton:
    """Raises if the file names a point that is not among these, unless its parts are `optional`."""
    named = skeleton_of(names, unseen)
    if file is None or not file.has_anatomy:
        return named
    file = _respelt(file, named.joints)
    human = not file.segments if file.human is None else file.human and named.human
    base, index = named if human else Skeleton(named.joints), {j: i for i, j in enumerate(named.joints)}

    def joined(known: tuple[Segment, ...], chains: Iterable[Sequence[str]]) -> tuple[Segment, ...]:
        ends = ((index[a], index[b]) for c in chains for a, b in pairwise(c) if {a, b} <= index.keys())
        return tuple({frozenset(step): step for step in (*known, *ends) if step[0] != step[1]}.values())

    paired = {point for group in base.pairs for pair in group for point in pair}
    pairs = tuple(pair for pair in joined((), file.pairs) if paired.isdisjoint(pair))
    defined = _angles(file, np.eye(3))
    # An angle of the user's takes the place of ours of that name.
    kept = (angle for angle in base.angles if defined.keys().isdisjoint((angle.name, *angle.columns)))
    return replace(
        base,
        # An animal may have hips and knees too.
        human=human and bool(file.human),
        segments=joined(base.segments, (*file.segments, *file.links)),
        rigid=joined(base.rigid, file.segments),
        pairs=(*base.pairs, pairs) if pairs else base.pairs,
        angles=(*kept, *defined.values()),
        file=file,
    )


def with_own_axes(skeleton: Skeleton, xyz_m: Floats) -> Skeleton:
    """Read a file's angles against its `axes`, which join the usual places of (frame, joint, 3)."""
    if not (file := skeleton.file) or not file.axes:
        return skeleton

    def usual_m(joint: str) -> Floats:
        track_m = xyz_m[:, skeleton.joints.index(joint)] if joint in skeleton.joints else np.empty((0, 3))
        track_m = track_m[np.isfinite(track_m).all(axis=1)]
        return np.median(track_m, axis=0) if len(track_m) else np.full(3, np.nan)

    axes = np.zeros((3, 3))
    first, second, *_ = dict.fromkeys("xyz".index(axis) for axis, _, _ in file.axes)
    third = 3 - first - second
    with np.errstate(invalid="ignore"):
        for axis, start, end in file.axes:
            axes["xyz".index(axis)] += unit(usual_m(end) - usual_m(start))
        axes[first] = unit(axes[first])
        axes[second] = square_to(axes[second], axes[first])
    axes[third] = cross(axes[third - 2], axes[third - 1])
    defined = _angles(file, axes)
    return replace(skeleton, angles=tuple(defined.get(angle.name, angle) for angle in skeleton.angles))


def check_anatomy(file: SkeletonFile) -> None:
    """Raises `InputError` for what no trial's points could mend."""
    for name, words in file.angles.items():
        try:
            kind_and_points(words)
        except ValueError:
            raise InputError(
                "skeleton_angle_unusable", skeleton=file.name, angle=name, words=list(words)
            ) from None
    paired, angles = [point for pair in file.pairs for point in pair], _angles(file, np.eye(3))
    faults = {
        Problem("skeleton_axes_alike"): len({axis for axis, _, _ in file.axes}) == 1,
        Problem("skeleton_pair_twice"): len(set(paired)) < len(paired),
        Problem("skeleton_angle_named_time"): not angles.keys().isdisjoint(("time", "time_s")),
        Problem("skeleton_range_unknown"): not angles.keys() >= set(map(_column, file.ranges)),
        Problem("skeleton_range_unusable"): not all(
            -360 <= least < greatest <= 360 for least, greatest in file.ranges.values()
        ),
    }
    for message in (*filter(faults.get, faults), *marker_faults(file)):
        raise InputError("skeleton_unusable", skeleton=file.name, cause=message)


def _angles(file: SkeletonFile, axes_from_world: Floats) -> dict[str, Angle]:
    """By column. Chains that start at one point define an angle twice; as in Anipose, the last one holds."""
    ranges = {_column(name): ends for name, ends in file.ranges.items()}
    return by_column(
        replace(
            angle, name=(column := _column(angle.name)), possible_deg=ranges.get(column, (-np.inf, np.inf))
        )
        for name, words in file.angles.items()
        for angle in own_angles(name, words, axes_from_world)
    )


def _column(name: str) -> str:
    """A name that a spreadsheet, a MOT file and a page all take as one word."""
    return re.sub(r"^[^\w]+|[^\w.-]+", "_", name.strip()) or "_"


def _respelt(file: SkeletonFile, joints: tuple[str, ...]) -> SkeletonFile:
    """With each point as the trial names it, whatever its letter case, its label or its spelling."""
    folded = {joint.casefold(): joint for joint in joints}

    def point(name: str) -> str:
        (renamed,) = file.rename([name.strip()])
        forms = name, renamed, folded.get(renamed.casefold()), *canonical_names([renamed])
        if found := next((form for form in forms if form in joints), name if file.optional else None):
            return found
        likely = get_close_matches(name, joints, 6) or joints[:6]
        raise InputError(
            "skeleton_point_unknown",
            skeleton=file.name,
            point=name,
            likely=likely,
            more=len(likely) < len(joints),
        )

    def entry(words: Sequence[str]) -> tuple[str, ...]:
        kind, marked = kind_and_points(words)
        return kind, *(point(m.removesuffix(BACKWARDS)) + BACKWARDS * m.endswith(BACKWARDS) for m in marked)

    return msgspec.structs.replace(
        file,
        joints=(),
        labels={},
        markers={},
        segments=tuple(tuple(map(point, chain)) for chain in file.segments),
        links=tuple(tuple(map(point, chain)) for chain in file.links),
        pairs=tuple((point(left), point(right)) for left, right in file.pairs),
        axes=tuple((axis, point(start), point(end)) for axis, start, end in file.axes),
        angles={name: entry(words) for name, words in file.angles.items()},
    )
