"""Whether someone who turns up is someone who was there before, by their build and their clothes."""

from collections.abc import Sequence

import numpy as np

from rig.model.motion import Keypoints
from rig.model.skeleton import lengths
from rig.pose.clothing import OTHER_CLOTHES, colour_distance, usual_colours
from rig.signal.sampling import row_medians
from triangulate import Floats, Ints

_DOUBTFUL_BUILD = 0.04
"""The log of a ratio of sizes. It is twice the SD with which one person of `vicon-range-of-motion` measures
again in another place and pose."""
_OTHER_BUILD = 0.1
"""The log of a ratio of sizes, or five of those SDs: no one person measures so differently."""
SAMPLE_FRAMES = 500
"""So many frames are enough for a median or a quantile, however long the trial."""


class Looks:
    """Of matched bodies: `rows` is (body, camera) into the keypoints, `places_m` (body, matched joint, 3).

    Fewer frames than `fewest` are too brief a look to tell a build from.
    """

    def __init__(self, keypoints: Sequence[Keypoints], rows: Ints, places_m: Floats, fewest: float) -> None:
        skeleton = keypoints[0].skeleton
        self._lengths_m, self._fewest = lengths(places_m, skeleton.part(skeleton.matched).segments), fewest
        self._colours = [
            (v.colours, r) for v, r in zip(keypoints, rows.T, strict=True) if v.colours is not None
        ]

    def perhaps_the_same(self, earlier: list[Ints], later: Ints) -> bool:
        both = sample(np.concatenate(earlier)), sample(later)
        return not (self._size_difference(*both) > _OTHER_BUILD or self._clothes_apart(*both) > OTHER_CLOTHES)

    def surely_the_same(self, earlier: list[Ints], later: Ints) -> bool:
        """Also true if the look was brief, or at under half of the segments."""
        both, half = (sample(np.concatenate(earlier)), sample(later)), self._lengths_m.shape[1] / 2
        brief = min(sum(map(len, earlier)), len(later)) < self._fewest
        return brief or not self._size_difference(*both, half) > _DOUBTFUL_BUILD

    def _size_difference(self, a: Ints, b: Ints, fewest_segments: float = 1) -> float:
        """The winsorised mean of the logs of the segments' ratios. NaN if too few were seen in both."""
        first_m, second_m = (row_medians(self._lengths_m[rows].T) for rows in (a, b))
        shared = first_m * second_m > 0
        if shared.sum() < max(fewest_segments, 1):
            return np.nan
        logs = np.log(first_m[shared] / second_m[shared])
        logs = np.median(logs) + np.clip(logs - np.median(logs), -_DOUBTFUL_BUILD, _DOUBTFUL_BUILD)
        # A detector errs by as many millimetres on a long segment as on a short one.
        return float(abs(np.average(logs, weights=(first_m * second_m)[shared])))

    def _clothes_apart(self, a: Ints, b: Ints) -> float:
        """The distance between their clothes' colours in CIELAB. NaN without pictures."""
        if not self._colours:
            return np.nan
        first, second = (
            np.array([usual_colours(colours[rows[some][rows[some] >= 0]]) for colours, rows in self._colours])
            for some in (a, b)
        )
        return colour_distance(first, second)


def sample(track: Ints) -> Ints:
    return track[:: max(1, len(track) // SAMPLE_FRAMES)]
