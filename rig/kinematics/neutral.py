"""Taking zero from a trial of the person standing still."""

from dataclasses import replace

import numpy as np

from rig.errors import InputError
from rig.kinematics.bias import without_bias
from rig.kinematics.series import joint_angles
from rig.kinematics.summary import summarise, totals
from rig.model.angles import Angle, Angles, by_column
from rig.model.motion import Points
from rig.model.notes import Note
from rig.model.result import Result
from rig.model.summary import Neutral

MAX_SWAY_DEG = 25.0
"""A hip, knee or shoulder that moves further than this belongs to a trial that was picked by mistake."""
MAX_OFFSET_DEG = 45.0
"""A greater one is a pose, such as arms held out, and no error of the zero."""


def with_neutral(result: Result, standing: Result) -> Result:
    """The result with a standing trial's angles taken off its own. Both lose any lab's correction first."""
    result, standing = without_bias(result), without_bias(standing)
    name = standing.summary["name"]
    if standing.summary["method"] != result.summary["method"]:
        raise InputError("zero_by_other_method", name=name)
    people = [trial.summary["labels"].get("subject", "") for trial in (standing, result)]
    if all(people) and len({"".join(filter(str.isalnum, person.casefold())) for person in people}) > 1:
        raise InputError("zero_of_other_person", name=name, standing=people[0], moving=people[1])
    if zeroed := [trial.summary["name"] for trial in (result, standing) if trial.summary["neutral"]]:
        raise InputError("zero_taken_twice", name=zeroed[0])
    offsets = _offsets_alike(standing, result.readings.definitions)
    for column, angle in by_column(result.readings.definitions).items():
        if not angle.standing_deg[0] <= offsets.get(column, 0) <= angle.standing_deg[1]:
            raise InputError("stance_not_upright", name=name, column=column, degrees=offsets[column])
    posed = [column for column, offset_deg in offsets.items() if abs(offset_deg) > MAX_OFFSET_DEG]
    offsets = {column: offset_deg for column, offset_deg in offsets.items() if column not in posed}
    degrees = result.readings.degrees - [offsets.get(column, 0.0) for column in result.readings.columns]
    readings, summary = replace(result.readings, degrees=degrees), result.summary.copy()
    summary["neutral"] = Neutral(trial=name, inputs=standing.summary["inputs"], offsets_deg=offsets)
    summary["angles"] = summarise(readings, result.time_s)
    summary["totals"] = totals(readings.definitions, summary["angles"])
    result = replace(result, readings=readings, summary=summary, folder=None)
    for angle in readings.definitions:
        if angle.zero and not offsets.keys() >= set(angle.columns):
            result = result.noting(
                Note("zero_kept", angle=angle.name, title=angle.title, name=name, basis=angle.basis)
            )
    if posed:
        result = result.noting(Note("not_neutral", columns=posed, name=name))
    return result


def _offsets_alike(standing: Result, angles: tuple[Angle, ...]) -> dict[str, float]:
    """A zero serves only an angle on the same basis. Any other is measured anew from the stance's points."""
    wanted, stances = {(angle.name, angle.basis) for angle in angles}, [standing.readings]
    stored = {(angle.name, angle.basis) for angle in standing.readings.definitions}
    if isinstance(points := standing.source, Points) and not wanted <= stored:
        # Its vertical may be known where the trial's is not; `angles` then need none.
        stances.insert(0, joint_angles(replace(points, skeleton=replace(points.skeleton, angles=angles))))
    offsets: dict[str, float] = {}
    for stance in stances:
        alike = by_column(angle for angle in stance.definitions if (angle.name, angle.basis) in wanted)
        offsets |= {c: deg for c, deg in _offsets_deg(stance, standing.summary["name"]).items() if c in alike}
    return offsets


def _offsets_deg(standing: Angles, name: str) -> dict[str, float]:
    """The median of each angle that was measured in most frames. The others keep their own zero."""
    offsets = {}
    for (column, angle), degrees in zip(
        by_column(standing.definitions).items(), standing.degrees.T, strict=True
    ):
        seen = degrees[np.isfinite(degrees)]
        if 2 * len(seen) <= len(degrees) or angle.heading:
            continue
        low, middle, high = np.percentile(seen, (10, 50, 90))
        if angle.steady and high - low > MAX_SWAY_DEG:
            raise InputError("stance_not_still", name=name, column=column, degrees=high - low)
        offsets[column] = round(float(middle), 2) + 0.0
    if not offsets:
        raise InputError("stance_without_angles", name=name)
    return offsets
