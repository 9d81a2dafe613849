"""Which of a file's labels mark which anatomical landmarks. Each marker set is a file in `marker_sets/`."""

import fnmatch
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from rig.anatomy.names import canonical_names, find_label, is_joint
from rig.anatomy.pelvis import PelvisPoints, find_pelvis
from rig.anatomy.person import LIMB_JOINTS
from rig.model.skeleton import HipRegression, SkeletonFile
from rig.problems import Problem

SIDES = ("left", "right")
PARTS = {
    "pelvis": ("asis", "psis", "sacrum", "waist_back"),
    "leg": ("outer_knee", "inner_knee", "knee_wand", "outer_ankle", "inner_ankle", "ankle_wand"),
    "foot": ("heel", "forefoot", "inner_forefoot", "outer_forefoot"),
    "arm": ("acromion", "outer_elbow", "inner_elbow", "outer_wrist", "inner_wrist"),
    "centres": ("hip", "knee", "ankle", "shoulder", "elbow", "wrist"),
}
"""The landmarks that a marker set may name, by the part of the body. All but the sacrum have a side."""

UNUSED = "unused"
"""Under this key a set lists its other labels, with a shell's wildcards. No angle needs them."""

_SIDE_FIELDS = "{S}", "{Side}"
"""In a label, these stand for `L` or `R`, and for `Left` or `Right`."""
_FEWEST_OWN_LABELS = 2
"""A set is recognised by this many labels that are no joint's name."""
_FEWEST_MARKERS = 5
"""A person has at least the pelvis's three, a knee's and an ankle's."""


@dataclass(frozen=True)
class Landmarks:
    """What a file's labels were recognised as."""

    marker_set: str
    hip_regression: HipRegression
    labels: Mapping[str, str]
    """From each landmark, such as `left_outer_knee`, to its label."""

    def pelvis(self, labels: Sequence[str]) -> PelvisPoints | None:
        """The points that carry the hips' centres: those on the pelvis's bones, or else round the waist."""
        front, *backs = (
            tuple(self.labels[name] for name in names if self.labels.get(name) in labels)
            for names in (_both("asis"), ["sacrum"], _both("psis"), _both("waist_back"))
        )
        back = next((found for found, count in zip(backs, (1, 2, 2), strict=True) if len(found) == count), ())
        return PelvisPoints((front[0], front[1]), back) if len(front) == 2 and back else find_pelvis(labels)


@cache
def built_in_marker_sets() -> tuple[SkeletonFile, ...]:
    paths = sorted(Path(__file__).with_name("marker_sets").glob("*.toml"))
    return tuple(msgspec.convert(tomllib.loads(path.read_text("utf-8")), SkeletonFile) for path in paths)


def marker_faults(file: SkeletonFile) -> list[Problem]:
    """What is wrong with a skeleton file's `[markers]`, each as the end of a sentence."""
    known = [*(landmark for landmarks in PARTS.values() for landmark in landmarks), UNUSED]
    unknown = [name for name in file.markers if name not in known]
    sideless = [
        label
        for name in file.markers.keys() - {"sacrum", UNUSED}
        for label in file.marker_labels(name)
        if not any(field in label for field in _SIDE_FIELDS)
    ]
    return [
        *(Problem("skeleton_landmark_unknown", name=name, known=known) for name in unknown),
        *(Problem("skeleton_label_sideless", label=label, marks=list(_SIDE_FIELDS)) for label in sideless),
    ]


