"""A file of skin markers: which of its points are to be measured, and the joint centres that it lacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rig.anatomy import canonical_names, skeleton_of
from rig.anatomy.landmarks import SIDES, Landmarks
from rig.anatomy.markers import joint_centres
from rig.anatomy.names import is_joint
from rig.anatomy.pelvis import find_pelvis
from rig.anatomy.person import LIMB_JOINTS
from rig.formats.markers import MarkerTable, seen_labels
from rig.model.notes import Note
from triangulate import Floats

Labels = tuple[str, ...]

SUFFIX = "_marker"
"""Added to a marker's label where that would pass for a joint centre's, as `r_knee` does."""
USUAL_POINTS = (*LIMB_JOINTS, *(f"{side}_{part}" for side in SIDES for part in ("heel", "big_toe")))
"""The points that every full-body set gives. Few have a small toe."""


def one_source(
    labels: Labels, xyz: Floats, known: Landmarks, keypoints_wanted: bool
) -> tuple[Labels, Floats, Landmarks | None, list[Note]]:
    """Markers or the keypoints beside them, as OpenCap writes both; never a mixture."""
    markers = set(known.labels.values())
    keypoints = {label for label in labels if label not in markers and is_joint(label)}
    knees = {f"{side}_knee" for side in SIDES}
    if knees.isdisjoint(canonical_names(list(keypoints))) or knees.isdisjoint(canonical_names(list(markers))):
        return labels, xyz, known, []
    dropped = markers if keypoints_wanted else keypoints
    while keypoints_wanted and (pelvis := find_pelvis(label for label in labels if label not in dropped)):
        dropped |= {*pelvis.front, *pelvis.back}
    used, other = ("keypoints", "markers") if keypoints_wanted else ("markers", "keypoints")

    note = Note("two_sources", measured=used, other=other, asked=keypoints_wanted)
    kept = [index for index, label in enumerate(labels) if label not in dropped]
    return tuple(labels[index] for index in kept), xyz[:, kept], None if keypoints_wanted else known, [note]


def without_empty_joints(markers: MarkerTable) -> tuple[Labels, Floats]:
    """A centre that the lab's model never filled in must not keep the markers from giving it."""
    seen = seen_labels(markers.labels, markers.xyz)
    kept = [index for index, label in enumerate(markers.labels) if label in seen or not is_joint(label)]
    return tuple(markers.labels[index] for index in kept), markers.xyz[:, kept]


def under_our_names(labels: Labels, known: Landmarks) -> tuple[Labels, Landmarks]:
    """Markers that angles read directly take our names, and no other marker keeps a joint's name."""
    wanted = {name: name for name in known.labels if name in USUAL_POINTS}
    for side in SIDES:
        inner, middle, outer = (f"{side}_{part}forefoot" for part in ("inner_", "", "outer_"))
        # The foot points midway between the two toes, so a small toe goes only with the first metatarsal.
        if middle in known.labels:
            wanted[middle] = f"{side}_big_toe"
        elif inner in known.labels:
            wanted |= {inner: f"{side}_big_toe", outer: f"{side}_small_toe"}
    if not find_pelvis(labels):
        bony = [name for name in known.labels if name.endswith(("asis", "psis", "sacrum"))]
        wanted |= {name: name for name in bony if find_pelvis(bony)}
    markers = set(known.labels.values())
    taken = set(canonical_names([label for label in labels if label not in markers]))
    names = {label: label + SUFFIX for label in markers if is_joint(label)}
    names |= {known.labels[n]: ours for n, ours in wanted.items() if n in known.labels and ours not in taken}
    joints = canonical_names([names.get(label, label) for label in labels])
    renamed = dict(zip(labels, joints, strict=True))
    return joints, replace(known, labels={name: renamed[label] for name, label in known.labels.items()})


def measured_points(joints: Labels, known: Landmarks | None) -> list[int]:
    """The places of those that angles come from: joints, the pelvis's points, and the landmarks' markers."""
    pelvis = find_pelvis(joints)
    markers = [*(known.labels.values() if known else ()), *((*pelvis.front, *pelvis.back) if pelvis else ())]
    return sorted({*skeleton_of(joints).drawn, *map(joints.index, markers)})


def with_joint_centres(joints: Labels, xyz_m: Floats, known: Landmarks | None) -> tuple[Labels, Floats]:
    """With those that the markers give and the file lacks, after the others."""
    points = zip(joints, np.moveaxis(xyz_m, 0, -1), strict=True)
    seen = {joint: xyz for joint, xyz in points if np.isfinite(xyz).any()}
    with np.errstate(invalid="ignore", divide="ignore"):
        centres = joint_centres(seen, known) if known else {}
    centres = {joint: xyz for joint, xyz in centres.items() if joint not in joints}
    added = np.moveaxis(np.reshape(list(centres.values()), (-1, 3, len(xyz_m))), -1, 0)
    return (*joints, *centres), np.concatenate([xyz_m, added], axis=1)


def centres_notes(centres: Sequence[str], known: Landmarks | None) -> list[Note]:
    if not (centres and known):
        return []
    parts = list(dict.fromkeys(joint.partition("_")[2] for joint in centres))
    return [Note("centres_from_markers", marker_set=known.marker_set, joints=centres, parts=parts)]
