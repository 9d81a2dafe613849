"""When the feet leave the ground and meet it, to a fraction of a frame.

On the ground a foot is still, and in the air it goes with the body, so its height has a corner. Smoothing
rounds that off, and a line between two frames cuts it. So a curve is fitted to the frames in the air alone,
and followed to the level of the ground. Each toe and each ankle gives such an instant, with its variance.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rig.analyses.level_body import LevelBody
from rig.anatomy.segments import GRAVITY_M_S2
from rig.kinematics.scatter import jitter_variance
from rig.signal.despiking import despiked
from rig.signal.robust import robust_sd
from rig.signal.sampling import known_median
from triangulate import Floats, Ints

RAISED_LEGS = 0.14
"""A foot that is this far above the other is held off the ground."""

_FOOT_LEGS = 0.313
"""From the heel to the tips of the toes: 0.152 of the height over 0.491 (Drillis and Contini), and a shoe."""
_TOES_LEGS = (0.02, 0.09)
"""The least and the most that the tips reach beyond a skeleton's toe point."""
_TOES_SD_SHARE = 0.3
"""Of that reach, since toes bend, and people's feet differ."""
_SOLE_SD_LEGS = 0.006
"""Of the sole's height when a force plate says that it touches: shoes and skin give way."""
_ANKLE_LIFT_LEGS = {1: 0.113, -1: 0.088}
"""How far an ankle is above its resting level when the toes touch: at take-off, and at landing."""
_ANKLE_LIFT_SD_LEGS = 0.025
_POINTED_SINE = 0.25
"""Of a foot's pitch. That lift holds only for a foot that is flatter on the ground, and steeper above."""

_CURVE_S = 0.12
"""The curve is fitted to this much of the flight."""
_CURVE_SDS = np.array([1.0, 0.7, 20.0, 300.0])
"""The prior SDs of a foot's height, speed, acceleration and jerk about a free fall's, in m and s."""
_LEAST_NOISE_M = 0.004
"""Even a marker wobbles this much on a foot at an impact."""
_OUTLIER_SDS = 2.0
"""A frame that lies further from the curve is weighted down (Huber)."""
_OFF_THE_GROUND_LEGS = 0.02
_LONGEST_UNSEEN_S = 0.07
"""From the instant to the first frame that shows the foot in the air."""
_ONE_VIEW_SD_S = 0.006
"""One camera looks down on the feet, and sees a foot that is turned out as pitched."""
_FEET_APART_S = 0.008
"""The RMS of the time between the two feet, in a jump on both."""


@dataclass(frozen=True)
class Touch:
    """A take-off or a landing."""

    time_s: float
    sd_s: float
    ground_m: float
    """The level of `Soles.resting_m` on the ground."""


@dataclass(frozen=True, eq=False)
class Soles:
    """Heights of the feet. Each is (foot, frame) in metres, and NaN where the skeleton has no such point."""

    body: LevelBody
    ankles_m: Floats
    toes_m: Floats
    pitch_sines: Floats
    below_toes_m: Floats
    """How far the foot's lowest part is below the toe point, beyond what it is in standing."""

    @cached_property
    def has_toes(self) -> bool:
        return bool(np.isfinite(self.toes_m).any())

    @cached_property
    def resting_m(self) -> Floats:
        """(frame,): the lower of the points that keep their level while a foot bears weight."""
        return np.asarray(np.fmin(*(self.toes_m if self.has_toes else self.ankles_m)))

    @cached_property
    def height_m(self) -> Floats:
        """(frame,): the lower sole, on the scale of `resting_m`."""
        if self.has_toes:
            return np.asarray(np.fmin(*(self.toes_m - self.below_toes_m)))
        return self.resting_m - _ANKLE_LIFT_LEGS[-1] * self.body.leg_m


class _Instant(NamedTuple):
    time_s: float
    noise_s2: float
    model_s2: float
    """The variance for what is assumed about the foot, which both feet share."""


