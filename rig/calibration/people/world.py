"""What a rig from people lacks at first: its scale, from a tape or a height, and its floor, from the feet."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.linalg import norm

from rig.association.detector import DETECTOR_ERROR
from rig.calibration.people.crowd import FEWEST_BODIES, Crowd
from rig.errors import InputError
from rig.model.skeleton import Skeleton, body_size
from rig.signal.vectors import unit
from triangulate import Floats, Rig
from triangulate.rigid import motion

# As a share of stature: from the ankle to the shoulder (Drillis and Contini 1966).
_ANKLE_TO_SHOULDER = 0.779
# As a share of stature: from the floor to the ankle, from the same source.
_ANKLE = 0.039
# A body is upright if ankles and shoulders are this share of their segments' lengths apart, as in a walk.
_UPRIGHT = 0.93
# The prior of the floor's tilt against the upright bodies' axis, since people lean by about 3°.
_LEAN_SD_RAD = 0.05


@dataclass(frozen=True, eq=False)
class Floor:
    world_from_floor: Floats
    tilt_sd_deg: float


def scaled(rig: Rig, factor: float) -> Rig:
    """The rig at this many times its size, without its covariance."""
    return Rig(tuple(replace(camera, translation_m=camera.translation_m * factor) for camera in rig), rig.up)


def check_measurable(skeleton: Skeleton) -> None:
    if not _legs(skeleton):
        raise InputError("height_needs_joints")


def statures(rig: Rig, crowd: Crowd) -> list[tuple[float, float]]:
    """Each person's standing height, and the seconds for which they were seen. The best seen comes first."""
    if not _legs(crowd.skeleton):
        return []
    segments = _segments(rig.triangulate(crowd.pixels)[:, _legs(crowd.skeleton)])
    found = []
    for person in np.unique(crowd.person):
        whole = (crowd.person == person) & np.isfinite(segments).all(axis=1)
        if whole.any():
            height = float(np.median(segments[whole], axis=0).sum() / _ANKLE_TO_SHOULDER)
            found.append((crowd.seen[:, whole].sum(), height, float(whole.sum() * crowd.time_s[1])))
    return [(height, seconds) for _, height, seconds in sorted(found, reverse=True)]


def floor_under(rig: Rig, crowd: Crowd) -> Floor | None:
    """The plane of the lower ankle of those who are upright. Where that leaves it open, they are plumb."""
    if not _legs(crowd.skeleton):
        return None
    xyz_m = rig.triangulate(crowd.pixels)
    chain = xyz_m[:, _legs(crowd.skeleton)]
    axes, reach = chain[:, :, -1].mean(axis=1) - chain[:, :, 0].mean(axis=1), _segments(chain).sum(axis=1)
    upright = norm(axes, axis=-1) > _UPRIGHT * reach
    if upright.sum() < FEWEST_BODIES:
        return None
    up, ankles = unit(np.median(unit(axes[upright].T).T, axis=0)), chain[upright, :, 0]
    weights = crowd.only(upright).weights(rig)
    sd = DETECTOR_ERROR * body_size(xyz_m[:, crowd.skeleton.matched])
    lower = ankles[np.arange(len(ankles)), (ankles @ up).argmin(axis=1)]
    middle, level = np.median(lower, axis=0), np.linalg.svd(up[None])[2][1:]
    design, heights = (
        np.column_stack([(lower - middle) @ level.T, np.ones(len(lower))]),
        (lower - middle) @ up,
    )
    # The plane is fitted by iteratively reweighted least squares, under Cauchy's loss.
    plane = np.zeros(3)
    for _ in range(10):
        weighted = design.T * weights / (sd**2 + (heights - design @ plane) ** 2)
        covariance = np.linalg.inv(weighted @ design + np.diag([1, 1, 0]) / _LEAN_SD_RAD**2)
        plane = covariance @ weighted @ heights
    origin = middle + (plane[2] - _ANKLE * np.median(reach[upright]) / _ANKLE_TO_SHOULDER) * up
    up = unit(up - plane[:2] @ level)
    # x points away from the first camera's side of the room.
    away = unit(np.cross(np.cross(up, origin - rig.positions_m[0]), up))
    tilt_sd_deg = float(np.degrees(np.sqrt(covariance[0, 0] + covariance[1, 1])))
    return Floor(motion(np.column_stack([away, np.cross(up, away), up]), origin), tilt_sd_deg)


def _legs(skeleton: Skeleton) -> list[list[int]]:
    """For each side: ankle, knee, hip and shoulder. Empty unless both are whole."""
    below, above = dict(skeleton.rigid), dict(zip(*skeleton.girdles, strict=True)) if skeleton.girdles else {}
    legs = [
        [below[knee], knee, hip, above[hip]]
        for hip, knee in skeleton.thighs
        if knee in below and hip in above
    ]
    return legs if len(legs) == 2 else []


def _segments(chain: Floats) -> Floats:
    """(body, side, ankle to shoulder, 3) -> (body, 3): the lengths of shank, thigh and mid-trunk."""
    steps = np.diff(chain, axis=2)
    legs, trunk = norm(steps[:, :, :2], axis=-1).mean(axis=1), norm(steps[:, :, 2].mean(axis=1), axis=-1)
    return np.column_stack([legs, trunk])
