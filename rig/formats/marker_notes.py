"""Telling the user which of a file's labels were not understood, and which angles that costs."""

from collections.abc import Sequence

from rig.anatomy import skeleton_of
from rig.anatomy.landmarks import Landmarks, not_in_any_set
from rig.anatomy.names import is_joint
from rig.formats.marker_sets import SUFFIX, USUAL_POINTS, measured_points
from rig.model.angles import by_column
from rig.model.notes import Note
from rig.model.skeleton import Skeleton, SkeletonFile

_MOST_LABELS_SHOWN = 30
"""In a note's text. Its fields have them all."""


def label_notes(
    body: Skeleton, seen: Sequence[str], known: Landmarks | None, file: SkeletonFile | None
) -> list[Note]:
    """A note if a person lacks points, and has unknown labels or a marker set without its knees or ankles."""
    missing = [joint for joint in USUAL_POINTS if joint not in seen]
    whole = skeleton_of([*seen, *missing])
    lost = [
        column
        for column, angle in by_column(whole.angles).items()
        if angle.points(angle.sides[column], whole.joints) and not angle.points(angle.sides[column], seen)
    ]
    needed = (body.needed(angle, side) or () for angle in body.angles for side in angle.sides.values())
    read = {body.joints[i] for points in (*needed, measured_points(body.joints, known)) for i in points}
    unread = [label for label in seen if label not in read and not is_joint(label.removesuffix(SUFFIX))]
    unknown = not_in_any_set(unread, file)
    taken_off = known is not None and any(joint.endswith(("knee", "ankle")) for joint in missing)
    if not (lost and (unknown or taken_off)):
        return []

    return [
        Note(
            "unknown_labels",
            labels=unknown,
            joints=missing,
            angles=lost,
            shown=unknown[:_MOST_LABELS_SHOWN],
            more=max(len(unknown) - _MOST_LABELS_SHOWN, 0),
            joint_names=_sides_joined(missing, "left_{}", "right_{}"),
            angle_names=_sides_joined(lost, "{}_l", "{}_r"),
            taken_off=taken_off,
        )
    ]


def _sides_joined(names: Sequence[str], left: str, right: str) -> str:
    """The names as a list, with one word for a pair. `left` and `right` say how each side is spelt."""
    stems = {name.removeprefix("left_").removesuffix("_l") for name in names}
    pairs = {stem for stem in stems if {left.format(stem), right.format(stem)} <= set(names)}
    joined = {form.format(stem): stem for stem in pairs for form in (left, right)}
    return ", ".join(dict.fromkeys(joined.get(name, name) for name in names))
