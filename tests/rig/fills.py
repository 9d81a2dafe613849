"""Gaps, filled and smoothed as other tools do before they export their points."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, filtfilt

from rig.anatomy import skeleton_of
from rig.model.motion import given_points
from rig.signal.sampling import resample

RATE_HZ = 60
FILLS = ("held", "zeros", "line", "spline")


def at_60_hz(points):
    """Only the joints, as a markerless tool has them."""
    time_s = np.arange(0, points.time_s[-1], 1 / RATE_HZ)
    drawn = [
        i for i, joint in enumerate(points.joints) if i in points.skeleton.drawn or joint.endswith("toe")
    ]
    xyz_m = resample(points.xyz_m[:, drawn], points.time_s, time_s)
    return given_points(skeleton_of(points.joints[i] for i in drawn), time_s, xyz_m, points.up)


def smoothed(points, order=2):
    """By Pose2Sim's default filter."""
    return replace(points, xyz_m=filtfilt(*butter(order, 6, fs=RATE_HZ), points.xyz_m, axis=0))


def filled(points, fill, joints, start, stop):
    xyz_m, lost = points.xyz_m.copy(), [points.joints.index(joint) for joint in joints]
    kept = np.r_[:start, stop : len(xyz_m)]
    xyz_m[start:stop, lost] = {
        "held": lambda: xyz_m[start - 1, lost],
        "zeros": lambda: 0,
        "line": lambda: np.linspace(xyz_m[start - 1, lost], xyz_m[stop, lost], stop - start + 2)[1:-1],
        "spline": lambda: CubicSpline(kept, xyz_m[kept][:, lost])(np.arange(start, stop)),
    }[fill]()
    return replace(points, xyz_m=xyz_m)
