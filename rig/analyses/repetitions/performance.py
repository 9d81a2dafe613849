"""One take of an exercise, from any source, and the body's own axes in which it is studied."""

from dataclasses import dataclass, field, replace

import numpy as np

from rig.anatomy.angles import HIPS, SHOULDERS
from rig.errors import InputError
from rig.signal.sampling import bridge
from triangulate import Floats

RATE_HZ = 30.0
"""Every take is brought to this rate, so that speed and smoothness don't depend on the sensor's."""

LONGEST_BRIDGE_S = 0.25
"""A dropout this short hides nothing from a 1 Hz filter. A longer one stays a gap."""

LONGEST_TAKE_S = 4 * 3600.0

HEAD_HANDS = ("head", "left_hand", "right_hand")

_STAND_INS = {"head": "nose", "left_hand": "left_wrist", "right_hand": "right_wrist"}


class Unusable(InputError):
    """A take can't be cut or scored. The message is the reason, as a clause."""


def find_joint(joints: tuple[str, ...], joint: str) -> int | None:
    """Where a joint is. The nose and wrists stand in for a head and hands that the skeleton lacks."""
    found = [name for name in (joint, _STAND_INS.get(joint)) if name in joints]
    return joints.index(found[0]) if found else None


@dataclass(frozen=True, eq=False)
class Performance:
    """A person's joints through one take, on right-handed axes. A gap is NaN."""

    name: str
    joints: tuple[str, ...]
    time_s: Floats
    """(frame,), rising."""
    xyz_m: Floats
    """(frame, joint, 3)"""
    up: Floats | None = None
    """The vertical, where the source knows it."""
    quaternions: Floats | None = None
    """(frame, joint, 4) as x, y, z, w: world from joint."""
    source: str = "points"
    """`kinect`, `headset` or `points`. Their joints' axes differ, so orientations don't carry over."""
    angles_deg: dict[str, Floats] = field(default_factory=dict)
    """(frame,) by name, for a trial whose angles were measured."""
    exercise: str | None = None
    """What its folder or label says that it is."""

    def has(self, *joints: str) -> bool:
        columns = [find_joint(self.joints, joint) for joint in joints]
        return all(c is not None and np.isfinite(self.xyz_m[:, c]).any() for c in columns)

    def centre_m(self, *joints: str) -> Floats:
        """(frame, 3): the mean of the named joints."""
        return np.asarray(self.xyz_m[:, self._columns(joints)].mean(axis=1))

    def only(self, joints: tuple[str, ...]) -> "Performance":
        """The take as a sensor of just these joints would have seen it."""
        columns = self._columns(joints)
        return replace(
            self,
            joints=joints,
            xyz_m=self.xyz_m[:, columns],
            quaternions=None if self.quaternions is None else self.quaternions[:, columns],
            angles_deg={} if joints == HEAD_HANDS else self.angles_deg,
        )

    def _columns(self, joints: tuple[str, ...]) -> list[int]:
        columns = [find_joint(self.joints, joint) for joint in joints]
        if missing := [joint for joint, column in zip(joints, columns, strict=True) if column is None]:
            raise Unusable("take_lacks_joints", missing=missing)
        return [column for column in columns if column is not None]


def at_standard_rate(recording: Performance) -> Performance:
    """The take at `RATE_HZ`."""
    if len(recording.time_s) < 2:
        raise Unusable("take_too_short")
    span_s = recording.time_s[-1] - recording.time_s[0]
    if span_s > LONGEST_TAKE_S:
        raise Unusable("take_too_long", span_s=span_s)
    if (period_s := np.median(np.diff(recording.time_s))) > LONGEST_BRIDGE_S:
        raise Unusable("take_frames_too_far_apart", period_s=period_s)
    time_s = recording.time_s[0] + np.arange(int(span_s * RATE_HZ + 1e-6) + 1) / RATE_HZ

    def regular(values: Floats) -> Floats:
        return bridge(values, recording.time_s, time_s, LONGEST_BRIDGE_S)

    return replace(
        recording,
        time_s=time_s,
        xyz_m=regular(recording.xyz_m),
        quaternions=None if recording.quaternions is None else regular(_unbroken(recording.quaternions)),
        angles_deg={name: regular(values) for name, values in recording.angles_deg.items()},
    )


def on_body_axes(recording: Performance) -> Performance:
    """The take with x to the person's right, y forward and z up, about their usual place.

    Nothing is left of the sensor's place or heading, nor of its tilt if the trunk is seen.
    """
    from scipy.spatial.transform import Rotation

    origin_m, body_from_world = _body_axes(recording)
    quaternions = recording.quaternions
    if quaternions is not None:
        x, y, z, w = Rotation.from_matrix(body_from_world).as_quat()
        # The product as a matrix, which lets gaps through and keeps each series' sign.
        quaternions = quaternions @ np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]).T
    xyz_m = (recording.xyz_m - origin_m) @ body_from_world.T
    return replace(recording, xyz_m=xyz_m, up=np.array([0.0, 0.0, 1.0]), quaternions=quaternions)


def _body_axes(recording: Performance) -> tuple[Floats, Floats]:
    """The origin, and a matrix whose rows are right, forward and up."""
    at = recording.centre_m
    if recording.has(*HIPS, *SHOULDERS):
        origin_m, up = at(*HIPS), _typical(at(*SHOULDERS) - at(*HIPS))
        right = _typical(at(HIPS[1], SHOULDERS[1]) - at(HIPS[0], SHOULDERS[0]))
    elif recording.has(*HEAD_HANDS) and recording.up is not None:
        origin_m, up, right = at("head"), recording.up, _typical(at("right_hand") - at("left_hand"))
    else:
        raise Unusable("take_without_body")
    forward = np.cross(up, right)
    if not np.linalg.norm(forward) > 1e-6:
        raise Unusable("take_sides_coincide")
    axes = np.array([np.cross(forward, up), forward, up])
    return _typical(origin_m), axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _typical(vectors: Floats) -> Floats:
    """A mean without the farthest fifth. Unlike a median by axis, it is the same on any axes."""
    seen = vectors[np.isfinite(vectors).all(axis=1)]
    if not len(seen):
        raise Unusable("take_axes_unseen")
    distances = np.linalg.norm(seen - seen.mean(axis=0), axis=1)
    return np.asarray(seen[distances <= np.quantile(distances, 0.8) + 1e-9].mean(axis=0))


def _unbroken(quaternions: Floats) -> Floats:
    """Choose between q and -q so that no series jumps. An all-zero quaternion is a gap."""
    result = np.full_like(quaternions, np.nan)
    for joint in range(quaternions.shape[1]):
        seen = np.linalg.norm(quaternions[:, joint], axis=1) > 0.5
        series = quaternions[seen, joint]
        series[1:] *= np.cumprod(np.where((series[1:] * series[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
        result[seen, joint] = series
    return result
