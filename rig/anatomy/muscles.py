"""The muscle and the side that an EMG channel's label names."""

import re
from collections.abc import Sequence

from rig.model.events import Side

_SIDE_WORD = re.compile(r"(?i)(?<![a-z])(left|right|lt|rt|l|r)(?![a-z])")
_SIDE_LETTER = re.compile(r"(?<![A-Za-z])([LR])(?=[A-Z][A-Za-z])")
"""As in `LTA`. It is a side only if the same name comes with the other letter too: `RF` is a muscle."""


def muscles_of(labels: Sequence[str]) -> list[tuple[str, Side | None]]:
    """Each EMG channel's name without its side, and that side if its label tells."""
    muscles: list[tuple[str, Side | None]] = []
    for label in labels:
        twin = _SIDE_LETTER.sub(lambda found: "R" if found[1] == "L" else "L", label, count=1)
        found = _SIDE_WORD.search(label) or (_SIDE_LETTER.search(label) if twin in labels else None)
        if not found:
            muscles.append((label, None))
            continue
        # A sensor's number differs between the sides, as in `R SOLEUS: EMG 3`.
        name = re.sub(r":\s*EMG\s*\d+$", "", label[: found.start()] + label[found.end() :])
        name = re.sub(r"([ _.])[ _.]+", r"\1", name).strip(" _.-") or label
        muscles.append((name, "left" if found[1][0] in "lL" else "right"))
    # Two electrodes on one muscle stay apart.
    return [
        each if muscles.count(each) == 1 else (label, each[1])
        for each, label in zip(muscles, labels, strict=True)
    ]
