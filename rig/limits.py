"""The limits on a trial's rate and span. Every command and the API check them here."""

from collections.abc import Mapping

import numpy as np

from rig.anatomy.person import LIMB_JOINTS
from rig.errors import InputError
from rig.model.skeleton import Skeleton, lengths
from rig.signal.sampling import known_median, rate_of, row_medians
from triangulate import Floats

LOWEST_RATE_HZ = 0.01
"""A time-lapse of one frame in 100 s."""
HIGHEST_RATE_HZ = 100_000.0
"""Above the rates at which insects' wings are filmed."""
MOST_INSTANTS_A_FRAME = 100
"""Stages fill a trial's gaps with empty rows, so this bounds their memory by the size of the input."""

_MOST_ACCELERATION_LIMBS_S2 = 2000.0
"""Of a person's joints in the median frame, in limb segments per s²: about 70 g. A run's is about 3 g."""
_CLEAR_MOVEMENT_LIMBS = 0.2
"""A second difference of this many limb segments, about 7 cm, is more than a detector's error wanders."""
_CLEAR_MOVEMENT_JITTERS = 3.0
"""Jitter's second difference is the same at every lag. Movement's is this many times that at one frame."""
_MOST_SAMPLES = 2000
"""Frames are thinned to this many for a median."""


def is_rate(rate_hz: float) -> bool:
    """Whether a rate lies within the limits, allowing for the rounding of times."""
    return 0.999 * LOWEST_RATE_HZ <= rate_hz <= 1.001 * HIGHEST_RATE_HZ


def check_fps(fps: float | None) -> None:
    """Refuse a `--fps` that lies outside the limits."""
    if fps is not None and not is_rate(fps):
        raise InputError("fps_outside_limits", lowest_hz=LOWEST_RATE_HZ, highest_hz=HIGHEST_RATE_HZ)


def check_times(times_s: Mapping[str, Floats]) -> None:
    """Refuse rising times whose rate is outside the limits, or which are nearly all gap.

    The keys name the series in the message. Several series are cameras, and count at the fastest one's rate.
    """
    timed = {name: time_s for name, time_s in times_s.items() if len(time_s) > 1}
    with np.errstate(all="ignore"):
        rates_hz = {name: rate_of(time_s) for name, time_s in timed.items()}
    for name, time_s in timed.items():
        if not is_rate(rates_hz[name]):
            raise InputError(
                "rate_outside_limits",
                name=name,
                rate_hz=rates_hz[name],
                lowest_hz=LOWEST_RATE_HZ,
                highest_hz=HIGHEST_RATE_HZ,
            )
        span_s = time_s[-1] - time_s[0]
        if span_s * max(rates_hz.values()) > MOST_INSTANTS_A_FRAME * max(map(len, timed.values())):
            raise InputError(
                "nearly_all_gap",
                name=name,
                frames=len(time_s),
                span_s=span_s,
                before_gap=np.diff(time_s).argmax() + 1,
            )


def check_pace(positions: Floats, time_s: Floats, skeleton: Skeleton) -> None:
    """Refuse a rate at which a person would move as nobody can, as 3,000 Hz given for 30 Hz.

    `positions` is (frame, joint, axis) in any unit. A rate that is n times too high makes accelerations n²
    times too large. They are read as second differences, at lags long enough to rise above the jitter.
    Nothing is known of how fast other bodies move.
    """
    limb = known_median(lengths(positions, skeleton.rigid)) if skeleton.human else np.nan
    if not limb > 0:
        return
    joints = positions[:, [i for i, joint in enumerate(skeleton.joints) if joint in LIMB_JOINTS]] / limb
    rate_hz = rate_of(time_s)
    least = max(_CLEAR_MOVEMENT_LIMBS, _CLEAR_MOVEMENT_JITTERS * _second_difference(joints, 1))
    for lag in (2**power for power in range(1, int(len(joints) / 2.5).bit_length())):
        if _second_difference(joints, lag) > max(least, _MOST_ACCELERATION_LIMBS_S2 * (lag / rate_hz) ** 2):
            raise InputError("impossible_pace", rate_hz=rate_hz, span_s=time_s[-1] - time_s[0])


def _second_difference(joints: Floats, lag: int) -> float:
    """The upper quartile over the joints of each one's median size of second difference at this lag."""
    middle = np.arange(lag, len(joints) - lag, 1 + len(joints) // _MOST_SAMPLES)
    sizes = np.linalg.norm(joints[middle - lag] - 2 * joints[middle] + joints[middle + lag], axis=-1)
    medians = row_medians(sizes.T) if len(middle) else np.array([])
    return float(np.nanpercentile(medians, 75)) if np.isfinite(medians).any() else np.nan
