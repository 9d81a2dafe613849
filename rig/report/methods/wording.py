"""Sentences about trials that were not all treated alike: their counts and ranges."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from rig.display import counted, listed
from rig.model.result import Result
from rig.model.summary import Summary
from rig.signal.sampling import rate_of
from rig.studies.procedure import Procedure, procedure_of


@dataclass(frozen=True, eq=False)
class Described:
    """One person's trial, as far as the paragraph needs it."""

    summary: Summary
    procedure: Procedure


def described(result: Result) -> Described:
    return Described(result.summary, procedure_of(result.summary, rate_of(result.time_s)))


Trials = Sequence[Described]
Clause = Callable[[Trials], str]
"""Words what was done to these trials, beginning in lower case and without a full stop."""


def by_treatment(trials: Trials, topic: Callable[[Described], Clause | str | None]) -> str:
    """A sentence for each way in which trials were treated, the most common first."""
    sorts: dict[Clause | str, list[Described]] = {}
    for trial in trials:
        if clause := topic(trial):
            sorts.setdefault(clause, []).append(trial)
    sentences = []
    for clause, alike in sorted(sorts.items(), key=lambda sort: -len(sort[1])):
        text = clause if isinstance(clause, str) else clause(alike)
        if len(alike) < len(trials):
            text = f"in {len(alike)} of the {len(trials)} trials, {text}"
        sentences.append(f"{text[0].upper()}{text[1:]}.")
    return " ".join(sentences)


def range_text(values: Iterable[float], unit: str, form: str = ".4g") -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(end, form) for end in (ordered[0], ordered[-1]))) + unit


def values_text(values: Sequence[float], unit: str) -> str:
    """Of one setting, trial by trial: a few values with their counts, or else their range and median."""
    counts = sorted(Counter(values).items())
    if len(counts) == 1:
        return f"{values[0]:.4g}{unit}"
    if len(counts) > 4:
        return f"{range_text(values, unit)} (median {median(values):.4g}{unit})"
    return listed((f"{value:.4g}{unit} ({counted(count, 'trial')})" for value, count in counts), "or")
