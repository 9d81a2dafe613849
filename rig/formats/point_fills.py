"""Gaps that another tool has filled and then smoothed, found by the segments that they strain.

A lost point is held, set to zero, or joined up by a line or a spline. After smoothing no value repeats.
A span is a gap if it fails the rigid-body check of triangulated points; or if the point's path has a fill's
shape, and one of its segments changes length meanwhile. A fill that keeps the body's shape is left alone.

`benchmarks/filled_points.py` measures what is found, and what sound recordings lose.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations, compress

import numpy as np

from rig.anatomy.angles import HIPS
from rig.anatomy.landmarks import SIDES, Landmarks
from rig.anatomy.pelvis import find_pelvis
from rig.formats.point_paths import Paths, Suspect, widened
from rig.model.skeleton import Segment, Skeleton, lengths
from rig.reconstruction.points import misshapen
from rig.signal.sampling import known_median, row_medians, runs
from triangulate import Bools, Floats, Ints

_FOOT = ("ankle", "heel", "toe")
"""How the names of the points end that may truly ride a belt in a straight line."""
_LEAST_SCATTER_LIMBS = 0.008
"""Added to each segment's scatter, in limb segments: 3 mm, since a model's segments have none at all."""
_MOST_SCATTER = 3.0
"""Times the median segment's. A point that is lost for long would otherwise pass its fill off as scatter."""
_STRAINED_SCATTERS = 2.5
"""How much more a segment must be strained in a suspect span than beside it."""
_SLIGHTLY_STRAINED_SCATTERS = 1.0
"""The same, for a span whose path leaves little doubt."""
_BROKEN_SCATTERS = 5.0
"""A segment that is strained this far no longer vouches for the point at its other end."""
_BROKEN_FIRM_LIMBS = 0.35
"""A short segment, as of a foot, fails when its length changes by this many limb segments."""
_SOFT_SHARE = 0.08
"""An animal's segment that usually strays by more than this share is soft, and has no length to judge by."""


def filled_spans(
    xyz_m: Floats,
    time_s: Floats,
    skeleton: Skeleton,
    known: Landmarks | None = None,
    centres: Collection[str] = (),
) -> Bools:
    """(frame, joint): the points of (frame, joint, 3) that were not measured, or that make no body.

    `centres` are those that were worked out from the `known` markers. How a body moves is known only of
    people, so any other gets the rigid-body check alone.
    """
    present, rigid_m = np.isfinite(xyz_m[..., 0]), lengths(xyz_m, skeleton.rigid)
    if not (skeleton.thighs or skeleton.human) or not (limb_m := known_median(rigid_m)) > 0:
        usual_m = row_medians(rigid_m.T)
        keep_length = row_medians(abs(rigid_m - usual_m).T) < _SOFT_SHARE * usual_m
        judged = replace(skeleton, rigid=tuple(compress(skeleton.rigid, keep_length)))
        return np.asarray(misshapen(xyz_m, judged) & present)
    failed = misshapen(xyz_m, skeleton)
    firm = list(_firm_segments(skeleton, known, centres))
    tested = (*skeleton.rigid, *firm)
    segments = (*tested, *skeleton.segments)
    departures = abs(np.apply_along_axis(lambda m: m - _mode(m), 0, lengths(xyz_m, segments))) / limb_m
    scatters = row_medians(departures.T)
    strains = departures / (np.fmin(scatters, _MOST_SCATTER * known_median(scatters)) + _LEAST_SCATTER_LIMBS)
    body = np.unique(segments)
    planted = np.array([skeleton.joints[point].endswith(_FOOT) for point in body])
    paths, links = Paths(xyz_m[:, body], time_s, planted), np.searchsorted(body, segments)
    suspects = [paths.suspects(point) for point in range(len(body))]
    gaps = np.zeros_like(failed)
    for link, (first, second) in enumerate(links[: len(tested)]):
        gross = departures[:, link] > _BROKEN_FIRM_LIMBS
        if link < len(skeleton.rigid):
            gross = failed[:, segments[link]].all(axis=1) & (strains[:, link] > _BROKEN_SCATTERS)
        for frames in _filled(strains[:, link], gross, [*suspects[first], *suspects[second]], paths.spread):
            sound = ~(np.fmax.reduce(strains[frames], axis=0) > _BROKEN_SCATTERS)
            gaps[frames, body[_cut_off(links, sound, links[link])]] = True
    for frames in paths.freezes():
        gaps[frames, body] = True
    # The check blames both ends of a segment, so it is asked again without the points that were at fault.
    gaps |= misshapen(np.where(gaps[..., None], np.nan, xyz_m), skeleton)
    return np.asarray(gaps & present)


