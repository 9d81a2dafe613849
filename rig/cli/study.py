"""A study at the terminal: its progress, what became of each trial, and its table."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rig.cli.terminal import progress_bars
from rig.errors import RigError
from rig.pipeline.study.writing import write_study
from rig.report.methods.paragraph import METHODS
from rig.store.studies import INDEX, TABLE, TIDY_CSV, TIDY_PARQUET, Outcome, check_writable


def run_study(running: Iterable[Outcome], count: int, folder: Path | None) -> None:
    if folder is not None:
        check_writable(folder)
    outcomes = []
    with progress_bars() as progress:
        progress("Trials", 0, count)
        for outcome in running:
            outcomes.append(outcome)
            progress("Trials", len(outcomes), count)
    width = max(len(outcome.name) for outcome in outcomes)
    status_width = max(7, *(len(outcome.verdict) for outcome in outcomes))
    for outcome in sorted(outcomes, key=lambda outcome: outcome.name):
        print(f"{outcome.name:<{width}}  {outcome.verdict:<{status_width}}  {outcome.message}".rstrip())
    counts = Counter(outcome.verdict for outcome in outcomes)
    without = [f"{counts['no angles']} with no angles"] if counts["no angles"] else []
    print(", ".join([*(f"{counts[status]} {status}" for status in ("done", "skipped", "failed")), *without]))
    if folder is not None:
        write_study(folder, outcomes)
        beside = f"with {TIDY_CSV}, {TIDY_PARQUET} and {METHODS} beside it"
        print(f"Table: {folder / TABLE}, {beside}\nIndex: {folder / INDEX}")
    if counts["failed"]:
        raise RigError("trials_failed", failed=counts["failed"], count=count)
