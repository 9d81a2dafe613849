"""From the mends on a trial's record to one person's mended keypoints."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rig.association.sides import mend_sides
from rig.mending.anchors import is_theirs, nearest
from rig.model.mends import Film, Mend, Mended, Outcome, PersonViews, Spot
from rig.model.skeleton import Segment, body_sizes
from rig.signal.sampling import row_medians
from triangulate import Floats, Ints

_SPEED_REACH = 3
"""Instants on either side, over which a keypoint's speed is a median. One wrong frame then can't sway it."""
_UNSEEN_APART = 0.04
"""In body sizes, as much as a detector errs. A joint this near to a recorded place outbids an unseen twin."""
_BEST_FIRST: tuple[Outcome, ...] = ("used", "no_joint", "other_person", "outside_span", "no_camera")


def with_sides_found(seen: PersonViews) -> PersonViews:
    """After the automatic swaps of left and right. Mends come after those, so that none can undo a mend."""
    if seen.rig is None or len(seen.rig) < 2:
        return seen
    return replace(seen, pixels=mend_sides(seen.rig, seen.pixels, seen.skeleton))


def apply_mends(seen: PersonViews, mends: Sequence[Mend]) -> Mended:
    """Exchanges come first, so a joint that is placed or left out keeps its name. Else the later wins."""
    pixels, views = seen.pixels.copy(), {film.recording: view for view, film in enumerate(seen.films)}
    placed, changed = np.zeros((2, *pixels.shape[:3]), bool)
    outcomes: list[list[Outcome]] = [["no_camera"] for _ in mends]
    keys: dict[tuple[int, int], dict[float, Spot]] = {}
    for number, mend in sorted(enumerate(mends), key=lambda each: each[1].action != "exchange"):
        for view in (views[recording] for recording in mend.frames if recording in views):
            film = seen.films[view]
            instants = film.instants(*mend.frames[film.recording])
            theirs = instants[is_theirs(seen, mend, instants)]
            joints = [i for i, name in enumerate(seen.skeleton.joints) if mend.joint in ("", name)]
            pairs = _pairs_of(seen, mend, film) if mend.action == "exchange" else None
            if not (len(theirs) and joints) or pairs == []:
                why: Outcome = "no_joint" if len(theirs) else "other_person"
                outcomes[number].append(why if len(instants) else "outside_span")
                continue
            outcomes[number].append("used")
            if pairs:
                for group in pairs:
                    crossed = _crossed(seen, pixels[view], film, mend, group, theirs)[:, None]
                    both, mirrored = np.ravel(group), np.ravel(np.fliplr(group))
                    pixels[view, crossed, both] = pixels[view, crossed, mirrored]
                    changed[view, crossed, both] ^= True
            elif mend.action == "leave_out":
                at = view, theirs[:, None], joints
                changed[at] |= np.isfinite(pixels[at][..., 0])
                pixels[at], placed[at] = np.nan, False
            else:
                (key,), (first, last) = mend.places[film.recording][mend.joint], mend.frames[film.recording]
                known = keys.setdefault((view, joints[0]), {})
                known[key[0]] = key
                joined = [
                    known[frame] for frame in sorted(known) if first <= frame <= last or frame == key[0]
                ]
                between = np.intersect1d(film.instants(joined[0][0], joined[-1][0]), theirs)
                path_px = _path_px(seen, view, pixels[view, :, joints[0]], np.array(joined), between)
                pixels[view, between, joints[0]] = path_px
                placed[view, between, joints[0]] = changed[view, between, joints[0]] = True
    return Mended(pixels, placed, changed, tuple(min(each, key=_BEST_FIRST.index) for each in outcomes))


def speed_px(pixels: Floats, film: Film, instant: int) -> Floats:
    """(instant, ..., 2) -> (..., 2): how far the keypoints move in one of its frames; 0 if unknown."""
    near = slice(max(instant - _SPEED_REACH, 0), instant + _SPEED_REACH + 1)
    if len(frames := film.frames[near]) < 2 or frames[0] == frames[-1]:
        return np.zeros(pixels.shape[1:])
    steps_px = np.moveaxis(np.diff(pixels[near], axis=0), 0, -1)
    return np.asarray(np.nan_to_num(row_medians(steps_px)) / np.diff(frames).mean())


def row_delay_frames(seen: PersonViews, view: int, pixels: Floats) -> Floats:
    """(..., 2) -> (...): how long after the middle of its picture a rolling shutter exposed each pixel."""
    if seen.rig is None or not any(sweep := seen.films[view].sweep_frames):
        return np.zeros(pixels.shape[:-1])
    return np.asarray(seen.rig.cameras[view].lens.from_middle(pixels) @ sweep)


def _path_px(seen: PersonViews, view: int, found_px: Floats, keys: Floats, instants: Ints) -> Floats:
    """(instant, 2) on the curve through (key, 3) spots. PCHIP never overshoots, however uneven the keys."""
    from scipy.interpolate import PchipInterpolator

    film = seen.films[view]
    exposed, frames = keys[:, 0] + row_delay_frames(seen, view, keys[:, 1:]), film.frames[instants]
    if len(keys) > 1:
        # Two keys that were typed a fraction of a frame apart must not change their order.
        exposed = exposed if (np.diff(exposed) > 0).all() else keys[:, 0]
        return np.asarray(PchipInterpolator(exposed, keys[:, 1:])(frames))
    # The instants lie up to half a frame from the picture that the joint was placed in.
    speed = speed_px(found_px, film, int(film.nearest_instants(exposed)[0]))
    return np.asarray(keys[0, 1:] + np.outer(frames - exposed[0], speed))


def _pairs_of(seen: PersonViews, mend: Mend, film: Film) -> list[tuple[Segment, ...]]:
    """The groups of left and right twins that an exchange is about."""
    joints = seen.skeleton.joints
    named = {joints.index(name) for name in mend.places[film.recording] if name in joints}
    groups = (
        [(pair,) for group in seen.skeleton.pairs for pair in group] if mend.joint else seen.skeleton.pairs
    )
    return [group for group in groups if named.intersection(np.ravel(group).tolist())]


def _crossed(
    seen: PersonViews, pixels: Floats, film: Film, mend: Mend, group: tuple[Segment, ...], instants: Ints
) -> Ints:
    """Those of the instants at which one view has a group's sides the other way round than the user said.

    An exchange records where the sides are, and not a swap: another model may have them right.
    """
    twins = {a: b for pair in group for a, b in (pair, pair[::-1])}
    verdicts: dict[int, bool] = {}
    for joint, twin in twins.items():
        spots = np.reshape(mend.places[film.recording].get(seen.skeleton.joints[joint], []), (-1, 3))
        spots = spots[(film.frames[0] - 0.5 <= spots[:, 0]) & (spots[:, 0] <= film.frames[-1] + 0.5)]
        at = film.nearest_instants(spots[:, 0])
        own_px, twin_px = (np.linalg.norm(pixels[at, j] - spots[:, 1:], axis=-1) for j in (joint, twin))
        unseen_px = _UNSEEN_APART * np.nan_to_num(body_sizes(pixels[at]))
        own_px, twin_px = (np.where(np.isnan(apart), unseen_px, apart) for apart in (own_px, twin_px))
        verdicts |= dict(zip(at[own_px != twin_px], (twin_px < own_px)[own_px != twin_px], strict=True))
    if not verdicts:
        return instants[:0]
    judged = np.array(sorted(verdicts))
    return np.asarray(instants[np.array([verdicts[at] for at in judged])[nearest(judged, instants)]])
