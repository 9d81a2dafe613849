"""A person's unsmoothed points with z up, alike from several cameras, from a file and from one side view."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rig.analyses.outcomes.attempts import NotShownError
from rig.anatomy.segments import centre_of_mass
from rig.model.angles import SIDES
from rig.model.motion import PicturePoints
from rig.model.result import Result
from rig.signal.despiking import despiked
from rig.signal.sampling import even_times, known_median, rate_of, resample, runs
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats

USUAL_LEG_M = 0.82
"""An adult's thigh and shank together. One camera's picture is scaled to it."""
LEGS_M = (0.5, 1.05)
"""From a five-year-old's to a very tall person's. One camera has no other scale to check gravity by."""

_FEWEST_FRAMES = 8
_MOST_OBLIQUITY_DEG = 45.0
"""One camera that is further from side-on sees too little of how a foot or a thigh is pitched."""
_LEVEL_CAMERA_DEG = 8.0
"""A person who stands this nearly along an edge of the picture is filmed by a level camera."""
_EXTENDED_SHARE = 0.96
"""Of the body's greatest length. In the frames in which it is longer, it is taken to be upright."""
_SETTLING_S = 5.0
"""A filter of 1 Hz or more forgets where its series began within this time, to ten digits."""


@dataclass(frozen=True, eq=False)
class LevelBody:
    joints: tuple[str, ...]
    time_s: Floats
    """Evenly spaced. A frame that was lost is a gap."""
    xyz_m: Floats
    """(frame, joint, 3), NaN = unseen. From one camera, y is 0 and the leg is `USUAL_LEG_M` long."""
    in_3d: bool
    _middles_m: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)

    def point(self, side: str, part: str) -> Floats:
        """(frame, 3); all NaN if the skeleton lacks it."""
        if (name := f"{side}_{part}") not in self.joints:
            return np.full((len(self.time_s), 3), np.nan)
        return self.xyz_m[:, self.joints.index(name)]

    def both(self, part: str, frames: slice | list[int] = slice(None)) -> Floats:
        """(side, frame, 3), the left first."""
        return np.array([self.point(side, part)[frames] for side in SIDES.values()])

    def middle(self, part: str) -> Floats:
        """(frame, 3), not to be written to. Where one side is unseen, the other stands for both."""
        if part not in self._middles_m:
            left, right = self.both(part)
            self._middles_m[part] = (np.fmin(left, right) + np.fmax(left, right)) / 2
        return self._middles_m[part]

    def around(self, start_s: float, end_s: float) -> "LevelBody":
        """One attempt, with enough on either side to smooth it. Work on this does not grow with the trial."""
        frames = slice(self.frame(start_s - _SETTLING_S), self.frame(max(start_s, end_s) + _SETTLING_S) + 1)
        return replace(self, time_s=self.time_s[frames], xyz_m=self.xyz_m[frames])

    def lower(self, part: str) -> Floats:
        """(frame,): the height of the lower of the two."""
        return np.asarray(np.fmin(*self.both(part)[..., 2]))

    @cached_property
    def rate_hz(self) -> float:
        return rate_of(self.time_s)

    @cached_property
    def leg_m(self) -> float:
        """Thigh and shank. Thresholds are shares of it, so that they suit a child too."""
        return self.length_m("hip", "knee") + self.length_m("knee", "ankle")

    def length_m(self, start: str, end: str) -> float:
        return known_median(np.linalg.norm(self.both(end) - self.both(start), axis=-1))

    @cached_property
    def centre_m(self) -> tuple[Floats, Floats]:
        """The centre of mass (frame, 3), and the SD that unseen limbs add to it."""
        # From the side, a hidden joint lies about behind its twin.
        xyz_m = self.xyz_m if self.in_3d else np.where(np.isnan(self.xyz_m), self._twins_m, self.xyz_m)
        return centre_of_mass(xyz_m, self.joints, self.time_s)

    @property
    def _twins_m(self) -> Floats:
        swapped = {"left": "right", "right": "left"}
        names = (joint.partition("_") for joint in self.joints)
        return np.stack([self.point(swapped[side], part) for side, _, part in names], axis=1)

    def frame(self, time_s: float) -> int:
        """The nearest."""
        return int(np.clip(round((time_s - self.time_s[0]) * self.rate_hz), 0, len(self.time_s) - 1))

    def between(self, start_s: float, end_s: float) -> slice:
        return slice(*np.searchsorted(self.time_s, sorted([start_s, end_s])))

    def bridged(self, values: Floats) -> Floats:
        """(frame, ...) with straight lines across its gaps, to search. No figure is read from the lines."""
        columns = [
            np.interp(self.time_s, self.time_s[seen], column[seen]) if seen.any() else column
            for column in values.reshape(len(values), -1).T
            for seen in [np.isfinite(column)]
        ]
        return np.column_stack(columns).reshape(values.shape)

    def steady(self, values: Floats, cutoff_hz: float) -> Floats:
        """Without its spikes, bridged and smoothed."""
        return smooth(self.bridged(despiked(values)), self.rate_hz, cutoff_hz)

    def rate(self, values: Floats) -> Floats:
        """Of change, a second."""
        return np.asarray(np.gradient(values, axis=0) * self.rate_hz)

    def longest_gap_s(self, seen: Bools, start_s: float, end_s: float) -> float:
        """The whole length of the longest gap that reaches into this span."""
        gaps = runs(~seen)
        within = (gaps[:, 1] >= self.frame(start_s)) & (gaps[:, 0] <= self.frame(end_s) + 1)
        return float(np.diff(gaps[within]).max(initial=0) / self.rate_hz)

    def on_frames_of(self, result: Result, values: Floats) -> Floats:
        return np.asarray(np.interp(result.time_s, self.time_s, values))


