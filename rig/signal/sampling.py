"""Series through time: their rate, their gaps, and their values at other instants."""

from collections.abc import Iterator

import numpy as np

from rig.cores import slices
from rig.errors import InputError
from triangulate import Bools, Floats, Ints

GAP_PERIODS = 1.75
"""A longer step between two frames has lost one. Jitter only makes a long step, then a short one."""

_SAME_INSTANT_S = 1e-4
_STEADY_STEPS = 4
"""A camera has changed its rate once more than this many steps running are of the new length."""
_SHORT_PERIODS = 0.75
"""A frame that comes sooner than this after the one before has been waiting behind it."""
_EVEN_REACH = 15
"""A stamp's jitter is judged by this many frames on either side."""
_OTHER_RATE = 0.15
"""A period that differs from the usual one by more than this share is of another rate."""
_LONGEST_SLOWED_PERIOD_S = 1 / 15
"""Phones and webcams slow down to 15 Hz in dim light. A slower spell is frames that were lost."""
_LASTING_SHARE = 1 / 3
"""Of a recording's time. Jitter is read as a median over the trial, which a longer slow spell would lower."""
_VALUES_AT_ONCE = 2**18
"""The size of a group of series: 2 MB."""


def lost_after(time_s: Floats) -> Bools:
    """(frame,): frames were lost between this one and the next. It is True for the last."""
    steps_s = np.diff(time_s)
    return np.append(steps_s > GAP_PERIODS * _periods_s(steps_s), True)[: len(time_s)]


def _pace(time_s: Floats) -> tuple[Floats, Bools, Bools]:
    """Each step's number of frame periods; the frames that came in a burst; and those of them beside a loss.

    A step lasts 1 period at the usual rate, but more where frames were lost or came slower. A burst is a run
    of short steps that makes up for a long one. A run that gains more time than that is a quicker rate.
    """
    steps = np.diff(time_s) / (np.median(np.diff(time_s)) if len(time_s) > 1 else 1)
    held, beside_a_loss = np.zeros((2, len(time_s)), bool)
    for start, stop in runs(steps < _SHORT_PERIODS).tolist():
        gained = (1 - steps[start:stop]).sum()
        if start and steps[start - 1] > max(GAP_PERIODS, gained):
            steps[start - 1] -= gained
            held[start:stop], beside_a_loss[start:stop] = True, steps[start - 1] > GAP_PERIODS
    return np.where(steps > GAP_PERIODS, np.rint(steps), 1.0), held, beside_a_loss


def periods_between(time_s: Floats) -> Floats:
    """(frame - 1,): 1 for each step at the usual rate, but more where frames were lost or came slower."""
    return _pace(time_s)[0]


def held_back(time_s: Floats, only_beside_a_loss: bool = False) -> Bools:
    """(frame,): it waited out a stall and came in a burst, so its stamp doesn't say when it was exposed.

    `evened` finds those times again, unless frames were also lost in the stall: nothing tells which.
    """
    _, held, beside_a_loss = _pace(time_s)
    return beside_a_loss if only_beside_a_loss else held


def rate_of(time_s: Floats) -> float:
    """Frames a second, whatever the jitter and the dropped frames; 0 with fewer than two frames.

    Where the rate changes, as a phone's does in dim light, it is the rate of most of the frames.
    """
    if len(time_s) < 2:
        return 0.0
    steps_s = np.diff(time_s)
    if np.ptp(steps_s) < _OTHER_RATE * steps_s.min():
        return float(len(steps_s) / steps_s.sum())
    (periods, held, _), median_s = _pace(time_s), np.median(steps_s)
    usual = (np.abs(_local_periods_s(steps_s) - median_s) <= _OTHER_RATE * median_s) | held[:-1] | held[1:]
    usual |= not usual.any()
    return float(periods[usual].sum() / steps_s[usual].sum())


def even_times(time_s: Floats) -> Floats:
    """From the first frame to the last at the usual rate, so with an instant for each frame that was lost."""
    return np.linspace(time_s[0], time_s[-1], round((time_s[-1] - time_s[0]) * rate_of(time_s)) + 1)


def lasting_rate_of(time_s: Floats) -> float:
    """The rate of the slow spells, as in dim light, if they fill much of the time; or else `rate_of`."""
    if len(steps_s := np.diff(time_s)) < 2:
        return rate_of(time_s)
    kept = ~lost_after(time_s)[:-1]
    slow = kept & (_periods_s(steps_s) > GAP_PERIODS * np.median(steps_s))
    lasts = steps_s[slow].sum() > _LASTING_SHARE * steps_s[kept].sum()
    return float(1 / steps_s[slow].mean()) if lasts else rate_of(time_s)


def evened(time_s: Floats) -> Floats:
    """The times without their jitter. A camera exposes at a steady pace, however unevenly its frames arrive.

    Times whose rate changes are left as they are.
    """
    steps_s = np.diff(time_s)
    if len(steps_s) < 2 * _EVEN_REACH or np.ptp(steps_s) < _SAME_INSTANT_S:
        return time_s
    steady_s = np.append(0, periods_between(time_s).cumsum()) / rate_of(time_s)
    even_s = steady_s + running_median(time_s - steady_s, _EVEN_REACH)
    slowed = np.ptp(running_median(steps_s, _EVEN_REACH)) > _OTHER_RATE * np.median(steps_s)
    return time_s if slowed or (np.diff(even_s) <= 0).any() else even_s


