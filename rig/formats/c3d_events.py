"""What a C3D holds of the feet's contacts: events that someone marked, and the load on force plates."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np

from rig.model.events import KIND_WORDS, SIDE_WORDS, Event, Events, EventSource, PlateContact
from rig.signal.sampling import runs
from triangulate import Floats

CONTACT_N = 20.0
"""The threshold that most gait labs use."""
_LEAST_STANCE_N, _BRIEFEST_STANCE_S = 80.0, 0.15
_NORMAL_CHANNELS = {1: (0, 0, 1), 2: (0, 0, 1), 3: (0, 0, 0, 0, 1, 1, 1, 1)}
"""By a plate's type, which of its channels add up to the load on it. Type 4 has a matrix for that."""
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


def plate_contacts(group: Mapping[str, Any], analogs: Floats, rate_hz: float) -> tuple[PlateContact, ...]:
    """Each whole span in which a plate of the `FORCE_PLATFORM` group bore a person, from the first frame."""
    contacts: list[PlateContact] = []
    for plate, kind in enumerate(np.ravel(group.get("TYPE", ()))):
        # Labs leave plates half set up, which must not cost them their points.
        with suppress(KeyError, IndexError, ValueError, TypeError):
            corners = np.reshape(group["CORNERS"], (3, 4, -1))[..., plate].T
            numbers = np.reshape(group["CHANNEL"], (len(group["CHANNEL"]), -1))[:, plate].astype(int)
            if kind == 4:
                weights = np.reshape(group["CAL_MATRIX"], (6, 6, -1))[2, :, plate]
            else:
                weights = np.array(_NORMAL_CHANNELS[kind])
            if numbers[: len(weights)].min() < 1:
                continue
            load_n = weights @ analogs[numbers[: len(weights)] - 1]
            contacts += (PlateContact(*span_s, corners) for span_s in _loaded_s(load_n, rate_hz))
    return tuple(contacts)


def _loaded_s(load_n: Floats, rate_hz: float) -> Iterator[tuple[float, float]]:
    if not (len(load_n) and np.isfinite(load_n).all() and rate_hz > 0):
        return
    # Makers disagree on the sign, and a plate that was not zeroed rests at some other load than none.
    load_n = load_n * np.sign(load_n[abs(load_n).argmax()])
    load_n = load_n - np.median(load_n[load_n < np.percentile(load_n, 5) + 2 * CONTACT_N])
    for start, stop in runs(load_n > CONTACT_N).tolist():
        is_stance = stop - start > _BRIEFEST_STANCE_S * rate_hz and load_n[start:stop].max() > _LEAST_STANCE_N
        if is_stance and start > 0 and stop < len(load_n):
            yield round(start / rate_hz, 4), round(stop / rate_hz, 4)
