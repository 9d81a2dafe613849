"""One trial, folder of results or file of points, into its folder of an export."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import msgspec
import numpy as np

from capture.toml_files import toml_text
from rig.errors import InputError, RigError
from rig.model.motion import Keypoints
from rig.model.result import Result
from rig.model.summary import this_version
from rig.pipeline.analyse import analyse
from rig.pipeline.as_before import flags_of, open_as_before
from rig.pipeline.export.inputs import in_own_pixels, remove_inputs, write_inputs
from rig.pipeline.export.sources import ToExport
from rig.pipeline.export.videos import write_covered_videos
from rig.pipeline.found import result_of
from rig.pipeline.opening import OpenTrial, open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.replay import replay_trial
from rig.pipeline.update import with_exercise
from rig.pose.model import PoseModel
from rig.privacy.codes import Codebook
from rig.privacy.names import Renaming, coded_labels
from rig.privacy.results import coded_result
from rig.problems import Problem
from rig.progress import Progress, silent
from rig.signal.sampling import rate_of
from rig.store.exercises import labelled_exercise
from rig.store.exported import STANDING, read_exported, write_exported
from rig.store.fingerprint import provenance_of
from rig.store.results import read_measured, read_summary, write_people, write_results
from rig.store.trials import only_trial
from triangulate import Floats

log = logging.getLogger(__name__)

_SAME_DEG = 0.1
"""A replay of the export must give the lab's angles to this, which is a tenth of what any page shows."""
_STRAY_SHARE = 0.002
"""Of the readings. Rounding the calibration may tip a view that was on the edge of being dropped."""


@dataclass(frozen=True, eq=False)
class _KeptOpen(OpenTrial):
    """A trial whose keypoints are found once, for both its results and its export."""

    found: dict[str, Keypoints] = field(default_factory=dict)

    def keypoints(
        self, results: Path, progress: Progress, to_measure: bool = True
    ) -> tuple[dict[str, Keypoints], dict[str, bytes]]:
        if not self.found:
            self.found.update(super().keypoints(results, progress)[0])
        return dict(self.found), {}


