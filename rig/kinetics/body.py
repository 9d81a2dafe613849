"""A person's movement as it is held against forces: evenly sampled, with z up, and with its feet's rests."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rig.anatomy.segments import centre_of_mass
from rig.model.events import OTHER_SIDE, Side
from rig.model.motion import Points, smallest_turn
from rig.signal.sampling import bridge, even_times, known_median, rate_of
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats

UP = np.array([0.0, 0.0, 1.0])
SIDES = tuple(OTHER_SIDE)

LOWEST_FORCE_CUTOFF_HZ = 12.0
"""Forces are smoothed as the points were, but never below this: at 6 Hz the ankle's error grows by half."""
_PARTS = ("shoulder", "hip", "knee", "ankle", "heel", "big_toe", "small_toe")
_LONGEST_BRIDGED_S = 0.07
"""The step across one lost frame at 30 Hz. The smoothing would hide whatever happened in so short a gap."""
_FOOT_LEGS = 0.31
"""A foot's length over that of thigh and shank: 0.152 and 0.491 of a person's height (Drillis, Contini)."""
_SECOND_TOE = 0.3
"""A foot's midline runs through its second toe, this share of the way from the big toe to the small."""
_RESTING_LEGS_S = 0.45
"""A foot rests while its heel or its toe is slower than this. A swinging foot is ten times as fast."""
_LANDING_S = 0.08
"""A foot may bear weight for this long before it is seen to rest, and after."""
_LOWEST_SHARE = 0.3
"""A treadmill's belt is read from the feet in this share of the frames, in which they are lowest."""
_SLOWEST_BELT_LEGS_S = 0.15
"""A slower drift of the standing feet is jitter, and no belt."""


@dataclass(frozen=True, eq=False)
class Body:
    time_s: Floats
    pose: Mapping[str, Floats]
    """Each of the legs' joints and the shoulders as (frame, 3) in metres. NaN where it is unseen."""
    height_m: Floats
    """(frame,): of the centre of mass, unsmoothed. The hips stand in for it where there is no trunk."""
    level_from_world: Floats
    """(3, 3): the turn from the axes of the points to these."""
    cutoff_hz: float
    """At which forces are to be smoothed, to go with this movement."""
    from_markers: bool

    @property
    def rate_hz(self) -> float:
        return float(1 / (self.time_s[1] - self.time_s[0]))

    @cached_property
    def leg_m(self) -> float:
        """Thigh and shank together."""
        return sum(
            known_median(np.linalg.norm([self.at(s, a) - self.at(s, b) for s in SIDES], axis=-1))
            for a, b in (("hip", "knee"), ("knee", "ankle"))
        )

    def at(self, side: Side, part: str) -> Floats:
        return self.pose[f"{side}_{part}"]

    def frames(self, start_s: float, end_s: float) -> slice:
        return slice(*np.searchsorted(self.time_s, (start_s, end_s)).tolist())

    @cached_property
    def soles(self) -> dict[Side, Floats]:
        """(frame, 2, 3): the back of the heel, and the tips of the toes.

        Skeletons put the toe anywhere from the metatarsals forward, so a short foot is lengthened.
        """
        soles = {}
        for side in SIDES:
            heel, toe, small_toe = (self.at(side, part) for part in ("heel", "big_toe", "small_toe"))
            if np.isfinite(small_toe).sum() > 0.9 * np.isfinite(toe).sum():
                toe = toe + _SECOND_TOE * (small_toe - toe)
            along = toe - heel
            length_m = known_median(np.linalg.norm(along, axis=1))
            beyond = max(_FOOT_LEGS * self.leg_m / length_m - 1, 0) if length_m > 0 else np.nan
            # The toes lie flat while the heel rises, so the part beyond the point is not foreshortened.
            flat = along * (1, 1, 0)
            with np.errstate(invalid="ignore", divide="ignore"):
                flat *= length_m / np.linalg.norm(flat, axis=1, keepdims=True).clip(length_m / 2)
            soles[side] = np.stack([heel, heel + along + beyond * flat], axis=1)
        return soles

    @cached_property
    def has_feet(self) -> bool:
        return all(np.isfinite(sole_m).all(axis=(1, 2)).any() for sole_m in self.soles.values())

    @cached_property
    def resting(self) -> dict[Side, Bools]:
        """(frame,): the foot is seen not to move over the ground, which may be a treadmill's belt."""
        return {side: speed < _RESTING_LEGS_S * self.leg_m for side, speed in self._foot_speeds.items()}

    @cached_property
    def grounded(self) -> dict[Side, Bools]:
        """(frame,): the foot may bear weight. It rests, is out of sight, or is about to rest or just has."""
        from scipy.ndimage import binary_dilation

        window = np.ones(2 * self.landing_frames + 1)
        return {side: binary_dilation(~moving, window) for side, moving in self.moving.items()}

    @property
    def landing_frames(self) -> int:
        return max(round(_LANDING_S * self.rate_hz), 1)

    @cached_property
    def moving(self) -> dict[Side, Bools]:
        """(frame,): the foot is seen to move. One that is out of sight neither rests nor moves."""
        return {side: speed >= _RESTING_LEGS_S * self.leg_m for side, speed in self._foot_speeds.items()}

    @cached_property
    def _foot_speeds(self) -> dict[Side, Floats]:
        """Of the slowest part of each foot."""
        feet = np.array([[self.at(side, part) for part in ("ankle", "heel", "big_toe")] for side in SIDES])
        velocities = np.gradient(feet, 1 / self.rate_hz, axis=2)
        ankles_m, belt = feet[:, 0, :, 2], np.zeros(3)
        if np.isfinite(ankles_m).any():
            lowest = ankles_m <= np.nanquantile(ankles_m, _LOWEST_SHARE)
            belt[:2] = [known_median(velocities[:, 0, :, axis][lowest]) for axis in (0, 1)]
        belt = belt if np.linalg.norm(belt) > _SLOWEST_BELT_LEGS_S * self.leg_m else np.zeros(3)
        speeds = np.fmin.reduce(np.linalg.norm(velocities - belt, axis=-1), axis=1)
        return dict(zip(SIDES, speeds, strict=True))


