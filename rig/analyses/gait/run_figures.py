"""What a running stride measures beyond a walking one, and how sure each of its figures is."""

from collections.abc import Mapping

import numpy as np

from rig.analyses.gait.walk import Walk
from rig.model.events import Side
from rig.signal.averages import mean_of_seen
from triangulate import Floats

_RUNNER_SD_S = 0.005
"""Of an event: the part of its error that all of one runner's strides share. From `benchmarks/running.py`."""
_STRIDE_SD_S, _STRIDE_SD_FRAMES = 0.003, 0.12
"""The part that differs from stride to stride is the hypotenuse of these two. From the same benchmark."""
_POINT_SD_LEGS = 0.008
"""Of a smoothed point: what is assumed of a pose network's scatter, about 7 mm."""
_KEYPOINT_SD_LEGS = 0.02
"""How far a network's hip, ankle, heel or toe is assumed to lie from the anatomical one, about 18 mm."""
_KNEE_SD_DEG = 6.7
"""The knee's systematic error against marker labs, as in `anatomy/errors.py`."""
_BELT_SD_SHARE = 0.012
"""Of a treadmill's speed as the standing foot gives it, against its setting in the benchmark."""
_WITHOUT_TOES = 1.6, 4.5
"""With ankles alone, the events' errors and the belt's are this many times as large."""

_Errors = dict[str, tuple[float, float]]
"""By figure: the SD that all strides share, and the SD that differs between them."""


def running_figures(
    walk: Walk,
    side: Side,
    direction: Floats,
    start_s: float,
    end_s: float,
    off_s: float,
    other_strike_s: float,
) -> tuple[dict[str, float], _Errors]:
    """Those of the contact that begins the stride, and of the flight that follows it."""
    metre = 1.0 if walk.obliquity_deg is None else np.nan
    shared_s, own_s = _RUNNER_SD_S, float(np.hypot(_STRIDE_SD_S, _STRIDE_SD_FRAMES / walk.rate_hz))
    events_times, belt_times = (
        (1, 1) if np.isfinite(walk.at(walk.toes[side], np.array([start_s]))).all() else _WITHOUT_TOES
    )
    shared_s, own_s = events_times * shared_s, events_times * own_s
    at_strike = _posture(walk.sharply(start_s + np.array([-own_s, 0, own_s])), side, direction)
    at_strike["overstride_m"] *= metre
    time_s = np.linspace(start_s, end_s, 101)
    pose = walk.sharply(time_s)
    heights = (pose["left_hip"] + pose["right_hip"])[:, 2] / 2
    # On a slope the hips end higher than they began, which is no oscillation.
    heights -= np.linspace(heights[0], heights[-1], len(heights))
    figures = {
        "contact_s": off_s - start_s,
        "flight_s": float(np.maximum(other_strike_s - off_s, 0)),
        "duty_factor": (off_s - start_s) / (end_s - start_s),
        "vertical_oscillation_m": float(np.mean([np.ptp(heights[:51]), np.ptp(heights[50:])])) * metre,
        **{name: float(values[1]) for name, values in at_strike.items()},
    }
    point, keypoint = np.sqrt(2) * walk.leg * np.array([_POINT_SD_LEGS, _KEYPOINT_SD_LEGS])
    foot = mean_of_seen(np.linalg.norm(pose[f"{side}_big_toe"] - pose[f"{side}_heel"], axis=1))
    of_points = {
        "foot_strike_deg": (np.degrees(keypoint / foot) / 2, np.degrees(point / foot)),
        "knee_at_strike_deg": (_KNEE_SD_DEG, np.degrees(2 * point / walk.leg)),
        "overstride_m": (keypoint, point),
    }
    between = np.sqrt(2) * shared_s, np.sqrt(2) * own_s
    errors: _Errors = {
        "contact_s": between,
        "flight_s": between,
        "vertical_oscillation_m": (point / 4, point / 2),
    }
    errors["duty_factor"] = between[0] / (end_s - start_s), between[1] / (end_s - start_s)
    for name, (shared, own) in of_points.items():
        # A figure that is read at the strike changes quickly, so it has the strike's error too.
        per_s = abs(at_strike[name][2] - at_strike[name][0]) / (2 * own_s)
        errors[name] = float(np.hypot(shared, per_s * shared_s)), float(np.hypot(own, per_s * own_s))
    return figures, errors | _of_time_and_distance(
        walk, start_s, end_s, between[1], point, belt_times * _BELT_SD_SHARE
    )


def _of_time_and_distance(
    walk: Walk, start_s: float, end_s: float, own_s: float, point: float, belt_sd_share: float
) -> _Errors:
    """An error that two strikes or two footprints share cancels between them, but a belt's does not."""
    time_s, belt = end_s - start_s, float(walk.at(walk.belt, np.array([start_s]))[0])
    hips = walk.at(walk.pose["left_hip"], np.array([start_s, end_s]))
    speed, belt_sd = float(np.linalg.norm(np.diff(hips, axis=0))) / time_s, belt_sd_share * belt
    return {
        "speed_m_s": (belt_sd, float(np.hypot(point, speed * own_s)) / time_s),
        "cadence_per_min": (0.0, 120 * own_s / time_s**2),
        "stride_time_s": (0.0, own_s),
        "step_time_s": (0.0, own_s),
        "stride_length_m": (belt_sd * time_s, point),
        "step_length_m": (belt_sd * time_s / 2, point),
        "step_width_m": (point, point),
    }


def _posture(pose: Mapping[str, Floats], side: Side, direction: Floats) -> dict[str, Floats]:
    """Seen from the side, at each of a few instants."""

    def sagittal(start: Floats, end: Floats) -> Floats:
        """As a complex number: ahead, and up."""
        return np.asarray((end - start) @ direction + 1j * (end - start)[:, 2])

    hip, knee, ankle, heel, toe = (
        pose[f"{side}_{part}"] for part in ("hip", "knee", "ankle", "heel", "big_toe")
    )
    with np.errstate(invalid="ignore"):
        return {
            "foot_strike_deg": np.angle(sagittal(heel, toe), deg=True),
            "knee_at_strike_deg": np.angle(sagittal(hip, knee) / sagittal(knee, ankle), deg=True),
            "overstride_m": sagittal((pose["left_hip"] + pose["right_hip"]) / 2, ankle).real.copy(),
        }