def soles_of(body: LevelBody) -> Soles:
    """A toe point is on the forefoot, so it is still some centimetres up when the toes' tips touch."""
    feet_m = np.array([body.both(part)[..., 2] for part in ("ankle", "big_toe", "heel")])
    if not body.in_3d:
        # From the side a detector confuses the feet, but the nearer one stands lower in the picture.
        if known_median(np.subtract(*feet_m[0])) > 0:
            feet_m = feet_m[:, ::-1]
        feet_m = np.where(feet_m[:, :1] > feet_m[:, 1:], feet_m[:, ::-1], feet_m)
    ankles_m, toes_m, heels_m = feet_m
    foot_m, leg_m = body.length_m("heel", "big_toe"), body.leg_m
    if not np.isfinite(toes_m + heels_m).any(axis=0).mean() > 0.5:
        return Soles(body, ankles_m, *np.full((3, *toes_m.shape), np.nan))
    reach_m = np.clip(_FOOT_LEGS - foot_m / leg_m, *_TOES_LEGS) * leg_m
    sines = (body.bridged((heels_m - toes_m).T).T / foot_m).clip(-1, 1)
    # A heel that comes down first is lower than the toe, give or take where a skeleton puts it.
    below_m = np.maximum(reach_m * sines, -foot_m * sines - 0.02 * leg_m).clip(0)
    return Soles(body, ankles_m, toes_m, sines, below_m)


def touch(soles: Soles, in_air: int, grounded: int, on_ground: slice, speed_m_s: float) -> Touch | None:
    """The take-off or the landing between a frame in the air and one on the ground. None if it is unseen.

    The ground's level is read in the frames `on_ground`, and `speed_m_s` is how fast the body then rises or
    falls. The last foot up, or the first down, counts.
    """
    body, into_air = soles.body, 1 if in_air > grounded else -1
    frames = np.arange(in_air, grounded - into_air, -into_air)
    resting_m = (soles.toes_m if soles.has_toes else soles.ankles_m)[:, on_ground]
    levels_m = np.array([known_median(foot_m) for foot_m in resting_m])
    ground_m = float(np.fmin(*levels_m))
    feet = [
        instant
        for foot in np.flatnonzero(levels_m < ground_m + RAISED_LEGS * body.leg_m).tolist()
        if (instant := _of_one_foot(soles, foot, frames, on_ground, into_air, speed_m_s))
    ]
    if not feet:
        return None
    time_s, noise_s2, model_s2 = max(feet, key=lambda foot: into_air * foot.time_s)
    if len(feet) == 2:
        # The later of two noisy instants is too late, so their difference is shrunk by its share of noise.
        apart_s, both_s2 = abs(feet[0].time_s - feet[1].time_s), feet[0].noise_s2 + feet[1].noise_s2
        noise_share = noise_s2 / (both_s2 + max(_FEET_APART_S**2, apart_s**2 - 4 * both_s2))
        time_s -= into_air * apart_s * noise_share
        noise_s2 *= 1 - noise_share
    if not body.time_s[0] <= time_s <= body.time_s[-1]:
        return None
    variance_s2 = noise_s2 + model_s2 + (0 if body.in_3d else _ONE_VIEW_SD_S**2)
    return Touch(float(time_s), float(np.sqrt(variance_s2)), ground_m)


