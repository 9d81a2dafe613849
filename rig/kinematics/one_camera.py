"""Flexion angles in the plane of one camera's picture. No depth is guessed: what needs it is refused."""

import numpy as np

from rig.kinematics import picture
from rig.kinematics.picture import SEGMENTS, Flat
from rig.kinematics.scatter import jitter_variance, smoothing_gain
from rig.kinematics.series import mend_seam
from rig.model.angles import Angle, Angles, Hinge, by_column
from rig.model.motion import PicturePoints
from rig.model.reasons import Reason, Reasons
from rig.model.skeleton import Skeleton
from rig.signal.sampling import rate_of, runs
from rig.signal.smoothing import smooth
from rig.signal.vectors import wrapped_deg
from triangulate import Bools, Floats

MAX_OBLIQUITY_DEG = 30.0
"""At this angle forward distances shrink by 13%, which alone bends a reading by up to 4° a segment."""
MIN_LENGTH_RATIO = 0.8
"""A segment that looks shorter is over 37° out of the picture's plane."""

# A level limb that looks shorter points more sideways than forwards, where 3D refuses it too.
_LEAST_LEVEL_RATIO = 0.7
_STEP_PX = 1e-4


def picture_angles(
    pixels: Floats, time_s: Floats, skeleton: Skeleton, cutoff_hz: float
) -> tuple[Angles, PicturePoints]:
    """One person's unsmoothed (frame, joint, 2) keypoints -> their angles, and how they stood."""
    skeleton = skeleton.without_vertical()
    rate_hz, joints, columns = rate_of(time_s), skeleton.joints, by_column(skeleton.angles)
    smoothed = smooth(pixels, rate_hz, cutoff_hz)
    pose = picture.flat_pose(smoothed, joints)
    variance = jitter_variance(pixels) * smoothing_gain(np.isfinite(pixels[..., 0]), time_s, cutoff_hz)
    variances = dict(zip(joints, variance.T if len(time_s) > 3 else variance.T * np.nan, strict=True))
    degrees, sd_deg, systematic_deg = np.full((3, len(time_s), len(columns)), np.nan)
    reasons = np.full(degrees.shape, Reason.NOT_OBSERVABLE, np.uint8)
    with np.errstate(invalid="ignore", divide="ignore"):
        trunk_px = picture.trunk_length_px(pose, rate_hz)
        obliquity = picture.obliquity_deg(pose, trunk_px, rate_hz)
        facing = picture.facing(pose, trunk_px, obliquity, rate_hz)
        for index, (column, angle) in enumerate(columns.items()):
            if (hinge := angle.hinge) is None:
                continue
            side, (least_deg, most_deg) = angle.sides[column], angle.possible_deg
            value = hinge_deg(pose, side, angle, facing)
            ratios = [picture.length_ratio(pose, side, s, trunk_px) for s in (hinge.upper, hinge.lower)]
            foreshortened = np.minimum(*ratios) < MIN_LENGTH_RATIO
            impossible = (value < least_deg) | (value > most_deg)
            gates = {
                Reason.MISSING_KEYPOINT: np.isnan(ratios[0] + ratios[1] + obliquity),
                Reason.OBLIQUE_VIEW: obliquity > MAX_OBLIQUITY_DEG,
                Reason.FORESHORTENED: foreshortened,
                Reason.FACING_UNKNOWN: np.isnan(facing),
                Reason.OUT_OF_PLANE: impossible | (angle.top_deg > 180) & _raised_sideways(value, ratios[1]),
            }
            reasons[:, index] = np.select(list(gates.values()), list(gates))
            degrees[:, index] = np.where(reasons[:, index], np.nan, value)
            mend_seam(angle, degrees[:, index], reasons[:, index])
            sd_deg[:, index] = _sd_deg(pose, side, hinge, variances)
            flat = angle.picture_sd_deg
            flat_deg = flat(value) if callable(flat) else flat
            systematic_deg[:, index] = np.hypot(
                flat_deg, np.hypot(angle.definition_sd_deg, angle.detector_sd_deg)
            )
    systematic_deg = np.hypot(systematic_deg, _add_models(skeleton.angles, degrees, reasons))
    sd_deg[reasons != Reason.MEASURED] = np.nan
    readings = Angles(skeleton.angles, degrees, reasons, np.hypot(sd_deg, systematic_deg), sd_deg, cutoff_hz)
    return readings, PicturePoints(skeleton, smoothed, obliquity, facing, pixels)


def hinge_deg(pose: Flat, side: str, angle: Angle, facing: Floats) -> Floats:
    """One angle with no gate at all."""
    assert angle.hinge
    degrees = facing * angle.hinge.sense * _turn_deg(pose, side, angle.hinge) - angle.hinge.zero_deg
    return wrapped_deg(degrees, angle.top_deg)


def _raised_sideways(degrees: Floats, length_ratio: Floats) -> Bools:
    """Where a limb is above the level, and pointed at the lens on its way up or down.

    Overhead it lies in the picture's plane again, and looks just as if it had been raised forwards.
    """
    sideways, known = np.zeros(len(degrees), np.bool_), np.flatnonzero(np.isfinite(degrees + length_ratio))
    lowness, ratio = np.cos(np.radians(degrees[known])), length_ratio[known]
    # From each known frame to the next. A leap past the level, while the limb was hidden, shows nothing.
    unshown = np.pad(
        (np.minimum(ratio[1:], ratio[:-1]) < _LEAST_LEVEL_RATIO) | (abs(np.diff(lowness)) > 1.4), 1
    )
    for start, stop in runs(lowness < 0):
        sideways[known[start:stop]] = unshown[start] or unshown[stop]
    return sideways


def _add_models(angles: tuple[Angle, ...], degrees: Floats, reasons: Reasons) -> Floats:
    """Add each hinge's modelled part in place, and return its SD. It needs both sides' readings."""
    columns, sd_deg = list(by_column(angles)), np.zeros(degrees.shape)
    for angle in angles:
        if angle.hinge and angle.hinge.model:
            both = [columns.index(column) for column in angle.columns]
            added_deg, error_deg = angle.hinge.model(degrees[:, both].mean(axis=1, keepdims=True))
            why = np.where(reasons[:, both], reasons[:, both], reasons[:, both[::-1]])
            reasons[:, both] = np.where(np.isnan(added_deg) & (why == 0), Reason.OUTSIDE_MODEL, why)
            degrees[:, both] += added_deg
            sd_deg[:, both] = error_deg
    return sd_deg


def _turn_deg(pose: Flat, side: str, hinge: Hinge) -> Floats:
    upper = picture.segment(pose, side, hinge.upper)
    if hinge.upper == "trunk":
        # The trunk line runs down the middle, but the far side is often hidden.
        both = picture.segment(pose, "left", "trunk") + picture.segment(pose, "right", "trunk")
        upper = np.where(np.isnan(both), upper, both)
    return picture.turn_deg(upper, picture.segment(pose, side, hinge.lower))


def _sd_deg(pose: Flat, side: str, hinge: Hinge, variances: dict[str, Floats]) -> Floats:
    parts = {*SEGMENTS[hinge.upper][:2], *SEGMENTS[hinge.lower][:2]}
    turn = _turn_deg(pose, side, hinge)
    total = np.zeros(len(turn))
    for joint in (joint for joint in variances if joint.partition("_")[2] in parts):
        for nudge in np.eye(2) * _STEP_PX:
            change = _turn_deg({**pose, joint: pose[joint] + nudge}, side, hinge) - turn
            total += (wrapped_deg(change) / _STEP_PX) ** 2 * variances[joint]
    return np.sqrt(total)