def level_body(result: Result) -> LevelBody:
    """Raises `NotShownError` unless the trial shows a person's legs, in 3D or from the side."""
    source, time_s = result.source, result.time_s
    if len(time_s) < _FEWEST_FRAMES:
        raise NotShownError("too_brief_to_analyse", frames=len(time_s))
    if isinstance(source, PicturePoints):
        pixels = source.pixels if source.unsmoothed_px is None else source.unsmoothed_px
        xyz, up = np.insert(pixels * (1, -1), 1, 0, axis=-1), None
    else:
        xyz, up = source.unsmoothed_m, source.up
    # A lab's file has a hundred markers beside the joints.
    kept = [i for i, joint in enumerate(source.skeleton.joints) if joint.startswith(("left_", "right_"))]
    even_s = even_times(time_s)
    joints, in_3d = tuple(source.skeleton.joints[i] for i in kept), not isinstance(source, PicturePoints)
    body = LevelBody(joints, even_s, resample(xyz[:, kept], time_s, even_s), in_3d)
    if not body.leg_m > 0:
        raise NotShownError("legs_unseen")
    if isinstance(source, PicturePoints):
        if (obliquity_deg := known_median(source.obliquity_deg)) > _MOST_OBLIQUITY_DEG:
            raise NotShownError("not_side_on", degrees=obliquity_deg)
        body = replace(body, xyz_m=body.xyz_m * USUAL_LEG_M / body.leg_m)
    return replace(body, xyz_m=body.xyz_m @ _level_from_world(_own_vertical(body) if up is None else up).T)


def _own_vertical(body: LevelBody) -> Floats:
    """The line from the ankles up the body, where that is longest. A few degrees hardly change a height."""
    top = "shoulder" if np.isfinite(body.middle("shoulder") - body.middle("ankle")).any() else "hip"
    lines = body.middle(top) - body.middle("ankle")
    lengths = np.linalg.norm(lines, axis=1)
    if not np.isfinite(lengths).any():
        raise NotShownError("legs_unseen")
    up = np.median(lines[lengths >= _EXTENDED_SHARE * np.nanpercentile(lengths, 95)], axis=0)
    up /= np.linalg.norm(up)
    along_an_edge = abs(up).max() > np.cos(np.radians(_LEVEL_CAMERA_DEG))
    return np.asarray(up.round() if along_an_edge and not body.in_3d else up)


def _level_from_world(up: Floats) -> Floats:
    """A rotation that takes `up` to z. It leaves y alone if that is level already."""
    across = np.eye(3)[1 if abs(up[1]) < 0.5 else np.argmin(abs(up))]
    across = across - (across @ up) * up
    across /= np.linalg.norm(across)
    return np.array([np.cross(across, up), across, up])
