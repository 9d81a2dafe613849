"""The joints' names, and how other tools' labels map to them."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from rig.model.skeleton import SkeletonFile

_SIDES = ("left", "right")


@cache
def built_in_skeletons() -> dict[str, SkeletonFile]:
    return {
        path.stem: msgspec.convert(tomllib.loads(path.read_text("utf-8")) | {"name": path.stem}, SkeletonFile)
        for path in sorted(Path(__file__).with_name("skeletons").glob("*.toml"))
    }


def canonical_names(labels: Sequence[str]) -> tuple[str, ...]:
    """Our name for each label that is a human joint (`LHip`, `HipLeft`, `Subject:LFEP`); others as they are.

    Two labels that mean one joint, as in a file with two people, both stay as they are.
    """
    spellings = _spellings()
    names = [spellings.get(_letters(label.rpartition(":")[2]), label) for label in labels]
    uses = Counter(names)
    return tuple(name if uses[name] == 1 else label for name, label in zip(names, labels, strict=True))


def is_joint(label: str) -> bool:
    """Whether a label is some spelling of a human joint that we know."""
    return _letters(label.rpartition(":")[2]) in _spellings()


def renamed_since_v1(name: str) -> str:
    """An angle's or a column's name today. In every format of version 1, the hip was thigh to trunk."""
    return re.sub(r"^hip_flexion(?=(_[lr])?$)", "thigh_trunk_flexion", name)


def find_label(labels: Sequence[str], *spellings: str) -> str | None:
    """The one label that has the first of these spellings to be found, whatever its case and punctuation."""
    for spelling in spellings:
        found = [label for label in labels if _letters(label.rpartition(":")[2]) == _letters(spelling)]
        if len(found) == 1:
            return found[0]
    return None


@lru_cache(4096)
def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", label).casefold()


@cache
def _spellings() -> dict[str, str]:
    skeletons = built_in_skeletons().values()
    parts = {joint: joint for skeleton in skeletons for joint in skeleton.joints}
    parts |= {f"{side}_foot_index": f"{side}_big_toe" for side in _SIDES}
    spellings = {_letters(label): joint for skeleton in skeletons for label, joint in skeleton.labels.items()}
    for spelling, joint in parts.items():
        side, _, part = spelling.partition("_")
        forms = [part + side, side[0] + part, part + side[0]] if side in _SIDES else []
        spellings |= {_letters(form): joint for form in (spelling, *forms)}
    return spellings
