"""Where a body's points should be, given that it is rigid and can't jump. Both are learnt from the trial."""

from dataclasses import dataclass

import numpy as np

from rig.model.skeleton import Skeleton, lengths
from rig.signal.sampling import rate_of, row_medians, running_median
from triangulate import Floats, Ints

# A limb can't go far and come back in half of this.
_WINDOW_S = 0.25
# A point's leeway from its track: this many times its usual departure, ...
_JITTERS = 4.0
# ...this share of the way that it goes in a window, and what this does between two frames.
_TRAVEL_SHARE = 0.25
_ACCELERATION_M_S2 = 30.0
# A segment's leeway: this many times its usual departure from its length, or this share of that length.
_WOBBLES = 3.0
_RIGID_SHARE, _SUPPLE_SHARE = 0.12, 0.2


@dataclass(frozen=True, eq=False)
class Expectation:
    skeleton: Skeleton
    xyz_m: Floats
    """(frame, joint, 3): the points that it was learnt from."""
    track_m: Floats
    """The same, without their jumps."""
    track_leeway_m: Floats
    """(frame, joint)"""
    length_m: Floats
    """(segment,)"""
    length_leeway_m: Floats

    def misfit(self, xyz_m: Floats, frame: Ints, joint: Ints, jumps: bool) -> Floats:
        """Of (point, 3) places for these joints: each departure over its leeway, squared and summed."""
        jump_m = np.linalg.norm(xyz_m - self.track_m[frame, joint], axis=-1)
        total = jumps * np.nan_to_num(jump_m / self.track_leeway_m[frame, joint]) ** 2
        for ends, length_m, leeway_m in zip(
            self.skeleton.segments, self.length_m, self.length_leeway_m, strict=True
        ):
            for near, far in (ends, ends[::-1]):
                here = np.flatnonzero(joint == near)
                # By the far end's track, so that one point's jump isn't blamed on its neighbours.
                span_m = np.linalg.norm(xyz_m[here] - self.track_m[frame[here], far], axis=-1)
                direct_m = np.linalg.norm(xyz_m[here] - self.xyz_m[frame[here], far], axis=-1)
                stretch_m = np.minimum(abs(span_m - length_m), abs(direct_m - length_m))
                total[here] += np.nan_to_num(stretch_m / leeway_m) ** 2
        return np.asarray(total)


def expect(xyz_m: Floats, time_s: Floats, skeleton: Skeleton, least_leeway_m: float) -> Expectation:
    """From (frame, joint, 3) at evenly spaced instants, most of them right."""
    from scipy.ndimage import maximum_filter1d

    rate_hz = rate_of(time_s) or 1.0
    reach = max(1, round(_WINDOW_S * rate_hz / 2))
    track_m, travel_m = np.empty_like(xyz_m), np.empty(xyz_m.shape[:2])
    for joint in range(xyz_m.shape[1]):
        # A plain running median would lag beside a gap, and cut the top off a quick movement.
        steps_m = np.diff(xyz_m[:, joint], axis=0, prepend=np.nan)
        steps_m = np.nan_to_num(running_median(steps_m, reach))
        path_m = steps_m.cumsum(axis=0)
        track_m[:, joint] = path_m + running_median(xyz_m[:, joint] - path_m, reach)
        travel_m[:, joint] = np.linalg.norm(steps_m, axis=-1) * 2 * reach
    # The track also strays just before and after a sudden movement, where the point itself is at rest.
    travel_m = maximum_filter1d(travel_m, 2 * reach + 1, axis=0)
    jitter_m = np.fmax(_JITTERS * row_medians(np.linalg.norm(xyz_m - track_m, axis=-1).T), least_leeway_m)
    track_leeway_m = np.hypot(jitter_m, _TRAVEL_SHARE * travel_m + _ACCELERATION_M_S2 / rate_hz**2)
    spans_m = lengths(xyz_m, skeleton.segments).T
    length_m = row_medians(spans_m)
    shares = [_RIGID_SHARE if ends in skeleton.rigid else _SUPPLE_SHARE for ends in skeleton.segments]
    wobble_m = np.fmax(_WOBBLES * row_medians(abs(spans_m - length_m[:, None])), least_leeway_m)
    return Expectation(
        skeleton, xyz_m, track_m, track_leeway_m, length_m, np.fmax(wobble_m, shares * length_m)
    )