def recognise(labels: Sequence[str], own: SkeletonFile | None = None) -> Landmarks | None:
    """Read labels by the set that knows most of them; None if they are no skin markers.

    Labs mix sets, as one's legs with another's arms, so each part of the body is read by the set that names
    most of it. What the user's `own` file names comes before all of them.
    """
    every = sorted(
        ((file, _found(file, labels)) for file in built_in_marker_sets()), key=lambda s: -len(s[1])
    )
    sets = [(file, names) for file, names in every if _own_labels(names) >= _FEWEST_OWN_LABELS]
    if not sets and find_pelvis(labels) and not _has_hip_centres(labels):
        # With the pelvis's markers and no hips, `LKNEE` and `LANKLE` are on the skin too.
        sets = [(file, names) for file, names in every[:1] if names]
    users = _found(own, labels) if own else {}
    if not (sets or users):
        return None
    # Only the best set may say that a label such as `R.Elbow` is a marker, and no joint centre.
    options = [
        {name: label for name, label in names.items() if rank == 0 or not is_joint(label)}
        for rank, (_, names) in enumerate(sets)
    ]
    found: dict[str, str] = {}
    for part in PARTS.values():
        of_part = [{name: label for name, label in names.items() if _bare(name) in part} for names in options]
        fullest = max([{}, *of_part], key=len)
        found |= {name: label for name, label in fullest.items() if label not in users.values()}
    files = [*([own] if own and users else ()), *(file for file, _ in sets[:1])]
    regression = next(filter(None, (file.hip_regression for file in files)), None) or "harrington"
    landmarks = Landmarks(files[-1].name, regression, found | users)
    has_hips = landmarks.pelvis(labels) or "left_hip" in found or "right_hip" in found
    return landmarks if has_hips or users else None


def with_subjects_marked(labels: Sequence[str], own: SkeletonFile | None = None) -> tuple[str, ...]:
    """Motive's `Anna_LASI` as `Anna:LASI`, where only that makes the labels a marker set's."""
    if recognise(labels, own):
        return tuple(labels)
    prefixes = Counter(label[: found.start()] for label in labels for found in re.finditer("_", label))
    for prefix in sorted((text for text, count in prefixes.items() if count >= _FEWEST_MARKERS), key=len):
        bare = {label: label[len(prefix) + 1 :] for label in labels if label.startswith(f"{prefix}_")}
        if recognise(list(bare.values()), own):
            labels = [f"{prefix}:{bare[label]}" if label in bare else label for label in labels]
    return tuple(labels)


def _found(file: SkeletonFile, labels: Sequence[str]) -> dict[str, str]:
    """A label as the set spells it, whatever its case; or else with other punctuation, as exports give it."""
    exact = {_without_subject(label): label for label in labels}
    # Beside hips' centres, `RKnee` is a centre too, and no other spelling of the marker `R.Knee`.
    has_centres = _has_hip_centres(labels)
    loose = [label for label in labels if not (has_centres and canonical_names([label])[0] in LIMB_JOINTS)]
    found = {}
    for landmark in (landmark for landmark in file.markers if landmark != UNUSED):
        # OpenCap's `R_HJC` is not what its own model uses, so a centre is taken only as it is spelt.
        respelt = [] if landmark in PARTS["centres"] else loose
        for side in ("",) if landmark == "sacrum" else SIDES:
            spelt = _spelt(file, landmark, side)
            if label := next((exact[s] for s in spelt if s in exact), None) or find_label(respelt, *spelt):
                found[f"{side}_{landmark}".removeprefix("_")] = label
    return found


def not_in_any_set(labels: Sequence[str], own: SkeletonFile | None) -> list[str]:
    """Those labels that no marker set has, be it as a landmark or as a marker that no angle needs."""
    files = (*built_in_marker_sets(), *([own] if own else ()))
    patterns = (p for file in files for name in file.markers for s in SIDES for p in _spelt(file, name, s))
    known = re.compile("|".join(map(fnmatch.translate, patterns)))
    return [label for label in labels if not known.match(_without_subject(label))]


def _spelt(file: SkeletonFile, landmark: str, side: str) -> list[str]:
    patterns = file.marker_labels(landmark)
    return [text.replace("{S}", side[:1]).replace("{Side}", side).strip().casefold() for text in patterns]


def _without_subject(label: str) -> str:
    return label.rpartition(":")[2].strip().casefold()


def _has_hip_centres(labels: Sequence[str]) -> bool:
    return not {"left_hip", "right_hip"}.isdisjoint(canonical_names(labels))


def _own_labels(found: Mapping[str, str]) -> int:
    return sum(not is_joint(label) for label in found.values())


def _both(landmark: str) -> list[str]:
    return [f"{side}_{landmark}" for side in SIDES]


def _bare(name: str) -> str:
    return name.removeprefix("left_").removeprefix("right_")