def force_cutoff_hz(smoothed_hz: float) -> float:
    """For points that were smoothed at this cut-off, or at 0 if they were not."""
    return max(smoothed_hz, LOWEST_FORCE_CUTOFF_HZ)


def body_of(points: Points, up: Floats) -> Body | None:
    """None unless the points show a person's legs for a few frames."""
    if not ({"left_hip", "right_hip"} <= set(points.joints) and len(points.time_s) > 4):
        return None
    rate_hz, turn = rate_of(points.time_s), smallest_turn(up, UP)
    time_s = even_times(points.time_s)

    def evenly(values: Floats) -> Floats:
        return bridge(values, points.time_s, time_s, max(_LONGEST_BRIDGED_S, 1.5 / rate_hz))

    smoothed_hz = points.views.cutoff_hz if points.views else 0.0
    cutoff_hz = force_cutoff_hz(smoothed_hz)
    pose = {f"{side}_{part}": np.full((len(time_s), 3), np.nan) for side in SIDES for part in _PARTS}
    for name in pose.keys() & points.joints:
        track_m = evenly(points.xyz_m[:, points.joints.index(name)]) @ turn.T
        pose[name] = track_m if smoothed_hz else smooth(track_m, rate_hz, cutoff_hz)
    # The centre is smoothed later, together with the force, so that neither is flattened alone.
    raw_m = points.unsmoothed_m
    centre_m = centre_of_mass(raw_m, points.joints, points.time_s)[0]
    hips_m = raw_m[:, [points.joints.index(f"{side}_hip") for side in SIDES]].mean(axis=1)
    has_trunk = bool(np.isfinite(centre_m).sum() > np.isfinite(hips_m).sum() / 2)
    height_m = evenly((centre_m if has_trunk else hips_m) @ up)
    from_markers = points.skeleton.from_markers and not points.views
    body = Body(time_s, pose, height_m, turn, cutoff_hz, from_markers)
    return body if body.leg_m > 0 else None
