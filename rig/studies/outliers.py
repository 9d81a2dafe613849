"""Which trials stand out, by the modified z-score of Iglewicz and Hoaglin (1993), extended to curves.

A trial's distance is its RMS difference from the people's median. For a single figure that is the absolute
deviation, and the distances' median is the MAD.
"""

from dataclasses import dataclass

import numpy as np

from rig.signal.robust import SDS_PER_MAD
from rig.signal.sampling import row_medians
from rig.studies.means import Member, PooledTrials, Samples, Variable, is_tested, people_in
from triangulate import Floats

LIMIT_Z = 3.5
"""In robust SDs, as Iglewicz and Hoaglin advise."""
FEWEST_PEOPLE = 5
"""With fewer, one odd person moves the median itself."""
LEAST_DEG = 5.0
"""A curve that is nearer than this lies within the usual error of a measurement."""
LEAST_SHARE = 0.1
"""Of a figure's median. It keeps a few people who happen to be alike from making the next one odd."""


@dataclass(frozen=True, eq=False)
class Outlier:
    member: Member
    variable: Variable
    values: Floats
    distance: float
    """In the variable's unit."""


def outliers_in(variables: dict[Variable, PooledTrials]) -> list[Outlier]:
    """Among one pool's trials, by the tested angles' mean cycles and by the analysis's leading figure."""
    leading = next((variable.variable for variable in variables if variable.measure == "figure"), None)
    return [
        outlier
        for variable, sample in variables.items()
        if (variable.measure == "angle" and is_tested(variable, sample))
        or (variable.measure, variable.variable) == ("figure", leading)
        for outlier in _far_off(variable, sample)
    ]


def outliers_by_member(samples: Samples) -> dict[Member, list[Outlier]]:
    found: dict[Member, list[Outlier]] = {}
    for variables in samples.values():
        for outlier in outliers_in(variables):
            found.setdefault(outlier.member, []).append(outlier)
    return found


def _far_off(variable: Variable, sample: PooledTrials) -> list[Outlier]:
    """Each median is taken within a person first, so that one with many trials does not become the norm."""
    if people_in(sample.members) < FEWEST_PEOPLE:
        return []

    def across_people(values: Floats) -> Floats:
        return row_medians(np.array([row_medians(own.T) for own in sample.by_person(values)]).T)

    median = across_people(sample.values)
    squares = (sample.values - median) ** 2
    distances = np.sqrt(np.nansum(squares, axis=1) / np.isfinite(squares).sum(axis=1))
    usual = float(across_people(distances[:, None])[0])
    least = LEAST_DEG if variable.measure == "angle" else LEAST_SHARE * abs(float(median[0]))
    limit = max(LIMIT_Z * SDS_PER_MAD * usual, least)
    return [
        Outlier(member, variable, values, float(distance))
        for member, values, distance in zip(sample.members, sample.values, distances, strict=True)
        if distance > limit
    ]
