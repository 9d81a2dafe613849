"""Where a body's points should be, given that it is rigid and can't jump. Both are learnt from the trial."""

from dataclasses import dataclass

import numpy as np

from rig.model.skeleton import Skeleton, lengths
from rig.signal.robust import robust_sd
from rig.signal.sampling import rate_of, row_medians, running_median
from triangulate import Floats, Ints
from triangulate.arrays import norms

_WINDOW_S = 0.25
"""The span of the running medians that make a track. A limb can't go far and come back in half of it."""
_OWN_SHARE = 0.6
"""The share of the rays' SD that a point doesn't share with its neighbours in time and along the body. Set on
half of `few_cameras`."""
_TRAVEL_SHARE = 0.1
"""A track's own SD, as a share of the way that it goes in a window. Set on simulated kicks and on walks."""
_ACCELERATION_M_S2 = 9.81
"""The SD of a joint's acceleration, which bends its path between two frames. Gravity's is its usual size."""


@dataclass(frozen=True, eq=False)
class Expectation:
    noise_m: float
    """The SD of the trial's rays."""
    segments: Ints
    """(segment, 2): the joints at their ends."""
    xyz_m: Floats
    """(frame, joint, 3): the points that it was learnt from."""
    track_m: Floats
    """The same, without their jumps."""
    track_sd_m: Floats
    """(frame, joint): how far a sound point lies from its track, along each axis."""
    length_m: Floats
    """(segment,)"""
    length_sd_m: Floats

    def jump_chi2(self, xyz_m: Floats, frame: Ints, joint: Ints) -> Floats:
        """(point,): the squared distances of these (point, 3) places from their tracks, in SDs."""
        jump_m = norms(xyz_m - self.track_m[frame, joint])
        return np.asarray(np.nan_to_num(jump_m / self.track_sd_m[frame, joint]) ** 2)

    def stretch_chi2(self, xyz_m: Floats, frame: Ints, joint: Ints) -> Floats:
        """(point,): the sum of the squared changes of length, in SDs, of the segments that end at each."""
        point, place = np.divmod(np.flatnonzero(joint[:, None] == self.segments.ravel()), self.segments.size)
        segment, far_joint = place // 2, self.segments[:, ::-1].ravel()[place]
        near_m, far = xyz_m.take(point, axis=0), frame[point] * self.xyz_m.shape[1] + far_joint
        # The far end counts as seen or as tracked, so that one point's jump isn't blamed on its neighbours.
        spans_m = [
            norms(near_m - ends.reshape(-1, 3).take(far, axis=0)) for ends in (self.xyz_m, self.track_m)
        ]
        stretch_m = abs(np.array(spans_m) - self.length_m[segment]).min(axis=0)
        squares = np.nan_to_num(stretch_m / self.length_sd_m[segment]) ** 2
        return np.asarray(np.bincount(point, squares, len(joint)), float)


def expect(xyz_m: Floats, time_s: Floats, skeleton: Skeleton, noise_m: float) -> Expectation:
    """From (frame, joint, 3) at evenly spaced instants, most of them right, and the SD of their rays."""
    from scipy.ndimage import maximum_filter1d

    rate_hz = rate_of(time_s) or 1.0
    reach = max(1, round(_WINDOW_S * rate_hz / 2))
    track_m, travel_m = np.empty_like(xyz_m), np.empty(xyz_m.shape[:2])
    for joint in range(xyz_m.shape[1]):
        # A plain running median would lag beside a gap, and cut the top off a quick movement.
        steps_m = np.nan_to_num(running_median(np.diff(xyz_m[:, joint], axis=0, prepend=np.nan), reach))
        path_m = steps_m.cumsum(axis=0)
        track_m[:, joint] = path_m + running_median(xyz_m[:, joint] - path_m, reach)
        travel_m[:, joint] = norms(steps_m) * 2 * reach
    # The track also strays just before and after a sudden movement, where the point itself is at rest.
    travel_m = maximum_filter1d(travel_m, 2 * reach + 1, axis=0)
    track_sd_m = np.hypot(_OWN_SHARE * noise_m, _TRAVEL_SHARE * travel_m + _ACCELERATION_M_S2 / rate_hz**2)
    spans_m = lengths(xyz_m, skeleton.segments).T
    length_m = row_medians(spans_m)
    # A soft segment, such as the side of the trunk, has its own spread.
    length_sd_m = np.fmax(_OWN_SHARE * noise_m, robust_sd(spans_m - length_m[:, None]))
    segments = np.reshape(skeleton.segments, (-1, 2)).astype(int)
    return Expectation(noise_m, segments, xyz_m, track_m, track_sd_m, length_m, length_sd_m)
