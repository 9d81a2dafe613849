"""The ends of an angle's range: how far it surely went, and whether it could have gone further unseen."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.signal.sampling import rate_of, running_median, runs
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats

_MOST_SD_DEG = 12.0
"""An end with a greater random SD is only a bound. Set, like the next, on half of `few_cameras`."""
_MOST_BEYOND_DEG = 14.0
"""So is an end that some reading, with its random SD added, passes by more than this."""
_MOST_HIDDEN_DEG = 2.0
"""So is an end beyond whose 95% band a gap or the smoothing could hide more than this."""
_LEAST_ACCELERATION_DEG_S2 = 500.0
"""In a gap a joint may turn round as sharply as it does elsewhere in the trial, or as in a brisk squat."""
_BRIEF_S = 0.1
"""A detector's slip lasts about this long on either side, so speeds and lasting values are read over it."""
_BOUND_SDS = 2.5
"""A bound is the best of many readings, so each is marked down by this. It is then true 19 times in 20."""
_MOST_CROSSING_DEG = 5.0
"""Two bounds that pass each other by more than this say nothing of the range."""


@dataclass(frozen=True)
class Peak:
    degrees: float
    """If it was not seen, a value that the angle surely reached."""
    seen: bool
    frame: int
    flattening_deg: float
    """What smoothing, the frame rate and our caution may have taken from it. It counts as a further SD."""


def extremes(
    degrees: Floats, sd_deg: Floats, time_s: Floats, in_view: Bools, cutoff_hz: float = 0.0
) -> tuple[Peak, Peak] | None:
    """The bottom and the top of one series, by its random SDs; None if it says nothing of them.

    `in_view` is where the person was there.
    """
    rate_hz, sd_deg = rate_of(time_s), np.nan_to_num(sd_deg)
    removed_deg = degrees - smooth(degrees, rate_hz, cutoff_hz)
    lasting_deg, lasting_sd_deg = running_median(
        np.column_stack([degrees, np.where(np.isnan(degrees), np.nan, sd_deg)]), round(_BRIEF_S * rate_hz)
    ).T
    low, high = (
        _top(sign * degrees, sd_deg, sign * removed_deg, sign * lasting_deg, lasting_sd_deg, time_s, in_view)
        for sign in (-1, 1)
    )
    if low is None or high is None:
        return None
    low = replace(low, degrees=-low.degrees)
    if low.degrees <= high.degrees:
        return low, high
    # An angle that hardly moves has ends that lie within each other's SDs. A seen one stands for both.
    seen_deg = [end.degrees for end in (low, high) if end.seen]
    if not seen_deg and low.degrees - high.degrees > _MOST_CROSSING_DEG:
        return None
    middle_deg = float(np.mean(seen_deg or [low.degrees, high.degrees]))
    return replace(low, degrees=middle_deg), replace(high, degrees=middle_deg)


def _top(
    degrees: Floats,
    sd_deg: Floats,
    removed_deg: Floats,
    lasting_deg: Floats,
    lasting_sd_deg: Floats,
    time_s: Floats,
    in_view: Bools,
) -> Peak | None:
    """`removed_deg` is what smoothing again would take, and the lasting values are running medians."""
    held = _held(degrees)
    if not np.isfinite(held).any():
        return None
    # A brief excess may be the detector's, so it is shrunk as by a Wiener filter, by one SD at most.
    excess_deg, band_deg = np.maximum(held - lasting_deg, 0), 2 * sd_deg
    shrunk = held - excess_deg * band_deg**2 / np.maximum(excess_deg**2 + band_deg**2, 1e-12)
    # A detector slips most where it finds or loses a joint, and there no second flank bears an excess out.
    # Such a reading counts only as a bound would, or as far as it lasts. The rest leaves the end in doubt.
    at_edge = np.isnan(_five_frames(degrees)).any(axis=0)
    lasts_deg = np.fmin.reduce(_five_frames(lasting_deg))
    held = np.where(at_edge, np.clip(lasts_deg, held - _BOUND_SDS * sd_deg, shrunk), shrunk)
    # Of many readings the highest is the one whose error was greatest, so each is marked down by its SD.
    frame = int(np.nanargmax(held - sd_deg))
    top_deg, top_sd_deg = float(held[frame]), float(sd_deg[frame])
    flattening_deg = _flattening_deg(degrees, removed_deg, frame)
    # Readings within an SD of the top are a tie. Without this, a range would grow with the trial's length.
    end_deg = min(top_deg, float(np.median(held[held >= top_deg - top_sd_deg])))
    taken_deg = flattening_deg + max(float(degrees[frame]) - end_deg, 0)
    hidden_deg = max(_hidden_deg(degrees, time_s, in_view) - top_deg, flattening_deg)
    if (
        top_sd_deg <= _MOST_SD_DEG
        and np.nanmax(shrunk + np.fmin(sd_deg, lasting_sd_deg)) - top_deg <= _MOST_BEYOND_DEG
        and hidden_deg <= 1.96 * top_sd_deg + _MOST_HIDDEN_DEG
    ):
        return Peak(end_deg, True, frame, taken_deg)
    bounds_deg = held - _BOUND_SDS * sd_deg
    return Peak(float(np.nanmax(bounds_deg)), False, int(np.nanargmax(bounds_deg)), flattening_deg)


