"""One trial, from videos or keypoints to points, angles and a report."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np

from rig.analyses.corrections import boxes_of
from rig.errors import InputError
from rig.kinematics.measure import measure_picture, measure_points
from rig.kinematics.neutral import with_neutral
from rig.model.corrections import Timeline
from rig.model.mends import Film, PersonViews
from rig.model.motion import Points
from rig.model.result import Result
from rig.model.skeleton import Skeleton
from rig.pipeline.analyse import analyse, labelled
from rig.pipeline.equipment import add_equipment
from rig.pipeline.mends import counting_mends, films_of, mended, points_of
from rig.pipeline.opening import OpenTrial, open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.timing import add_clocks
from rig.pipeline.writing import analyse_and_write
from rig.progress import Progress, silent
from rig.reconstruction.body import limb_scatter_mm, reconstruct_body
from rig.reconstruction.cameras import Inspection, inspect_room
from rig.report.overlay import WHO_IS_WHO, who_is_who, write_overlay
from rig.signal.sampling import lasting_rate_of
from rig.store.corrections import with_unread_edits
from rig.store.event_tables import recordings_in
from rig.store.results import read_results
from rig.store.sightings import SIGHTINGS, sightings_bytes
from rig.store.staging import add_files, check_replaceable
from rig.store.trials import only_trial
from rig.sync.synchronise import Synchronised
from rig.tracking import subjects
from rig.tracking.people import Person
from triangulate import Floats, Rig

_Measured = tuple[Result, list[Floats], PersonViews]
"""One person's result, the box round them in each camera's pictures, and what they were measured from."""


def replay(
    trial: str | Path,
    calibration: Rig | str | Path | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Result:
    """Measure a trial's subject. `options` are those of `ReplayOptions`. Only `out` is written to."""
    if options.get("people", 1) != 1:
        raise InputError("several_people_asked")
    return replay_people(trial, calibration, out, **options)[0]


