"""Following people from frame to frame, in a picture or in the world, by where their joints are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rig.model.skeleton import body_sizes
from triangulate import Floats, Ints

# In body sizes: how far the joints may seem to jump through noise alone, and move in a second.
_JUMP = 0.2
_SPEED = 3.0
# Two tracks may hand over with this much overlap: a detector sees some people twice for a moment.
_OVERLAP_S = 0.25
_CHUNK = 8192

Alike = Callable[[list[Ints], Ints], bool]
"""Whether the person of these tracks, in order of time, could be that of the next."""


def _anyone(earlier: list[Ints], later: Ints) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class Bodies:
    """A row for each body in each frame, in order of frame."""

    time_s: Floats
    """(frame,)"""
    frame: Ints
    """(row,)"""
    places: Floats
    """(row, joint, 2 or 3), NaN = unseen."""
    mirror: list[int]

    @cached_property
    def sizes(self) -> Floats:
        """(row,): the diagonal of the box around the joints."""
        return body_sizes(self.places)

    def apart(self, a: Ints, b: Ints) -> Floats:
        """The mean distance between these rows' joints, in body sizes, with sides swapped or not."""
        first, second = self.places[a], self.places[b]
        steps = first - second, first - second[:, self.mirror]
        distances = np.sqrt(np.fmin(*(np.einsum("rja,rja->rj", step, step) for step in steps)))
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = np.nansum(distances, axis=1) / np.isfinite(distances).sum(axis=1)
            relative = mean / np.maximum(self.sizes[a], self.sizes[b])
        return np.where(np.isfinite(relative), relative, np.inf)

    def within_reach(self, a: Ints, b: Ints, grace_s: float = 0.0) -> Floats:
        """`apart`, or infinity where nobody could have moved so far in the time."""
        seconds = np.abs(self.time_s[self.frame[b]] - self.time_s[self.frame[a]])
        distances = self.apart(a, b)
        return np.where(distances < _JUMP + _SPEED * (seconds + grace_s), distances, np.inf)


def rows_in(frame: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Every row whose `frame` is one of `wanted`: for each, its place in `wanted`, and the row."""
    first = np.searchsorted(frame, wanted)
    counts = np.searchsorted(frame, wanted, side="right") - first
    places = np.repeat(np.arange(len(wanted)), counts)
    return places, first[places] + np.arange(len(places)) - (np.cumsum(counts) - counts)[places]


def successors(bodies: Bodies) -> Ints:
    """(row,): the row of the same body in the next frame, or -1. Each is the other's nearest."""
    a, b = rows_in(bodies.frame, bodies.frame + 1)
    chunks = (slice(start, start + _CHUNK) for start in range(0, len(a) + 1, _CHUNK))
    distances = np.concatenate([bodies.within_reach(a[chunk], b[chunk]) for chunk in chunks])
    order = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
    for_a, for_b = (order[np.unique(side[order], return_index=True)[1]] for side in (a, b))
    mutual = np.intersect1d(for_a, for_b)
    following = np.full(len(bodies.frame), -1)
    following[a[mutual]] = b[mutual]
    return following


def tracks_of(bodies: Bodies, longest_gap_s: float, alike: Alike = _anyone) -> list[Ints]:
    """Each body's rows, in order of first appearance, joined across gaps up to this long."""
    following = successors(bodies).tolist()
    unbroken = []
    for first in np.setdiff1d(np.arange(len(following)), following).tolist():
        rows = [first]
        while following[rows[-1]] >= 0:
            rows.append(following[rows[-1]])
        unbroken.append(np.array(rows))
    return joined(bodies, unbroken, longest_gap_s, alike)


def joined(
    bodies: Bodies,
    tracks: list[Ints],
    longest_gap_s: float,
    alike: Alike = _anyone,
    grace_s: float = 0.0,
) -> list[Ints]:
    """Continue each track with the later one that starts nearest to where it ended, of those `alike` it."""
    times_s = bodies.time_s[bodies.frame]
    whole: list[list[Ints]] = []
    waiting: list[list[Ints]] = []
    for track in sorted(tracks, key=lambda rows: (bodies.frame[rows[0]], -len(rows))):
        start_s = times_s[track[0]]
        waiting = [parts for parts in waiting if start_s - times_s[parts[-1][-1]] <= longest_gap_s]
        ends = np.array([parts[-1][-1] for parts in waiting], np.int64)
        distances = bodies.within_reach(ends, np.full_like(ends, track[0]), grace_s)
        overlaps_s = times_s[ends] - start_s
        distances[overlaps_s > _OVERLAP_S] = np.inf
        for i in np.flatnonzero((overlaps_s >= 0) & (overlaps_s <= _OVERLAP_S)):
            distances[i] = _apart_at_handover(bodies, waiting[i][-1], track)
        reachable = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
        if (nearest := next((i for i in reachable if alike(waiting[i], track)), None)) is not None:
            if len(rest := track[times_s[track] > times_s[ends[nearest]]]):
                waiting[nearest].append(rest)
        else:
            whole.append([track])
            waiting.append(whole[-1])
    return [np.concatenate(parts) for parts in whole]


def _apart_at_handover(bodies: Bodies, earlier: Ints, later: Ints) -> float:
    """Of two tracks that overlap for a moment: how near they come, or infinity if they are two people's.

    One of a person's two sightings in a frame is usually poor, so the rows next to those count too.
    """
    last, first = np.meshgrid(earlier[-2:], later[:2])
    apart = float(bodies.apart(last.ravel(), first.ravel()).min())
    return apart if apart <= _JUMP / 2 else np.inf
