"""A person's legs as the gait stages need them: level, evenly sampled, and moving over ground that is still.

A treadmill's belt is added to the points, so that no later stage knows of it. One camera's picture is a
walk with no depth. Thresholds are in leg lengths, and so hold for a child, and for pixels.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rig.analyses.gait.rebounds import LONGEST_STEP_S, Rebounds, find_rebounds
from rig.errors import InputError
from rig.limits import check_times
from rig.model.events import OTHER_SIDE, Side
from rig.model.motion import Points, smallest_turn
from rig.signal.averages import mean_of_seen
from rig.signal.sampling import GAP_PERIODS, bridge, even_times, rate_of, resample
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats
from triangulate.arrays import norms

UP = np.array([0.0, 0.0, 1.0])
REARFOOT, FOREFOOT = ("heel", "ankle"), ("big_toe", "small_toe")
FOOT = (*REARFOOT, *FOREFOOT)
_JOINTS = tuple(f"{side}_{part}" for side in OTHER_SIDE for part in ("hip", "knee", *FOOT))

LONGEST_BRIDGED_S = 0.04
"""One frame at 30 Hz, or two at 60. Nothing that the smoothing keeps can hide in so short a gap."""
_RUNNING_CUTOFF_HZ = 12.0
"""A runner's foot stops within about 40 ms, which the 6 Hz that suits a walk would blur."""
_SLOWEST_BELT_LEGS_S = 0.12
_BELT_WINDOW_S = 3.0
_STILL_S = np.array([[-0.04, 0.07], [-0.06, 0.02]])
"""From a runner's mid-stance: when the toes lie still, and when the ankle does."""
_RUNNERS_PUSH_LEGS_S2, _LEAST_PUSHING_SHARE = 6.0, 0.15
"""A runner's hips accelerate upwards by more than this for a third of the time, and a walker's never."""
_FACING_WINDOW_S = 0.5
_WEAKEST_CUE_LEGS = 0.04
_SWAP_SPREAD_S = 0.1
"""Smoothing spreads the jump of a swap over this much, on either side."""

_Pose = Mapping[str, Floats]


class NotWalkingError(InputError):
    """The input holds no walk or run that can be measured."""


@dataclass(frozen=True, eq=False)
class Walk:
    time_s: Floats
    pose: _Pose
    """Each joint of the legs as (frame, 3), z up; NaN in gaps, and for a joint that the skeleton lacks."""
    unsmoothed: Floats
    """(frame, joint, 3): the joints of `pose`, as they were before our smoothing."""
    leg: float
    """From hip to ankle, in the unit of `pose`."""
    facing: Floats
    """(frame, 3): level unit vectors, the way the feet and knees point."""
    belt: Floats
    """(frame,): the speed of the ground; 0 off a treadmill."""
    swapped: Bools
    """(frame,): where the left leg bears the labels of the right."""
    rebounds: Rebounds
    """Where the person runs."""
    obliquity_deg: Floats | None
    """(frame,): how far from side-on the one camera is. None for points in space, which are in metres."""

    @cached_property
    def rate_hz(self) -> float:
        return float(1 / (self.time_s[1] - self.time_s[0]))

    @cached_property
    def heels(self) -> dict[Side, Floats]:
        """The ankle stands in on both sides or on neither, so that no step gains the way between the two."""
        part = "heel" if self._both_have("heel") else "ankle"
        return {side: self.pose[f"{side}_{part}"] for side in OTHER_SIDE}

    @cached_property
    def toes(self) -> dict[Side, Floats]:
        parts = FOREFOOT if self._both_have("small_toe") else FOREFOOT[:1]
        return {side: np.mean([self.pose[f"{side}_{part}"] for part in parts], axis=0) for side in OTHER_SIDE}

    @cached_property
    def gaps(self) -> Bools:
        """(frame,): without a hip, or without the back or the front of a foot."""
        groups = [("hip",), REARFOOT, *([FOREFOOT] if self._both_have("big_toe") else [])]
        tracks = (
            [self.pose[f"{side}_{part}"][:, 0] for part in parts] for side in OTHER_SIDE for parts in groups
        )
        return np.asarray(np.any([np.isnan(group).all(axis=0) for group in tracks], axis=0))

    def velocity(self, side: Side, parts: Iterable[str], frames: slice = slice(None)) -> Floats:
        """(frame, 3), over the ground. A point that drops out makes no jump in a mean of velocities."""
        pose = {name: track[frames] for name, track in self.pose.items()}
        return _velocity(pose, self.time_s[frames], side, parts)

    def at(self, values: Floats, time_s: Floats) -> Floats:
        return resample(values, self.time_s, time_s, longest_step_s=GAP_PERIODS / self.rate_hz)

    def sharply(self, time_s: Floats) -> _Pose:
        """The joints at these instants, smoothed as little as a run needs, and read from a cubic spline."""
        xyz = self._spline(time_s) + 0 * self.at(self.unsmoothed, time_s)
        return _named(xyz)

    @cached_property
    def _spline(self) -> Callable[[Floats], Floats]:
        """It runs straight through the gaps, so `sharply` puts them back."""
        from scipy.interpolate import make_interp_spline

        xyz = smooth(self.unsmoothed, self.rate_hz, _RUNNING_CUTOFF_HZ)
        filled = pd.DataFrame(xyz.reshape(len(xyz), -1)).interpolate(limit_direction="both").fillna(0)
        spline: Callable[[Floats], Floats] = make_interp_spline(
            self.time_s, filled.to_numpy().reshape(xyz.shape)
        )
        return spline

    def _both_have(self, part: str) -> bool:
        seen = {name: np.isfinite(track[:, 0]).sum() for name, track in self.pose.items()}
        return all(seen[f"{side}_{part}"] > seen[f"{side}_ankle"] / 2 for side in OTHER_SIDE)


