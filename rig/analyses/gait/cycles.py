"""A measured trial as a walk or a run: its events, its strides, and its angles over each stride."""

from dataclasses import replace

import numpy as np

from rig.analyses.corrections import corrected_events
from rig.analyses.event_lists import merged
from rig.analyses.gait.fit import fitting_events, plate_events
from rig.analyses.gait.footfalls import detect_events
from rig.analyses.gait.free_fall import check_free_fall
from rig.analyses.gait.recorded import from_table
from rig.analyses.gait.sequence_effect import step_trend
from rig.analyses.gait.strides import find_strides, foot_progression_deg, footprints, is_running
from rig.analyses.gait.walk import (
    UP,
    NotWalkingError,
    Walk,
    along,
    frames_round,
    walk_in_picture,
    walk_in_space,
)
from rig.cores import slices
from rig.model.angles import Angle, Angles
from rig.model.bias import bias_taken_deg
from rig.model.events import FOOTFALLS, Events
from rig.model.gait import Gait, GaitMode, Stride
from rig.model.motion import Points
from rig.model.notes import Note
from rig.model.reasons import Reason
from rig.model.result import Result
from rig.signal.sampling import brackets, resample, span
from rig.signal.vectors import wrapped_deg
from triangulate import Floats

PERCENTS = np.arange(101)
FOOT_PROGRESSION = Angle("foot_progression", "toes out", "The foot against the direction of travel.")
_STRIDES_AT_ONCE = 50
"""So many cycles are resampled together, which bounds the memory."""


def measure_gait(
    result: Result,
    table: Events | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    mode: GaitMode | None = None,
) -> Gait:
    """A lab's own events count first, if they fit; ours fill in; and the user's corrections outrank both.

    The events of a `table` take the place of all those. With no `mode`, it is that of most of the steps.
    """
    source, (first_s, last_s) = result.source, result.time_s[span(result.time_s, start_s, end_s)][[0, -1]]
    walk, recorded = _walk(result)

    def within(events: Events) -> Events:
        return tuple(event for event in events if first_s <= event.time_s <= last_s)

    detected = within(detect_events(walk))
    fitting, notes = fitting_events(within(recorded), walk)
    found = merged(fitting, detected)
    if table is None:
        events, changes = corrected_events(found, result, FOOTFALLS)
        events, notes = within(events), (*notes, *changes)
    else:
        events, notes = from_table(within(table), found)
    if table and (outside := sum(not 0 <= e.time_s <= result.time_s[-1] for e in table)):
        notes += (Note("events_outside", events=outside, end_s=result.time_s[-1]),)
    # The events of steps that go backwards are not placed well enough for their order alone to show a run.
    mode = mode or ("run" if is_running(events) and (table or walk.rebounds) else "walk")
    strides = [_with_lab_correction(stride, result) for stride in find_strides(walk, events, mode)]
    _check_shown(len(detected), strides, mode)
    if mode == "run":
        check_free_fall(walk, strides)
    if (trend := step_trend(strides)) and trend["shrinking"]:
        first_cm, last_cm = 100 * trend["first_m"], 100 * max(trend["last_m"], 0)
        notes += (Note("steps_shrink", steps=trend["steps"], first_cm=first_cm, last_cm=last_cm),)
    belt_m_s = float(np.median(walk.belt[span(walk.time_s, start_s, end_s)]))
    return Gait(
        events,
        tuple(strides),
        tuple(
            c for run in slices(len(strides), _STRIDES_AT_ONCE) for c in _cycles(result, walk, strides[run])
        ),
        tuple(footprints(walk, events, mode)),
        walk.leg if isinstance(source, Points) else None,
        belt_m_s if belt_m_s and isinstance(source, Points) else None,
        notes,
        mode,
    )


def found_events(result: Result) -> Events:
    """The events before any correction. There are none if it shows no walk."""
    try:
        walk, recorded = _walk(result)
        return merged(fitting_events(recorded, walk)[0], detect_events(walk))
    except NotWalkingError:
        return ()


def _walk(result: Result) -> tuple[Walk, Events]:
    """The walk, and the events that its file marks or else its force plates show."""
    if not isinstance(source := result.source, Points):
        return walk_in_picture(source.skeleton.joints, result.time_s, source.pixels, source.obliquity_deg), ()
    walk = walk_in_space(source)
    return walk, merged(source.events, plate_events(result.kinetics, walk) if result.kinetics else ())


def _with_lab_correction(stride: Stride, result: Result) -> Stride:
    """The knee at a run's strike is read from the points, and must agree with the knee's curve."""
    if (knee_deg := stride.parameters.get("knee_at_strike_deg")) is None:
        return stride
    knee_deg -= bias_taken_deg(result.summary, f"knee_flexion_{stride.side[0]}")
    return replace(stride, parameters={**stride.parameters, "knee_at_strike_deg": knee_deg})


def _check_shown(detected: int, strides: list[Stride], mode: GaitMode) -> None:
    reasons = {stride.left_out for stride in strides}
    if None in reasons:
        return
    if "not_forward" not in reasons and reasons & {"running", "walking"}:
        raise NotWalkingError("runs_not_walks" if mode == "walk" else "walks_not_runs")
    if detected < 3:
        raise NotWalkingError("no_steps")
    if reasons == {"stairs"}:
        raise NotWalkingError("not_level")
    if reasons == {"not_side_on"}:
        raise NotWalkingError("walk_not_side_on")


def _cycles(result: Result, walk: Walk, strides: list[Stride]) -> list[Angles]:
    at_s = np.array([stride.start_s + PERCENTS / 100 * (stride.end_s - stride.start_s) for stride in strides])
    travel = np.array([[stride.direction] for stride in strides])
    frames = frames_round(result.time_s, at_s.ravel())
    readings, time_s = result.readings.during(frames), result.time_s[frames]
    degrees = resample(readings.degrees, time_s, at_s, period=360)
    before, share = brackets(time_s, at_s)
    reasons = np.maximum(readings.reasons[before], readings.reasons[before + (share > 0)])
    if "pelvis_rotation" in readings.columns:
        rotation = readings.columns.index("pelvis_rotation")
        degrees[..., rotation] = _from_travel_deg(walk, travel, at_s, degrees[..., rotation])
    feet = [foot_progression_deg(walk, side, travel, at_s) for side in ("left", "right")]
    degrees = np.dstack([degrees, *feet])
    unseen = Reason.MISSING_KEYPOINT if walk.obliquity_deg is None else Reason.NOT_OBSERVABLE
    reasons = np.pad(reasons, ((0, 0), (0, 0), (0, len(feet))))
    reasons[np.isnan(degrees) & (reasons == Reason.MEASURED)] = unseen
    definitions, no_sd = (*readings.definitions, FOOT_PROGRESSION), np.full(degrees.shape[1:], np.nan)
    return [Angles(definitions, *cycle, no_sd, no_sd) for cycle in zip(degrees, reasons, strict=True)]


def _from_travel_deg(walk: Walk, travel: Floats, at_s: Floats, rotation_deg: Floats) -> Floats:
    """The pelvis's (stride, percent) rotation, with each stride's direction of `travel` for its zero."""
    facing = np.cross(UP, walk.at(walk.pose["right_hip"], at_s) - walk.at(walk.pose["left_hip"], at_s))
    rightward = np.arctan2(along(facing, np.cross(travel, UP)), along(facing, travel))
    zero = np.nansum(np.exp(1j * (rightward - np.radians(rotation_deg))), axis=1, keepdims=True)
    return wrapped_deg(rotation_deg + np.where(zero != 0, np.angle(zero, deg=True), np.nan))
