"""From what a user did to the keypoints on the screen to a mend that is tied to the recording."""

from collections.abc import Sequence

import numpy as np

from rig.errors import InputError
from rig.mending.anchors import anchors_of
from rig.mending.applying import apply_mends
from rig.model.mends import Mend, PersonViews, Spot
from rig.model.skeleton import Segment
from triangulate import Floats, Ints

_MOST_SAMPLES = 60
"""Instants at which an exchange records the sides. Each of the others goes with the nearest of these."""


def placing(
    seen: PersonViews,
    earlier: Sequence[Mend],
    view: int,
    joint: str,
    instant: int,
    pixel: tuple[float, float],
    span: Ints | None = None,
) -> Mend:
    """A key frame, which is joined to the others of its joint and view that lie in the `span` of instants.

    With no span it stands alone, unless it lies in the span of an earlier key frame.
    """
    film = seen.films[view]
    frame = film.frame_at(instant)
    if span is None or instant not in span:
        alike = (m for m in earlier if (m.action, m.joint) == ("place", joint) and film.recording in m.frames)
        spans = [film.instants(*mend.frames[film.recording]) for mend in alike]
        span = next((each for each in reversed(spans) if instant in each), np.array([instant]))
    key = float(frame), round(pixel[0], 1), round(pixel[1], 1)
    frames = _frames(seen, [view], span)
    return Mend("place", frames, _anchors(seen, span, instant), joint, {film.recording: {joint: [key]}})


def leaving_out(seen: PersonViews, views: Sequence[int], joint: str, span: Ints) -> Mend:
    """One joint of these views, or all of them if `joint` is empty."""
    return Mend("leave_out", _frames(seen, views, span), _anchors(seen, span), joint)


def exchanging(
    seen: PersonViews, earlier: Sequence[Mend], views: Sequence[int], joint: str, part: str, span: Ints
) -> Mend:
    """The sides of a `joint` alone, of the `group` of joints that it is in, or of the whole `body`."""
    skeleton, index = seen.skeleton, seen.skeleton.joints.index(joint)
    groups = [(pair,) for group in skeleton.pairs for pair in group] if part == "joint" else skeleton.pairs
    chosen = [group for group in groups if part == "body" or index in np.ravel(group)]
    shown = apply_mends(seen, [mend for mend in earlier if mend.action == "exchange"]).pixels
    samples = np.unique(np.linspace(span[0], span[-1], _MOST_SAMPLES).round().astype(int))
    places: dict[int, dict[str, list[Spot]]] = {}
    for view in views:
        for group in chosen:
            for instant in samples:
                if clearest := _clearest(shown[view, instant], group, skeleton.matched):
                    x, y = shown[view, instant, clearest[0]].round(1).tolist()
                    spot = round(float(seen.films[view].frames[instant]), 2), x, y
                    places.setdefault(view, {}).setdefault(skeleton.joints[clearest[1]], []).append(spot)
    if not places:
        raise InputError("nothing_to_exchange")
    by_recording = {seen.films[view].recording: spots for view, spots in places.items()}
    frames = _frames(seen, list(places), span)
    return Mend("exchange", frames, _anchors(seen, span), joint * (part == "joint"), by_recording)


def _clearest(pixels: Floats, group: Sequence[Segment], common: Sequence[int]) -> Segment | None:
    """The seen joint that lies farthest from its twin, and that twin. Those that every model has go first."""
    either_way = [(a, b) for pair in group for a, b in (pair, pair[::-1]) if np.isfinite(pixels[a, 0])]

    def merit(pair: Segment) -> tuple[bool, float]:
        return pair[0] in common, float(np.nan_to_num(np.hypot(*(pixels[pair[0]] - pixels[pair[1]]))))

    return max(either_way, key=merit, default=None)


def _frames(seen: PersonViews, views: Sequence[int], span: Ints) -> dict[str, tuple[float, float]]:
    films = (seen.films[view] for view in views)
    return {f.recording: (float(f.frame_at(span[0])), float(f.frame_at(span[-1]))) for f in films}


def _anchors(seen: PersonViews, span: Ints, also: int | None = None) -> list[dict[str, Spot]]:
    if not (anchors := anchors_of(seen, span, also)):
        raise InputError("nobody_to_mend")
    return anchors
