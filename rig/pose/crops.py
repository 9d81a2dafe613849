"""Running a model over every camera's frames, with its detector called as seldom as it can be.

Each crop follows its person's own joints. A guide, which knows the calibration, says only where else to
look and when the detector can rest, so a wrong one costs time and moves no joint.
"""

import itertools
from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from rig.pose.following import Crop, Follower, Frame
from rig.pose.model import PoseModel, Region
from triangulate import Camera, Floats, Ints

# Frames this close together are cropped alike, so that they can share a batch.
BLOCK_S = 0.07
# How long someone who walks in can go unnoticed, while others are being followed.
_DETECT_EVERY_S = 0.5
# Cameras that agree take turns at the detector. In a large rig they come faster: few may see the door.
_TURN_S, _MOST_TURNS = 0.6, 4
# A camera takes turns only while its residual, in body sizes, is mostly under this. Sound ones have 0.02.
_FITS = 0.04
_GUIDE_EVERY_S, _FITS_REMEMBERED = 0.19, 7
# Someone whom no second camera has found in this time is taken to be out of the others' sight.
_BYSTANDER_S = 2.0
# A region's height, in diagonals of the box around the joints of the trunk and limbs.
_AROUND = 1.6
_TILT_STEP_RAD = np.pi / 12


class MatchedBodies(NamedTuple):
    """The bodies that two cameras or more agree on at one instant."""

    places: Ints
    """(body, camera): its place among the camera's sightings, or -1."""
    expected_px: Floats
    """(body, camera, joint, 2): where the camera should see it; all NaN if mostly outside the picture."""
    residuals: Floats
    """(body, camera): how far the sighting lies from that, in body sizes; NaN where there is none."""


Guide = Callable[[float, Sequence[Sequence[Floats]]], MatchedBodies]
"""Takes a time, and each camera's sightings as (joint, 2)."""


class Tracker:
    """Follows people from frame to frame in all cameras at once.

    `tilts_rad` has each camera's lean from the vertical, or None to have it found by trying quarter turns.
    """

    def __init__(
        self, model: PoseModel, tilts_rad: Sequence[float | None], guide: Guide | None = None
    ) -> None:
        self._model, self._guide = model, guide
        self._cameras = [Follower(model, tilt) for tilt in tilts_rad]
        self._guided: list[Crop] = []
        self._guided_s = -np.inf
        self._seen_s: dict[Follower, float] = {}
        self._fitted = {camera: deque[bool](maxlen=_FITS_REMEMBERED) for camera in self._cameras}
        """Whether each fitted someone's track, the last few times that the guide could tell."""

    def step(self, blocks: Sequence[Sequence[Frame]]) -> list[list[list[Floats]]]:
        """The next few frames of each camera -> for each camera and frame, each person's (joint, 2)."""
        active = {camera: block for camera, block in zip(self._cameras, blocks, strict=True) if block}
        firsts = {camera: block[0] for camera, block in active.items()}
        settled = _all_accounted_for(firsts)
        self._look_for_missing(firsts)
        for camera, (time_s, picture) in firsts.items():
            if self._is_due(camera, time_s, settled):
                camera.search(time_s, picture)
            camera.drop_unconfirmed(time_s, picture)
        crops = [(p, crop.region) for c, block in active.items() for _, p in block for crop in c.crops]
        sightings = iter(self._model.estimate(crops) if crops else ())
        people = {
            camera: camera.follow([list(itertools.islice(sightings, len(camera.crops))) for _ in block])
            for camera, block in active.items()
        }
        self._seen_s |= {camera: block[-1][0] for camera, block in active.items()}
        if self._guide and active and self._needs_guide(now_s := max(self._seen_s.values())):
            # A slower camera has no frame in some blocks; one that has ended must not speak for ever.
            recent = {camera for camera, seen_s in self._seen_s.items() if now_s - seen_s <= BLOCK_S}
            seen = [[crop.pixels for crop in camera.crops if camera in recent] for camera in self._cameras]
            self._take_in(self._guide(now_s, seen), recent)
        return [people.get(camera, []) for camera in self._cameras]

    def _is_due(self, camera: Follower, time_s: float, settled: bool) -> bool:
        if not (settled and 2 * sum(fitted := self._fitted[camera]) > len(fitted)):
            return not camera.crops or time_s - camera.searched_s >= _DETECT_EVERY_S
        round_s = min(len(self._cameras), _MOST_TURNS) * (_TURN_S if camera.crops else BLOCK_S)
        turn = self._cameras.index(camera) / len(self._cameras)
        return bool(np.floor(time_s / round_s - turn) > np.floor(camera.searched_s / round_s - turn))

    def _needs_guide(self, time_s: float) -> bool:
        """At once when a crop has come or gone, and while someone is missing; otherwise now and then."""
        crops = [crop for camera in self._cameras for crop in camera.crops]
        steady = crops == self._guided and not any(camera.missing for camera in self._cameras)
        if steady and time_s - self._guided_s < _GUIDE_EVERY_S:
            return False
        self._guided, self._guided_s = crops, time_s
        return True

    def _look_for_missing(self, frames: dict[Follower, Frame]) -> None:
        sought = [(c, *each) for c, (time_s, _) in frames.items() for each in c.sought(time_s)]
        crops = [(frames[camera][1], region) for camera, _, region in sought]
        sightings = self._model.estimate(crops) if crops else []
        for (camera, person, _), sighting in zip(sought, sightings, strict=True):
            if sighting:
                camera.take_up(person, sighting, *frames[camera])

    def _take_in(self, agreement: MatchedBodies, recent: Collection[Follower]) -> None:
        places, expected_px, residuals = agreement
        for camera, camera_residuals in zip(self._cameras, residuals.T, strict=True):
            camera.missing = []
            if camera in recent:
                for crop in camera.crops:
                    crop.body = []
                if camera.crops and len(places):
                    self._fitted[camera].append(bool((camera_residuals < _FITS).any()))
        for body_places, body_px in zip(places, expected_px, strict=True):
            body = [camera.crops[i] for camera, i in zip(self._cameras, body_places, strict=True) if i >= 0]
            for crop in body:
                crop.body, crop.ever_matched = body, True
            for camera, place, pixels in zip(self._cameras, body_places, body_px, strict=True):
                if place < 0 and camera in recent and np.isfinite(pixels).any():
                    camera.missing.append((body[0] if body else None, _around(pixels, camera.tilt_rad)))


def tilt_of(camera: Camera, up: Floats | None) -> float | None:
    """How far clockwise the vertical leans in the picture; None if unknown, or seen nearly end on.

    In steps of 15°, which no network minds, so that a fresh calibration doesn't void kept keypoints.
    """
    if up is None:
        return None
    x, y, _ = camera.rotation @ up
    return float(_TILT_STEP_RAD * round(np.arctan2(x, -y) / _TILT_STEP_RAD)) if np.hypot(x, y) > 0.3 else None


def _all_accounted_for(frames: dict[Follower, Frame]) -> bool:
    """Not while one camera alone sees a newcomer, or someone whom the others have lost."""
    return all(
        crop.body or (not crop.ever_matched and time_s - crop.first_s > _BYSTANDER_S)
        for camera, (time_s, _) in frames.items()
        for crop in camera.crops
    )


def _around(pixels: Floats, tilt_rad: float) -> Region:
    low, high = np.nanmin(pixels, axis=0), np.nanmax(pixels, axis=0)
    return Region((low + high) / 2, _AROUND * float(np.hypot(*(high - low))), tilt_rad)
