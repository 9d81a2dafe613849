"""The pairs of a take's cameras, and what each says about time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from rig.model.motion import MOST_PEOPLE, Keypoints
from rig.model.sampling import rate_of
from rig.pose.in_picture import people_in_picture
from rig.sync.clock import Clock
from rig.sync.evidence import Scorer, plausible, scores_of, windows_of
from rig.sync.lag import BodyRays, Pair, agreement, pairs_of
from rig.sync.solve import WindowLag
from triangulate import Camera, Floats, Ints, Rig

# A camera is tried with its neighbours on each side in the list, and keeps the best few, so that the work
# grows only as the cameras do.
_NEIGHBOURS, _PARTNERS = 6, 3
_FINE_REACH_S = 1.0


class CameraPairs:
    def __init__(self, rig: Rig, keypoints: Sequence[Keypoints]) -> None:
        self.times_s = {name: view.time_s for name, view in zip(rig.names, keypoints, strict=True)}
        self.bodies = {c.name: _bodies(c, view) for c, view in zip(rig, keypoints, strict=True)}
        self._pairs: dict[str, dict[str, list[Pair]]] = {name: {} for name in rig.names}
        seeing = [name for name in rig.names if self.bodies[name]]
        for (i, first), (j, second) in combinations(enumerate(seeing), 2):
            near = min(j - i, len(seeing) - j + i) <= _NEIGHBOURS
            if near and (pairs := pairs_of(self.bodies[first], self.bodies[second])):
                self._pairs[first][second] = self._pairs[second][first] = pairs

    def partners(self, name: str, clocks: Mapping[str, Clock]) -> dict[str, list[Pair]]:
        """Those that match it best, of the cameras that have a clock."""
        placed = [(other, pairs) for other, pairs in self._pairs[name].items() if other in clocks]
        return dict(sorted(placed, key=lambda each: each[1][0].cost)[:_PARTNERS])

    def scorer(self, name: str, clocks: Mapping[str, Clock]) -> Scorer:
        """Against all its partners: with each, of whichever two bodies agree best."""
        partners = self.partners(name, clocks)
        times_s = {other: np.maximum.accumulate(clocks[other](self.times_s[other])) for other in partners}

        def scorer(frames: Ints, at_s: Floats) -> Floats:
            each = [
                np.max([agreement(p.angles[name][frames], p.angles[c], times_s[c], at_s) for p in pairs], 0)
                for c, pairs in partners.items()
            ]
            return np.array([np.sum(each, axis=0)[0], np.max(each, axis=0)[1]])

        return scorer

    def window_lags(self, clocks: Mapping[str, Clock]) -> Iterator[WindowLag]:
        """Of each window of each camera and partner, near the lag that these rough clocks give."""
        for other, name in combinations(clocks, 2):
            if other not in self.partners(name, clocks) and name not in self.partners(other, clocks):
                continue
            clock, time_s, frame_s = clocks[name], self.times_s[name], 1 / rate_of(self.times_s[name])
            scorer, at_s = self.scorer(name, {other: clocks[other]}), clock(time_s)
            other_at_s = np.maximum.accumulate(clocks[other](self.times_s[other]))
            # Parts of a frame apart in the middle, and wider towards the ends.
            shifts_s = np.sinh(np.linspace(-1, 1, 41) * np.arcsinh(_FINE_REACH_S / frame_s)) * frame_s
            for frames in windows_of(time_s):
                lags = plausible(scores_of(scorer, [frames], at_s, shifts_s), shifts_s)
                lag_s, doubt_s = min(lags, key=lambda lag: lag.error_s(0), default=(0, np.inf))
                here_s, there_s = time_s[frames], np.interp(at_s[frames], other_at_s, self.times_s[other])
                near = abs(lag_s) < 2 * (doubt_s + frame_s) < np.inf
                if near and clock.is_steady(here_s) and clocks[other].is_steady(there_s):
                    middles_s = {name: here_s.mean(), other: there_s.mean()}
                    yield WindowLag(middles_s, lag_s, max(doubt_s, frame_s / 8))


def _bodies(camera: Camera, keypoints: Keypoints) -> list[BodyRays]:
    """Of the people who stand out in this picture. Who is who across cameras isn't known yet."""
    joints = keypoints.skeleton.matched
    mirror = keypoints.skeleton.mirror(joints)
    people = people_in_picture(keypoints, MOST_PEOPLE, least_share=0.2) if len(keypoints.time_s) > 4 else []
    rays = [camera.rays(pixels[:, joints]) for _, pixels in people]
    return [BodyRays(camera, keypoints.time_s, body, mirror) for body in rays if np.isfinite(body).any()]
