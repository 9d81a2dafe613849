"""Choosing the smoothing's cut-off: the frequency at which the movement's power sinks below the noise's.

That is where Wiener's filter passes one half, as ours does at its cut-off. Winter's residual analysis looks
for the same place, but over a whole trial and against white noise. A landing is a small part of its trial,
and a detector's errors are not white. So the powers are compared in short windows, and the noise's is
measured in the same band of frequencies as the movement's.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.model.skeleton import Skeleton, body_size
from rig.signal.sampling import GAP_PERIODS
from rig.signal.smoothing import DEFAULT_CUTOFF_HZ, smooth
from triangulate import Floats

_WINDOW_S = 0.25
"""Powers are means over this time, which is that of a landing, a running stance or a throw."""
_SPIKE_S = 0.03
"""An excursion that is over within this time is the detector's. A thrown arm takes three times as long."""
_SPIKE_FRAMES = 4
"""It must also be over within this many frames, since high-speed footage is taken of quicker movements."""
_STEP = 2**0.5
"""The ratio of each cut-off that is tried to the one before: half an octave."""
_HIGHEST_SHARE = 0.4
"""The highest cut-off, as a share of the frame rate. The filter needs it to be under a half."""
_NEGLIGIBLE = 0.0012
"""In body sizes, RMS over the joints: movement about 6 Hz that is not worth more noise. The markers of 15
walks have 0.0006 to 0.0013, of three drop jumps 0.0014 to 0.0019, and of 18 runs 0.0014 to 0.0045."""


def choose_cutoff(
    values: Floats,
    rate_hz: float,
    skeleton: Skeleton,
    errors: Floats | None = None,
    filmed_hz: float = np.inf,
) -> float:
    """In Hz, for unsmoothed (frame, joint, 3) points or one camera's (frame, joint, 2). Never below 6 Hz.

    `errors` is (frame, joint, any): series that hold no movement, and have the power of the points' errors.
    Without them, the points' own spikes stand in. `filmed_hz` is the cameras' rate, before resampling.
    """
    joints = skeleton.drawn if skeleton.human else list(range(values.shape[1]))
    # Jitter that was interpolated is smooth, and would pass for quick movement.
    step = round(rate_hz / filmed_hz) if rate_hz > GAP_PERIODS * filmed_hz > 0 else 1
    values, rate_hz = values[::step, joints], rate_hz / step
    highest_hz = _HIGHEST_SHARE * rate_hz
    if highest_hz <= DEFAULT_CUTOFF_HZ or not (size := body_size(values)):
        return DEFAULT_CUTOFF_HZ
    # High-speed footage may be too short to hold one cycle at 6 Hz.
    cutoff_hz, negligible = max(DEFAULT_CUTOFF_HZ, rate_hz / len(values)), (_NEGLIGIBLE * size) ** 2
    if _band_power(values, rate_hz, cutoff_hz).mean(axis=1).max() <= negligible:
        return DEFAULT_CUTOFF_HZ
    tracks = np.stack([_without_spikes(positions, rate_hz) for positions in values.swapaxes(0, 1)], axis=1)
    # Spikes are only part of a detector's noise, so their power counts twice.
    errors = np.sqrt(2) * (values - tracks) if errors is None else errors[::step, joints]

    def powers(cutoff_hz: float) -> tuple[Floats, Floats]:
        """(frame, joint) of the points and of their noise. Movement shows with and without the spikes."""
        *totals, noise = (_band_power(series, rate_hz, cutoff_hz) for series in (values, tracks, errors))
        return np.minimum(*totals), noise

    total, noise = powers(cutoff_hz)
    # One window's noise is a rough estimate, so it never counts for less than the whole trial's.
    noise = np.maximum(noise, noise.mean(axis=0))
    movement = total - noise
    # The whole body decides whether there is a burst, since one joint may be fooled by a detector's slip.
    of_body = movement.mean(axis=1, keepdims=True)
    quick = (of_body > np.maximum(noise.mean(axis=1, keepdims=True), negligible)) & (movement >= of_body)
    if not quick.any():
        return DEFAULT_CUTOFF_HZ
    # The joints that moved most in those bursts decide how far the cut-off must rise.
    while quick.any() and (cutoff_hz := cutoff_hz * _STEP) < highest_hz:
        total, noise = powers(cutoff_hz)
        usual = np.median(noise, axis=0)
        quick &= total - usual > np.maximum(usual, negligible / len(joints))
    return round(min(cutoff_hz, highest_hz), 1)


def _without_spikes(positions: Floats, rate_hz: float) -> Floats:
    """(frame, axis), from the running median of its steps. That keeps a ramp, and drops a spike or a swap."""
    reach = min(max(1, round(_SPIKE_S * rate_hz)), _SPIKE_FRAMES)
    steps = np.pad(np.diff(positions, axis=0), ((reach + 1, reach), (0, 0)), constant_values=np.nan)
    steps = np.median(sliding_window_view(steps, 2 * reach + 1, axis=0), axis=-1)
    return np.where(np.isnan(steps), np.nan, np.nancumsum(steps, axis=0))


def _band_power(series: Floats, rate_hz: float, cutoff_hz: float) -> Floats:
    """(frame, joint): the running mean square of (frame, joint, axis) in the octave about the cut-off.

    The band is what the filter takes away, filtered again, as in Tukey's twicing. A gap counts as 0.
    """
    from scipy.ndimage import uniform_filter1d

    power = np.empty(series.shape[:2])
    for joint in range(series.shape[1]):
        band = smooth(series[:, joint] - smooth(series[:, joint], rate_hz, cutoff_hz), rate_hz, cutoff_hz)
        power[:, joint] = np.nansum(band**2, axis=-1)
    return np.asarray(uniform_filter1d(power, round(_WINDOW_S * rate_hz) | 1, axis=0, mode="constant"))
