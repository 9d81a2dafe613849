"""Angles through a trial: every gap with its reason, no jump of 360°, and an SD for each reading."""

from dataclasses import replace

import numpy as np

from rig.anatomy.bodies import with_own_axes
from rig.kinematics.formulas import never_measured, pose_angles, systematic_sd_deg
from rig.kinematics.uncertainty import spread
from rig.model.angles import Angle, Angles, by_column
from rig.model.motion import Points
from rig.model.reasons import Reason, Reasons
from rig.signal.sampling import runs
from triangulate import Floats

# No joint turns this far between two frames, so such a step crossed the seam of the angle's range.
_SEAM_STEP_DEG = 300.0
_BESIDE_SEAM_DEG = 45.0


def joint_angles(points: Points) -> Angles:
    """Every angle of one person's trial."""
    points = replace(points, skeleton=with_own_axes(points.skeleton, points.xyz_m))
    if points.up is None:
        points = replace(points, skeleton=points.skeleton.without_vertical())
    angles = points.skeleton.angles
    degrees, reasons = _gated(points)
    sd_deg, weak = spread(points, reasons == Reason.MEASURED)
    reasons[(reasons == Reason.MEASURED) & weak] = Reason.WEAK_GEOMETRY
    if points.views:
        least_deg, most_deg = np.reshape([a.possible_deg for a in by_column(angles).values()], (-1, 2)).T
        impossible = (degrees < least_deg) | (degrees > most_deg)
        reasons[(reasons == Reason.MEASURED) & impossible] = Reason.IMPLAUSIBLE
    degrees[reasons != Reason.MEASURED] = np.nan
    for angle, series, why in zip(by_column(angles).values(), degrees.T, reasons.T, strict=True):
        mend_seam(angle, series, why)
    sd_deg[np.isnan(degrees)] = np.nan
    detected = points.views is not None or not points.skeleton.from_markers
    systematic_deg = systematic_sd_deg(points.xyz_m, points.skeleton, points.up, detected)
    cutoff_hz = points.views.cutoff_hz if points.views else 0.0
    return Angles(angles, degrees, reasons, np.hypot(sd_deg, systematic_deg), sd_deg, cutoff_hz)


def _gated(points: Points) -> tuple[Floats, Reasons]:
    """(frame, column) degrees and reasons. An angle that lacks a point takes that point's reason."""
    degrees, reasons = pose_angles(points.xyz_m, points.skeleton, points.up)
    absent = np.isnan(points.xyz_m.sum(axis=-1))
    gaps = np.where(points.reasons, points.reasons, Reason.MISSING_KEYPOINT)
    for index, (column, angle) in enumerate(by_column(points.skeleton.angles).items()):
        if never_measured(angle, points.up):
            continue
        needed = points.skeleton.needed(angle, angle.sides[column])
        # With every point there and still no value, two of them coincide.
        why = np.where(reasons[:, index], reasons[:, index], Reason.SINGULAR_POSE)
        for joint in needed or ():
            why = np.where(absent[:, joint], gaps[:, joint], why)
        why = why if needed else np.full_like(why, Reason.MISSING_KEYPOINT)
        reasons[:, index] = np.where(np.isnan(degrees[:, index]), why, reasons[:, index])
    return degrees, reasons


def mend_seam(angle: Angle, degrees: Floats, reasons: Reasons) -> None:
    """Take the jumps of 360° out of one column, in place."""
    seen = np.isfinite(degrees)
    if angle.heading:
        degrees[seen] = np.unwrap(degrees[seen] - degrees[seen][:1], period=360)
    elif (abs(np.diff(degrees)) > _SEAM_STEP_DEG).any():
        if angle.top_deg > 180:
            # An arm raised across the chest goes from -89° to 269°, which is no greater abduction.
            beyond = degrees > angle.top_deg - _BESIDE_SEAM_DEG
            degrees[beyond], reasons[beyond] = np.nan, Reason.SINGULAR_POSE
        else:
            for start, stop in runs(seen):
                unwrapped = np.unwrap(degrees[start:stop], period=360)
                degrees[start:stop] = unwrapped - 360 * np.round(np.median(unwrapped) / 360)
