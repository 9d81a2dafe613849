"""A trial, opened as far as it can be before any picture is looked at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from capture.manifest import Manifest, read_manifest
from rig.analyses.repetitions.exercise import Exercise
from rig.anatomy.bodies import body_of
from rig.calibration.people.crowd import people_support
from rig.calibration.picture_sizes import fit_to_pictures
from rig.errors import InputError
from rig.formats.calibration import read_metadata
from rig.formats.calibration.plates import plate_corners_m
from rig.formats.hashes import file_hash
from rig.formats.keypoints import KeypointFile
from rig.formats.skeleton import anipose_settings, load_skeleton
from rig.model import bias
from rig.model.motion import Keypoints
from rig.model.notes import Note
from rig.model.result import Provenance
from rig.pipeline.bias import ChosenBias, choose_bias, filmed_method
from rig.pipeline.cameras import PairedCameras, find_calibration, paired_cameras
from rig.pipeline.exported import as_exported, labs_weights
from rig.pipeline.options import ReplayOptions
from rig.pipeline.pose import estimate_keypoints
from rig.pipeline.signals import TrialSignals
from rig.progress import Progress
from rig.reconstruction.zoom import zoomed_in
from rig.store.amendments import Amendments, name_of, read_amendments
from rig.store.anipose_crops import Corner, crop_corners, in_whole_pictures
from rig.store.corrections import corrections_on_record
from rig.store.damage import damage_to, recording_notes
from rig.store.event_tables import recordings_in
from rig.store.exercises import labelled_exercise
from rig.store.exported import Exported, on_the_labs_clock, read_exported
from rig.store.fingerprint import OWN_CALIBRATION
from rig.store.hashes import input_hashes
from rig.store.kept_keypoints import KEPT_KEYPOINTS
from rig.store.keypoints import read_keypoints
from rig.store.mends import mend_hashes
from rig.store.recipes import CHOICES
from rig.store.results import find_results, read_summary
from rig.store.signal_files import NONE
from rig.store.square_pixels import lenses_in_square_pixels
from rig.store.trials import TrialFiles, find_trials, only_trial, pose2sim_settings
from rig.store.videos import TrialVideos, open_videos
from rig.store.weights import COLOURED_JOINTS, DEFAULT_MODEL, Weights, find_weights
from rig.sync.synchronise import Synchronised, synchronise
from triangulate import Rig


def open_for_replay(files: TrialFiles, options: ReplayOptions, calibrated: bool = True) -> "OpenTrial":
    """Unless `calibrated`, its cameras keep their recordings' names and have no rig."""
    exported = read_exported(files.path)
    flags = options = as_exported(options, files.path, exported) if exported else options
    from_videos, names = files.cameras(options.source, bool(options.model), bool(options.camera))
    project_fps, skeleton = (None, None) if from_videos else pose2sim_settings(files)
    of_project = None if from_videos else anipose_settings(next(iter(files.keypoints.values())).path)
    options = replace(options, skeleton=options.skeleton or skeleton or of_project)
    manifest, amended = read_manifest(files.path) or Manifest(), read_amendments(files.path)
    options = options.over(amended, manifest.labels)
    calibration = options.calibration
    if calibration is None and calibrated and len(names) > 1 and not options.camera:
        calibration = find_calibration(files, names, options.default_calibration)
    cameras = paired_cameras(names, calibration, options.camera, options.map, options.unit, options.up)
    return OpenTrial(files, options, from_videos, cameras, manifest, flags, amended, project_fps, exported)


