"""The earlier calibrations that the page offers back, each beside the one in force."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rig.calibration.merits import Merits, losses
from rig.console.archive import State
from rig.errors import RigError
from rig.recording.session import Session
from rig.report.replacement import in_brief, side_by_side
from rig.store.replacing import earlier_calibrations, merits_at

_MOST_OFFERED = 10


def offers(session: Session) -> list[State]:
    """The latest first. `losses` says what bringing one back would cost."""
    in_force = _merits(session.calibration) if session.calibration else None
    files = earlier_calibrations(session.calibration_destination)[:_MOST_OFFERED]
    if session.calibration_file and not in_force:
        # The one that was lost or damaged has no dated copy, but each trial was given one.
        files = [*session.attached_calibrations()[-1:], *files]
    return [
        {
            "file": str(file).encode(errors="replace").decode(),
            "made": merits.made,
            "headline": merits.headline,
            "brief": in_brief(merits),
            "losses": [loss.text for loss in losses(in_force, merits)] if in_force else [],
            "both": side_by_side(in_force, merits) if in_force else [],
        }
        for file in files
        if (merits := _merits(file))
    ]


def take_offer(session: Session, file: str, losses_seen: list[str]) -> None:
    """Only a file that is on offer, and only at the cost that the page showed."""
    if not any((offer["file"], offer["losses"]) == (file, losses_seen) for offer in offers(session)):
        raise RigError("calibrations_changed")
    session.bring_back(Path(file))


def _merits(file: Path) -> Merits | None:
    with suppress(OSError):
        return _read(file, file.stat().st_mtime_ns)
    return None


@lru_cache(2 * _MOST_OFFERED)
def _read(file: Path, changed_ns: int) -> Merits | None:
    """`changed_ns` tells the cache of a new file."""
    return merits_at(file)
