"""Mending views in which a detector took left for right."""

from collections.abc import Sequence

import numpy as np

from rig.skeletons import mirror_order
from triangulate import Bools, Floats, Rig

_LEG = ("hip", "knee", "ankle", "heel", "toe", "foot")
# A swap must shrink the misses by this share, so that noise alone makes none where both sides lie in line.
_CLEAR_GAIN = 0.3
# How many frames of every camera's word it takes to believe that the sides plainly changed places at once.
_JUMP_FRAMES = 30


def mend_sides(rig: Rig, pixels: Floats, joints: Sequence[str]) -> tuple[Floats, Bools]:
    """(camera, frame, joint, 2) with the swaps undone, and (camera, frame) where there were any.

    Detectors swap the legs alone as often as the whole body, so legs and upper body are judged apart.
    First each frame's views are made to agree; then most cameras, and smooth movement, say which is left.
    """
    mirror = np.array(mirror_order(joints))
    legs = np.array([any(word in joint for word in _LEG) for joint in joints])
    mended, anywhere = pixels.copy(), np.zeros(pixels.shape[:2], bool)
    for part in (legs, ~legs):
        left = np.flatnonzero(part & (mirror > np.arange(len(joints))))
        if not len(left):
            continue
        both = np.stack([left, mirror[left]])
        sided = pixels[:, :, both]
        seen = np.asarray(np.isfinite(sided).any(axis=(2, 3, 4)))
        swapped = np.zeros_like(seen)
        if len(rig) == 2:
            # Two views can't outvote each other, and a swap along the line between them leaves no miss.
            swapped = np.array([_wrong_way_round(own, np.zeros(len(own))) for own in sided])
        swapped ^= _at_odds(rig, _swap(sided, swapped))
        points_m = rig.triangulate(_swap(sided, swapped))
        overruled = (swapped & seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        swapped = (swapped ^ _wrong_way_round(points_m, overruled)) & seen
        mended[:, :, both] = _swap(sided, swapped)
        anywhere |= swapped
    return mended, anywhere


def _swap(sided: Floats, swapped: Bools) -> Floats:
    return np.where(swapped[..., None, None, None], sided[:, :, ::-1], sided)


def _at_odds(rig: Rig, sided: Floats) -> Bools:
    """(camera, frame, side, joint, 2) -> (camera, frame): the views to swap for the rays to meet best."""
    frames = sided.shape[1]
    step = max(1, 2**22 // len(rig) ** 2 // 8)
    if frames > step:
        return np.hstack([_at_odds(rig, sided[:, start : start + step]) for start in range(0, frames, step)])
    rays, positions_m = rig.rays(sided), rig.positions_m
    # What a swap of one view of a pair gains, and what there was to gain.
    gains, stakes = np.zeros((2, frames, len(rig), len(rig)))
    for a in range(1, len(rig)):
        normals = np.cross((positions_m[:a] - positions_m[a])[:, None, None, None], rays[a])
        straight, crossed = (
            np.abs(np.einsum("cfsjk,cfsjk->fcsj", normals, other)) for other in (rays[:a], rays[:a, :, ::-1])
        )
        gains[:, a, :a] = gains[:, :a, a] = np.nansum(straight - crossed, axis=(2, 3))
        stakes[:, a, :a] = stakes[:, :a, a] = np.nansum(np.maximum(straight, crossed), axis=(2, 3))
    signs, every = np.ones((frames, len(rig))), np.arange(frames)
    for _ in rig:
        gain = signs * np.einsum("fab,fb->fa", gains, signs)
        gain[gain <= _CLEAR_GAIN * stakes.sum(axis=2)] = 0
        if not gain.any():
            break
        best = gain.argmax(axis=1)
        signs[every, best] *= np.where(gain[every, best] > 0, -1, 1)
    return np.asarray(signs.T < 0)


def _wrong_way_round(places: Floats, overruled: Floats) -> Bools:
    """(frame, side, joint, 2 or 3) -> (frame,): the frames to swap, by the Viterbi algorithm.

    `overruled` is the share of each frame's views that had the sides the other way round.
    """
    against = overruled.tolist()
    before, after = places[:-1], places[1:]
    straight, crossed = (np.linalg.norm(before - other, axis=-1) for other in (after, after[:, ::-1]))
    lead, total = (np.nansum(value, axis=(1, 2)) for value in (crossed - straight, crossed + straight))
    # Positive where staying as it was is smoother than changing sides.
    stays = (_JUMP_FRAMES * (lead / np.maximum(total, 1e-12)) ** 3).tolist()
    costs, came_from = (against[0], 1 - against[0]), []
    for share, stay in zip(against[1:], stays, strict=True):
        ways = [(costs[side], costs[1 - side] + stay) for side in (0, 1)]
        came_from.append([side if keep <= change else 1 - side for side, (keep, change) in enumerate(ways)])
        costs = (min(ways[0]) + share, min(ways[1]) + 1 - share)
    path = [int(costs[1] < costs[0])]
    for sources in reversed(came_from):
        path.append(sources[path[-1]])
    return np.array(path[::-1], bool)
