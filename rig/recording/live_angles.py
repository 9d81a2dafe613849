"""Angles as they happen, from the newest picture of each camera, by the stages that replay uses."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rig.anatomy import skeleton_of
from rig.association.resampling import at_instants
from rig.calibration.picture_sizes import paired_rig
from rig.errors import InputError, RigError
from rig.formats.calibration import read_calibration
from rig.kinematics.bias import biases_deg
from rig.kinematics.series import joint_angles
from rig.model.angles import by_column
from rig.model.motion import Keypoints, Moment, Picture
from rig.model.notes import Note
from rig.model.reasons import Reason
from rig.pipeline.bias import choose_bias, filmed_method
from rig.pose.crops import Tracker, tilt_of
from rig.reconstruction.body import reconstruct_body
from rig.reconstruction.cameras import inspect_cameras
from rig.signal.sampling import known_median
from rig.store.pairing import pair_cameras
from rig.store.weights import DEFAULT_MODEL, find_weights
from rig.tracking.people import find_people
from rig.tracking.subjects import best_seen
from triangulate import Camera, Floats

# Replay's checks need more than one instant: about two seconds of them.
_REMEMBERED = 20
# A limb moves a hand's breadth in this time, so a picture that is further from the others is left out.
_STALE_S = 0.05
# Two pictures further apart than this say nothing of where a joint was between them.
_LONGEST_STEP_S = 0.4


class LiveAngles:
    """For a look while recording: unsmoothed, and with the calibration's latencies and readouts unchecked."""

    def __init__(
        self,
        calibration: str | Path,
        names: Sequence[str],
        sizes: Sequence[tuple[int, int]],
        model: str | Path | None = None,
        device: str = "auto",
        default_bias: Path | None = None,
    ) -> None:
        rig = read_calibration(calibration)
        pairs = pair_cameras(names, rig.names)
        if len(pairs) < 2:
            raise InputError("live_needs_two_cameras")
        self._used = [names.index(name) for name in pairs]
        self.rig = paired_rig(rig, pairs, {names[i]: sizes[i] for i in self._used})
        weights = find_weights(model or DEFAULT_MODEL)
        network = weights.load(device)
        self._tracker = Tracker(network, [tilt_of(camera, self.rig.up) for camera in self.rig])
        self._skeleton = skeleton_of(network.joints)
        self._bias = choose_bias(None, default_bias)
        if self._bias and not self._bias.serves(filmed_method(weights, in_3d=True, zeroed=False)):
            self._bias = None
        self.latencies_s = {name: self.rig[camera].latency_s for name, camera in pairs.items()}
        self._earlier: list[Keypoints] = []
        self._recent: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED)
        """The subject's pixels at each instant, and the same with the views that matching turned down."""

    def measure(self, pictures: Sequence[Picture | None], stamps_s: Sequence[float]) -> Moment:
        """From BGR pictures and their stamps on the rig's clock, in the order of `names`."""
        exposed_s = np.array(
            [stamps_s[i] - camera.latency_s for i, camera in zip(self._used, self.rig, strict=True)]
        )
        there = np.array([pictures[i] is not None for i in self._used])
        there &= np.abs(exposed_s - known_median(exposed_s[there])) < _STALE_S
        blocks = [
            [(time.monotonic(), picture)] if fresh and (picture := pictures[i]) is not None else []
            for i, fresh in zip(self._used, there, strict=True)
        ]
        joints, latest = self._skeleton.joints, []
        for frames, time_s in zip(self._tracker.step(blocks), exposed_s[:, None], strict=True):
            pixels = np.reshape(frames[0] if frames else [], (-1, len(joints), 2))
            latest.append(Keypoints(self._skeleton, time_s, np.zeros(len(pixels), np.int64), pixels))
        # The instant is the last at which every camera had exposed all of its rows.
        instant_s = (exposed_s - [camera.readout_s / 2 for camera in self.rig])[there].min(initial=np.inf)
        keypoints = [
            _at_instant(*each, instant_s)
            for each in zip(self.rig, self._earlier or latest, latest, strict=True)
        ]
        self._earlier = latest
        people = find_people(self.rig, keypoints)
        inside = [person for person in people if person.inside]
        if len(inside) != 1:
            self._recent.clear()
            return self._refused(Reason.TOO_FEW_VIEWS, len(inside))
        self._recent.append((inside[0].pixels(keypoints), best_seen(self.rig, keypoints, people)))
        matched, every_view = np.concatenate(self._recent, axis=2)
        try:
            cameras = inspect_cameras(self.rig, every_view, self._skeleton)
            # The instants are uneven, so they are given as a second apart: too far to judge a jump by.
            points = reconstruct_body(
                cameras, matched, np.arange(len(self._recent), dtype=float), self._skeleton, 0
            )
        except RigError as error:
            return self._refused(Reason.WEAK_GEOMETRY, 1, Note("refused", cause=error))
        readings = joint_angles(points)
        taken_deg = biases_deg(self._bias.bias, readings.definitions) if self._bias else {}
        corrected_deg = readings.degrees[-1] - [taken_deg.get(column, 0.0) for column in readings.columns]
        titles = [angle.title.lower() for angle in readings.definitions if taken_deg.keys() & angle.columns]
        notes = (*cameras.notes, Note("bias_live", angles=titles)) if titles else cameras.notes
        newest = zip(corrected_deg.tolist(), readings.reasons[-1], strict=True)
        angles = self._named([Reason(reason) if reason else degrees for degrees, reason in newest])
        return Moment(self.rig, joints, points.xyz_m[-1], angles, 1, notes)

    def _refused(self, reason: Reason, people_inside: int, *notes: Note) -> Moment:
        joints, angles = self._skeleton.joints, self._named([reason] * len(by_column(self._skeleton.angles)))
        return Moment(self.rig, joints, np.full((len(joints), 3), np.nan), angles, people_inside, notes)

    def _named(self, readings: Sequence[float | Reason]) -> dict[str, float | str]:
        return {
            column: reading.name.lower() if isinstance(reading, Reason) else reading
            for (column, angle), reading in zip(
                by_column(self._skeleton.angles).items(), readings, strict=True
            )
            if not angle.heading
        }


def _at_instant(camera: Camera, earlier: Keypoints, latest: Keypoints, instant_s: float) -> Keypoints:
    """Between a camera's last two pictures; or as in the last, where nobody can be followed between them."""
    first_s, last_s = earlier.time_s[0], latest.time_s[0]
    if first_s + camera.readout_s / 2 <= instant_s <= last_s < first_s + _LONGEST_STEP_S and first_s < last_s:
        frame, pixels = np.append(earlier.frame, latest.frame + 1), np.vstack([earlier.pixels, latest.pixels])
        both = Keypoints(latest.skeleton, np.array([first_s, last_s]), frame, pixels)
        if len((between := at_instants(both, np.array([instant_s]), camera)).frame) >= len(latest.frame):
            latest = between
    return replace(latest, time_s=np.zeros(1))
