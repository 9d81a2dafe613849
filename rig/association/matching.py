"""Who is who across cameras at one instant: two sightings are one body if their rays meet.

This is greedy correlation clustering, with the median epipolar error as the affinity.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rig.model.motion import Keypoints
from rig.model.skeleton import body_sizes
from triangulate import Floats, Ints, Rig
from triangulate.jit import compiled, inner

ONE_BODY = 0.1
"""In body sizes: two sightings that lie further apart are of different bodies. It is five detector errors."""
LEAST_SIZE_RAD = 0.15
"""A body is taken to span this angle at least, as an adult does at 10 m: a partly hidden one is not small."""
_SEEDS = 6
"""A body is grown from each sighting and each of so many that fit it best. All pairs would be too many."""

_Gains = NDArray[np.float32]


def match_views(rig: Rig, keypoints: Sequence[Keypoints], joints: list[int]) -> tuple[Ints, Ints]:
    """The bodies that two or more cameras see, judged by these joints of keypoints at common instants.

    Returns each body's frame, rising, and (body, camera) its row in each camera's keypoints, or -1.
    """
    if all(seen.is_alone for seen in keypoints):
        # An animal or an object that its tracker found once a frame has no bystanders, and any size.
        rows = np.full((len(keypoints[0].time_s), len(rig)), -1)
        for own, seen in zip(rows.T, keypoints, strict=True):
            own[seen.frame] = np.arange(len(seen.frame))
        return np.arange(len(rows)), rows
    frame = np.concatenate([seen.frame for seen in keypoints])
    order = np.argsort(frame, kind="stable")
    counts = [len(seen.frame) for seen in keypoints]
    camera = np.repeat(np.arange(len(rig)), counts)[order]
    row = np.concatenate([np.arange(count) for count in counts])[order]
    rays = np.concatenate([rig.cameras[i].rays(seen.pixels[:, joints]) for i, seen in enumerate(keypoints)])
    rays = rays[order]
    sizes = np.fmax(body_sizes(rays), LEAST_SIZE_RAD)
    mirror = np.array(keypoints[0].skeleton.mirror(joints))
    starts = np.searchsorted(frame[order], np.arange(len(keypoints[0].time_s) + 1))
    leader = np.full(len(frame), -1)
    # With the sightings last, the inner loops run over neighbouring numbers, several at a time.
    origins, rays = (np.ascontiguousarray(np.moveaxis(xyz, 0, -1)) for xyz in (rig.positions_m[camera], rays))
    _group(origins, rays, sizes, camera, mirror, starts, leader)
    matched = leader >= 0
    leaders, body = np.unique(leader[matched], return_inverse=True)
    rows = np.full((len(leaders), len(rig)), -1)
    rows[body, camera[matched]] = row[matched]
    return frame[order][leaders], rows


def picked(keypoints: Sequence[Keypoints], rows: Ints, joints: list[int] | None = None) -> Floats:
    """(body, camera) rows -> (camera, body, joint, 2)."""
    columns = np.arange(len(keypoints[0].skeleton.joints)) if joints is None else np.array(joints)
    pixels = np.full((len(keypoints), len(rows), len(columns), 2), np.nan)
    for own, seen, wanted in zip(pixels, keypoints, rows.T, strict=True):
        own[wanted >= 0] = seen.pixels[np.ix_(wanted[wanted >= 0], columns)]
    return pixels


@inner
def _lower_to_epipolar_errors(
    origins: Floats, rays: Floats, sizes: Floats, first: int, a: int, i: int, j: int, errors: Floats
) -> None:
    """Lower `errors` to the squared gaps, in body sizes, from ray `i` of `a` to ray `j` of each before it."""
    ax, ay, az, own_size = rays[i, 0, a], rays[i, 1, a], rays[i, 2, a], sizes[a]
    ox, oy, oz = origins[0, a], origins[1, a], origins[2, a]
    xs, ys, zs, others = rays[j, 0, first:a], rays[j, 1, first:a], rays[j, 2, first:a], sizes[first:a]
    oxs, oys, ozs = origins[0, first:a], origins[1, first:a], origins[2, first:a]
    for b in range(a - first):
        dx, dy, dz = oxs[b] - ox, oys[b] - oy, ozs[b] - oz
        cosine = ax * xs[b] + ay * ys[b] + az * zs[b]
        on_a, on_b = dx * ax + dy * ay + dz * az, dx * xs[b] + dy * ys[b] + dz * zs[b]
        # Each ray's length to where they pass, times the sine squared, which spares a division.
        sine2, far_a, far_b = 1 - cosine * cosine + 1e-12, on_a - cosine * on_b, cosine * on_a - on_b
        gap2 = abs((dx * dx + dy * dy + dz * dz) * sine2 - far_a * on_a + far_b * on_b) * sine2
        size_a, size_b = own_size * far_a, others[b] * far_b
        size = size_a if size_a > size_b else size_b
        error2 = 1.0 if (far_a <= 0) | (far_b <= 0) else gap2 / (size * size)
        # The joint as labelled comes first. Where it is unseen, its twin doesn't stand in.
        errors[b] = error2 if (i == j) | (error2 < errors[b]) else errors[b]


@inner
def _fill_gains(
    origins: Floats, rays: Floats, sizes: Floats, camera: Ints, mirror: Ints, first: int, gains: _Gains
) -> None:
    """(sighting, sighting) of one frame: by how much the median error is under the limit; 0 if unknown.

    Each joint counts as labelled or with its sides swapped.
    """
    joints, count = len(mirror), len(gains)
    errors, known = np.empty((joints, count)), np.empty(count)
    for a in range(count):
        for b in range(a + 1):
            known[b] = gains[a, b] = gains[b, a] = 0
        for joint in range(joints):
            new = errors[joint]
            _lower_to_epipolar_errors(origins, rays, sizes, first, first + a, joint, joint, new)
            if mirror[joint] != joint:
                _lower_to_epipolar_errors(origins, rays, sizes, first, first + a, joint, mirror[joint], new)
            for b in range(a):
                known[b] += new[b] < np.inf
                new[b] = new[b] if new[b] < np.inf else np.inf
            # An insertion sort of all columns at once. Only the lower half of each can hold its median.
            for place in range(min(joint, joints // 2 + 1)):
                kept = errors[place]
                for b in range(a):
                    x, y = kept[b], new[b]
                    kept[b], new[b] = (x if x < y else y), (y if x < y else x)
        for b in range(a):
            if known[b] >= min(3, joints) and camera[first + a] != camera[first + b]:
                gains[a, b] = gains[b, a] = ONE_BODY - np.sqrt(errors[int(known[b]) // 2, b])


@inner
def _grow(gains: _Gains, camera: Ints, leader: Ints, a: int, b: int, members: Ints) -> tuple[int, float]:
    """Add to a pair each other camera's free sighting that fits best. Returns the count and the support."""
    members[0], members[1], count, support = a, b, 2, float(gains[a, b])
    totals = np.empty(len(gains), np.float32)
    for row in range(len(totals)):
        totals[row] = gains[a, row] + gains[b, row]
    best, best_gain = -1, 0.0
    for row in range(len(camera)):
        if (
            totals[row] > best_gain
            and leader[row] < 0
            and camera[row] != camera[a]
            and camera[row] != camera[b]
        ):
            best, best_gain = row, float(totals[row])
        if best >= 0 and (row + 1 == len(camera) or camera[row + 1] != camera[row]):
            members[count], count, support = best, count + 1, support + best_gain
            later, added = totals[row:], gains[best, row:]
            for other in range(len(later)):
                later[other] += added[other]
            best, best_gain = -1, 0.0
    return count, support


