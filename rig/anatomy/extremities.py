"""The neck, forearms, wrists and fingers. A skeleton has each of these angles only if it has its points."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from rig.anatomy import axes
from rig.anatomy.angles import HIPS, MIN_BEND_RATIO, SHOULDERS
from rig.anatomy.axes import MIN_PROJECTION_RATIO
from rig.anatomy.names import find_label
from rig.model.angles import SIDES, Angle, Pose, Reading
from rig.model.reasons import Reason
from rig.signal.vectors import atan2_deg, between_deg, cross, dot, length, square_to, unit
from triangulate import Bools, Floats

FINGERS = {
    "thumb": ("thumb_cmc", "thumb_mcp", "thumb_ip", "thumb_tip"),
    **{
        finger: tuple(f"{finger}_{joint}" for joint in ("mcp", "pip", "dip", "tip"))
        for finger in ("index", "middle", "ring", "pinky")
    },
}
"""Each one's points, outward from `hand_root`."""

_NECK = "The neck's angles are head to trunk. They include the upper back's bending, and a shrug's tilt."
_FINGERS = "Finger angles have not been checked against any reference, and need a large hand in the picture."
_ASSUMED_SD_DEG = 10.0
"""What a pose network adds to an angle of the head or hand. None has been tested against markers."""

_Names = tuple[str, ...]


@dataclass(frozen=True)
class _Line:
    """From the middle of some points to the middle of others. Each may have a name for either side."""

    start: _Names
    end: _Names

    @property
    def joints(self) -> _Names:
        return (*self.start, *self.end)

    def __call__(self, pose: Pose) -> Floats:
        start, end = (np.mean([pose[name] for name in names], axis=0) for names in (self.start, self.end))
        return np.asarray(end - start)


# From the ears, the eyes lie about as far above the level as the tip of the nose lies below it.
_EARS = _Line(("left_ear",), ("right_ear",))
_GAZE = _Line(_EARS.joints, ("left_eye", "right_eye", "nose", "nose"))
_KNUCKLES, _HAND = _Line(("pinky_mcp",), ("index_mcp",)), _Line(("hand_root",), ("middle_mcp",))


def _angle(name: str, positive: str, text: str, formula: Callable[[Pose], Reading], **traits: Any) -> Angle:
    traits["joints"] = tuple(dict.fromkeys(traits["joints"]))
    return Angle(name, positive, text, formula=formula, detector_sd_deg=_ASSUMED_SD_DEG, **traits)


def _neck(across: _Line, ahead: _Line) -> list[Angle]:
    """Cardan angles of the head in the chest: flexion, lateral bend, then rotation."""

    def reading(index: int) -> Callable[[Pose], Reading]:
        def read(pose: Pose) -> Reading:
            right, gaze = unit(across(pose)), ahead(pose)
            crown = unit(cross(right, gaze))
            up, side = axes.trunk(pose), axes.shoulder_line(pose)
            degrees = (
                atan2_deg(dot(crown, cross(up, side)), dot(crown, up)),
                90 - between_deg(crown, side),
                atan2_deg(dot(cross(crown, right), side), dot(right, side)),
            )
            no_face = length(cross(right, gaze)) < MIN_BEND_RATIO * length(across(pose))
            return degrees[index], {
                Reason.SINGULAR_POSE: no_face,
                Reason.OUT_OF_PLANE: (length(cross(crown, side)) < MIN_PROJECTION_RATIO) & (index != 1),
            }

        return read

    joints = (*HIPS, *SHOULDERS, *across.joints, *ahead.joints)
    rows = (
        ("neck_flexion", "forward", "The head's nod in the chest's sagittal plane.", 10.0, 100),
        ("neck_lateral_bend", "rightward", "How far the head tips out of that plane.", 3.0, 75),
        ("neck_rotation", "rightward", "The head's turn about its own axis, from the shoulders'.", 3.0, 115),
    )
    return [
        _angle(
            name,
            positive,
            text,
            reading(index),
            joints=joints,
            sided=False,
            axial=name == "neck_rotation",
            caveat=_NECK if name == "neck_flexion" else "",
            definition_sd_deg=sd_deg,
            possible_deg=(-most_deg, most_deg),
        )
        for index, (name, positive, text, sd_deg, most_deg) in enumerate(rows)
    ]


def _forearm(thumbward: _Line) -> Angle:
    def read(pose: Pose) -> Reading:
        arm, forearm, line = axes.arm(pose), axes.forearm(pose), unit(thumbward(pose))
        inward = pose.outward * unit(cross(forearm, arm))
        return atan2_deg(dot(line, inward), -dot(line, square_to(arm, forearm))), {
            Reason.LIMB_TOO_STRAIGHT: length(cross(arm, forearm)) < MIN_BEND_RATIO,
            Reason.SINGULAR_POSE: length(cross(line, forearm)) < MIN_PROJECTION_RATIO,
        }

    return _angle(
        "forearm_pronation",
        "palm down",
        "The hand's turn about the forearm, from thumb up with the elbow bent. Supination is negative.",
        read,
        joints=("shoulder", "elbow", "wrist", *thumbward.joints),
        axial=True,
        definition_sd_deg=5,
        possible_deg=(-135, 135),
    )