@dataclass(frozen=True, eq=False)
class OpenTrial:
    """Only recipes see it. They hand each stage the few things that it needs."""

    files: TrialFiles
    options: ReplayOptions
    from_videos: bool
    cameras: PairedCameras
    manifest: Manifest
    flags: ReplayOptions
    """The `options` as they were given, before the trial's own files had their say."""
    amended: Amendments
    project_fps: float | None = None
    """What a project's settings say, for keypoints whose videos don't."""
    exported: Exported | None = None
    """How the lab that exported it had it, if it came in an export."""
    damage: list[str] = field(default_factory=list)
    """What has been found wrong with its videos so far."""

    @cached_property
    def videos(self) -> TrialVideos:
        with damage_to(self.files.videos.values()) as damage:
            rates = self.options.fps, self.project_fps
            videos = open_videos(self.files, self.cameras.pairs, self.from_videos, *rates)
        self.damage.extend(damage)
        return on_the_labs_clock(videos, self.exported) if self.exported else videos

    @property
    def model(self) -> str | Path:
        simulated = {camera.source.partition(":")[0] for camera in self.manifest.cameras} == {"sim"}
        usual = COLOURED_JOINTS if simulated else self.options.default_model or DEFAULT_MODEL
        return self.options.model or usual

    @property
    def exercise(self) -> Exercise | None:
        return self._exercise[0]

    @property
    def notes(self) -> tuple[Note, ...]:
        damage = (Note("damaged", warning=text) for text in sorted(set(self.damage)))
        return (*recording_notes(self.manifest), *self.cameras.notes, *self.videos.notes, *damage)

    @cached_property
    def signals(self) -> TrialSignals:
        options, file = self.options, self.cameras.file
        kept_m = plate_corners_m(read_metadata(file), file) if file else {}
        flags = options.signals, options.signals_offset_s, options.mass_kg
        return TrialSignals(self.files.path, *flags, self.manifest, kept_m)

    @cached_property
    def standing(self) -> "OpenTrial | Path | None":
        """What gives zero: a trial, measured as this one is, or a folder of results, taken as it is."""
        if self.options.neutral is None:
            return None
        path = Path(self.options.neutral)
        if (results := find_results(path)) == path or (results and not find_trials(path)):
            return results
        plain = replace(self.options.for_another_trial(), signals=[NONE], bias=bias.NONE)
        return open_for_replay(only_trial(path), plain)

    @cached_property
    def lab_bias(self) -> ChosenBias | None:
        """The correction to apply. One for another pose model is refused now, before that model has run."""
        if not (chosen := choose_bias(self.options.bias, self.options.default_bias)):
            return None
        method = filmed_method(
            self._found_by,
            in_3d=bool(self.cameras.rig) and len(self.cameras.pairs) > 1,
            zeroed=self.options.neutral is not None,
        )
        return chosen if chosen.serves(method) else None

    @cached_property
    def provenance(self) -> Provenance:
        """With a hash of each thing that the results depend on."""
        settings: dict[str, Any] = {
            "from": "videos" if self._found_by else "keypoints",
            **({"model": self._found_by.name} if self._found_by else {}),
            **({"fps": self.project_fps} if self.project_fps else {}),
            **({"crops_px": {c: list(corner) for c, corner in self.crops.items()}} if self.crops else {}),
            **self.options.settings(self.cameras.pairs),
            **self.signals.settings,
        }
        hashes = self._hashes | self.signals.hashes | mend_hashes(self.amended.mends) | self._exercise[1]
        if self._found_by and self._found_by.name != COLOURED_JOINTS:
            hashes["weights"] = self._found_by.digest
        if zero := self.standing:
            inputs = zero.provenance.inputs if isinstance(zero, OpenTrial) else read_summary(zero)["inputs"]
            hashes |= {f"neutral {name}": digest for name, digest in inputs.items() if name != bias.INPUT}
        if isinstance(zero, OpenTrial) and any(chosen := [getattr(zero.options, name) for name in CHOICES]):
            hashes["neutral span"] = " ".join(map(str, chosen))
        if self.lab_bias:
            hashes[bias.INPUT] = self.lab_bias.bias.digest
        path, file = self.files.path, self.cameras.file
        if file and file.is_file() and file.resolve().is_relative_to(path.resolve()):
            hashes[OWN_CALIBRATION] = file_hash(file)
        return Provenance(
            name_of(path, subject=self.options.labels.get("subject", "")),
            self.options.labels,
            settings,
            hashes,
            recorded=self.manifest.started,
            void=self.amended.void,
            corrections=self.amended.events,
            recipe=self.flags.recipe(path, file, self.model if self.from_videos else None, hashes),
        )

    def provenance_in(self, out: Path) -> Provenance:
        """With the corrections that had to be kept in this folder of results, too."""
        origin = self.provenance
        corrections = corrections_on_record(self.files.path, out, recordings_in(origin.inputs, origin.name))
        return replace(origin, corrections=corrections)

    def keypoints(
        self, results: Path, progress: Progress, to_measure: bool = True
    ) -> tuple[dict[str, Keypoints], dict[str, bytes]]:
        """By camera, and the files that keep a model's work. `to_measure`, they need a rate and names."""
        options, videos = self.options, self.videos.recordings
        if not self.from_videos:
            fps = options.fps or self.project_fps
            keypoints, questions = read_keypoints(self._keypoint_files, videos, options.skeleton, fps)
            if questions and to_measure:
                raise InputError(questions[0])
            return in_whole_pictures(keypoints, self.crops), {}
        hashes = {name: digest for name, digest in self._hashes.items() if name.startswith("video ")}
        hashes |= {camera: hashes[f"video {name}"] for name, camera in self.cameras.pairs.items()}
        keypoints, damage, kept = estimate_keypoints(
            videos, hashes, self.cameras.rig, self._weights, options.device, results, progress
        )
        self.damage.extend(damage)
        if options.skeleton and (file := load_skeleton(options.skeleton)).has_anatomy:
            body = body_of(next(iter(keypoints.values())).skeleton.joints, file)
            keypoints = {camera: replace(view, skeleton=body) for camera, view in keypoints.items()}
        return in_whole_pictures(keypoints, self.crops), {KEPT_KEYPOINTS: kept}

    def synchronised(
        self, keypoints: dict[str, Keypoints], zooms: Mapping[str, float] | None = None
    ) -> tuple[Rig | None, Synchronised]:
        """The cameras, fitted to the size of their pictures, and their keypoints in the span asked for.

        The clocks are fitted with any `zooms`, but the cameras that are returned are without them.
        """
        rig, sizes = self.cameras.rig, {camera: view.size for camera, view in keypoints.items()}
        given_s, videos = self.options.given_offsets_s(self.cameras.pairs), self.videos

        def on_one_clock(rig: Rig | None) -> Synchronised:
            sound = partial(videos.sound, keypoints)
            return synchronise(
                keypoints, rig, given_s, videos.stamped(keypoints), sound, videos.expected_starts_s
            )

        def support(rig: Rig) -> float:
            return people_support(rig, list(on_one_clock(rig).keypoints.values()))

        rig = rig and lenses_in_square_pixels(rig, videos.recordings)
        rig = rig and fit_to_pictures(rig.select(keypoints), sizes, support if len(keypoints) > 1 else None)
        seen = on_one_clock(zoomed_in(rig, zooms) if rig and zooms else rig)
        return rig and seen.timed(rig), seen.between(self.options.start_s, self.options.end_s)

    @cached_property
    def crops(self) -> dict[str, Corner]:
        """By camera, where its cropped pictures lie in the calibrated ones, if it has such."""
        if self.exported:
            return {c: corner for c, corner in self.exported.crops_px.items() if c in self.cameras.pairs}
        pairs, files = self.cameras.pairs.items(), self.files
        paths = {
            c: files.videos[name] if self.from_videos else files.keypoints[name].path for name, c in pairs
        }
        return crop_corners(paths, self.options.skeleton) if self.cameras.rig or len(paths) > 1 else {}

    @cached_property
    def _weights(self) -> Weights:
        return find_weights(self.model)

    @property
    def _found_by(self) -> Weights | None:
        """The pose model behind its keypoints; None for another tool's."""
        return self._weights if self.from_videos else labs_weights(self.exported)

    @cached_property
    def _exercise(self) -> tuple[Exercise | None, dict[str, str]]:
        return labelled_exercise(self.options.labels, [*self.files.path.parents, self.options.working_folder])

    @property
    def _keypoint_files(self) -> dict[str, KeypointFile]:
        pairs = {} if self.from_videos else self.cameras.pairs
        return {camera: self.files.keypoints[name] for name, camera in pairs.items()}

    @cached_property
    def _hashes(self) -> dict[str, str]:
        return input_hashes(self.files, self._keypoint_files, self.options.skeleton, self.cameras.rig)
