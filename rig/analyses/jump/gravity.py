"""The parabola of a body in flight. It must bend at 9.81 m/s², which checks the scale and the frame rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rig.analyses.level_body import LEGS_M, USUAL_LEG_M, LevelBody
from rig.anatomy.segments import GRAVITY_M_S2
from rig.model.notes import Note
from triangulate import Floats

_FEWEST_FRAMES = 4
_MODEL_SD_SHARE = 0.035
"""Of gravity. Marker recordings give 9.2 to 9.7 m/s², as the shoulders and the flesh move about the bones."""
_MODEL_SD_M = 0.005
"""Of the arc's height, which matters more in a brief flight."""
_HIPS_SD_LEGS = 0.015
"""The same where the trunk is unseen, and is taken to ride upright on the hips."""
_TRUNK_LEGS = 0.6
"""From the hips to the shoulders."""
_LEG_PARTS = ("hip", "knee", "ankle", "heel", "toe")
_ERROR_LASTS_S = 0.05
"""A detector's errors in frames closer together than this are not independent."""
_WRONG_SDS = 3.0
_DOUBTFUL_SDS = 2.0
_USUAL_FALL_M_S2 = 9.55
"""Of the modelled centre of mass in those recordings."""
_SURE_SD_SHARE = 0.1
"""A flight that gives gravity within this share of it can vouch for the whole trial."""


class Centre(NamedTuple):
    """The height of the centre of mass, each (frame,). Where that is unknown, it moves with the hips."""

    height_m: Floats
    sd_m: Floats
    """For what is unseen of the body."""


@dataclass(frozen=True)
class Arc:
    gravity_m_s2: float
    sd_m_s2: float
    apex_s: float
    apex_m: float
    misfit_m: float
    """The RMS of what a cubic and a quartic term would add, which noise hardly does."""
    sd_m: float
    """Of its rise."""

    def rise_m(self, since_s: float) -> float:
        return self.gravity_m_s2 * (self.apex_s - since_s) ** 2 / 2


def centre_of(body: LevelBody) -> Centre:
    (centre_m, sd_m), hips_m = body.centre_m, body.middle("hip")[:, 2]
    if not np.isfinite(centre_m).any():
        centre_m = _with_upright_trunk(body).centre_m[0]
    above_hips_m = np.nan_to_num(body.bridged(centre_m[:, 2] - hips_m))
    return Centre(hips_m + above_hips_m, np.nan_to_num(sd_m / 2, nan=_HIPS_SD_LEGS * body.leg_m))


def _with_upright_trunk(body: LevelBody) -> LevelBody:
    """The legs under a trunk that rides on the hips, so that knees which are drawn up still count."""
    legs = [index for index, joint in enumerate(body.joints) if joint.endswith(_LEG_PARTS)]
    shoulders_m = body.both("hip").swapaxes(0, 1) + np.array([0, 0, _TRUNK_LEGS * body.leg_m])
    joints = (*(body.joints[index] for index in legs), "left_shoulder", "right_shoulder")
    return replace(body, joints=joints, xyz_m=np.concatenate([body.xyz_m[:, legs], shoulders_m], axis=1))


def fit_arc(body: LevelBody, centre: Centre, start_s: float, end_s: float) -> Arc | None:
    """The least-squares parabola between two instants; None if too little of it was seen."""
    frames, span_s = body.between(start_s, end_s), end_s - start_s
    seen = np.isfinite(centre.height_m[frames])
    time_s, height_m = body.time_s[frames][seen] - (start_s + end_s) / 2, centre.height_m[frames][seen]
    if len(time_s) < _FEWEST_FRAMES or np.ptp(time_s) < span_s / 2:
        return None
    terms, unit_covariance = np.polyfit(time_s, height_m, 2, cov="unscaled")
    if not terms[0] < 0:
        return None
    residuals_m = height_m - np.polyval(terms, time_s)
    smooth_m = np.polyval(np.polyfit(time_s, residuals_m, min(4, len(time_s) - 2)), time_s)
    noise_m2 = (residuals_m**2).sum() / (len(time_s) - 3) * max(_ERROR_LASTS_S * body.rate_hz, 1)
    per_metre, gravity = 8 / span_s**2, -2 * terms[0]
    sd_m = np.sqrt(
        4 * unit_covariance[0, 0] * noise_m2 / per_metre**2 + _MODEL_SD_M**2 + centre.sd_m[frames].mean() ** 2
    )
    sd_m = np.hypot(sd_m, _MODEL_SD_SHARE * gravity / per_metre)
    apex_s = terms[1] / gravity
    apex = (start_s + end_s) / 2 + apex_s, float(np.polyval(terms, apex_s))
    return Arc(gravity, sd_m * per_metre, *apex, float(np.sqrt(np.mean(smooth_m**2))), sd_m)


def falls_freely(arc: Arc, body: LevelBody) -> bool:
    """Whether its acceleration is gravity's, within its error and what is unknown of the scale."""
    scales = (1.0, 1.0) if body.in_3d else (USUAL_LEG_M / LEGS_M[1], USUAL_LEG_M / LEGS_M[0])
    nearest = min(max(arc.gravity_m_s2, GRAVITY_M_S2 * scales[0]), GRAVITY_M_S2 * scales[1])
    return bool(abs(arc.gravity_m_s2 - nearest) <= _WRONG_SDS * arc.sd_m_s2)


def wrong_gravity(arcs: Sequence[Arc], body: LevelBody) -> Note | None:
    """Names the scale, and the frame rate, that would each explain a trial's flights; None if none is needed.

    One sure flight that falls freely shows both to be right. The others were then held or pushed.
    """
    wrong = [arc for arc in arcs if not falls_freely(arc, body)]
    sure = (arc for arc in arcs if arc.sd_m_s2 < _SURE_SD_SHARE * arc.gravity_m_s2)
    if not wrong or any(falls_freely(arc, body) for arc in sure):
        return None
    gravity = min(wrong, key=lambda arc: arc.sd_m_s2 / arc.gravity_m_s2).gravity_m_s2
    times = float(gravity / GRAVITY_M_S2)
    rates = {"rate_hz": round(body.rate_hz, 2), "true_rate_hz": round(body.rate_hz / times**0.5, 1)}
    if not body.in_3d:
        return Note("gravity_wrong_rate", rate_hz=rates["rate_hz"], true_rate_hz=rates["true_rate_hz"])
    return Note(
        "gravity_wrong",
        gravity_m_s2=round(float(gravity), 2),
        times=round(times, 3),
        rate_hz=rates["rate_hz"],
        true_rate_hz=rates["true_rate_hz"],
    )


def doubtful_gravity(arcs: Sequence[Arc], body: LevelBody) -> Note | None:
    """Names an error that is likely, but too small to be sure of. One camera has no scale to doubt."""
    free = [arc for arc in arcs if falls_freely(arc, body)]
    if not (free and body.in_3d):
        return None
    gravity, sd = np.median([(arc.gravity_m_s2, arc.sd_m_s2) for arc in free], axis=0).tolist()
    if abs(gravity - _USUAL_FALL_M_S2) < _DOUBTFUL_SDS * sd:
        return None
    return Note("gravity_doubtful", gravity_m_s2=round(gravity, 2), times=round(gravity / GRAVITY_M_S2, 3))
