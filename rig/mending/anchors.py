"""Whose a mend is. Each replay numbers people anew, so they are known by their place in the pictures."""

import numpy as np

from rig.model.mends import Mend, PersonViews, Spot
from rig.model.skeleton import Skeleton, body_sizes
from rig.signal.sampling import row_medians
from triangulate import Bools, Floats, Ints

_SAME_PERSON = 0.1
"""How far a trunk may move between two replays, in body sizes. Adults shoulder to shoulder are 0.25 apart."""
_EVERY_S = 0.5
"""The time between a span's anchors. A trim that leaves none of them leaves the mend unplaced."""
_MOST_ANCHORS = 120
"""For one mend, which keeps that of a ten-minute span to some kilobytes."""


def anchors_of(seen: PersonViews, instants: Ints, also: int | None = None) -> list[dict[str, Spot]]:
    """`Mend.person` for a span of instants, with one anchor at `also`. It is empty if nobody is ever seen."""
    count = int(np.clip(np.ptp(seen.time_s[instants]) / _EVERY_S + 2, 2, _MOST_ANCHORS))
    wanted = np.append(np.linspace(instants[0], instants[-1], count), instants[0] if also is None else also)
    present = np.flatnonzero(np.isfinite(seen.pixels[:, :, _trunk(seen.skeleton), 0]).any(axis=(0, 2)))
    anchors = []
    for instant in np.unique(present[nearest(present, wanted)]) if len(present) else ():
        middles_px = _middles_px(seen.pixels[:, instant], seen.skeleton).round(1).tolist()
        anchors.append(
            {
                film.recording: (round(float(film.frames[instant]), 2), x, y)
                for film, (x, y) in zip(seen.films, middles_px, strict=True)
                if np.isfinite(x)
            }
        )
    return anchors


def is_theirs(seen: PersonViews, mend: Mend, instants: Ints) -> Bools:
    """For each instant, whether the nearest anchor that can be judged lies on this person.

    Most views decide, since one of them may be the very view that shows someone else.
    """
    verdicts = {}
    for anchor in mend.person:
        distances, at = [], 0
        for film, pixels in zip(seen.films, seen.pixels, strict=True):
            spot = anchor.get(film.recording)
            if spot and film.frames[0] - 0.5 <= spot[0] <= film.frames[-1] + 0.5:
                at = int(np.searchsorted(film.frames, spot[0] - 0.5).clip(max=len(film.frames) - 1))
                apart_px = np.hypot(*(_middles_px(pixels[at], seen.skeleton) - spot[1:]))
                distances.append(apart_px / max(float(body_sizes(pixels[at])), 1.0))
        if np.isfinite(distances).any():
            verdicts[at] = np.nanmedian(distances) < _SAME_PERSON
    if not verdicts:
        return np.zeros(len(instants), bool)
    judged = np.array(sorted(verdicts))
    return np.asarray(np.array([verdicts[at] for at in judged])[nearest(judged, instants)])


def nearest(known: Ints | Floats, wanted: Ints | Floats) -> Ints:
    """The place among the rising `known` values that is nearest to each wanted one."""
    return np.searchsorted((known[1:] + known[:-1]) / 2, wanted)


def _trunk(skeleton: Skeleton) -> list[int]:
    """The hips and shoulders, which every pose model has; or all the points of a body without them."""
    return [joint for ends in skeleton.girdles for joint in ends] or skeleton.matched


def _middles_px(pixels: Floats, skeleton: Skeleton) -> Floats:
    """(..., joint, 2) -> (..., 2). The median hardly follows a wrong point, and no swap moves it."""
    return row_medians(np.swapaxes(pixels[..., _trunk(skeleton), :], -1, -2))