def _firm_segments(
    skeleton: Skeleton, known: Landmarks | None, centres: Collection[str]
) -> Iterator[Segment]:
    """Those that keep their length but are too short to be judged by a share of it.

    They are the feet's, the pelvis's, and those from a worked-out centre to its markers.
    """
    joints = skeleton.joints
    for side in SIDES:
        foot = [i for i, joint in enumerate(joints) if joint.startswith(side) and joint.endswith(_FOOT)]
        # Detectors confuse the two toes, so the distance between them says little.
        yield from (ends for ends in combinations(foot, 2) if not all("toe" in joints[end] for end in ends))
    pelvis = known.pelvis(joints) if known else find_pelvis(joints)
    bones = [*(hip for hip in HIPS if hip in joints), *((*pelvis.front, *pelvis.back) if pelvis else ())]
    yield from combinations(map(joints.index, bones), 2)
    for landmark, label in known.labels.items() if known else ():
        centre = re.sub("outer_|inner_|_wand", "", landmark)
        if centre in centres:
            yield joints.index(centre), joints.index(label)


def _mode(values: Floats) -> float:
    """The middle of the shortest interval that holds a third of the values. A median would need half."""
    ordered = np.sort(values[np.isfinite(values)])
    if not len(ordered):
        return np.nan
    count = len(ordered) // 3
    return float(ordered[np.argmin(ordered[count:] - ordered[: len(ordered) - count]) + count // 2])


def _filled(strain: Floats, gross: Bools, suspects: list[Suspect], spread: int) -> Iterator[slice]:
    """The spans of one segment's fills, each widened to where its length is right, and by the smoothing."""
    from scipy.ndimage import maximum_filter1d

    # One frame alone is a detector's slip, which no filter has spread.
    sure = gross & np.append(gross[1:], False)
    likely = strain > _STRAINED_SCATTERS
    for suspect in suspects:
        likely[suspect.frames] = True
        beside = np.fmin.reduce(strain[widened(suspect.frames, spread)][[0, -1]])
        least = _SLIGHTLY_STRAINED_SCATTERS if suspect.clear else _STRAINED_SCATTERS
        sure[suspect.frames] |= np.fmax.reduce(strain[suspect.frames]) - beside > least
    # Hysteresis thresholding: a fill passes through the right length, and is often sure only in a part.
    spans = runs(maximum_filter1d(sure | likely, 2 * spread + 1)).tolist()
    return (slice(start, stop) for start, stop in spans if sure[start:stop].any())


def _cut_off(links: Ints, sound: Bools, ends: Ints) -> Ints:
    """The points that a broken segment parts from most of the body; or its own ends, if it parts none."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    def pieces(kept: Bools) -> Ints:
        graph = coo_array((np.ones(kept.sum()), tuple(links[kept].T)), (links.max() + 1,) * 2)
        return np.asarray(connected_components(graph, directed=False)[1])

    before, after = pieces(np.ones_like(sound)), pieces(sound & ~np.isin(links, ends).all(axis=1))
    largest = np.bincount(after[before == before[ends[0]]]).argmax()
    lost = np.isin(after, after[ends]) & (after != largest)
    return np.flatnonzero(lost) if lost.any() else ends