def _of_one_foot(
    soles: Soles, foot: int, frames: Ints, on_ground: slice, into_air: int, speed_m_s: float
) -> _Instant | None:
    """The toe's instant and the ankle's, each weighted by its inverse variance."""
    body, leg_m = soles.body, soles.body.leg_m
    toe_m, ankle_m, below_m = soles.toes_m[foot], soles.ankles_m[foot], soles.below_toes_m[foot, frames]
    sole_sd_m = np.hypot(_TOES_SD_SHARE * below_m, _SOLE_SD_LEGS * leg_m)
    lift_m, lift_sd_m = _ANKLE_LIFT_LEGS[into_air] * leg_m, np.full(len(frames), _ANKLE_LIFT_SD_LEGS * leg_m)
    toe = _crossing(body, toe_m[frames] - below_m, sole_sd_m, toe_m[on_ground], frames, speed_m_s)
    flat_on_ground = not known_median(soles.pitch_sines[foot, on_ground]) > _POINTED_SINE
    pointed = not toe or soles.pitch_sines[foot, body.frame(toe.time_s + into_air * 0.02)] > _POINTED_SINE
    cues = [toe] if toe else []
    if not toe or (flat_on_ground and pointed):
        ankle = _crossing(body, ankle_m[frames] - lift_m, lift_sd_m, ankle_m[on_ground], frames, speed_m_s)
        cues += [ankle] if ankle else []
    if not cues:
        return None
    times_s, noises_s2, models_s2 = np.array(cues).T
    weights = 1 / (noises_s2 + models_s2)
    shares = weights / weights.sum()
    time_s = shares @ times_s
    # Where the two disagree by more than their variances allow, one of them has had a bad spell (Birge).
    excess_s2 = max(weights @ (times_s - time_s) ** 2 - 1, 0) / weights.sum()
    return _Instant(time_s, shares**2 @ noises_s2 + excess_s2, (shares @ np.sqrt(models_s2)) ** 2)


def _crossing(
    body: LevelBody, height_m: Floats, sd_m: Floats, resting_m: Floats, frames: Ints, speed_m_s: float
) -> _Instant | None:
    """When a height comes down to the level of `resting_m`, along frames from the air to the ground.

    The height and its SD are those of these frames.
    """
    ground_m, into_air = known_median(resting_m), 1 if frames[0] > frames[-1] else -1
    seen = np.isfinite(height_m - ground_m)
    clearance_m, frame_s, sd_m = height_m[seen] - ground_m, body.time_s[frames[seen]], sd_m[seen]
    down = despiked(clearance_m) < _OFF_THE_GROUND_LEGS * body.leg_m
    if not down.any() or down[0]:
        return None
    # A detector's errors wander, which shows as scatter on the ground and hardly from frame to frame.
    scatter_m = float(robust_sd(resting_m - ground_m))
    jitter_m = np.sqrt(jitter_variance(clearance_m[:, None, None])[0]) if len(frame_s) > 12 else 0.0
    noise_m, last = max(scatter_m, jitter_m, _LEAST_NOISE_M), int(down.argmax()) - 1
    time_s = frame_s[last] - into_air * min(clearance_m[last] / speed_m_s, _LONGEST_UNSEEN_S)
    for _ in range(3):
        since_s = into_air * (frame_s - time_s)
        near = (since_s > 0) & (since_s < _CURVE_S)
        if not near.any() or since_s[near].min() > _LONGEST_UNSEEN_S:
            return None
        above_m, variance_m2, slope_m_s = _curve(since_s[near], clearance_m[near], speed_m_s, noise_m)
        slope_m_s = max(slope_m_s, speed_m_s / 2)
        time_s -= into_air * above_m / slope_m_s
    model_m = np.median(sd_m[near])
    return _Instant(time_s, (variance_m2 + noise_m**2 / 2) / slope_m_s**2, (model_m / slope_m_s) ** 2)


def _curve(since_s: Floats, clearance_m: Floats, speed_m_s: float, noise_m: float) -> tuple[float, ...]:
    """The height at time 0, its variance, and the slope there, of a cubic with a free fall as its prior."""
    design = np.vander(since_s, 4, increasing=True) / [1, 1, 2, 6]
    prior = np.array([0, speed_m_s, -GRAVITY_M_S2, 0])
    weights = np.ones(len(since_s))
    for _ in range(4):
        weighted = design.T * weights / noise_m**2
        covariance = np.linalg.inv(weighted @ design + np.diag(_CURVE_SDS**-2))
        terms = prior + covariance @ weighted @ (clearance_m - design @ prior)
        residuals_m = clearance_m - design @ terms
        weights = 1 / np.maximum(abs(residuals_m) / (_OUTLIER_SDS * noise_m), 1)
    return terms[0], covariance[0, 0] + max(np.mean(residuals_m**2) - noise_m**2, 0), terms[1]