def _five_frames(degrees: Floats) -> Floats:
    """(5, frame): each reading, between two neighbours on either side."""
    return sliding_window_view(np.pad(degrees, 2, constant_values=np.nan), len(degrees))


def _held(degrees: Floats) -> Floats:
    """Each reading, as far as its neighbours bear it out: one bad frame can't set an extreme.

    That is the median of three frames, or more where the curve rises towards the reading from both sides, as
    it does at a true peak however brief. A lone reading in a gap is NaN.
    """
    if len(degrees) < 3:
        return degrees
    earlier, before, _, after, later = _five_frames(degrees)
    flanks = np.minimum(2 * before - earlier, 2 * after - later)
    # Beside a gap this is the lower of the two readings that there are.
    median = np.fmax(np.minimum(before, after), np.minimum(degrees, np.fmax(before, after)))
    return np.where(np.isnan(degrees), np.nan, np.fmax(median, np.minimum(flanks, degrees)))


def _flattening_deg(degrees: Floats, removed_deg: Floats, frame: int) -> float:
    """How much higher the peak at this frame may have been, before smoothing and between two frames.

    Smoothing took about as much as smoothing again would take, which is `removed_deg`. The parabola through
    three frames shows what lay between them.
    """
    before, at, after = np.pad(degrees, 1, constant_values=np.nan)[frame : frame + 3]
    between_deg = (after - before) ** 2 / (8 * (2 * at - before - after)) if before < at >= after else 0.0
    return float(max(removed_deg[frame], 0) + between_deg)


def _hidden_deg(degrees: Floats, time_s: Floats, in_view: Bools) -> float:
    """The most that the angle could have reached in any gap, if its acceleration was bounded."""
    gaps = runs(np.isnan(degrees))
    if not len(gaps):
        return -np.inf
    rate_hz = rate_of(time_s)
    lag = max(1, round(_BRIEF_S * rate_hz))
    padded = np.pad(degrees, 2 * lag + 1, constant_values=np.nan)
    bends_deg = abs(padded[2 * lag :] - 2 * padded[lag:-lag] + padded[: -2 * lag])
    usual_deg = np.percentile(np.append(0, bends_deg[np.isfinite(bends_deg)]), 90)
    acceleration = max(usual_deg * (rate_hz / lag) ** 2, _LEAST_ACCELERATION_DEG_S2)
    # (side, gap). A gap at either end of the trial has one side, and lasts while the person was in view.
    sides = (gaps - (1, 0)).T
    first_s, last_s = np.clip(time_s[in_view][[0, -1]] + (-_BRIEF_S, _BRIEF_S), *time_s[[0, -1]])
    length_s = np.diff(np.hstack([first_s, time_s, last_s])[sides + 1], axis=0)
    edge_deg, inner_deg = (padded[sides + 2 * lag + 1 + [[-k], [k]]] for k in (0, lag))
    share = np.linspace(0, 1, 21)[:, None, None]
    since_s = np.concatenate([share, 1 - share], axis=1) * length_s
    # From either side, the angle keeps the speed that it had half a lag before, and accelerates.
    speed_deg_s = (edge_deg - inner_deg) * rate_hz / lag
    onward_deg = edge_deg + speed_deg_s * since_s + acceleration * since_s * (since_s + lag / rate_hz) / 2
    # Nor can it pass the parabola through the readings on both sides.
    line_deg = (1 - share) * edge_deg[0] + share * edge_deg[1]
    arch_deg = line_deg + acceleration * since_s.prod(axis=1, keepdims=True) / 2
    bound_deg = np.fmin.reduce(np.concatenate([onward_deg, arch_deg], axis=1), axis=1)
    # With one side and no speed, it starts from rest.
    from_rest_deg = np.fmax(*edge_deg) + acceleration * length_s * (length_s + _BRIEF_S) / 2
    return float(np.where(np.isnan(bound_deg), from_rest_deg, bound_deg).max())
