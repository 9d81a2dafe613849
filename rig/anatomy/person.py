"""What of a person's anatomy a set of named points holds."""

from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

from rig.anatomy.angles import ANGLES, HIPS, SHOULDERS
from rig.anatomy.extremities import EXTREMITY_ANGLES, FINGERS, extremity_angles
from rig.anatomy.pelvis import angles_with, find_pelvis
from rig.model.skeleton import Segment, Skeleton


def _on_both_sides(*chains: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [tuple(f"{side}_{joint}" for joint in chain) for side in ("left", "right") for chain in chains]


_ARM, _LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
_LIMBS = _on_both_sides(_ARM, _LEG)
_OUTLINE = [SHOULDERS, HIPS, *_on_both_sides(_ARM, ("shoulder", *_LEG, "heel", "big_toe", "ankle"))]
_OUTLINE += _on_both_sides(("wrist", "hand_root"), *(("hand_root", *points) for points in FINGERS.values()))
_OF_THE_LEG = (*_LEG, "heel", "toe", "foot")
_FEWEST_LANDMARKS = 6

LIMB_JOINTS = tuple(joint for limb in _LIMBS for joint in limb)
HEAD = ("nose", "head")
EVERY_ANGLE = (*ANGLES, *EXTREMITY_ANGLES)
"""That some person's skeleton has."""


def is_human(joints: Iterable[str]) -> bool:
    """Whether these names, as `canonical_names` gives them, hold a person's whole arm or leg."""
    names = set(joints)
    return any(names.issuperset(limb) for limb in _LIMBS)


def skeleton_of(names: Iterable[str], unseen: Container[str] = ()) -> Skeleton:
    """Points of other names, such as an animal's, are joined to nothing and have no angles.

    The pelvis is measured if its points are here, and not among those that a file names but leaves `unseen`.
    """
    joints = tuple(names)
    index = {joint: place for place, joint in enumerate(joints)}

    def along(chains: Sequence[tuple[str, ...]]) -> tuple[Segment, ...]:
        ends = (pair for chain in chains for pair in pairwise(chain))
        return tuple((index[a], index[b]) for a, b in ends if a in index and b in index)

    twins = [(joint, "right" + joint.removeprefix("left")) for joint in joints if joint.startswith("left_")]
    legs = [pair for pair in twins if any(word in pair[0] for word in _OF_THE_LEG)]
    girdles = along([HIPS, SHOULDERS])
    landmarks = tuple(place for place, joint in enumerate(joints) if joint in LIMB_JOINTS)
    seen = [joint for joint in joints if joint not in unseen]
    angles = angles_with(pelvis) if (pelvis := find_pelvis(seen)) else tuple(ANGLES)
    of_a_person = any(angle.points(side, index) for angle in angles for side in angle.sides.values())
    return Skeleton(
        joints,
        segments=along(_OUTLINE),
        rigid=along(_LIMBS),
        # Detectors swap the legs alone as often as the whole body.
        pairs=tuple(filter(None, (along(legs), along([pair for pair in twins if pair not in legs])))),
        girdles=girdles if len(girdles) == 2 else (),
        landmarks=landmarks if len(landmarks) >= _FEWEST_LANDMARKS else (),
        thighs=along(_on_both_sides(_LEG[:2])),
        human=is_human(joints),
        # Some tools add a pelvis's markers to a network's keypoints, but no lab has a marker of these names.
        from_markers=bool(pelvis) and not {"nose", "neck"} & set(joints),
        angles=(*(angles if of_a_person or is_human(joints) else ()), *extremity_angles(seen)),
    )
