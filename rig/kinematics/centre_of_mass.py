"""The whole body's centre of mass through a trial, with its SD. It is modelled: see `anatomy/segments.py`."""

import numpy as np

from rig.anatomy.segments import centre_of_mass
from rig.kinematics.scatter import jitter_variance, smoothing_gain
from rig.model.motion import Points, Series

_TABLE_SD_M = 0.012
"""On each axis, how far the table's centre lies from a marker lab's, given true joint centres."""
_DETECTOR_SD_M = 0.018
"""On each axis, for a pose network's hips and shoulders lying some 2 cm from the joints in every view."""


def centre_series(points: Points) -> Series | None:
    """(frame, 3) in metres, in the axes of the points. None if no frame shows enough of a person."""
    if not points.skeleton.human:
        return None
    centre_m, unseen_sd_m = centre_of_mass(points.xyz_m, points.joints, points.time_s)
    if np.isnan(centre_m).all():
        return None
    unsmoothed_m, gain = centre_m, np.ones((len(centre_m), 1))
    if views := points.views:
        unsmoothed_m = centre_of_mass(points.unsmoothed_m, points.joints, points.time_s)[0]
        gain = smoothing_gain(np.isfinite(centre_m[:, :1]), points.time_s, views.cutoff_hz)
    detected = views is not None or not points.skeleton.from_markers
    variance_m2 = jitter_variance(unsmoothed_m[:, None]) * gain + unseen_sd_m[:, None] ** 2
    variance_m2 += _TABLE_SD_M**2 + detected * _DETECTOR_SD_M**2
    return Series(centre_m, np.repeat(np.sqrt(variance_m2), 3, axis=1))
