"""Best paths by the Viterbi algorithm: through any states, or along a straight line that seldom jumps."""

from typing import NamedTuple

import numpy as np

from triangulate import Floats, Ints
from triangulate.jit import compiled


class PathCosts(NamedTuple):
    """What a path pays besides its losses."""

    per_slope: float
    jump: float
    jump_per_unit: float
    most_jump: float = np.inf
    """For a jump of any size."""


def best_path(losses: Floats, x: Floats, y: Floats, slopes: Floats, costs: PathCosts) -> tuple[float, Ints]:
    """The slope, and at each `x` the place in `y` of the line's intercept, that cost the least in all.

    `losses` is (x, y), from 0 to 1. Outside `y` the loss is 1.
    """

    def cheapest(tried: Floats) -> float:
        ends = _forward(losses, y, np.outer(x, tried), costs)[-1].min(axis=1)
        return float(tried[np.argmin(ends + costs.per_slope * np.abs(tried))])

    # Every third slope is tried first, and then those beside the best of them, and none.
    about = int(np.searchsorted(slopes, cheapest(slopes[::3])))
    slope = cheapest(np.append(0, slopes[max(about - 2, 0) : about + 3]))
    backwards = _forward(losses, y, slope * x[:, None], costs)[::-1]
    path = [backwards[0].argmin()]
    for before in backwards[1:]:
        apart = np.abs(y - y[path[-1]])
        jumps = np.minimum(costs.jump * (apart > 0) + costs.jump_per_unit * apart, costs.most_jump)
        path.append((before + jumps).argmin())
    return slope, np.array(path[::-1])


def sheared(table: Floats, y: Floats, by: Floats, beyond: float) -> Floats:
    """(x, y), with each row read so much further along `y`."""
    rows = zip(table, by, strict=True)
    return np.array([np.interp(y + more, y, row, beyond, beyond) for row, more in rows])


def _forward(losses: Floats, y: Floats, risen: Floats, costs: PathCosts) -> list[Floats]:
    """For each x, (slope, y): the least cost of any path that ends there. `risen` is (x, slope).

    The cheapest jump into each place comes from a distance transform, as by Felzenszwalb and Huttenlocher.
    """
    ramp, totals = costs.jump_per_unit * y, [np.zeros((risen.shape[1], len(y)))]
    for row, by in zip(losses, risen, strict=True):
        before = totals[-1]
        upwards = np.minimum.accumulate(before - ramp, axis=1) + ramp
        downwards = np.minimum.accumulate((before + ramp)[:, ::-1], axis=1)[:, ::-1] - ramp
        anywhere = before.min(axis=1, keepdims=True) + costs.most_jump
        jumped = np.minimum(np.minimum(upwards, downwards) + costs.jump, anywhere)
        totals.append(np.minimum(before, jumped) + _at_nearest(y + by[:, None], y, row))
    return totals[1:]


def _at_nearest(at: Floats, y: Floats, losses: Floats) -> Floats:
    """Interpolating would blunt a sharp minimum, and so favour the level line, which needs none."""
    places = np.rint(np.interp(at, y, np.arange(len(y)), -1, -1)).astype(int)
    return np.asarray(np.append(losses, 1)[places])


def viterbi(costs: Floats, changes: Floats) -> Ints:
    """(step,): the cheapest sequence of states, for `costs` (step, state) and `changes` (step - 1, to, from).

    Of two ways that cost the same, the one that stays in its state is taken.
    """
    totals, came_from, path = costs.copy(), np.zeros(costs.shape, np.int64), np.zeros(len(costs), np.int64)
    _viterbi(totals, np.ascontiguousarray(changes), came_from, path)
    return path


@compiled
def _viterbi(totals: Floats, changes: Floats, came_from: Ints, path: Ints) -> None:
    """`totals` begins as each step's costs. The other two are filled."""
    steps, states = totals.shape
    for step in range(1, steps):
        for state in range(states):
            best, least = state, totals[step - 1, state] + changes[step - 1, state, state]
            for before in range(states):
                way = totals[step - 1, before] + changes[step - 1, state, before]
                if way < least:
                    best, least = before, way
            came_from[step, state] = best
            totals[step, state] += least
    for state in range(states):
        if totals[-1, state] < totals[-1, path[-1]]:
            path[-1] = state
    for step in range(steps - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