def walk_in_space(points: Points) -> Walk:
    return _walk(points.joints, points.time_s, points.xyz_m, points.up, None)


def walk_in_picture(joints: tuple[str, ...], time_s: Floats, pixels: Floats, obliquity_deg: Floats) -> Walk:
    return _walk(joints, time_s, np.dstack([pixels, 0 * pixels[..., 0]]), None, obliquity_deg)


def frames_round(time_s: Floats, at_s: Floats) -> slice:
    """Those that hold these instants. To search all would cost a long walk's length for each stride."""
    first, last = np.searchsorted(time_s, (np.fmin.reduce(at_s), np.fmax.reduce(at_s)))
    return slice(max(first - 2, 0), last + 2)


def level_unit(vectors: Floats) -> Floats:
    level = vectors * (1, 1, 0)
    with np.errstate(invalid="ignore"):
        return np.asarray(level / norms(level)[..., None])


def along(vectors: Floats, directions: Floats) -> Floats:
    return np.asarray(np.einsum("...k,...k", vectors, directions))


def _walk(
    joints: tuple[str, ...], time_s: Floats, xyz: Floats, up: Floats | None, obliquity_deg: Floats | None
) -> Walk:
    if len(time_s) < 10 or (rate_hz := rate_of(time_s)) < 14:
        raise NotWalkingError("too_few_frames_for_steps")
    check_times({"this trial": time_s})
    even_s = even_times(time_s)
    legs = np.stack([xyz[:, joints.index(n)] if n in joints else xyz[:, 0] * np.nan for n in _JOINTS], axis=1)
    legs = bridge(legs, time_s, even_s, LONGEST_BRIDGED_S + 1.2 / rate_hz)
    pose = _named(legs)
    reaches = np.array([pose[f"{side}_hip"] - pose[f"{side}_ankle"] for side in OTHER_SIDE])
    if not np.isfinite(reaches).any(axis=(1, 2)).all():
        raise NotWalkingError("gait_needs_legs")
    leg = float(np.nanpercentile(np.linalg.norm(reaches, axis=-1), 75))
    # A file does not say whether it was smoothed. A second pass moves a strike by a few milliseconds.
    smoothed = smooth(legs, rate_hz)
    up = _upright(_named(smoothed), even_s, leg) if up is None else up
    world_to_level = smallest_turn(up, UP).T
    legs, pose = legs @ world_to_level, _named(smoothed @ world_to_level)
    facing = _running(_forward_cues(pose), _FACING_WINDOW_S * rate_hz, "mean")
    rebounds = find_rebounds(pose, even_s, level_unit(facing), leg)
    swapped = _swapped(pose, even_s, facing, leg)
    if obliquity_deg is None:
        # Stiff knees with no toes say little. The hip line then decides, though it trusts the labels.
        square = level_unit(np.cross(UP, pose["right_hip"] - pose["left_hip"]))
        facing = facing + _WEAKEST_CUE_LEGS * leg * np.nan_to_num(square)
    belt = _belt(pose, even_s, _way_of_steps(pose, even_s, level_unit(facing)), leg)
    if rebounds:
        belt = _running_belt(belt, _stances(legs, even_s, rebounds), even_s, rebounds)
    carried = np.cumsum(belt, axis=0) / rate_hz
    pose = {name: track - carried for name, track in pose.items()}
    obliquity = None if obliquity_deg is None else resample(obliquity_deg, time_s, even_s)
    unsmoothed = legs - carried[:, None]
    return Walk(
        even_s,
        pose,
        unsmoothed,
        leg,
        level_unit(facing),
        np.linalg.norm(belt, axis=1),
        swapped,
        rebounds,
        obliquity,
    )


