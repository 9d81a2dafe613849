"""Whether someone who turns up is someone who was there before, by their build and their clothes."""

from collections.abc import Sequence

import numpy as np

from rig.model.motion import Keypoints
from rig.model.skeleton import lengths
from rig.pose.clothing import OTHER_CLOTHES, colour_distance, usual_colours
from rig.signal.sampling import rate_of
from triangulate import Floats, Ints

# Differences in size, as logs of ratios. One person's measures about 2% differently in another place and
# pose. In the same clothes, a larger difference is needed to raise a doubt.
_DOUBTFUL_BUILD = 0.036
_DOUBTFUL_IF_DRESSED_ALIKE = 0.045
_OTHER_BUILD = 0.1
# A segment that departs from the others by more than this was badly seen.
_MOST_DEPARTURE = 0.05
# A briefer look, or one at fewer segments, is too poor to raise a doubt.
_LEAST_S = 0.4
_FEWEST_SEGMENTS = 6
_MOST_ROWS = 300


class Looks:
    """Of matched bodies: `rows` is (body, camera) into the keypoints, `places_m` (body, matched joint, 3)."""

    def __init__(self, keypoints: Sequence[Keypoints], rows: Ints, places_m: Floats) -> None:
        skeleton, joints = keypoints[0].skeleton, keypoints[0].skeleton.matched
        segments = [(joints.index(a), joints.index(b)) for a, b in skeleton.segments if {a, b} <= {*joints}]
        self._lengths_m = lengths(places_m, segments)
        self._colours = [
            (v.colours, r) for v, r in zip(keypoints, rows.T, strict=True) if v.colours is not None
        ]
        self._fewest_frames = _LEAST_S * rate_of(keypoints[0].time_s)

    def perhaps_the_same(self, earlier: list[Ints], later: Ints) -> bool:
        both = _thinned(np.concatenate(earlier)), _thinned(later)
        return not (self._size_difference(*both) > _OTHER_BUILD or self._clothes_apart(*both) > OTHER_CLOTHES)

    def surely_the_same(self, earlier: list[Ints], later: Ints) -> bool:
        """Or seen too poorly to doubt it."""
        if min(sum(map(len, earlier)), len(later)) < self._fewest_frames:
            return True
        both = _thinned(np.concatenate(earlier)), _thinned(later)
        limit = _DOUBTFUL_IF_DRESSED_ALIKE if self._clothes_apart(*both) < OTHER_CLOTHES else _DOUBTFUL_BUILD
        return not self._size_difference(*both, _FEWEST_SEGMENTS) > limit

    def _size_difference(self, a: Ints, b: Ints, fewest_segments: int = 1) -> float:
        """NaN if too few segments were seen in both."""
        first_m, second_m = self._lengths_m[a], self._lengths_m[b]
        shared = (first_m > 0).any(axis=0) & (second_m > 0).any(axis=0)
        if shared.sum() < fewest_segments:
            return np.nan
        first_m, second_m = (np.nanmedian(each_m[:, shared], axis=0) for each_m in (first_m, second_m))
        logs = np.log(first_m / second_m)
        logs = np.median(logs) + np.clip(logs - np.median(logs), -_MOST_DEPARTURE, _MOST_DEPARTURE)
        # A detector errs by as many millimetres on a long segment as on a short one.
        return float(abs(np.average(logs, weights=first_m * second_m)))

    def _clothes_apart(self, a: Ints, b: Ints) -> float:
        """NaN without pictures."""
        if not self._colours:
            return np.nan
        first, second = (
            np.array([usual_colours(colours[rows[some][rows[some] >= 0]]) for colours, rows in self._colours])
            for some in (a, b)
        )
        return colour_distance(first, second)


def _thinned(track: Ints) -> Ints:
    return track[:: max(1, len(track) // _MOST_ROWS)]
