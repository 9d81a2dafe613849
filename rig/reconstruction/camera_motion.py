"""Which cameras have moved or zoomed since they were calibrated, by the score test on people's keypoints.

The camera whose turn explains the most is left out, and the rest are tested again, until none has turned.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rig.model.skeleton import Skeleton, body_size
from rig.problems import Problem
from rig.reconstruction.keypoint_evidence import FEWEST_POINTS, keypoint_evidence, sampled_bodies
from rig.reconstruction.zoom import Zoom, least_common_zoom, likeliest_zoom, zoomed_in
from rig.signal.sampling import row_medians
from triangulate import Floats, Rig
from triangulate.changes import Evidence, Hypothesis
from triangulate.intersect import intersections, residuals_m
from triangulate.parameters import POSE, TURN

# The least pan or tilt that matters. A detector's bias by view can look like 1°, as in `balancing`'s cam03.
_LEAST_TURN_DEG = 2.0
# The least roll that matters. A body spans few degrees, so the same bias looks like a larger roll.
_LEAST_ROLL_DEG = 4.0
# In body sizes: rays that miss by more are beyond a linear test. It is a turn of 5° at 3 m.
_GROSS_MISS = 0.15
# In body sizes: rays that miss by more are a fault, though the test names none. Sound rigs stay under 0.06.
_UNSOUND_MISS = 0.1
# The share of a trial, at its end, that is also tested alone. The frames before a late knock outvote it.
# It leaves ten of the sampled frames.
_LAST_SHARE = 0.25


@dataclass(frozen=True)
class Findings:
    moved: Mapping[str, float]
    """By name, roughly how many degrees each is off. Where only two are left to disagree, both are named."""
    unchecked: tuple[str, ...]
    """Cameras that shared too little with the others to be judged."""
    least_turn_deg: float = _LEAST_TURN_DEG
    """About the smallest turn that this recording could show."""
    cause: Problem | None = None
    """What explains them, where that is known and is no movement."""
    zoomed: Mapping[str, float] = field(default_factory=dict)
    """By name, how many times larger than at calibration each camera's pictures are, or seem to be."""
    least_zoom: float | None = None
    """About the smallest share by which all cameras could have zoomed and this recording show it."""


def changes_by_person(
    rig: Rig, pixels: Floats, skeleton: Skeleton, rough_zooms: Mapping[str, float]
) -> tuple[Findings, Zoom | None]:
    """From (camera, frame, joint, 2) in order of time, NaN = unseen. The fit begins at `rough_zooms`."""
    moved: dict[str, float] = {}
    unchecked: tuple[str, ...] = ()
    while len(names := [name for name in rig.names if name not in (*moved, *unchecked)]) >= 2:
        own = pixels[np.isin(rig.names, names)]
        seen = np.isfinite(own[..., 0])
        shared = (seen & (seen.sum(axis=0) >= 2)).sum(axis=(1, 2))
        if shared.min() < FEWEST_POINTS:
            unchecked += tuple(
                name for name, count in zip(names, shared, strict=True) if count < FEWEST_POINTS
            )
            continue
        calibration, start = rig.select(names), zoomed_in(rig.select(names), rough_zooms)
        bodies = sampled_bodies(start, own, skeleton)
        if not (turned := _far_off(start, bodies, _GROSS_MISS)):
            whole = keypoint_evidence(calibration, start, bodies, skeleton.human)
            if zoom := likeliest_zoom(whole, names):
                # The fit's prior holds a large zoom back, so it is repeated from the zoom that was found.
                start = zoomed_in(calibration, zoom.factors)
                whole = keypoint_evidence(calibration, start, bodies, skeleton.human)
                zoom = likeliest_zoom(whole, names)
            # With no third view, a detector's drift over a part of the trial can look like a knock.
            if not (turned := _turned(whole, zoom)) and len(names) > 2:
                last = bodies[:, round((1 - _LAST_SHARE) * bodies.shape[1]) :]
                turned = _turned(keypoint_evidence(calibration, start, last, skeleton.human), zoom)
            # A camera that stands somewhere else inflates the variance that it is tested against.
            if not (turned or zoom):
                turned = _far_off(start, bodies, _UNSOUND_MISS)
        if not turned:
            return Findings(moved, unchecked, least_zoom=least_common_zoom(whole)), zoom
        camera, degrees = turned
        # Two cameras can show that they disagree, but not which of them moved.
        moved |= dict.fromkeys(names if len(names) == 2 else [names[camera]], degrees)
    return Findings(moved, (*unchecked, *names)), None


def _turned(evidence: Evidence, zoom: Zoom | None) -> tuple[int, float] | None:
    """The camera whose movement explains the most, and its turn in degrees, if that turn matters."""
    # A turn is counted in the least that matters about each axis. Two cameras hardly show a roll.
    axes = TURN if evidence.cameras > 2 else slice(2)
    least_rad = np.radians([_LEAST_TURN_DEG, _LEAST_TURN_DEG, _LEAST_ROLL_DEG])[axes]
    turns = [Hypothesis(evidence.basis([camera], axes) * least_rad) for camera in range(evidence.cameras)]
    slides = [Hypothesis(evidence.basis([camera], POSE)) for camera in range(evidence.cameras)]
    moves = turns + slides if evidence.cameras > 2 else turns
    # A zoom can pass for a movement, and a movement for a zoom. The one that explains more is taken first.
    if zoom and evidence.robust_test(zoom.change.hypothesis).excess() > evidence.likeliest(moves).excess():
        evidence = evidence.allowing(zoom.change.hypothesis)
    (camera,) = evidence.likeliest(moves).hypothesis.cameras
    turn = evidence.robust_test(turns[camera])
    if turn.excess() <= 0 or np.linalg.norm(turn.measured) <= 1:
        return None
    return camera, float(np.degrees(np.linalg.norm(turn.measured * least_rad)))


def _far_off(rig: Rig, bodies: Floats, most_miss: float) -> tuple[int, float] | None:
    """If the rays are far from meeting: the camera without which they meet best, and its miss in degrees."""
    rays, origins_m = rig.rays(bodies), rig.positions_m

    def points_without(camera: int | None) -> Floats:
        kept = np.arange(len(rig)) != camera
        return intersections(origins_m[kept], rays[kept])

    def miss_without(camera: int | None) -> float:
        """The median miss of the worst of the other cameras, in body sizes."""
        points_m = points_without(camera)
        misses_m = row_medians(residuals_m(origins_m, rays, points_m).reshape(len(rig), -1))
        size_m = body_size(points_m)
        return float(np.nanmax(misses_m[np.arange(len(rig)) != camera]) / size_m) if size_m else np.nan

    if not miss_without(None) > most_miss:
        return None
    worst = int(np.nan_to_num([miss_without(camera) for camera in range(len(rig))], nan=np.inf).argmin())
    towards = points_without(worst if len(rig) > 2 else None) - origins_m[worst]
    angles = np.arctan2(
        np.linalg.norm(np.cross(towards, rays[worst]), axis=-1), np.vecdot(towards, rays[worst])
    )
    return worst, float(np.degrees(row_medians(angles.reshape(1, -1))[0]))
