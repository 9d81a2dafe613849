"""The instants to measure at, and each camera's keypoints at them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rig.errors import InputError
from rig.model.motion import Keypoints
from rig.model.sampling import brackets, rate_of
from rig.pose.in_picture import followers
from rig.pose.linking import rows_in
from rig.sync.clock import Clock
from triangulate import Bools, Floats

# In frame periods: an instant this near a frame is that frame.
_SAME_INSTANT = 0.05
# Instants for each frame that was recorded.
_SPARSEST = 100
# In body sizes: two sightings this near each other are of one place.
_STILL = 0.04


def check_spans(keypoints: Mapping[str, Keypoints]) -> None:
    """One stray frame number would otherwise ask for a row at every instant up to it."""
    rate_hz = max(rate_of(view.time_s) for view in keypoints.values())
    frames = max(len(view.time_s) for view in keypoints.values())
    for name, view in keypoints.items():
        if len(view.time_s) and (span_s := view.time_s[-1] - view.time_s[0]) * rate_hz > _SPARSEST * frames:
            raise InputError(
                f"{name} has only {len(view.time_s)} frames in {span_s:.4g} s, with the longest gap after "
                f"the first {np.diff(view.time_s).argmax() + 1}. Look there for a stray file or frame number."
            )


def on_clock(view: Keypoints, clock: Clock) -> Keypoints:
    """With the first camera's times, and without what a jump leaves in doubt."""
    time_s = clock(view.time_s)
    if not clock.jumps:
        return replace(view, time_s=time_s)
    view = replace(view, pixels=np.where(_in_doubt(view, clock)[..., None], np.nan, view.pixels))
    kept = np.diff(np.maximum.accumulate(time_s), prepend=-np.inf) > 1e-6
    rows = kept[view.frame] & np.isfinite(view.pixels).any(axis=(1, 2))
    frame = (np.cumsum(kept) - 1)[view.frame[rows]]
    return replace(view.rows(rows), time_s=time_s[kept], frame=frame)


def _in_doubt(view: Keypoints, clock: Clock) -> Bools:
    """(row, joint): those that may lie on either side of a jump, unless they are in one place on both."""
    following, time_s = np.append(followers(view), -1), view.time_s[view.frame]
    sizes_px = np.linalg.norm(np.fmax.reduce(view.pixels, 1) - np.fmin.reduce(view.pixels, 1), axis=-1)
    doubtful = np.zeros(view.pixels.shape[:2], bool)
    for jump in clock.jumps:
        later = np.arange(len(time_s))
        for _ in range(round(abs(jump.size_s) * rate_of(view.time_s))):
            later = following[later]
        moved_px = np.linalg.norm(view.pixels[later] - view.pixels, axis=-1)
        moved = (moved_px > _STILL * sizes_px[:, None]) | (later < 0)[:, None]
        moved[later[later >= 0]] |= moved[later >= 0]
        doubtful |= moved & ((jump.after_s < time_s) & (time_s < jump.before_s))[:, None]
    return doubtful


def common_instants(times_s: Sequence[Floats]) -> Floats:
    """Evenly spaced, on the frames of the first camera of the usual rate, while two cameras recorded."""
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
    first, last = np.rint((np.array(span_s) - reference_s[0]) * rate_hz).astype(int)
    if not 0 <= last - first <= _SPARSEST * sum(map(len, filled)):
        raise InputError(
            "The cameras' times hardly overlap, or lie far apart. Check that they are of one take, and any "
            "--offset or --fps."
        )
    return np.asarray(reference_s[0] + np.arange(first, last + 1) / rate_hz)


def at_instants(keypoints: Keypoints, instants_s: Floats) -> Keypoints:
    """The keypoints as a camera exposing at these instants would have seen them.

    Each is interpolated between the two frames around it, but never across a missing frame or joint.
    """
    slack_s = _SAME_INSTANT / (rate_of(keypoints.time_s) or 1e3)
    before, share = brackets(keypoints.time_s, instants_s, slack_s)
    usable, mirror = np.flatnonzero(np.isfinite(share)), keypoints.skeleton.mirror()
    places, rows = rows_in(keypoints.frame, before[usable])
    instant, pixels = usable[places], keypoints.pixels[rows]
    if (between := share[instant] > 0).any():
        following = followers(keypoints)[rows[between]]
        start, end = pixels[between], keypoints.pixels[following]
        end[following < 0] = np.nan
        # Halfway between a frame and a next one with its sides swapped lies the middle of the body.
        swapped = end[:, mirror]
        straight_px, crossed_px = (np.linalg.norm(other - start, axis=-1) for other in (end, swapped))
        cross = 3 * crossed_px < straight_px
        # Joints that are swapped together tell it together, also where each alone is in doubt.
        for joints in map(np.ravel, keypoints.skeleton.pairs):
            gains_px = straight_px[:, joints] - 1.5 * crossed_px[:, joints]
            cross[:, joints] |= (np.nansum(gains_px, axis=1) > 0)[:, None]
        end = np.where((cross & cross[:, mirror])[..., None], swapped, end)
        pixels[between] = start + share[instant[between], None, None] * (end - start)
    seen = np.isfinite(pixels).any(axis=(1, 2))
    return replace(keypoints.rows(rows[seen]), time_s=instants_s, frame=instant[seen], pixels=pixels[seen])
