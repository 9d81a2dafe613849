"""The two turns of an up-and-go, from where the hips and the shoulders face."""

from dataclasses import dataclass

import numpy as np

from rig.analyses.level_body import LevelBody
from rig.signal.swings import passing_s
from triangulate import Floats

_CUTOFF_HZ = 1.5
"""It leaves a turn, and takes away most of the twist of each step (El-Gohary et al. 2014)."""
_TURNED_DEG = 20.0
"""A turn begins this far from the heading of the walk before it, and ends this near to the next one's."""
_LONGEST_UNSEEN_S = 0.3


@dataclass(frozen=True)
class Turns:
    """Each instant is NaN if it was not seen."""

    start_s: float = np.nan
    end_s: float = np.nan
    to_sit_s: float = np.nan


def heading_deg(body: LevelBody, outward: Floats) -> Floats:
    """(frame,): 0 facing along `outward`, to 180 facing back, whichever way round. NaN where unseen."""
    lines_m = np.array([np.subtract(*body.both(part)) for part in ("hip", "shoulder")])
    seen = np.isfinite(lines_m[..., 0]).any(axis=0)
    leftward = body.steady(np.where(seen[:, None], np.nansum(lines_m, axis=0), np.nan), _CUTOFF_HZ)
    forward = np.cross(leftward, (0, 0, 1))
    degrees = np.degrees(np.arctan2(abs(np.cross(forward, outward)[:, 2]), forward @ outward))
    return np.where(seen, degrees, np.nan)


def find_turns(body: LevelBody, heading: Floats, risen: int, furthest: int, seated: int) -> Turns:
    """Between the frames at which the person has risen, is furthest from the chair, and is seated again."""
    whole, time_s = body.bridged(heading), body.time_s
    back = whole > 90
    changes = risen + np.flatnonzero(np.diff(back[risen : seated + 1]))
    about, again = changes[~back[changes]], changes[back[changes]]
    if not len(about):
        return Turns()
    middle = int(about[abs(about - furthest).argmin()])
    last = int(again[-1]) if len(again) and again[-1] > middle else seated
    out_deg, back_deg = np.median(whole[risen : middle + 1]), np.median(whole[middle + 1 : last + 1])
    if back_deg - out_deg < 90:
        return Turns()
    instants_s = (
        passing_s(whole, time_s, out_deg + _TURNED_DEG, middle, risen),
        passing_s(whole, time_s, back_deg - _TURNED_DEG, middle, last),
        passing_s(whole, time_s, back_deg - _TURNED_DEG, last, middle) if last < seated else np.nan,
    )
    seen = np.isfinite(heading)
    return Turns(
        *(
            at_s if np.isfinite(at_s) and body.longest_gap_s(seen, at_s, at_s) < _LONGEST_UNSEEN_S else np.nan
            for at_s in instants_s
        )
    )


def turn_sd_s(body: LevelBody, heading: Floats, time_s: float) -> float:
    """A step twists the body by some 5°, which moves the instant by that over the turn's speed there."""
    speed_deg_s = abs(body.rate(body.bridged(heading))[body.frame(time_s)])
    return float(np.hypot(5.0 / max(speed_deg_s, 20.0), 1 / body.rate_hz / np.sqrt(12)))
