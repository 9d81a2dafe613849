"""The shapes that a filled gap leaves in a point's path after smoothing, read from its finite differences.

A line has no second difference, and a cubic spline no fourth. A held point stops, then dashes to catch up.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rig.signal.sampling import evened, rate_of, row_medians, runs
from triangulate import Bools, Floats, Ints
from triangulate.arrays import norms

_SPREAD_S = 0.12
"""How far a 6 Hz filter, which most tools use, spreads a fill to either side."""
_LAG_S = 1 / 30
"""Differences are taken over this time, so that they mean the same at any rate."""
_BRIEFEST_S = 0.08
"""A measured path is often as plain as a fill's for less than this."""
_PLAIN_SHARE = 0.1
"""A filled path's second or fourth difference is under this share of a measured one's."""
_PLANTED_SHARE = 0.02
"""The same for a foot's fourth difference, which falls to a few hundredths in a smoothed stance."""
_SLOWEST_COAST_M_S = 0.3
"""A point that truly pauses is steady too, as a knee is at the bottom of a squat."""
_DASH_TIMES = 3.0
"""A held point catches up with this many times its own usual acceleration, and the rest of the body's."""
_LEAST_DASH_M_S2 = 6.0
"""And with at least this, which is what a 6 Hz filter makes of a jump of 2 cm."""
_STOPPED_SHARE = 0.2
"""A point has stopped with under this share of the body's speed, or of its own dash's; and has stopped
accelerating with under this share of its own usual acceleration."""
_UNSMOOTHED_RATIO = 1.5
"""Of the fourth difference to the second. White noise has 3.4, and what a 6 Hz filter leaves under 1."""
_MOST_UNEVEN_PERIODS = 0.25
"""A step between frames that is this far from the usual one has lost a row, or is of another rate."""


@dataclass(frozen=True)
class Suspect:
    """Frames in which a path has a fill's shape."""

    frames: slice
    clear: bool = False
    """The shape is hardly chance: it lasts long, or ends in a dash."""


def widened(frames: slice, by: int) -> slice:
    return slice(max(frames.start - by, 0), frames.stop + by)


