"""Mending views in which a detector took left for right, by the Viterbi path through the possible swaps."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from rig.cores import on_all_cores
from rig.model.skeleton import Skeleton, lengths
from rig.signal.best_path import viterbi
from rig.signal.sampling import row_medians
from triangulate import Bools, Floats, Ints, Rig
from triangulate.arrays import norms
from triangulate.intersect import intersections, residuals_m

_CLEAR_GAIN = 0.3
"""A swap must shrink a view's residuals by this share. With 0, swaps help a wrong calibration to fit."""
_JUMP_COST = 30
"""A path's costs are in frames in which every camera is overruled. This is for sides that change places."""
_MISFIT_COST = 5
"""The cost of a frame whose body is plainly wrong: twisted right round, or with rays and lengths far off.
All three were set on `balancing`."""


def mend_sides(rig: Rig, pixels: Floats, skeleton: Skeleton) -> Floats:
    """(camera, frame, joint, 2) with the swaps undone.

    Detectors swap the legs alone as often as the whole body, so legs and upper body are judged apart.
    First each frame's views are made to agree. Then most cameras, smooth movement, and a trunk that can't
    twist right round say which is left.
    """
    parts = [np.transpose(pairs) for pairs in skeleton.pairs]
    mended = pixels.copy()
    if not parts:
        return mended

    def swaps_in(both: Ints) -> Bools:
        return _of_two(rig, pixels, both, skeleton) if len(rig) == 2 else _at_odds(rig, pixels[:, :, both])

    swapped = np.array(list(on_all_cores(swaps_in, parts)))
    seen = np.array([np.isfinite(pixels[:, :, both]).any(axis=(2, 3, 4)) for both in parts])
    for both, swaps in zip(parts, swapped, strict=True):
        mended[:, :, both] = _swap(pixels[:, :, both], swaps)
    xyz_m = rig.triangulate(mended)
    overruled = (swapped & seen).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
    turned = _wrong_way_round([xyz_m[:, both] for both in parts], overruled, trunk_cosines(xyz_m, skeleton))
    for both, swaps in zip(parts, turned, strict=True):
        mended[:, :, both] = _swap(mended[:, :, both], swaps[None])
    return mended


def trunk_cosines(xyz_m: Floats, skeleton: Skeleton) -> Floats:
    """(frame,): of the angle between the hip line and the shoulder line; 0 where either is unknown."""
    if not skeleton.girdles:
        return np.zeros(len(xyz_m))
    hips, shoulders = (xyz_m[:, left] - xyz_m[:, right] for left, right in skeleton.girdles)
    lengths = np.linalg.norm(hips, axis=-1) * np.linalg.norm(shoulders, axis=-1)
    return np.asarray(np.nan_to_num(np.sum(hips * shoulders, axis=-1) / np.maximum(lengths, 1e-12)))


def _of_two(rig: Rig, pixels: Floats, both: Ints, skeleton: Skeleton) -> Bools:
    """(camera, frame): the views in which to swap these (side, joint).

    Two views can't outvote each other, and a swap along the line between them leaves no epipolar error. So
    one path weighs that error, the segments' lengths, and each view's own continuity.
    """
    joints = both.ravel().tolist()
    part, origins_m = skeleton.part(joints), rig.positions_m
    straight = rig.rays(pixels[:, :, joints])
    rays = straight, np.stack([straight[0], straight[1][:, part.mirror()]])
    xyz_m = [intersections(origins_m, each) for each in rays]
    spans_m = [lengths(each, part.segments) for each in xyz_m]
    usual_m = row_medians(spans_m[0].T)
    as_is_m, crossed_m = (
        np.hstack([residuals_m(origins_m, each, place_m).sum(axis=0), abs(span_m - usual_m)])
        for each, place_m, span_m in zip(rays, xyz_m, spans_m, strict=True)
    )
    lead, total = (np.nansum(value, axis=1) for value in (crossed_m - as_is_m, crossed_m + as_is_m))
    states = np.array(list(itertools.product((False, True), repeat=2)))
    worse = np.outer(lead / np.maximum(total, 1e-12), states[:, 0] != states[:, 1])
    costs = states.mean(axis=1) + _MISFIT_COST * worse
    return _cheapest_swaps(states, costs, pixels[:, :, both])


def _swap(sided: Floats, swapped: Bools) -> Floats:
    mended, swapped = sided.copy(), np.broadcast_to(swapped, sided.shape[:2])
    mended[swapped] = sided[swapped][:, ::-1]
    return mended


def _at_odds(rig: Rig, sided: Floats) -> Bools:
    """(camera, frame, side, joint, 2) -> (camera, frame): the views to swap for the rays to meet best.

    All views judge each one together. Pairs would not do: cameras at one height have level epipolar lines,
    and a swap moves a joint along them.
    """
    swapped, rays, frames = np.zeros(sided.shape[:2], bool), rig.rays(sided), np.arange(sided.shape[1])
    for _ in rig:
        gains_m = _swap_gains_m(rig.positions_m, rays)
        if not (clear := gains_m.any(axis=0)).any():
            break
        best = (gains_m.argmax(axis=0) == np.arange(len(rig))[:, None])[:, clear]
        rays, frames = _swap(rays[:, clear], best), frames[clear]
        swapped[:, frames] ^= best
    return swapped


def _swap_gains_m(origins_m: Floats, rays: Floats) -> Floats:
    """(camera, frame): how much a swap of that view alone shrinks its residuals; 0 unless it clearly does."""
    straight_m = residuals_m(origins_m, rays, intersections(origins_m, rays))
    crossed_m, tried = np.empty_like(straight_m), rays.copy()
    for view in range(len(rays)):
        tried[view] = rays[view, :, ::-1]
        crossed_m[view] = residuals_m(origins_m[[view]], tried[[view]], intersections(origins_m, tried))[0]
        tried[view] = rays[view]
    gains_m = np.nansum(straight_m - crossed_m, axis=(2, 3))
    return np.where(
        gains_m > _CLEAR_GAIN * np.nansum(np.maximum(straight_m, crossed_m), axis=(2, 3)), gains_m, 0
    )


def _wrong_way_round(parts: Sequence[Floats], overruled: Floats, cosines: Floats) -> Bools:
    """One or two parts of (frame, side, joint, 2 or 3) -> (part, frame): what to swap.

    `overruled` is (part, frame): the share of the views that had the sides the other way round.
    """
    states = np.array(list(itertools.product((False, True), repeat=len(parts))))
    against = np.where(states[..., None], 1 - overruled, overruled).sum(axis=1)
    one_swapped = states[:, :1] != states[:, -1:]
    against += _MISFIT_COST * np.maximum(np.where(one_swapped, cosines, -cosines), 0)
    return _cheapest_swaps(states, against.T, parts)


def _cheapest_swaps(states: Bools, costs: Floats, parts: Iterable[Floats]) -> Bools:
    """(part, frame), of the (state, part) whose (frame, state) costs and jumps come to the least."""
    stays = np.array([_staying(places) for places in parts])
    changes = np.einsum("abp,pf->fab", states[:, None] != states, stays)
    return np.asarray(states[viterbi(costs, changes)].T)


def _staying(places: Floats) -> Floats:
    """(frame - 1,): positive where going on as it was is smoother than changing sides."""
    before, after = places[:-1], places[1:]
    straight, crossed = (norms(before - other) for other in (after, after[:, ::-1]))
    lead, total = (np.nansum(value, axis=(1, 2)) for value in (crossed - straight, crossed + straight))
    return np.asarray(_JUMP_COST * (lead / np.maximum(total, 1e-12)) ** 3)