def _named(xyz: Floats) -> dict[str, Floats]:
    return dict(zip(_JOINTS, xyz.swapaxes(0, 1), strict=True))


def _stances(legs: Floats, time_s: Floats, rebounds: Rebounds) -> Floats:
    """(rebound, 3): the foot's velocity while it lies still. That is the toes', or else the ankle's."""
    velocities = []
    for middle_s, side in rebounds:
        frames = frames_round(time_s, middle_s + _STILL_S.ravel())
        points = [_JOINTS.index(f"{side}_{part}") for part in (*FOREFOOT, "ankle")]
        toes, ankle = (
            np.diff(resample(legs[frames][:, part], time_s[frames], middle_s + span_s), axis=0)[0]
            / np.ptp(span_s)
            for part, span_s in zip((points[:-1], points[-1:]), _STILL_S, strict=True)
        )
        velocities.append(mean_of_seen(toes if np.isfinite(toes).any() else ankle))
    return np.array(velocities)


def _running_belt(belt: Floats, stances: Floats, time_s: Floats, rebounds: Rebounds) -> Floats:
    """Where a belt is run on, its velocity by the stances. `_belt` counts some of each flight with them."""
    middles_s = np.array([middle_s for middle_s, _ in rebounds])
    nearest = np.rint(np.interp(time_s, middles_s, range(len(middles_s)))).astype(int)
    steady = _running(stances, _BELT_WINDOW_S / LONGEST_STEP_S, "median")[nearest]
    ran = (abs(middles_s[nearest] - time_s) < LONGEST_STEP_S) & belt.any(axis=1) & np.isfinite(steady[:, 0])
    return np.where(ran[:, None], _running(steady, _BELT_WINDOW_S * rate_of(time_s), "mean"), belt)


def _square_to_most(up: Floats, vectors: Floats) -> Floats:
    """`up`, squared to the line along which most of (any, 3) lie, unless that is far from level."""
    vectors = vectors[np.isfinite(vectors[:, 0])]
    level = np.linalg.eigh(vectors.T @ vectors)[1][:, -1]
    return up - (up @ level) * level if abs(up @ level) < 0.5 * np.linalg.norm(up) else up


def _upright(pose: _Pose, time_s: Floats, leg: float) -> Floats:
    """The vertical where none is known: the way the legs stand, squared to the way the feet part.

    A runner's rear foot is the higher one, so in a run it is squared to the way the standing foot passes.
    """
    reaches = np.array([pose[f"{side}_hip"] - pose[f"{side}_ankle"] for side in OTHER_SIDE])
    up = np.nanmean(reaches, axis=(0, 1))
    up /= np.linalg.norm(up)
    hips = mean_of_seen(_velocity(pose, time_s, side, ["hip"]) for side in OTHER_SIDE)
    pushed = np.gradient(hips @ up, time_s) > _RUNNERS_PUSH_LEGS_S2 * leg
    if pushed.mean() < _LEAST_PUSHING_SHARE:
        return _square_to_most(up, pose["left_ankle"] - pose["right_ankle"])
    left, right = (_foot_velocity(pose, time_s, side) for side in OTHER_SIDE)
    standing = np.where((reaches[0] @ up > reaches[1] @ up)[:, None], left, right)
    return _square_to_most(up, (hips - standing)[pushed])


def _foot_velocity(pose: _Pose, time_s: Floats, side: Side) -> Floats:
    """The heel and the ankle roll forward in stance, by a few percent of the speed. The toes keep still."""
    fore, rear = (_velocity(pose, time_s, side, parts) for parts in (FOREFOOT, REARFOOT))
    return np.where(np.isnan(fore), rear, fore)


def _forward_cues(pose: _Pose) -> Floats:
    """(frame, 3): toes lie ahead of the ankle, and a knee ahead of its leg, whichever side it is called."""
    cues = []
    for side in OTHER_SIDE:
        hip, knee, ankle = (pose[f"{side}_{part}"] for part in ("hip", "knee", "ankle"))
        cues += [knee - (hip + ankle) / 2, *(pose[f"{side}_{toe}"] - ankle for toe in FOREFOOT)]
    return mean_of_seen(cues) * (1, 1, 0)


