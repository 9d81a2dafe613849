"""Means and SDs across people. A cycle counts within its trial, a trial within its person, a person once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rig.analyses.analysis import Task
from rig.analyses.movements import end_names, starts_high, task_of, tested
from rig.errors import InputError
from rig.model.angles import Angle
from rig.model.labels import FACTORS, folded, is_alone
from rig.model.summary import Summary, angles_of
from rig.signal.averages import mean_of_most, sd_about
from rig.studies.procedure import Procedure
from rig.studies.rows import PERCENTS
from triangulate import Floats


class Variable(NamedTuple):
    """What is averaged: an angle over a cycle, or one figure."""

    measure: str
    variable: str
    side: str
    span: str
    unit: str
    basis: str = ""
    """An angle's. A modelled hip is not averaged with a measured one."""


@dataclass(frozen=True)
class Pool:
    """Trials are averaged only if all of this is the same."""

    movement: str
    effort: str
    group: str
    condition: str
    session: str
    measured: str
    """In words: the method, the model, the zero and any correction. Each has a bias of its own."""

    @property
    def title(self) -> str:
        factors = (f"{name} {text}" for name in FACTORS if (text := getattr(self, name)))
        return ", ".join(filter(None, [self.movement, self.effort, *factors]))


@dataclass(frozen=True, eq=False)
class Member:
    """One person's results in a study."""

    trial: str
    person: str
    summary: Summary
    procedure: Procedure
    means: Mapping[Variable, Floats]
    """Over the cycles that count: a value for each percent, or a single one."""

    @cached_property
    def subject(self) -> str:
        return folded(self.summary["labels"].get("subject", "")) if is_alone(self.summary) else ""

    @cached_property
    def task(self) -> Task:
        return task_of(self.summary["labels"])

    @cached_property
    def tested_angles(self) -> list[Angle]:
        with suppress(InputError):
            return tested("", self.summary["labels"].get("movement", ""), "both").angles_in(self.summary)
        return []


@dataclass(frozen=True, eq=False)
class PooledTrials:
    """One variable in the trials of one pool that have it."""

    members: list[Member]
    values: Floats
    """(trial, percent), or (trial, 1) for a figure."""

    def by_person(self, values: Floats) -> list[Floats]:
        """The rows of an array that has one for each trial, person by person."""
        rows: dict[str, list[int]] = {}
        for row, member in enumerate(self.members):
            rows.setdefault(member.subject, []).append(row)
        return [values[own] for own in rows.values()]


Samples = dict[Pool, dict[Variable, PooledTrials]]

POOL_COLUMNS = tuple(field.name for field in fields(Pool))
MEANS_TEXTS = (*POOL_COLUMNS, *Variable._fields)
MEANS_COLUMNS = (*MEANS_TEXTS, "tested", "percent", "mean", "sd", "people", "trials")


def samples_of(members: Iterable[Member]) -> Samples:
    """Trials with no subject or no movement are in none, since nothing says whose or what they are."""
    found: dict[Pool, dict[Variable, list[tuple[Member, Floats]]]] = {}
    spellings: dict[str, str] = {}
    for member in members:
        if member.subject and member.summary["labels"].get("movement"):
            variables = found.setdefault(_pool(member, spellings), {})
            for variable, values in _tested_side(member):
                variables.setdefault(variable, []).append((member, values))
    return {
        pool: {
            variable: PooledTrials([member for member, _ in pairs], np.array([values for _, values in pairs]))
            for variable, pairs in found[pool].items()
        }
        for pool in sorted(found, key=lambda pool: (pool.title, pool.measured))
        if found[pool]
    }


def is_tested(variable: Variable, sample: PooledTrials) -> bool:
    """Whether it is an analysis's figure, or of an angle that the movement tests."""
    names = {angle.name for member in sample.members for angle in member.tested_angles}
    return variable.measure == "figure" or variable.variable in names


def means_table(samples: Samples) -> pd.DataFrame:
    """The rows of `means.csv`. The SD is that of the people's own means."""
    rows = []
    for pool, variables in samples.items():
        for variable, sample in variables.items():
            people = np.array([mean_of_most(own) for own in sample.by_person(sample.values)])
            mean, counts = mean_of_most(people), np.isfinite(people).sum(axis=0)
            sd = sd_about(mean, people)
            rows.append(
                asdict(pool)
                | variable._asdict()
                | {"tested": is_tested(variable, sample), "percent": PERCENTS if len(mean) > 1 else [np.nan]}
                | {"mean": mean.round(4) + 0.0, "sd": sd.round(4), "people": counts}
                | {"trials": np.isfinite(sample.values).sum(axis=0)}
            )
    types = {"percent": "Int64", "mean": "float64", "sd": "float64", "people": "int64", "trials": "int64"}
    table = pd.DataFrame(rows, columns=list(MEANS_COLUMNS))
    return table.explode(list(types), ignore_index=True).astype(types)


def _pool(member: Member, spellings: dict[str, str]) -> Pool:
    """`spellings` keeps the first way in which each label was written, so that `Pre` and `pre` are one."""
    labels = member.summary["labels"]

    def spelt(text: str) -> str:
        return spellings.setdefault(folded(text), text)

    task, label = member.task, labels["movement"]
    movement, effort = task.kind or spelt(label), folded(labels.get("effort", ""))
    with suppress(InputError):
        test = tested("", label, "both", effort)
        effort = test.effort
        # A knee's extension is of the kind `knee-flexion`, but its cycle runs the other way.
        if test.end and starts_high(label) and member.tested_angles:
            movement += f" (as {end_names(member.tested_angles[0])['least'].lower() or 'its opposite'})"
    if task.side != "both":
        movement += ", tested side"
    group, condition, session = (spelt(labels.get(name, "")) for name in FACTORS)
    return Pool(movement, effort, group, condition, session, _measured(member.procedure))


def _measured(procedure: Procedure) -> str:
    model = f"by {procedure.model} {procedure.model_hash}".strip()
    sources = {
        "videos": model,
        "keypoints": "from another tool's keypoints",
        "points": "from a file of points",
    }
    words = ["in 3D" if procedure.method == "3d" else "with one camera", sources[procedure.source]]
    words += ["zero from a stance"] * procedure.zeroed
    words += [f"with the lab's correction {procedure.lab_correction}"] * bool(procedure.lab_correction)
    return ", ".join(words)


def _tested_side(member: Member) -> Iterator[tuple[Variable, Floats]]:
    """In a test of one side the other limb rests, and the trunk's angles belong to the tested side."""
    side = member.task.side
    bases = {angle.name: angle.basis for angle in angles_of(member.summary)}
    for variable, values in member.means.items():
        variable = variable._replace(basis=bases.get(variable.variable, ""))
        if side == "both":
            yield variable, values
        elif variable.side in ("", side):
            yield variable._replace(side=side), values


def people_in(members: Sequence[Member]) -> int:
    return len({member.subject for member in members} - {""})
