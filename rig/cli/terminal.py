"""What the commands share of the terminal. Results go to stdout; progress and logs go to stderr."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from rig.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Start = Annotated[
    float | None, typer.Option(metavar="S", help="Measure from this many seconds into the trial.")
]
End = Annotated[float | None, typer.Option(metavar="S", help="Measure up to this many seconds into it.")]
LOOPBACK = "127.0.0.1"
ConsoleAddress = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Serve the console at HOST[:PORT], or `off`.")
]


class Side(StrEnum):
    left = "left"
    right = "right"
    both = "both"


class Effort(StrEnum):
    active = "active"
    passive = "passive"


LabelsFrom = Annotated[
    str | None,
    typer.Option(
        "--labels",
        metavar="TABLE|PATTERN",
        help="Each trial's labels, from a CSV or Excel table, or from its path: '{subject}/{movement}_*'.",
        rich_help_panel="Labels",
    ),
]


def labels_of(
    subject: str | None,
    movement: str | None,
    side: Side | None,
    effort: Effort | None = None,
    **typed: str | None,
) -> dict[str, str]:
    """The labels that flags gave. `typed` are the examiner and the comment."""
    given = {"subject": subject, "movement": movement, "side": side, "effort": effort, **typed}
    return {name: str(text) for name, text in given.items() if text}


def flag(panel: str, text: str, *names: str, **extra: Any) -> Any:
    """An option that `--help` lists under the heading `panel`."""
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **extra)


_SIGNALS = "Force plates and EMG"
Signals = Annotated[
    list[str] | None,
    flag(_SIGNALS, "A C3D, MOT, CSV or XDF file; repeat for each. `none` for none.", metavar="FILE"),
]
SignalsOffset = Annotated[
    float | None, flag(_SIGNALS, "The results' time at which the signals' own is 0; else found.", metavar="S")
]
MassKg = Annotated[float | None, flag(_SIGNALS, "The subject's; else the plates weigh it.", metavar="N")]


def signal_flags(files: list[str] | None, offset_s: float | None, mass_kg: float | None) -> dict[str, Any]:
    """As the API names them. The paths are absolute, since a worker has another working folder."""
    paths = [file if file == "none" else str(Path(file).absolute()) for file in files or ()]
    return {"signals": paths, "signals_offset_s": offset_s, "mass_kg": mass_kg}


BiasFlag = Annotated[
    str | None,
    typer.Option("--bias", metavar="FILE", help="The lab's own correction, from `rig compare`; or `none`."),
]


def bias_flag(file: str | None) -> str | None:
    """Absolute, since a worker has another working folder."""
    return str(Path(file).absolute()) if file and file != "none" else file


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # sys.stderr is looked up each time, since a progress bar replaces it while it is drawn.
        print(prefix + record.getMessage(), file=sys.stderr)


def log_to_terminal(verbose: bool) -> None:
    """Show our own packages' logs: INFO is for users, DEBUG for whoever is tracing a fault."""
    for package in ("rig", "capture", "calib_boards", "triangulate"):
        logger = logging.getLogger(package)
        logger.handlers = [_Lines()]
        logger.setLevel(logging.DEBUG if verbose else logging.INFO)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar per step on a terminal; a line per quarter of a step in a log file."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        SpinnerColumn,
        TaskID,
        TextColumn,
        TimeRemainingColumn,
    )
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
    )
    bars = Bars(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    tasks: dict[str, TaskID] = {}
    quarters: dict[str, int] = {}
    lock = threading.Lock()

    def show(step: str, done: int, total: int) -> None:
        with lock:
            if step not in tasks:
                tasks[step] = bars.add_task(step)
            bars.update(tasks[step], completed=done, total=total)
            quarter = 4 * done // max(total, 1)
            if not console.is_terminal and quarters.get(step) != quarter:
                quarters[step] = quarter
                print(f"{step}: {done}/{total}", file=sys.stderr)

    bars.start()
    try:
        yield show
    finally:
        if console.is_terminal:
            bars.stop()
