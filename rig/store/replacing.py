"""Putting a calibration in another's place. Nothing is lost unasked, and the earlier file is always kept."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rig.calibration.merits import Merits, losses
from rig.errors import InputError, RigError
from rig.formats.calibration import read_calibration, read_metadata, write_calibration
from rig.formats.calibration.writing import kept_copies, write_keeping
from rig.problems import Problem
from triangulate import Rig


@dataclass(frozen=True)
class Question:
    """Whether `new` is to replace `old`, in spite of these losses."""

    old: Merits
    new: Merits
    losses: list[Problem]

    @property
    def text(self) -> str:
        return " ".join(loss.text for loss in self.losses)


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to beforehand, and how to ask about the rest. By default, to nothing."""

    rescale: bool = False
    downgrade: bool = False
    ask: Callable[[Question], bool] | None = None
    """None where there is nobody to ask."""


NO_CONSENT = Consent()


class UnconfirmedError(RigError):
    """The old calibration was kept, and nothing was written."""


def our_metadata(path: Path) -> dict[str, Any]:
    """Another tool's is dropped: it holds its solver's objective, under names that read like accuracy."""
    metadata = read_metadata(path)
    return metadata if "format_version" in metadata else {}


def merits_at(path: Path) -> Merits | None:
    """None if the file is missing, or holds no calibration that could be used."""
    with suppress(InputError, OSError):
        return Merits.of(read_calibration(path), our_metadata(path))
    return None


def confirm(standing: Path, new: Merits, consent: Consent) -> None:
    """Raise unless `new` loses nothing against the calibration in `standing`, or the user agrees to it."""
    if (old := merits_at(standing)) is None:
        return
    unallowed = [
        loss
        for loss in losses(old, new)
        if not (consent.rescale if loss.code == "loses_scale" else consent.downgrade)
    ]
    question = Question(old, new, unallowed)
    if question.losses and not (consent.ask and consent.ask(question)):
        codes = {loss.code for loss in unallowed}
        rescale, downgrade = "loses_scale" in codes, codes != {"loses_scale"}
        raise UnconfirmedError(
            "calibration_not_replaced",
            losses=question.text,
            path=standing,
            rescale=rescale,
            downgrade=downgrade,
        )


def replace_calibration(
    out: Path,
    rig: Rig,
    metadata: Mapping[str, Any] | None = None,
    to: str = "anipose",
    consent: Consent = NO_CONSENT,
) -> None:
    """Write a calibration to `out`, in the format `to`, once any loss has been agreed to."""
    with TemporaryDirectory() as folder:
        # A format may hold less than it is given, so it is the file that is compared.
        write_calibration(draft := Path(folder, out.name), rig, metadata=metadata, to=to)
        if out.is_file():
            confirm(out, merits_at(draft) or Merits(rig), consent)
        _put(out, draft.read_bytes())


def earlier_calibrations(path: Path) -> list[Path]:
    """Those that were once at `path`, the latest first, each once, and without the one that is there now."""
    distinct: dict[bytes, Path] = {}
    for file in (path, *kept_copies(path)):
        with suppress(OSError):
            distinct.setdefault(file.read_bytes(), file)
    return [file for file in distinct.values() if file != path]


def bring_back(earlier: Path, out: Path) -> None:
    """Copy a calibration that the user has chosen to `out`, byte for byte, with its page."""
    _put(out, earlier.read_bytes())
    if (page := earlier.with_suffix(".html")).is_file():
        out.with_suffix(".html").write_bytes(page.read_bytes())


def _put(out: Path, content: bytes) -> None:
    """The earlier file is kept under its date. Its page goes with it, as it doesn't describe the new one."""
    kept, page = write_keeping(out, content), out.with_suffix(".html")
    if kept and page != out and page.exists() and not kept.with_suffix(".html").exists():
        page.rename(kept.with_suffix(".html"))
