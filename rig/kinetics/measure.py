"""A measured trial with its signals: each file on its clock, the plates' contacts, and the moments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, cast

import numpy as np

from rig.analyses.gait.footfalls import detect_events
from rig.analyses.gait.walk import NotWalkingError, walk_in_space
from rig.errors import InputError
from rig.kinetics.body import UP, Body, body_of
from rig.kinetics.clocks import SourceFile, Timed, Timekeeper, by_clock
from rig.kinetics.contacts import Footing
from rig.kinetics.copies import without_copies
from rig.kinetics.emg import envelopes
from rig.kinetics.inverse_dynamics import Doubts, joint_kinetics
from rig.kinetics.newton import TotalLoad, newton_fit, seated, total_load, weighed_footings
from rig.kinetics.plates import Load, nearest_axis, vertical_of, zeroed
from rig.model.events import Events
from rig.model.kinetics import Contact, Curves, Kinetics, SignalClock, SignalFigures, StoredContact
from rig.model.motion import Points
from rig.model.notes import Note
from rig.model.result import Result
from rig.model.signals import Mark, Plate, SignalStream
from rig.signal.sampling import known_median, resample
from triangulate import Floats

_MARGIN_S = 10.0
"""Signals are kept for this long before the first frame and after the last. A file may hold a whole day."""
_MASSES_AGREE = 0.1
"""The plates weigh a person to 2% or so. A stated mass that differs by more than this share is in doubt."""
_IMPOSSIBLE_MASS = 1.5
"""A given mass that is this many times the weighed one is in pounds, or somebody else's."""
_STATED_MASS_SD = 0.01
"""As a share of the mass."""
_WEIGHED_MASS_SD = 0.03
"""The same for the plates' own. Three steps give 1%, and a single step or a drop jump 5%."""
_MOST_NAMED = 6
"""A note gives the times of this many contacts."""

_Clocks = Sequence[tuple[Sequence[SourceFile], Timed]]


@dataclass(frozen=True, eq=False)
class SignalInputs:
    sources: Sequence[SourceFile] = ()
    offset_s: float | None = None
    """As the user gave it, for the files that have no clock in common with the cameras or the points."""
    mass_kg: float | None = None
    kept_corners_m: Mapping[str, Floats] = field(default_factory=dict)
    """The plates' places that the calibration keeps, by name."""
    stamped_marks: Sequence[Mark] = ()
    """The trial's own, on the result's clock."""
    notes: tuple[Note, ...] = ()


def with_signals(result: Result, inputs: SignalInputs) -> Result:
    """A file that the user named must fit the trial. One that was only found is left out with a note."""
    sources, copies = without_copies(inputs.sources)
    result = result.noting(*inputs.notes, *copies)
    if not (sources or inputs.stamped_marks):
        return result
    points = result.source if isinstance(result.source, Points) else None
    plates = [plate for source in sources for plate in source.file.plates]
    body = _body(points, plates) if points and plates else None
    # The offset overrules the stamps' or the frames' only where there is no other file that it could be for.
    for_all = all(source.offset_s is not None for source in sources)
    footfalls = _footfalls(points) if points and body else ()
    clocks: list[tuple[Sequence[SourceFile], Timed]] = []
    notes = [note for source in sources for note in source.file.notes]
    for group in by_clock(sources, all_on_one=inputs.offset_s is not None):
        given_s = inputs.offset_s if for_all or group[0].offset_s is None else None
        keeper = Timekeeper(body, footfalls, inputs.kept_corners_m, given_s, inputs.stamped_marks)
        try:
            timed = keeper.timed(group, clocks)
            _check_overlap(group, timed, result.time_s)
        except InputError as error:
            if any(source.origin == "given" for source in group):
                raise
            notes.append(Note("signals_left_out", cause=error))
        else:
            clocks.append((group, timed))
            notes += timed.notes
    kinetics = _on_clock(clocks, inputs.stamped_marks, result.time_s, body, points)
    figures = SignalFigures(
        files={source.file.name: _rounded(timed.clock) for group, timed in clocks for source in group},
        marks=[{"time_s": round(mark.time_s, 4), "text": mark.text} for mark in kinetics.marks],
        contacts=[],
        mass_kg=inputs.mass_kg,
        mass_source="given" if inputs.mass_kg else None,
        weighed_kg=None,
    )
    loads = [_later(x, timed.clock["offset_s"]) for _, timed in clocks if timed.trusted for x in timed.loads]
    if body and loads and (found := weighed_footings(body, total := total_load(loads), 0.0)):
        contacts = tuple(footing.contact for footing in found)
        # A file that was left out may be somebody else's.
        used = [x for x in inputs.sources if x.origin == "own"] + [x for group, _ in clocks for x in group]
        stated = (source.file.mass_kg for source in used if source.file.mass_kg)
        figures, doubts = _with_mass(figures, next(stated, None), body, total, found)
        kinetics, notes = replace(kinetics, contacts=contacts), [*notes, *doubts, *_refusals(contacts, loads)]
        figures["contacts"] = list(map(_stored, contacts))
        if figures["mass_kg"] and any(contact.refusal is None for contact in contacts):
            sd_s = max(timed.clock["sd_s"] or 0 for _, timed in clocks if timed.loads)
            share = _WEIGHED_MASS_SD if figures["mass_source"] == "plates" else _STATED_MASS_SD
            # With a foot off the plates, they never bear the whole mass.
            sitting = seated(body, total, 0.0, figures["mass_kg"] if figures["weighed_kg"] else None)
            curves = joint_kinetics(body, found, figures["mass_kg"], sitting, Doubts(sd_s, share))
            moments, powers = (_at_frames(each, body, result.time_s) for each in curves)
            kinetics = replace(kinetics, moments=moments, powers=powers)
    summary = result.summary.copy()
    summary["signals"] = figures
    return replace(result, summary=summary, kinetics=kinetics).noting(*notes)


