"""How right a rig from people is, by quantities that its fit did not minimise.

A detector's bias persists, so such a fit can lower its reprojection error, even in held-out frames, while
the rig stays wrong.
"""

from dataclasses import dataclass

import numpy as np

from rig.association.detector import SAME_SPOT
from rig.calibration import room
from rig.calibration.checks import focal_sds
from rig.calibration.held_out import rms
from rig.calibration.people.correspondence import repeat_weights
from rig.calibration.people.crowd import FEWEST_BODIES, Crowd, medians, residuals
from rig.model.skeleton import body_size, lengths
from rig.signal.vectors import between_deg
from rig.tracking.people import LONGEST_GAP_S
from triangulate import Floats, Rig, parameters
from triangulate.rigid import misses_after_alignment, rotation_deg

# The covariance is propagated by this many Monte Carlo draws, which gives an RMS to about a tenth.
_DRAWS = 24


@dataclass(frozen=True)
class RigDifference:
    """The RMS difference between two calibrations."""

    rotation_deg: float
    """Of the worst camera against each of the others."""
    position_mm: float
    """Of the people's joints, after the best change of axes and scale."""
    joint_deg: float
    """Of the angles at knees and elbows. NaN for a skeleton that has none."""


@dataclass(frozen=True)
class PeopleCameraChecks:
    name: str
    shared_views: int
    """Bodies that it saw together with another camera."""
    coverage: float
    distance_m: float
    residual: float
    """The median, in body sizes. It shows a camera that is plainly wrong, and no more than that."""
    focal_sd: float
    lens_given: bool
    started_late_s: float


@dataclass(frozen=True)
class PeopleChecks:
    people: int
    spots: float
    """How many places, half a metre apart, people were seen at."""
    halves_deg: float
    halves_mm: float
    expected_deg: float
    expected_mm: float
    expected_joint_deg: float
    limb_change: float
    """The usual share by which limbs change their length from spot to spot. NaN with one spot."""
    limb_change_mm: float
    floor_tilt_sd_deg: float
    cameras: tuple[PeopleCameraChecks, ...]


def difference(rig: Rig, crowd: Crowd, pairs: list[tuple[Rig, Rig]]) -> RigDifference:
    """Over these pairs of calibrations, when they read what `rig` would see of the crowd without noise."""
    pixels = np.where(np.isfinite(crowd.pixels), rig.project(rig.triangulate(crowd.pixels)), np.nan)
    # Two cameras that face each other place a bystander at their edge anywhere.
    views = np.isfinite(pixels[..., 0]).sum(axis=0)
    pixels[:, views < min(3, np.median(views[views > 0]))] = np.nan
    rigid = crowd.skeleton.rigid
    hinges = np.array([(a, b, d) for a, b in rigid for c, d in rigid if b == c], int).reshape(-1, 3)
    turns_deg, apart_m, joints_deg = [], [], []
    for first, second in pairs:
        turns = [a.rotation.T @ b.rotation for a, b in zip(first, second, strict=True)]
        turns_deg.append([[rotation_deg(a @ b.T) for a in turns] for b in turns])
        a, b = first.triangulate(pixels), second.triangulate(pixels)
        both = np.isfinite(a + b)[..., 0]
        spreads = [np.sqrt(points[both].var(axis=0).sum()) for points in (a, b)]
        apart_m.append(rms(misses_after_alignment(a[both] * spreads[1] / spreads[0], b[both])))
        bends = [between_deg(*np.diff(points[:, hinges], axis=2).transpose(2, 3, 0, 1)) for points in (a, b)]
        joints_deg.append(rms(bends[0] - bends[1]))
    worst_deg = np.sqrt(np.square(turns_deg).mean(axis=0).sum(axis=0).max() / (len(rig) - 1))
    return RigDifference(float(worst_deg), 1e3 * rms(np.array(apart_m)), rms(np.array(joints_deg)))


def expected_difference(rig: Rig, crowd: Crowd) -> RigDifference:
    """How far the rig is expected to lie from the truth, by its covariance."""
    assert rig.covariance is not None
    random, mean = np.random.default_rng(0), np.zeros(len(rig.covariance))
    draws = random.multivariate_normal(mean, rig.covariance, _DRAWS, check_valid="ignore", method="eigh")
    steps = draws.reshape(_DRAWS, len(rig), -1)
    return difference(rig, crowd, [(parameters.stepped_rig(rig, step), rig) for step in steps])


def spots(rig: Rig, crowd: Crowd) -> float:
    xyz_m = rig.triangulate(crowd.pixels[:, :, crowd.skeleton.matched])
    centres_m = np.nanmedian(xyz_m, axis=1, keepdims=True)
    return float(repeat_weights(centres_m, 2 * SAME_SPOT * body_size(xyz_m)).sum())


def limb_change(rig: Rig, crowd: Crowd) -> tuple[float, float]:
    """The SD of limbs' lengths from place to place, as a share and in millimetres."""
    xyz_m = rig.triangulate(crowd.pixels)
    limbs_m, matched = lengths(xyz_m, crowd.skeleton.rigid), xyz_m[:, crowd.skeleton.matched]
    if not np.isfinite(limbs_m).any():
        return np.nan, np.nan
    # The room is cut into cells that are two spots wide, about a metre.
    centres = np.nanmedian(matched, axis=1) / (4 * SAME_SPOT * body_size(matched))
    cell = np.unique(np.rint(centres - np.median(centres, axis=0)), axis=0, return_inverse=True)[1].ravel()
    # Only an unbroken path is surely one person's.
    order = np.lexsort((crowd.tick, crowd.person))
    broken = (np.diff(crowd.person[order]) != 0) | (np.diff(crowd.time_s[crowd.tick[order]]) > LONGEST_GAP_S)
    broken |= np.linalg.norm(np.diff(centres[order], axis=0), axis=1) > 1 / 2
    changes: list[float] = []
    for path in np.split(order, np.flatnonzero(broken) + 1):
        ratios = medians(limbs_m[path] / medians(limbs_m[path].T))
        visited = np.flatnonzero(np.bincount(cell[path], np.isfinite(ratios)) >= FEWEST_BODIES)
        if len(visited) > 1 and np.ptp(centres[path], axis=0).max() > 1:
            there = np.array([np.nanmedian(ratios[cell[path] == place]) for place in visited])
            changes += [*np.abs(there - there.mean()) * np.sqrt(len(there) / (len(there) - 1))]
    # A normal distribution's SD is 1.48 times its median absolute deviation.
    change = 1.48 * float(np.median(changes)) if changes else np.nan
    return change, 1e3 * change * float(np.nanmedian(limbs_m))


def camera_checks(
    rig: Rig, crowd: Crowd, offsets_s: Floats, given: list[bool]
) -> tuple[PeopleCameraChecks, ...]:
    errors, focal_sd = medians(residuals(rig, crowd)[0]), focal_sds(rig)
    middle_m = np.nanmedian(rig.triangulate(crowd.pixels), axis=(0, 1))
    return tuple(
        PeopleCameraChecks(
            camera.name,
            int(crowd.seen[index].sum()),
            float((room.cells(crowd.pixels[index], camera.lens.picture_size) > 0).mean()),
            float(np.linalg.norm(camera.position_m - middle_m)),
            float(errors[index]),
            float(focal_sd[index]),
            given[index],
            float(offsets_s[index] - offsets_s[0]),
        )
        for index, camera in enumerate(rig)
    )