def _periods_s(steps_s: Floats) -> Floats:
    """The frame period that each step is to be judged by. A camera that slows down has lost no frames."""
    if not len(steps_s):
        return steps_s
    return np.maximum(np.median(steps_s), np.minimum(_local_periods_s(steps_s), _LONGEST_SLOWED_PERIOD_S))


def _local_periods_s(steps_s: Floats) -> Floats:
    """The median of the steps around each."""
    if np.ptp(steps_s) <= _OTHER_RATE * steps_s.min():
        return np.full_like(steps_s, np.median(steps_s))
    return running_median(steps_s, _STEADY_STEPS)


def runs(present: Bools) -> Ints:
    """(run, 2): where each unbroken run of True starts, and stops."""
    return np.flatnonzero(np.diff(present, prepend=False, append=False)).reshape(-1, 2)


def brackets(
    time_s: Floats, at_s: Floats, slack_s: float = _SAME_INSTANT_S, longest_step_s: float | None = None
) -> tuple[Ints, Floats]:
    """For each instant, the frame at or before it, and its share of the way to the next.

    The share is 0 within `slack_s` of a frame, and NaN outside the frames or where some were lost.
    """
    before = np.maximum(time_s.searchsorted(at_s + slack_s, side="right") - 1, 0)
    after, before_s = np.minimum(before + 1, len(time_s) - 1), time_s[before]
    late_s, step_s = at_s - before_s, np.where(after > before, time_s[after] - before_s, np.inf)
    lost = lost_after(time_s)[before] if longest_step_s is None else ~(step_s <= longest_step_s)
    share = np.where((late_s > 0) & ~lost, late_s / step_s, np.nan)
    return before, np.where(np.abs(late_s) <= slack_s, 0, share)


def resample(
    values: Floats,
    time_s: Floats,
    at_s: Floats,
    period: float | None = None,
    longest_step_s: float | None = None,
) -> Floats:
    """(frame, ...) at other instants, by straight lines. NaN outside it, and beside a NaN or a lost frame.

    With a `period`, as of angles, the way between two readings is the short one.
    """
    before, share = brackets(time_s, at_s, longest_step_s=longest_step_s)
    start = values[before]
    step = values[before + (share > 0)] - start
    if period is not None:
        step = step - period * np.floor(step / period + 0.5)
    return np.asarray(start + share.reshape(*share.shape, *[1] * (values.ndim - 1)) * step)


def bridge(values: Floats, time_s: Floats, at_s: Floats, longest_s: float) -> Floats:
    """As `resample`, but across the gaps of each series that last no longer than this."""
    series = values.reshape(len(values), -1)
    bridged = np.full((len(at_s), series.shape[1]), np.nan)
    for seen, columns in with_same_gaps(series):
        if seen.sum() > 1:
            known = series[:, columns][seen]
            bridged[:, columns] = resample(known, time_s[seen], at_s, longest_step_s=longest_s)
    return bridged.reshape(len(at_s), *values.shape[1:])


def with_same_gaps(series: Floats) -> Iterator[tuple[Bools, list[int]]]:
    """The columns of (frame, series) in groups, as a point's coordinates are, each with its known frames.

    Long series come a few at a time, so that a group stays in the processor's cache.
    """
    present, groups = np.isfinite(series).T.copy(), dict[bytes, list[int]]()
    for column, seen in enumerate(present):
        groups.setdefault(seen.tobytes(), []).append(column)
    for columns in groups.values():
        for part in slices(len(columns), 1 + _VALUES_AT_ONCE // max(len(series), 1)):
            yield present[columns[0]], columns[part]


def span(time_s: Floats, start_s: float | None, end_s: float | None) -> slice:
    """The frames from `--start` to `--end`, both included."""
    ends_s = -np.inf if start_s is None else start_s, np.inf if end_s is None else end_s
    first, stop = np.searchsorted(time_s, np.add(ends_s, [-_SAME_INSTANT_S, _SAME_INSTANT_S]))
    if not (first < stop and ends_s[0] < ends_s[1]):
        raise InputError("no_frame_in_span", first_s=time_s[0], last_s=time_s[-1])
    return slice(int(first), int(stop))


def known_median(values: Floats) -> float:
    """Of those that are not NaN; NaN, with no warning, if none is."""
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan


def row_medians(values: Floats) -> Floats:
    """Along the last axis, passing over NaN. NumPy's is many times slower, and warns where all are NaN."""
    ordered, count = np.sort(values), np.isfinite(values).sum(axis=-1, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
    return np.asarray(np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1))


def running_median(values: Floats, reach: int) -> Floats:
    """(frame, ...), over the known values within `reach` frames of each.

    SciPy's filter knows no gaps, so they are filled with +∞ and -∞ in turn. An even number of them leaves a
    window's median where it was. An odd number moves it to one of the middle two values, and the opposite
    signs then give the other.
    """
    from scipy.ndimage import median_filter

    reach, series = min(reach, len(values)), np.moveaxis(values, 0, -1)
    padded = np.full((*series.shape[:-1], len(values) + 2 * reach), np.nan)
    inside = (..., slice(reach, reach + len(values)))
    padded[inside] = series
    # The filter is quick only along a single axis, so the series are laid end to end.
    line, middles = padded.ravel(), []
    gaps = np.flatnonzero(np.isnan(line))
    for first in (np.inf, -np.inf):
        line[gaps[::2]], line[gaps[1::2]] = first, -first
        middles.append(median_filter(line, 2 * reach + 1).reshape(padded.shape)[inside])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.moveaxis((middles[0] + middles[1]) / 2, -1, 0))