def _body(points: Points, plates: Sequence[Plate]) -> Body | None:
    """Points with no vertical may yet share the plates' axes, whose vertical then serves."""
    if points.up is not None:
        return body_of(points, points.up)
    axis = nearest_axis(vertical_of([zeroed(plate) for plate in plates]))
    if body := body_of(points, axis):
        legs_m = body.at("left", "hip") - body.at("left", "ankle")
        return body_of(points, -axis) if known_median(legs_m @ UP) < 0 else body
    return None


def _footfalls(points: Points) -> Events:
    try:
        return detect_events(walk_in_space(points))
    except NotWalkingError:
        return ()


def _check_overlap(group: Sequence[SourceFile], timed: Timed, time_s: Floats) -> None:
    offset_s, streams = timed.clock["offset_s"], [stream for x in group for stream in x.file.streams]
    spans_s = np.reshape([stream.time_s[[0, -1]] for stream in streams], (-1, 2)) + offset_s
    if streams and not ((spans_s[:, 0] <= time_s[-1]) & (spans_s[:, 1] >= time_s[0])).any():
        raise InputError(
            "signals_outside_trial", file=group[0].file.name, from_s=spans_s.min(), to_s=spans_s.max()
        )


def _later(load: Load, offset_s: float) -> Load:
    return replace(load, plate=replace(load.plate, time_s=load.plate.time_s + offset_s))


def _on_clock(
    clocks: _Clocks, stamped_marks: Sequence[Mark], time_s: Floats, body: Body | None, points: Points | None
) -> Kinetics:
    """The streams, plates and marks round the trial, at the result's times."""
    span_s = time_s[0] - _MARGIN_S, time_s[-1] + _MARGIN_S
    latencies_s = (timed.clock.get("camera_latency_s") for _, timed in clocks)
    latency_s = next(filter(None, latencies_s), 0.0)
    marks = {mark.text: Mark(mark.time_s + latency_s, mark.text) for mark in stamped_marks}
    streams: list[SignalStream] = []
    plates: list[Plate] = []
    others: list[Mark] = []
    for group, timed in clocks:
        offset_s = timed.clock["offset_s"]
        for stream in (stream for source in group for stream in source.file.streams):
            kept = slice(*np.searchsorted(stream.time_s + offset_s, span_s))
            # Amplifiers give 24 bits at most.
            values: Any = stream.values[kept].astype(np.float32)
            streams += [replace(stream, time_s=stream.time_s[kept] + offset_s, values=values)] * (
                len(values) > 1
            )
        for load in (_later(load, offset_s) for load in timed.loads):
            plate = _in_world(load, body, points).samples(slice(*np.searchsorted(load.plate.time_s, span_s)))
            plates += [plate] * (timed.trusted and len(plate.time_s) > 1)
        own = (mark for source in group if source.origin != "own" for mark in source.file.marks)
        others += (Mark(mark.time_s + offset_s, mark.text) for mark in own if mark.text not in marks)
    near = sorted(mark for mark in (*marks.values(), *others) if span_s[0] <= mark.time_s <= span_s[1])
    if len({plate.name for plate in plates}) < len(plates):
        plates = [replace(plate, name=str(number)) for number, plate in enumerate(plates, start=1)]
    return Kinetics(tuple(streams), tuple(near), tuple(plates), envelopes=envelopes(streams, time_s))


