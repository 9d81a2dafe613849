"""Whether a calibration holds for a trial, and for which of its cameras."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rig.errors import InputError, RigError
from rig.model.motion import Keypoints
from rig.model.notes import Note
from rig.model.skeleton import Skeleton
from rig.problems import Problem
from rig.reconstruction.camera_motion import Findings, changes_by_person
from rig.reconstruction.causes import plainly_apart, unexplained
from rig.reconstruction.misfit import Sample, sample_of, sample_of_one
from rig.reconstruction.vertical import doubt_by_person
from rig.reconstruction.zoom import Zoom, zoomed_in
from rig.tracking.people import Person, find_people
from rig.tracking.subjects import best_seen
from triangulate import Floats, Rig
from triangulate.rigid import rotation_deg


@dataclass(frozen=True)
class Origins:
    """Where a calibration and its keypoints came from, as far as that bears on what to tell the user."""

    recordings: Sequence[str] = ()
    """Each camera's, by the name that --map takes."""
    trial: str = "TRIAL"
    calibration: str = "FILE"
    """Both as a shell takes them."""
    up_assumed: bool = False
    """The vertical is only what the calibration's format implies."""
    flags: Sequence[str] = ()
    """Those that the trial can't be read without."""

    def refit_command(self, camera: str) -> str:
        words = [self.trial, "--refit", shlex.quote(camera), "--calibration", self.calibration]
        return " ".join(["rig calibrate", *words, *map(shlex.quote, self.flags)])


_UNKNOWN = Origins()


@dataclass(frozen=True, eq=False)
class Inspection:
    rig: Rig
    """The cameras to measure with: the calibration's, with any zoom that was measured."""
    findings: Findings
    cause: Problem | None = None
    """Why the calibration and the keypoints don't belong together."""
    origins: Origins = _UNKNOWN
    vertical: Note | None = None
    """Why `rig` has lost its vertical."""
    zoom: Zoom | None = None
    """A zoom that was measured or is suspected."""

    def sound_cameras(self, out_of_step: Problem | str | None = None) -> list[int]:
        """The cameras to measure with. It raises if they are too few to trust.

        Cameras that are `out_of_step` disagree too, so that question is added where no cause is certain.
        """
        if self.cause and self.cause.code != "calibration_unexplained":
            raise RigError(self.cause)
        moved = self.findings.moved
        kept = [i for i, name in enumerate(self.rig.names) if name not in moved]
        # Two that agree with each other prove nothing against two others.
        if not self.cause and len(kept) >= 2 and len(kept) > len(moved) and not (moved and out_of_step):
            return kept
        cause = self.cause or Problem("cameras_disagree", cameras=list(moved), too_few=not out_of_step)
        refusal = Problem("calibration_refused", cause=cause, command=self.origins.refit_command("CAMERA"))
        if out_of_step:
            raise InputError("calibration_or_clocks", refusal=refusal, question=out_of_step)
        raise RigError(refusal)

    @property
    def notes(self) -> tuple[Note, ...]:
        left_out = (
            Note(
                "camera_moved", camera=name, degrees=round(turn, 2), command=self.origins.refit_command(name)
            )
            for name, turn in self.findings.moved.items()
        )
        return (*left_out, *filter(None, [self.zoom.note if self.zoom else None, self.vertical]))


def inspect_room(
    rig: Rig, keypoints: Sequence[Keypoints], origins: Origins = _UNKNOWN
) -> tuple[Inspection, list[Person]]:
    """Inspect by everything that the cameras saw, at common instants, and say who is there."""
    sample = sample_of(rig, keypoints)
    cause = unexplained(sample, origins.recordings)
    if cause and not _rough_zooms(cause):
        return _refused(rig, cause, origins), []
    start, skeleton = zoomed_in(rig, _rough_zooms(cause)), keypoints[0].skeleton
    if not (people := find_people(start, keypoints)):
        counts = [f"{name} {len(set(view.frame))}" for name, view in zip(rig.names, keypoints, strict=True)]
        return _refused(rig, cause or Problem("calibration_unexplained", frames=counts), origins), []
    pixels = best_seen(start, keypoints, people)
    inspection = _inspected(sample, pixels, origins, cause)
    if inspection.rig is not rig:
        # Views that the zoom kept from matching do match now.
        rig, people = inspection.rig, find_people(inspection.rig, keypoints) or people
    if origins.up_assumed and (doubt := doubt_by_person(rig, rig.triangulate(pixels), skeleton.joints)):
        inspection = replace(inspection, rig=replace(rig, up=None), vertical=doubt)
    return inspection, people


def inspect_cameras(rig: Rig, pixels: Floats, skeleton: Skeleton) -> Inspection:
    """Inspect by (camera, frame, joint, 2) of one person, with every view that there is of them."""
    sample = sample_of_one(rig, pixels, skeleton)
    cause = unexplained(sample)
    if cause and not _rough_zooms(cause):
        return _refused(rig, cause, _UNKNOWN)
    return _inspected(sample, pixels, _UNKNOWN, cause)


def _rough_zooms(cause: Problem | None) -> Mapping[str, float]:
    """If a large zoom is the cause, its rough factor by camera."""
    return cause.fields.get("factors", {}) if cause else {}


def _inspected(sample: Sample, pixels: Floats, origins: Origins, large_zoom: Problem | None) -> Inspection:
    """Which cameras have moved or zoomed. A zoom that is certain and can't be measured is refused."""
    rig = sample.rig
    findings, zoom = changes_by_person(rig, pixels, sample.skeleton, _rough_zooms(large_zoom))
    if not (findings.moved or large_zoom or (zoom and zoom.measured)) and plainly_apart(sample):
        return _refused(rig, Problem("calibration_unexplained", frames=None), origins)
    if not (zoom and zoom.measured) and (cause := zoom.note if zoom and zoom.certain else large_zoom):
        return _refused(rig, cause, origins)
    if zoom:
        findings = replace(
            findings, zoomed=zoom.factors, cause=Problem("zoom_in_check", zoom=zoom.description)
        )
        rig = zoomed_in(rig, zoom.factors) if zoom.measured else rig
    return Inspection(rig, findings, origins=origins, zoom=zoom)


def _refused(rig: Rig, cause: Problem, origins: Origins) -> Inspection:
    """A camera under another's name has in effect turned by the angle between the two."""
    exchanged = cause.fields.get("cameras", {}).items()
    apart_deg = {a: float(rotation_deg(rig[a].rotation @ rig[b].rotation.T)) for a, b in exchanged}
    return Inspection(rig, Findings(apart_deg, (), cause=cause), cause, origins)
