"""The feet's strikes and offs that someone marked in a C3D."""

import re
from collections.abc import Mapping
from itertools import chain, repeat
from typing import Any

import numpy as np

from rig.model.events import KIND_WORDS, SIDE_WORDS, Event, Events, EventSource

_OUR_SOURCES: dict[str, EventSource] = {"detected": "detected", "edited": "edited"}


def marked_events(group: Mapping[str, Any], start_s: float) -> dict[str, Events]:
    """The `EVENT` group as each subject's strikes and offs, in seconds from the first frame.

    Vicon writes `Foot Strike` in the context `Left`, Visual3D the label `LHS`, and Cortex the context `LHS`
    with no label. Any other label is a lab's own, and might mean anything.
    """
    times = np.asarray(group.get("TIMES", ()))
    times_s = (60, 1) @ times.reshape(2, -1) if times.dtype.kind in "fi" and times.shape[:1] == (2,) else ()
    names = ("CONTEXTS", "LABELS", "DESCRIPTIONS", "SUBJECTS")
    words = (chain((str(text).strip() for text in group.get(name, ())), repeat("")) for name in names)
    found: dict[str, set[Event]] = {}
    for time_s, context, label, description, subject in zip(map(float, times_s), *words, strict=False):
        word, side = re.sub(r"[\W_]", "", label or context).casefold(), SIDE_WORDS.get(context.casefold())
        if word not in KIND_WORDS and (joined := re.fullmatch("(left|right|l|r)(.+)", word)):
            word, side = joined[2], SIDE_WORDS[joined[1]]
        if side and word in KIND_WORDS and np.isfinite(time_s):
            source = _OUR_SOURCES.get(description, "file")
            event = Event(round(time_s - start_s, 4), side, KIND_WORDS[word], source)
            found.setdefault(subject, set()).add(event)
    return {subject: tuple(sorted(events)) for subject, events in found.items()}