def _in_world(load: Load, body: Body | None, points: Points | None) -> Plate:
    if body and load.placed:
        return load.plate.moved(body.level_from_world.T, np.zeros(3))
    up = UP if points is None or points.up is None else points.up
    unknown = np.full_like(load.plate.force_n, np.nan)
    return Plate(load.plate.name, load.plate.time_s, np.outer(load.normal_n, up), unknown, unknown)


def _with_mass(
    figures: SignalFigures, stated_kg: float | None, body: Body, total: TotalLoad, found: list[Footing]
) -> tuple[SignalFigures, list[Note]]:
    """The given mass; else the file's, if the plates bear it out; else the plates' own."""
    fit = newton_fit(body, total, found, 0.0) if all(load.placed for load in total.loads) else None
    weighed_kg = round(fit.mass_kg, 1) if fit and fit.weighed and fit.mass_kg > 0 else None
    mass_kg, notes = figures["mass_kg"] or stated_kg, []
    source: Literal["given", "file", "plates"] | None = figures["mass_source"] or (
        "file" if mass_kg else None
    )
    if mass_kg and weighed_kg and abs(mass_kg / weighed_kg - 1) > _MASSES_AGREE:
        if source == "given" and mass_kg > _IMPOSSIBLE_MASS * weighed_kg:
            raise InputError("mass_impossible", mass_kg=mass_kg, weighed_kg=weighed_kg)
        notes.append(Note("masses_differ", mass_kg=mass_kg, weighed_kg=weighed_kg, given=source == "given"))
        mass_kg = figures["mass_kg"]
    if not mass_kg:
        mass_kg, source = weighed_kg, "plates" if weighed_kg else None
    if not mass_kg and any(footing.contact.refusal is None for footing in found):
        notes.append(Note("mass_unknown"))
    mass_kg = mass_kg and round(mass_kg, 2)
    return figures | {"mass_kg": mass_kg, "mass_source": source, "weighed_kg": weighed_kg}, notes


def _refusals(contacts: Sequence[Contact], loads: Sequence[Load]) -> Iterator[Note]:
    def named(refusal: str) -> dict[str, object]:
        own = [contact for contact in contacts if contact.refusal == refusal]
        plates = sorted({contact.plate for contact in own})
        times_s = [round(max(contact.start_s, 0), 2) for contact in own[:_MOST_NAMED]]
        return {"plates": plates, "times_s": times_s, "more": len(own) - len(times_s)}

    refusals = {contact.refusal for contact in contacts}
    if "two_feet" in refusals:
        yield Note("two_feet_on_plate", **named("two_feet"))
    if "across_edge" in refusals:
        yield Note("foot_across_edge", **named("across_edge"))
    if "not_under_foot" in refusals:
        yield Note("pressure_not_under_foot", **named("not_under_foot"))
    if "foot_unseen" in refusals:
        yield Note("foot_unseen_on_plate", **named("foot_unseen"))
    unplaced = [load.plate for load in loads if load.spans and not load.placed]
    if names := [plate.name for plate in unplaced if np.isfinite(plate.moment_nm).any()]:
        yield Note("plates_unplaced", plates=names)
    if names := [plate.name for plate in unplaced if np.isnan(plate.moment_nm).all()]:
        yield Note("plates_without_pressure", plates=names)


def _at_frames(curves: Curves, body: Body, time_s: Floats) -> Curves:
    """A result's frames need not be evenly spaced, as the body's are."""
    values, sd = (resample(each, body.time_s, time_s) for each in (curves.values, curves.sd))
    return Curves(curves.columns, values, sd)


def _stored(contact: Contact) -> StoredContact:
    return cast(StoredContact, asdict(contact) | {"firm_s": [*contact.firm_s], "sides": [*contact.sides]})


def _rounded(clock: SignalClock) -> SignalClock:
    figures = {key: round(value, 6) + 0.0 for key, value in clock.items() if isinstance(value, float)}
    return cast(SignalClock, {**clock, **figures})
