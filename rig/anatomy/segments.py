"""The masses of a person's segments, and the whole body's centre of mass that follows from them.

The table is Dempster's (1955), as Winter gives it between joint centres (Biomechanics and Motor Control of
Human Movement, table 4.1). Gait labs' software uses it, so our figures can stand beside theirs. Nobody's own
masses are measured, so whatever rests on this table is modelled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rig.model.angles import SIDES
from rig.signal.sampling import known_median
from triangulate import Floats

CITATION = "Dempster 1955, in Winter's table 4.1"
GRAVITY_M_S2 = 9.81


@dataclass(frozen=True)
class BodySegment:
    proximal: str
    distal: str
    """Points of the segment's own side. For the trunk, each is the middle of both sides'."""
    mass: float
    """As a share of the body's. A limb's is for one side."""
    centre: float
    """Where its centre of mass lies: 0 at the proximal point, and 1 at the distal."""
    gyration: float
    """Its radius of gyration about a crosswise axis through its centre, as a share of its length."""
    sided: bool = True


SEGMENTS = {
    # Skeletons differ in their points on the head and the hands, or have none. So the trunk includes the head
    # and the neck, and each forearm its hand.
    "trunk": BodySegment("hip", "shoulder", 0.578, 0.66, 0.503, sided=False),
    "upper_arm": BodySegment("shoulder", "elbow", 0.028, 0.436, 0.322),
    "forearm": BodySegment("elbow", "wrist", 0.022, 0.682, 0.468),
    "thigh": BodySegment("hip", "knee", 0.1, 0.433, 0.323),
    "shank": BodySegment("knee", "ankle", 0.0465, 0.433, 0.302),
    "foot": BodySegment("ankle", "big_toe", 0.0145, 0.5, 0.475),
}

MOST_UNSEEN_MASS = 0.14
"""The share of the body that may be out of sight: both arms and both feet, but not the trunk or a thigh."""

_CARRIED = {
    "elbow": ("shoulder", 0.55),
    "wrist": ("elbow", 0.53),
    "ankle": ("knee", 0.87),
    "big_toe": ("ankle", 0.3),
}
"""The points that may be unseen: the one that each then goes with, and its distance from that in trunks."""
_SWING_S = 0.3
"""In about this time, an unseen limb may have swung to anywhere within its reach."""


def centre_of_mass(positions: Floats, joints: Sequence[str], time_s: Floats) -> tuple[Floats, Floats]:
    """From (frame, joint, axis) in any unit: the centre (frame, axis), and the SD that unseen limbs add.

    An unseen arm or foot keeps its place beside the joint that carries it, so that the centre takes no step
    when it goes out of sight. Both are NaN where more than `MOST_UNSEEN_MASS` of the body is unseen.
    """
    absent = np.full((len(positions), positions.shape[-1]), np.nan)
    parts = {end for segment in SEGMENTS.values() for end in (segment.proximal, segment.distal)}
    seen = {
        (side, part): positions[:, joints.index(name)] if (name := f"{side}_{part}") in joints else absent
        for side in SIDES.values()
        for part in parts
    }
    filled, sds = _with_unseen_limbs(seen, time_s)
    centre, unseen_mass, sd = np.zeros(absent.shape), np.zeros(len(absent)), np.zeros(len(absent))
    for segment in SEGMENTS.values():
        mass = segment.mass if segment.sided else segment.mass / 2
        for side in SIDES.values():
            ends = (side, segment.proximal), (side, segment.distal)
            unseen_mass += mass * np.isnan(seen[ends[0]][:, 0] + seen[ends[1]][:, 0])
            for end, share in zip(ends, (1 - segment.centre, segment.centre), strict=True):
                centre += mass * share * filled[end]
                # Both arms usually swing together, so their errors add up.
                sd += mass * share * sds.get(end, 0.0)
    centre[unseen_mass > MOST_UNSEEN_MASS] = np.nan
    return centre, np.where(np.isnan(centre[:, 0]), np.nan, sd)


_Parts = dict[tuple[str, str], Floats]


def _with_unseen_limbs(seen: Mapping[tuple[str, str], Floats], time_s: Floats) -> tuple[_Parts, _Parts]:
    """The points with each unseen one beside its carrier, and how far off each may then be."""
    filled: _Parts = dict(seen)
    sds: _Parts = {}
    downward = sum((seen[side, "hip"] - seen[side, "shoulder"]) / 2 for side in SIDES.values())
    trunk = known_median(np.linalg.norm(downward, axis=-1))
    for side in SIDES.values():
        for part, (carrier, reach) in _CARRIED.items():
            offset = seen[side, part] - filled[side, carrier]
            known = np.isfinite(offset[:, 0])
            if known.all():
                continue
            if known.any():
                known_s = time_s[known]
                offset = np.column_stack([np.interp(time_s, known_s, axis) for axis in offset[known].T])
                after = np.searchsorted(known_s, time_s).clip(max=len(known_s) - 1)
                away_s = np.minimum(abs(known_s[after] - time_s), abs(time_s - known_s[(after - 1).clip(0)]))
            else:
                # A limb that was never seen is taken to hang in line with the trunk.
                offset, away_s = reach * np.asarray(downward), np.full(len(time_s), np.inf)
            filled[side, part] = filled[side, carrier] + offset
            swing = reach * trunk * np.minimum(away_s / _SWING_S, 1)
            sds[side, part] = np.where(known, 0, swing + sds.get((side, carrier), 0.0))
    return filled, sds