@inner
def _is_seed(gains: _Gains, a: int, b: int) -> bool:
    """Whether `b` is among the few sightings before `a` that fit it best."""
    better = 0 if gains[a, b] > 0 else _SEEDS
    for other in range(a):
        if better == _SEEDS:
            break
        better += gains[a, other] > gains[a, b] or (gains[a, other] == gains[a, b] and other < b)
    return better < _SEEDS


@compiled
def _group(
    origins: Floats, rays: Floats, sizes: Floats, camera: Ints, mirror: Ints, starts: Ints, leader: Ints
) -> None:
    """Take the best supported body of a frame, then the best of what is left. Its rows share a `leader`."""
    for frame in range(len(starts) - 1):
        first, count = starts[frame], starts[frame + 1] - starts[frame]
        cameras, leaders = camera[first : first + count], leader[first : first + count]
        gains, members = np.empty((count, count), np.float32), np.empty(count, np.int64)
        _fill_gains(origins, rays, sizes, camera, mirror, first, gains)
        owners, partners = np.empty(count * _SEEDS, np.int64), np.empty(count * _SEEDS, np.int64)
        supports, seeds = np.empty(count * _SEEDS), 0
        for a in range(count):
            for b in range(a):
                if _is_seed(gains, a, b):
                    owners[seeds], partners[seeds] = a, b
                    supports[seeds] = _grow(gains, cameras, leaders, a, b, members)[1]
                    seeds += 1
        # A stored support is an upper bound, since rows only get taken; it is redone when it comes first.
        while True:
            best, bound = -1, 0.0
            for seed in range(seeds):
                if supports[seed] > bound and leaders[owners[seed]] < 0 and leaders[partners[seed]] < 0:
                    best, bound = seed, supports[seed]
            if best < 0:
                break
            size, supports[best] = _grow(gains, cameras, leaders, owners[best], partners[best], members)
            if supports[best] >= bound:
                for member in range(size):
                    leaders[members[member]] = first + owners[best]
