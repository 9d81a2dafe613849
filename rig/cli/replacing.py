"""How the terminal asks before a calibration is replaced by one that loses something."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rig.store.replacing import Consent, Question

Rescale = Annotated[bool, typer.Option("--rescale", help="Replace one of another scale unasked.")]
Downgrade = Annotated[bool, typer.Option("--downgrade", help="Replace a better calibration unasked.")]


def consent_of(rescale: bool, downgrade: bool) -> "Consent":
    """What the flags allow. The rest is asked about, if there is a terminal to ask at."""
    from rig.store.replacing import Consent

    return Consent(rescale, downgrade, _ask if sys.stdin and sys.stdin.isatty() else None)


def question_text(question: "Question") -> str:
    """Both calibrations side by side, and what would be lost."""
    from rig.display import table_text
    from rig.report.replacement import side_by_side

    lost = "".join(f"\n- {loss.text}" for loss in question.losses)
    return f"{table_text(side_by_side(question.old, question.new))}\n{lost}"


def _ask(question: "Question") -> bool:
    return typer.confirm(f"\n{question_text(question)}\nReplace the existing one?", err=True)