def _hand_axes(pose: Pose, thumbward: _Line, outward: _Line) -> tuple[Floats, Floats, Bools]:
    """Along the hand, and square to that towards the thumb; and where its points make no hand."""
    along, across = unit(outward(pose)), unit(thumbward(pose))
    return along, square_to(across, along), length(cross(along, across)) < MIN_PROJECTION_RATIO


def _wrist(thumbward: _Line, outward: _Line) -> list[Angle]:
    def flexion(pose: Pose) -> Reading:
        along, across, no_hand = _hand_axes(pose, thumbward, outward)
        forearm = axes.forearm(pose)
        degrees = atan2_deg(pose.outward * dot(cross(forearm, along), across), dot(forearm, along))
        aside = length(cross(forearm, across)) < MIN_PROJECTION_RATIO
        return degrees, {Reason.SINGULAR_POSE: no_hand, Reason.OUT_OF_PLANE: aside}

    def deviation(pose: Pose) -> Reading:
        _, across, no_hand = _hand_axes(pose, thumbward, outward)
        return 90 - between_deg(axes.forearm(pose), across), {Reason.SINGULAR_POSE: no_hand}

    traits = {"joints": ("elbow", "wrist", *thumbward.joints, *outward.joints), "definition_sd_deg": 3}
    bent, aside = "The hand against the forearm, about the knuckles' line.", "The hand, in its own plane."
    return [
        _angle("wrist_flexion", "palmward", bent, flexion, possible_deg=(-120, 120), **traits),
        _angle("wrist_ulnar_deviation", "ulnar", aside, deviation, possible_deg=(-60, 75), **traits),
    ]


def _finger_joint(joint: str, inner: _Line, outer: _Line) -> Angle:
    def read(pose: Pose) -> Reading:
        _, across, no_hand = _hand_axes(pose, _KNUCKLES, _HAND)
        near, far = unit(inner(pose)), unit(outer(pose))
        axis = square_to(across, near)
        in_plane = np.minimum(length(cross(near, across)), length(cross(far, axis)))
        degrees = atan2_deg(pose.outward * dot(cross(near, far), axis), dot(near, far))
        return degrees, {Reason.SINGULAR_POSE: no_hand, Reason.OUT_OF_PLANE: in_plane < MIN_PROJECTION_RATIO}

    def unsigned(pose: Pose) -> Reading:
        return between_deg(unit(inner(pose)), unit(outer(pose))), {}

    joints, traits = (*inner.joints, *outer.joints), {"possible_deg": (-90, 140)}
    if joint.startswith("thumb"):
        # The thumb bends in a plane of its own, which turns as it opposes.
        text = "From one bone of the thumb to the next, never negative."
        return _angle(f"{joint}_flexion", "bent", text, unsigned, joints=joints, **traits)
    return _angle(
        f"{joint}_flexion",
        "bent",
        "From one bone to the next, about the knuckles' line. Hyperextension is negative.",
        read,
        joints=(*joints, *_KNUCKLES.joints, *_HAND.joints),
        caveat=_FINGERS if joint == "index_mcp" else "",
        **traits,
    )


def _fingers() -> Iterator[Angle]:
    for finger, points in FINGERS.items():
        bones = [_Line((start,), (end,)) for start, end in pairwise(points)]
        if finger != "thumb":
            yield _finger_joint(points[0], _HAND, bones[0])
        yield from (_finger_joint(points[i], bones[i - 1], bones[i]) for i in (1, 2))


EXTREMITY_ANGLES = (*_neck(_EARS, _GAZE), _forearm(_KNUCKLES), *_wrist(_KNUCKLES, _HAND), *_fingers())
"""As a pose network's points show them."""


def extremity_angles(joints: Sequence[str]) -> list[Angle]:
    """Those that these points show, on one side at least: as keypoints, or as Plug-in Gait's markers."""
    labels = tuple(find_label(joints, marker) or marker for marker in _MARKERS)
    names, found = set(joints), dict[str, Angle]()
    for angle in (*EXTREMITY_ANGLES, *_on_markers(labels)):
        if any(angle.points(side, names) for side in angle.sides.values()):
            found[angle.name] = angle
    return [found[angle.name] for angle in EXTREMITY_ANGLES if angle.name in found]


_MARKERS = ("LFHD", "RFHD", "LBHD", "RBHD", "LWRA", "RWRA", "LWRB", "RWRB", "LHNO", "RHNO")


@cache
def _on_markers(labels: _Names) -> Iterable[Angle]:
    left_front, right_front, left_back, right_back = labels[:4]
    across = _Line((left_front, left_back), (right_front, right_back))
    ahead = _Line((left_back, right_back), (left_front, right_front))
    # The finger's own marker stands off the back of the hand, so only the model's centre there will do.
    parts = zip(("radius", "ulna", "hand centre"), zip(labels[4::2], labels[5::2], strict=True), strict=True)
    aliases = {
        f"{s}_{part}": label for part, two in parts for s, label in zip(SIDES.values(), two, strict=True)
    }
    thumbward, hand = _Line(("ulna",), ("radius",)), _Line(("wrist",), ("hand centre",))

    def aliased(angle: Angle) -> Angle:
        def read(pose: Pose) -> Reading:
            assert angle.formula
            markers = {name: pose[label] for name, label in aliases.items()}
            return angle.formula(replace(pose, points={**pose.points, **markers}))

        return replace(angle, formula=read, aliases=tuple(aliases.items()))

    return (*_neck(across, ahead), *map(aliased, (_forearm(thumbward), *_wrist(thumbward, hand))))