class Paths:
    """The paths of one body's (frame, point, 3).

    Only evenly spaced frames have a shape: across a missing row or a change of rate, any point seems to dash.
    `planted` points, as of the feet, truly stand still or ride a belt in a straight line.
    """

    def __init__(self, xyz_m: Floats, time_s: Floats, planted: Bools) -> None:
        rate_hz = rate_of(time_s)
        uneven = abs(np.diff(evened(time_s)) * rate_hz - 1) > _MOST_UNEVEN_PERIODS
        stretches = np.append(0, uneven.cumsum())
        self.spread, self._briefest = (max(2, round(s * rate_hz)) for s in (_SPREAD_S, _BRIEFEST_S))
        lag = max(1, round(_LAG_S * rate_hz))
        lag_s = lag / (rate_hz or 1)
        speed, acceleration, tremor = (_difference_sizes(xyz_m, stretches, lag, order) for order in (1, 2, 4))
        steady = acceleration < _PLAIN_SHARE * _upper_quartile(acceleration)[:, None]
        self._speed, self._acceleration, self._planted = speed, acceleration, planted
        self._coasts = ~planted & steady & (speed > _SLOWEST_COAST_M_S * lag_s)
        self._coasts &= acceleration < _STOPPED_SHARE * _upper_quartile(acceleration.T)
        plain = tremor < _PLAIN_SHARE * row_medians(np.where(steady, np.nan, tremor).T)
        self._all_plain = plain.sum(axis=1) > np.isfinite(tremor).sum(axis=1) / 2
        travels = row_medians(speed) > _STOPPED_SHARE * _upper_quartile(row_medians(speed))
        # A point at rest is plain too, so it must be plainer than the others, unless all are and they travel.
        plainer = tremor < np.where(planted, _PLANTED_SHARE, _PLAIN_SHARE) * _upper_quartile(tremor)[:, None]
        self._cubic = plain & (plainer | (self._all_plain & travels)[:, None])
        usual = np.fmax(_upper_quartile(acceleration.T), row_medians(acceleration)[:, None])
        # Jitter stops and dashes by chance; and where nothing was smoothed, a held value repeats exactly.
        smoothed = row_medians(tremor.T) < _UNSMOOTHED_RATIO * row_medians(acceleration.T)
        self._least_dash_m = _LEAST_DASH_M_S2 * lag_s**2
        self._dashes = (acceleration > np.fmax(_DASH_TIMES * usual, self._least_dash_m)) & smoothed

    def suspects(self, point: int) -> list[Suspect]:
        """Where it follows a cubic, stops before a dash or coasts along a line."""
        cubic = [widened(frames, self.spread) for frames in self._lasting(self._cubic[:, point])]
        stops = self._stops_before(self._dashes[:, point], self._speed[:, point])
        return [
            *(Suspect(frames, clear=frames.stop - frames.start > 3 * self.spread) for frames in cubic),
            # A foot truly stands and then dashes, as a heel does in a walk backwards.
            *(Suspect(frames, clear=not self._planted[point]) for frames in stops),
            *map(Suspect, self._lasting(self._coasts[:, point])),
        ]

    def freezes(self) -> Iterator[slice]:
        """Where the whole body stops dead, leaps and carries on, as when every camera has lost the person.

        No segment is strained by that, so the paths alone must tell.
        """
        speed, acceleration = row_medians(self._speed), row_medians(self._acceleration)
        reach, plain = 2 * self.spread, runs(self._all_plain)
        dashes = acceleration > max(_DASH_TIMES * float(_upper_quartile(acceleration)), self._least_dash_m)
        for frames in self._stops_before(dashes, speed):
            leading = plain[np.searchsorted(plain[:, 1], frames.start - reach) :, 0]
            first = int(min([frames.start, *leading[:1]]))
            around = speed[widened(slice(first, frames.stop), reach)]
            before, after = np.nan_to_num(around[[0, -1]], nan=np.inf)
            stopped = np.fmin.reduce(speed[first : frames.stop]) < _STOPPED_SHARE * min(before, after)
            if stopped and after < np.fmax.reduce(speed[frames.stop : frames.stop + reach], initial=0) / 2:
                yield widened(slice(first, frames.stop), reach)

    def _lasting(self, frames: Bools) -> list[slice]:
        return [slice(start, stop) for start, stop in runs(frames).tolist() if stop - start >= self._briefest]

    def _stops_before(self, dashes: Bools, speed: Floats) -> Iterator[slice]:
        """For each dash, the frames just before it in which the point had stopped, if there are any."""
        usual = _upper_quartile(speed)
        for start, stop in runs(dashes).tolist():
            near = widened(slice(start, stop), self.spread)
            peak = near.start + int(np.nan_to_num(speed[near]).argmax())
            first = max(peak - self.spread, 0)
            if (stopped := first + np.flatnonzero(speed[first:peak] < _STOPPED_SHARE * speed[peak])).size:
                # A standstill that began earlier still is long enough to show as a cubic.
                earliest = max(int(stopped[0]) - 2 * self.spread, 0)
                moving = np.flatnonzero(speed[earliest : stopped[0]] > _STOPPED_SHARE * usual)
                yield slice(earliest + int(moving.max(initial=-1)) + 1, int(stopped[-1]) + 1)


def _difference_sizes(xyz: Floats, stretches: Ints, lag: int, order: int) -> Floats:
    """(frame, point): the length of each central difference of this order; NaN at the ends of a stretch.

    `stretches` gives each frame the number of its run of evenly spaced frames.
    """
    lost = order * lag
    ends = lost // 2, lost - lost // 2
    sizes, stretches = np.full((xyz.shape[1], len(xyz)), np.nan), np.pad(stretches, ends, "edge")
    for of_point, path in zip(sizes, xyz.swapaxes(0, 1), strict=True):
        path = np.ascontiguousarray(path)
        for _ in range(order):
            path = path[lag:] - path[:-lag]
        of_point[ends[0] : ends[0] + len(path)] = norms(path)
    sizes[:, stretches[lost:] != stretches[:-lost]] = np.nan
    return sizes.T


def _upper_quartile(values: Floats) -> Floats:
    """Along the last axis, counting NaN as 0."""
    return np.asarray(np.percentile(np.nan_to_num(values), 75, axis=-1))
