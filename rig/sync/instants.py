"""Each camera's keypoints on one clock, and the instants to measure at."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rig.errors import InputError
from rig.limits import MOST_INSTANTS_A_FRAME
from rig.model.clock import Clock
from rig.model.motion import Keypoints
from rig.pose.in_picture import followers
from rig.signal.sampling import rate_of
from triangulate import Bools, Floats

# In body sizes: two sightings this near each other are of one place. A detector errs by up to as much.
_SAME_PLACE = 0.04


def on_clock(view: Keypoints, clock: Clock) -> Keypoints:
    """The keypoints with the first camera's times, and without those that a jump leaves in doubt."""
    time_s = clock(view.time_s)
    if not clock.jumps:
        return replace(view, time_s=time_s)
    view = replace(view, pixels=np.where(_in_doubt(view, clock)[..., None], np.nan, view.pixels))
    kept = np.diff(np.maximum.accumulate(time_s), prepend=-np.inf) > 1e-6
    rows = kept[view.frame] & np.isfinite(view.pixels).any(axis=(1, 2))
    frame = (np.cumsum(kept) - 1)[view.frame[rows]]
    return replace(view.rows(rows), time_s=time_s[kept], frame=frame)


def _in_doubt(view: Keypoints, clock: Clock) -> Bools:
    """(row, joint): the keypoints that may lie on either side of a jump, and that move in its time."""
    doubtful, time_s = np.zeros(view.pixels.shape[:2], bool), view.time_s[view.frame]
    for jump in clock.jumps:
        reach_s = 2 * abs(jump.size_s)
        near = slice(*np.searchsorted(time_s, [jump.after_s - reach_s, jump.before_s + reach_s]))
        pixels, following = view.pixels[near], np.append(followers(view.rows(near)), -1)
        later = np.arange(len(pixels))
        for _ in range(round(abs(jump.size_s) * rate_of(view.time_s))):
            later = following[later]
        sizes_px = np.linalg.norm(np.fmax.reduce(pixels, 1) - np.fmin.reduce(pixels, 1), axis=-1)
        moved = np.linalg.norm(pixels[later] - pixels, axis=-1) > _SAME_PLACE * sizes_px[:, None]
        moved |= (later < 0)[:, None]
        moved[later[later >= 0]] |= moved[later >= 0]
        doubtful[near] |= moved & ~clock.sure(time_s[near])[:, None]
    return doubtful


def common_instants(times_s: Sequence[Floats], zero_s: float | None = None) -> Floats:
    """Evenly spaced while two cameras recorded: from `zero_s`, or on the first usual camera's frames."""
    filled = [time_s for time_s in times_s if len(time_s)]
    rate_hz = sorted(map(rate_of, filled))[len(filled) // 2]
    reference_s = next(time_s for time_s in filled if abs(rate_of(time_s) - rate_hz) <= 0.01 * rate_hz)
    if not (rate_hz := rate_of(reference_s)):
        return reference_s[:1]
    second = min(1, len(filled) - 1)
    span_s = (
        sorted(time_s[0] for time_s in filled)[second],
        sorted(time_s[-1] for time_s in filled)[-1 - second],
    )
    origin_s = reference_s[0] if zero_s is None else zero_s
    first, last = np.rint((np.array(span_s) - origin_s) * rate_hz).astype(int)
    first = first if zero_s is None else max(first, 0)
    if not 0 <= last - first <= MOST_INSTANTS_A_FRAME * sum(map(len, filled)):
        raise InputError(
            "The cameras' times hardly overlap, or lie far apart. Check that they are of one take, and any "
            "--offset or --fps."
        )
    return np.asarray(origin_s + np.arange(first, last + 1) / rate_hz)