def _swapped(pose: _Pose, time_s: Floats, facing: Floats, leg: float) -> Bools:
    """Hips or knees on the wrong sides, feet on the wrong shanks, or feet that change places."""

    def apart(first: str, second: str) -> Floats:
        return norms(pose[first] - pose[second])

    rate_hz, right = rate_of(time_s), np.cross(level_unit(facing), UP)
    widths = [along(pose[f"right_{part}"] - pose[f"left_{part}"], right) for part in ("hip", "knee")]
    # Straight knees with no toes don't show which way is forward.
    wrong = (np.fmin(*widths) < -0.05 * leg) & (np.linalg.norm(facing, axis=1) > _WEAKEST_CUE_LEGS * leg)
    shanks = np.array([[apart(f"{a}_knee", f"{b}_ankle") for b in (a, OTHER_SIDE[a])] for a in OTHER_SIDE])
    if np.isfinite(shanks[:, 0]).any():
        as_labelled, exchanged = abs(shanks - np.nanmedian(shanks[:, 0])).sum(axis=0)
        wrong |= as_labelled > exchanged + 0.25 * leg
    # A step moves one foot. Feet that change places leave their midpoint where it was, at twice the speed.
    left, right = (_velocity(pose, time_s, side, FOOT) for side in OTHER_SIDE)
    parting = np.linalg.norm(left - right, axis=1)
    usual = _running(parting[:, None], _BELT_WINDOW_S * rate_hz, "median")[:, 0]
    wrong |= (parting > 2.2 * usual) & (along(left, right) < -((2 * leg) ** 2))
    return _running(1.0 * wrong[:, None], 2 * _SWAP_SPREAD_S * rate_hz, "max")[:, 0] > 0


def _way_of_steps(pose: _Pose, time_s: Floats, facing: Floats) -> Floats:
    """(frame, 3): `facing`, but turned round where the person steps backwards.

    The foot that swings is the higher one, and in a walk it moves faster against the hips than the one that
    stands. Stepping backwards, both are true of the foot that is moving to the rear.
    """
    window = _BELT_WINDOW_S * rate_of(time_s)
    hips = mean_of_seen(_velocity(pose, time_s, side, ["hip"]) for side in OTHER_SIDE)
    left, right = (along(_velocity(pose, time_s, side, FOOT) - hips, facing) for side in OTHER_SIDE)
    left_higher = mean_of_seen(pose[f"left_{part}"][:, 2] - pose[f"right_{part}"][:, 2] for part in FOOT)
    # Each is weighted by how fast the feet pass each other, and is positive in a forward walk.
    cues = np.column_stack([(left + right) * abs(left - right), left_higher * (left - right)])
    return np.where((_running(cues, window, "mean") < 0).all(axis=1, keepdims=True), -facing, facing)


def _belt(pose: _Pose, time_s: Floats, facing: Floats, leg: float) -> Floats:
    """(frame, 3): the velocity of the foot that stands, where it runs against `facing` under still hips."""
    window = _BELT_WINDOW_S * rate_of(time_s)
    left, right = (_foot_velocity(pose, time_s, side) for side in OTHER_SIDE)
    lead = along(left - right, facing)[:, None]
    # While one foot swings fastest, the other lies flat.
    flat = abs(lead) >= _running(abs(lead), window, "median")
    turns = [np.where(flat & (sign * lead > 0), foot, np.nan) for sign, foot in ((1, right), (-1, left))]
    # Each foot rides a belt steadily, in its turn. Jitter does not, nor a leg drawn back from a lunge.
    rides = np.column_stack([-along(turn, facing) for turn in turns])
    backwards = _running(rides, window, "quantile", 0.15).min(axis=1)
    hips = _running(mean_of_seen(_velocity(pose, time_s, s, ["hip"]) for s in OTHER_SIDE), window, "mean")
    moves = backwards > np.maximum(_SLOWEST_BELT_LEGS_S * leg, 1.5 * np.linalg.norm(hips, axis=1))
    lasts = _running(np.where(np.isnan(backwards), np.nan, moves)[:, None], 2 * window, "mean") > 0.5
    ground = np.where(lasts, _running(np.fmax(*turns), window, "median"), np.nan)
    return np.where(lasts, np.nan_to_num(_running(ground, window, "mean")), 0.0)


def _velocity(pose: _Pose, time_s: Floats, side: Side, parts: Iterable[str]) -> Floats:
    step_s = time_s[1] - time_s[0]
    return mean_of_seen(np.gradient(pose[f"{side}_{part}"], step_s, axis=0) for part in parts)


def _running(values: Floats, frames: float, statistic: str, *arguments: float) -> Floats:
    """Of (frame, column), over a centred window, passing over gaps."""
    window = pd.DataFrame(values).rolling(2 * int(frames / 2) + 1, center=True, min_periods=1)
    return np.asarray(getattr(window, statistic)(*arguments), dtype=np.float64)