@dataclass(frozen=True, eq=False)
class TrialExporter:
    codes: Codebook
    options: ReplayOptions
    """For what has no results yet."""
    head_finder: Callable[[str | Path], PoseModel | None] | None
    """Loads a trial's pose model. With None, no video is exported."""
    progress: Progress = silent

    def write(self, source: ToExport, folder: Path) -> dict[str, str]:
        """Returns the labels that it now has."""
        folder.mkdir(parents=True)
        labels = coded_labels(source.people[0].labels, self.codes)
        results = [result_of(person, self._as_stored) for person in source.people if person.results]
        trial = self._opened(source, bool(results))
        if not results:
            results = self._measured(source, trial)
        if trial:
            joints = next(iter(trial.found.values())).skeleton.joints
            names = Renaming.of(self.codes, trial.cameras.pairs, joints)
        else:
            names = self._names_in(results[0])
        coded = [coded_result(result, names, folder.name, labels) for result in results]
        if results:
            self._write_exercise(folder, source, results[0], names, labels)
        exercise, hashes = labelled_exercise(labels, [folder.parent])
        for result in coded:
            result.summary["inputs"] |= hashes
        if trial:
            self._write_videos(folder, trial, names)
            write_inputs(folder, trial, trial.found, names, labels, coded[0] if coded else None)
            coded = self._held_against_replay(folder, source, trial, coded)
        if coded:
            write_people([analyse(result, exercise) for result in coded], folder / "results", {})
        return labels

    @property
    def _as_stored(self) -> ReplayOptions:
        """Results go with the correction that they have, whichever is the lab's default now."""
        return replace(self.options, default_bias=None)

    def _opened(self, source: ToExport, measured: bool) -> _KeptOpen | None:
        """With its keypoints. None for what is no trial, and for results whose keypoints can't be had."""
        if not (files := source.files):
            return None
        try:
            if results := source.people[0].results:
                summary = read_summary(results)
                bias = flags_of(summary, files.path).get("default_bias")
                trial = open_as_before(files, summary, self.options, True, overlay=False, default_bias=bias)
            else:
                trial = self._opened_afresh(source)
            kept = _KeptOpen(**{each.name: getattr(trial, each.name) for each in fields(trial)})
            kept.keypoints(files.results, self.progress)
        except RigError as error:
            if not measured or self.head_finder:
                raise
            log.warning(Problem("exported_without_inputs", path=source.path, cause=error))
            return None
        return kept

    def _opened_afresh(self, source: ToExport) -> OpenTrial:
        assert source.files
        try:
            return open_for_replay(source.files, self.options)
        except InputError as error:
            if error.code != "trial_without_calibration":
                raise
            return open_for_replay(source.files, self.options, calibrated=False)

    def _measured(self, source: ToExport, trial: OpenTrial | None) -> list[Result]:
        """Empty for a trial that a replay has to ask about. Whoever gets its keypoints can answer that."""
        if not trial:
            return [result_of(source.people[0], self.options)]
        try:
            if len(trial.cameras.pairs) > 1 and not trial.cameras.rig:
                open_for_replay(trial.files, self.options)
            return replay_trial(trial, None, self.progress)
        except RigError as error:
            log.warning(Problem("exported_without_results", path=source.path, cause=error))
            return []

    def _names_in(self, result: Result) -> Renaming:
        pairs = result.summary["settings"].get("cameras") or {
            name: name for name in result.summary["cameras"]
        }
        return Renaming.of(self.codes, pairs, result.source.skeleton.joints)

    def _write_exercise(
        self, folder: Path, source: ToExport, result: Result, names: Renaming, labels: dict[str, str]
    ) -> None:
        """If a file of the lab's defines it. The label is then spelt as the exported file is."""
        origin = replace(provenance_of(result.summary), labels=source.people[0].labels)
        origin, exercise = with_exercise(origin, source.people[0].trial or source.path, self.options)
        if exercise and "exercise" in origin.inputs:
            labels["movement"] = name = re.sub(r"[\W_]+", "-", labels["movement"].casefold())
            text = toml_text(
                msgspec.to_builtins(names.exercise(exercise, name)) | {"version": exercise.version}
            )
            (folder.parent / f"{name}.toml").write_text(text, encoding="utf-8", newline="\n")

    def _write_videos(self, folder: Path, trial: _KeptOpen, names: Renaming) -> None:
        if not self.head_finder:
            return
        videos = dict(trial.videos.recordings)
        if len(videos) < len(trial.files.videos):
            log.warning(
                Problem(
                    "videos_left_behind", path=trial.files.path, count=len(trial.files.videos) - len(videos)
                )
            )
        for camera, video in videos.items():
            if not video.timed:
                videos[camera] = replace(
                    video, time_s=np.arange(len(video)) / (rate_of(trial.found[camera].time_s) or 1)
                )
        if videos:
            model = self.head_finder(
                trial.model if trial.from_videos else self.options.default_model or trial.model
            )
            keypoints = names.by_camera(in_own_pixels(trial, trial.found))
            write_covered_videos(folder / "videos", names.by_camera(videos), keypoints, model, self.progress)

    def _held_against_replay(
        self, folder: Path, source: ToExport, trial: OpenTrial, coded: Sequence[Result]
    ) -> list[Result]:
        """The results, as made from the exported files. If those give other angles, they are taken away."""
        if not coded:
            return []
        try:
            self._write_standing(folder, trial)
            try:
                again = _checked(folder, coded)
            except RigError:
                # The videos' sound may have been needed to bring the cameras into step.
                if not (offsets_s := coded[0].summary.get("offsets_s")) or not (how := read_exported(folder)):
                    raise
                write_exported(folder, msgspec.structs.replace(how, offsets_s=offsets_s))
                again = _checked(folder, coded)
            return [_made_from(result, again) for result in coded]
        except RigError as error:
            log.warning(Problem("exported_without_inputs", path=source.path, cause=error))
            remove_inputs(folder)
            return list(coded)

    def _write_standing(self, folder: Path, trial: OpenTrial) -> None:
        if zero := trial.standing:
            standing = replay_trial(zero, None)[0] if isinstance(zero, OpenTrial) else read_measured(zero)
            write_results(coded_result(standing, self._names_in(standing), STANDING, {}), folder / STANDING)


def _checked(folder: Path, coded: Sequence[Result]) -> OpenTrial:
    """The exported trial. Raises unless a replay of it gives these results' angles."""
    trial = open_for_replay(only_trial(folder), ReplayOptions(working_folder=folder))
    # What an earlier release measured is out of date in the lab too.
    if coded[0].summary["versions"].get("surround-rig") != this_version():
        return trial
    for ours, again in zip(coded, replay_trial(trial, None), strict=True):
        first, second = ours.readings, again.readings
        alike = first.columns == second.columns and first.degrees.shape == second.degrees.shape
        if not alike or _differing(first.degrees, second.degrees) > _STRAY_SHARE * first.degrees.size:
            raise RigError("export_replays_otherwise")
    return trial


def _differing(first_deg: Floats, second_deg: Floats) -> int:
    return int(np.sum(~np.isclose(first_deg, second_deg, rtol=0, atol=_SAME_DEG, equal_nan=True)))


def _made_from(result: Result, trial: OpenTrial) -> Result:
    summary, origin = result.summary.copy(), trial.provenance
    if trial.lab_bias and "bias" in summary:
        summary["bias"] = summary["bias"] | {"name": trial.lab_bias.bias.name}
    summary["settings"], summary["inputs"] = dict(origin.settings), dict(origin.inputs)
    if origin.recipe:
        summary["recipe"] = origin.recipe
    return replace(result, summary=summary)