def replay_people(
    trial: str | Path,
    calibration: Rig | str | Path | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> list[Result]:
    """As `replay`, with a result for each of `people`."""
    opened = open_for_replay(only_trial(Path(trial)), ReplayOptions(calibration, **options))
    return replay_trial(opened, None if out is None else Path(out))


def replay_trial(trial: OpenTrial, out: Path | None, progress: Progress = silent) -> list[Result]:
    """A result for each person asked for, written to `out` unless that is None."""
    options, videos = trial.options, trial.videos.recordings
    if out is not None:
        check_replaceable(out)
    if options.overlay and (out is None or not videos):
        raise InputError("overlay_needs_videos")
    lab_bias, standing = trial.lab_bias, None
    if zero := trial.standing:
        standing = replay_trial(zero, None)[0] if isinstance(zero, OpenTrial) else read_results(zero)
    trial.signals.read()
    keypoints, kept = trial.keypoints(out or trial.files.results, progress)
    try:
        rig, seen = trial.synchronised(keypoints)
        own_s = {camera: view.time_s for camera, view in keypoints.items()}
        stamps_s = own_s | {camera: video.time_s for camera, video in videos.items()}
        began_s = {c: float(stamps_s[c][0]) for c in own_s} if trial.videos.stamped(keypoints) else {}
        room = _inspected(trial, rig, seen)
        if room and (zoom := room[0].zoom) and zoom.measured:
            # A zoom that was not allowed for has bent the clocks.
            rig, seen = trial.synchronised(keypoints, zoom.factors)
            room = _inspected(trial, rig, seen)
        del keypoints
        filmed_hz = _filmed_hz(seen, own_s)
        films = films_of(seen, own_s, trial.cameras.pairs, videos, trial.crops)
        if room:
            people = _in_room(trial, *room, seen, films, filmed_hz)
        else:
            people = _in_picture(trial, rig, seen, films, filmed_hz)
        measured = []
        for number, (result, boxes_px, _) in enumerate(people, start=1):
            add_clocks(result.summary, seen, trial.manifest, began_s)
            add_equipment(result.summary, own_s, seen.keypoints, trial.cameras)
            result = replace(
                result, timeline=_timeline(seen.time_s, films, boxes_px, options.person or number)
            )
            result = trial.signals.added_to(result, -seen.zero_s if began_s else None, len(people) == 1)
            result = with_neutral(result, standing) if standing else result
            measured.append(lab_bias.applied_to(result) if lab_bias else result)
        if out is None:
            return [_analysed(trial, result) for result in measured]

        def draw(result: Result, path: Path) -> None:
            write_overlay(path, videos, rig, seen, result.source, progress, trial.crops)

        origin, path, mends = trial.provenance, trial.files.path, trial.amended.mends
        # The console shows one person at a time.
        shown = {SIGHTINGS: sightings_bytes(people[0][2], mends, measured[0])} if len(people) == 1 else {}
        return analyse_and_write(
            measured,
            origin,
            trial.exercise,
            path,
            out,
            kept | shown,
            draw if options.overlay else None,
            options.clinic,
        )
    except BaseException as error:
        # The network's work outlives a question or a Ctrl-C, so that the next try doesn't repeat it.
        if out is not None and isinstance(error, subjects.WhichPersonError):
            kept[WHO_IS_WHO] = who_is_who(videos, rig, seen, error.candidates, trial.crops)
            add_files(out, kept)
            raise error.with_picture(out / WHO_IS_WHO) from None
        if out is not None and kept:
            add_files(out, kept)
        raise


def _analysed(trial: OpenTrial, result: Result) -> Result:
    """With the corrections that a replay into the trial's own results would use."""
    origin = trial.provenance_in(trial.files.results)
    corrections = with_unread_edits(origin.corrections, trial.files.results, recordings_in(origin.inputs))
    result = labelled(replace(result, trial=trial.files.path), replace(origin, corrections=corrections))
    return analyse(result, trial.exercise)


def _timeline(time_s: Floats, films: Mapping[str, Film], boxes_px: list[Floats], person: int) -> Timeline:
    frames = {film.recording: film.frames for film in films.values()}
    return Timeline(time_s, str(person), frames, dict(zip(frames, boxes_px, strict=True)))


def _filmed_hz(seen: Synchronised, own_s: Mapping[str, Floats]) -> float:
    """The cameras' usual lasting rate, in the part that is measured."""
    times_s = (seen.trial_time_s(camera, own_s[camera]) for camera in seen.keypoints)
    parts_s = (np.unique(t[(t >= seen.time_s[0]) & (t <= seen.time_s[-1])]) for t in times_s)
    return median_high(map(lasting_rate_of, parts_s))


def _inspected(
    trial: OpenTrial, rig: Rig | None, seen: Synchronised
) -> tuple[Inspection, list[Person]] | None:
    """Whether the calibration holds, and who is in the room. One camera shows neither."""
    if not rig or len(rig) < 2:
        return None
    origins = trial.cameras.origins(trial.files.path, rig.names, trial.options.reading_flags())
    return inspect_room(rig, list(seen.keypoints.values()), origins)


def _in_room(
    trial: OpenTrial,
    cameras: Inspection,
    people: list[Person],
    seen: Synchronised,
    films: Mapping[str, Film],
    filmed_hz: float,
) -> list[_Measured]:
    options, keypoints = trial.options, list(seen.keypoints.values())
    # With the wrong cameras, who seems to be in the room is not worth asking about.
    kept = cameras.sound_cameras(seen.other_cause(cameras.findings.moved))
    rig = cameras.rig.select(cameras.rig.names[i] for i in kept)
    seen.check_in_step()
    chosen, others = subjects.subjects_in_room(people, keypoints, options.person, options.people)

    def reconstruct(kept_px: Floats, skeleton: Skeleton) -> Points:
        pixels = np.full((len(cameras.rig), *kept_px.shape[1:]), np.nan)
        pixels[kept] = kept_px
        return reconstruct_body(cameras, pixels, seen.time_s, skeleton, options.cutoff_hz, filmed_hz)

    results = []
    for person in chosen:
        pixels, skeleton = person.pixels(keypoints), keypoints[0].skeleton
        sightings = PersonViews(skeleton, seen.time_s, pixels[kept], tuple(films[c] for c in rig.names), rig)
        changes = mended(sightings, trial.amended.mends)
        points = points_of(sightings, changes, reconstruct)
        checks_mm = trial.cameras.checks_mm | {"limb_length_scatter": limb_scatter_mm(points)}
        result = measure_points(points, replace(trial.provenance, checks_mm=checks_mm, notes=trial.notes))
        result = result.noting(*subjects.absences(person, seen.time_s), *seen.notes, *others)
        results.append((counting_mends(result, changes), [boxes_of(view) for view in pixels], sightings))
    return results


def _in_picture(
    trial: OpenTrial, rig: Rig | None, seen: Synchronised, films: Mapping[str, Film], filmed_hz: float
) -> list[_Measured]:
    options, (view,), camera = trial.options, seen.keypoints.values(), rig.cameras[0] if rig else None
    chosen, others = subjects.subjects_in_picture(view, options.person, options.people)
    origin = replace(trial.provenance, notes=(*trial.notes, *others))
    results = []
    for pixels in chosen:
        sightings = PersonViews(view.skeleton, seen.time_s, pixels[None], tuple(films.values()), rig)
        changes = mended(sightings, trial.amended.mends)
        (mended_px,) = (changes or sightings).pixels
        result = measure_picture(
            mended_px, seen.time_s, view.skeleton, view.size, camera, origin, options.cutoff_hz, filmed_hz
        )
        results.append((counting_mends(result, changes), [boxes_of(pixels)], sightings))
    return results
