"""How far and how fast the centre of mass sways (the figures of Prieto et al. 1996), less the rig's noise.

The noise is read from the trial itself. A quiet body sways as one piece about its ankles, so three things
show noise alone, with whatever slow drift the detector has: half the difference between the two sides'
centres, the centre's height, and the hips' distance from the line between ankles and shoulders. The largest
of them is taken.
"""

import numpy as np

from rig.analyses.level_body import LevelBody
from rig.analyses.outcomes.attempts import Figures
from rig.anatomy.segments import centre_of_mass
from rig.signal.sampling import known_median
from triangulate import Floats

_CUTOFF_HZ = 1.0
"""The centre of mass has next to no sway above this, though the centre of pressure has."""
_SHAKE_HZ = 4.0
"""Movement between the cut-off and this is taken for noise."""
_MOST_DRIFT = 4.0
"""How many times larger a detector's error is below the cut-off than in that band, at the most."""
_HIPS_SHARE = 0.55
"""Of an error in the hips, which goes with some in the knees, that reaches the centre of mass."""
_LEAST_TIMES_NOISE = 2.0
"""A figure is refused unless it is this many times what the noise alone would give."""
_NOISE_SD_SHARE = 0.7
"""Of the noise's variance, which is itself estimated."""
_MODEL_SD_SHARE = 0.03
_INDEPENDENT_S = 3.0
"""Sway and drift are so slow that a stand gives about one independent sample in this time."""
_CHI2_95 = 5.991
"""With two degrees of freedom."""


def sway_m(body: LevelBody, frames: slice) -> tuple[Floats, Floats]:
    """(frame, 2), forwards and leftwards about their means: the centre of mass, and a sample of its noise."""
    stand = LevelBody(body.joints, body.time_s[frames], body.xyz_m[frames], body.in_3d)
    centre_m = stand.centre_m[0]
    left_m, right_m = (_centre_of_one_side(stand, side) for side in ("left", "right"))
    ankles_m, hips_m, shoulders_m = (stand.middle(part) for part in ("ankle", "hip", "shoulder"))
    up_the_line = known_median((hips_m - ankles_m)[:, 2]) / known_median((shoulders_m - ankles_m)[:, 2])
    bend_m = _HIPS_SHARE * (hips_m - ankles_m - up_the_line * (shoulders_m - ankles_m))
    axes = np.vstack([_forward_and_leftward(stand), (0, 0, 1)])
    shake_m = ((stand.steady(centre_m, _SHAKE_HZ) - stand.steady(centre_m, _CUTOFF_HZ)) @ axes.T).std(axis=0)
    slow_m = np.array(
        [stand.steady(each @ axes.T, _CUTOFF_HZ) for each in (centre_m, (left_m - right_m) / 2, bend_m)]
    )
    centre_m, apart_m, bend_m = np.nan_to_num(slow_m - slow_m.mean(axis=1, keepdims=True))
    # The hips also really bend a little. Points that hardly shake, as a marker lab's, can't drift that far.
    bend_m *= np.minimum(_MOST_DRIFT * shake_m / bend_m.std(axis=0).clip(1e-9), 1)
    noise_m = [
        max(apart_m[:, axis], bend_m[:, axis], centre_m[:, 2], key=lambda each: float(each.var()))
        for axis in (0, 1)
    ]
    return centre_m[:, :2], np.column_stack(noise_m)


def sway_figures(body: LevelBody, frames: slice) -> Figures:
    """Those that stand clear of the noise. One camera has no scale, so it gives only the angle."""
    centre_m, noise_m = sway_m(body, frames)
    samples = max(len(centre_m) / body.rate_hz / _INDEPENDENT_S, 1)
    forward, sideways = (
        _less_noise(centre_m[:, axis].std(), noise_m[:, axis].std(), samples) for axis in (0, 1)
    )
    lever_m = known_median((body.centre_m[0][:, 2] - body.lower("ankle"))[frames])
    figures = {"forward_deg": (np.degrees(forward[0] / lever_m), np.degrees(forward[1] / lever_m))}
    if not body.in_3d:
        return figures
    speeds_m_s = (np.linalg.norm(body.rate(series), axis=1).mean() for series in (centre_m, noise_m))
    correlation = (
        np.asarray(np.corrcoef(centre_m.T))[0, 1] if np.isfinite(forward[0] + sideways[0]) else np.nan
    )
    area_m2 = np.pi * _CHI2_95 * forward[0] * sideways[0] * np.sqrt(1 - correlation**2)
    in_m = {
        "forward_mm": forward,
        "sideways_mm": sideways,
        "speed_mm_s": _less_noise(next(speeds_m_s), next(speeds_m_s), _INDEPENDENT_S * samples),
        "noise_mm": (rms_m := float(np.sqrt(noise_m.var(axis=0).mean())), rms_m * _NOISE_SD_SHARE / 2),
    }
    figures["area_mm2"] = 1e6 * area_m2, 1e6 * area_m2 * (forward[1] / forward[0] + sideways[1] / sideways[0])
    return figures | {name: (1000 * value, 1000 * sd) for name, (value, sd) in in_m.items()}


def _less_noise(measured: float, noise: float, samples: float) -> tuple[float, float]:
    """Sway and noise add in squares. The SD is for the noise's size, and its chance likeness to sway."""
    if not measured > max(_LEAST_TIMES_NOISE * noise, 1e-6):
        return np.nan, np.nan
    sway = np.sqrt(measured**2 - noise**2)
    sds = _NOISE_SD_SHARE * noise**2 / (2 * sway), noise / np.sqrt(samples), _MODEL_SD_SHARE * sway
    return float(sway), float(np.linalg.norm(sds))


def _centre_of_one_side(stand: LevelBody, side: str) -> Floats:
    """That of a body both of whose halves are this one."""
    xyz_m = np.stack([stand.point(side, joint.partition("_")[2]) for joint in stand.joints], axis=1)
    return centre_of_mass(xyz_m, stand.joints, stand.time_s)[0]


def _forward_and_leftward(stand: LevelBody) -> Floats:
    """(2, 3). One side-on camera has its picture's width for forwards."""
    if not stand.in_3d:
        return np.eye(3)[:2]
    lines_m = np.subtract(*stand.both("hip")) + np.subtract(*stand.both("shoulder"))
    leftward = np.array([known_median(lines_m[:, 0]), known_median(lines_m[:, 1]), 0])
    leftward /= np.linalg.norm(leftward)
    return np.array([np.cross(leftward, (0, 0, 1)), leftward])
