"""Mends on a trial's record: adding one, undoing some, and the hash by which results know them."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from rig.errors import InputError
from rig.model.mends import Mend
from rig.store.amendments import amend_mends

MENDS = "set of mends"
"""Their name among a result's inputs."""


def mend_hashes(mends: Sequence[Mend]) -> dict[str, str]:
    """As `Provenance.inputs` holds them. A trial without mends has none."""
    return {MENDS: f"sha256:{_digest(mends)}"} if mends else {}


def mend_id(mend: Mend) -> str:
    """What a page calls it. Its place in the list may change while that page is open."""
    return _digest([mend])[:16]


def add_mend(trial: Path, mend: Mend) -> None:
    """The same mend twice in a row, as from a double click, is kept once."""
    amend_mends(trial, lambda kept: kept if kept[-1:] == [mend] else [*kept, mend], mend_words)


def undo_mends(trial: Path, ids: Collection[str]) -> None:
    def without(kept: list[Mend]) -> list[Mend]:
        if set(ids) - set(map(mend_id, kept)):
            raise InputError("mend_already_undone")
        return [mend for mend in kept if mend_id(mend) not in ids]

    amend_mends(trial, without, mend_words)


def mend_words(mend: Mend, cameras: Mapping[str, str] | None = None) -> str:
    """As in `left knee placed in cam1, frame 12`. `cameras` is by recording."""
    joint, (recording, (first, last)) = mend.joint.replace("_", " "), next(iter(mend.frames.items()))
    if mend.action == "place":
        what, first = f"{joint} placed", mend.places[recording][mend.joint][0][0]
        last = first
    elif mend.action == "leave_out":
        what = f"{joint or 'every joint'} left out"
    else:
        what = f"{joint} exchanged with its twin" if joint else "left and right exchanged"
    frames = f"frame {first:.0f}" if first == last else f"frames {first:.0f} to {last:.0f}"
    views = ((cameras or {}).get(name, name) for name in mend.frames)
    return f"{what} in {', '.join(views)}, {frames}"


def _digest(mends: Sequence[Mend]) -> str:
    return hashlib.sha256(msgspec.json.encode(mends, order="sorted")).hexdigest()
