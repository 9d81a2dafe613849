"""Real walks with their force plates' events, and other ways of walking made from them. None is a patient's.

Each way keeps a standing foot still and carries the events along. A walk here goes along +x, with z up.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from rig.analyses.gait.walk import walk_in_picture, walk_in_space
from rig.anatomy import skeleton_of
from rig.formats.point_files import read_points
from rig.model.events import OTHER_SIDE, Event, Events, times_of
from rig.model.motion import given_points
from rig.pipeline.arrays import reconstruct
from rig.signal.sampling import rate_of
from rig.signal.smoothing import smooth
from rig.simulate.rigs import UP, looking_at, surround
from triangulate import Floats, Rig

NOISE_PX, NEAR_S = 2.0, 0.12
KINDS = ("strike", "off")
_FOOT = ("ankle", "heel", "big_toe", "small_toe")
_PARTS = ("shoulder", "hip", "knee", *_FOOT)
JOINTS = tuple(f"{side}_{part}" for side in OTHER_SIDE for part in _PARTS)


@dataclass(frozen=True, eq=False)
class KnownWalk:
    joints: tuple[str, ...]
    time_s: Floats
    xyz_m: Floats
    events: Events
    belt_m_s: float = 0.0

    @property
    def points(self):
        return given_points(skeleton_of(self.joints), self.time_s, self.xyz_m, UP)

    def at(self, time_s):
        return np.asarray(make_interp_spline(self.time_s, self.xyz_m, k=1, check_finite=False)(time_s))

    def indices(self, side, *parts):
        return [self.joints.index(f"{side}_{part}") for part in parts]


@cache
def plate_walk(data, name, hallux=True):
    """With a pose network's points. Its big toe is the hallux; Plug-in Gait's is on the metatarsals."""
    folder = data / "motion" / "walks-on-plates"
    points = read_points(folder / f"{name}.c3d")
    markers = {"small_toe": "DMT5"} | ({"big_toe": "HLX"} if hallux else {})
    labels = [s[0].upper() + markers[p] if p in markers else f"{s}_{p}" for s in OTHER_SIDE for p in _PARTS]
    x, y, z = points.xyz_m[:, [points.joints.index(label) for label in labels]].T
    way = np.sign(y[1, -1] - y[1, 0])
    stances = pd.read_csv(folder / "plate-events.csv").query("trial == @name").to_dict("records")
    events = sorted(Event(stance[f"{kind}_s"], stance["side"], kind) for stance in stances for kind in KINDS)
    return KnownWalk(JOINTS, points.time_s, np.array([way * y, -way * x, z]).T, tuple(events))


def repeated(walk, strides):
    """One stride over and over: that from the first off, which three stances on plates hold whole."""
    first = next(event for event in walk.events if event.kind == "off")
    start_s, end_s = times_of(walk.events, first.side, "off")[:2]
    period_s = end_s - start_s
    time_s = np.arange(0, strides * period_s, 1 / rate_of(walk.time_s))
    # It begins in mid-swing, so that no event lies on the first frame.
    turns, phase = np.divmod(time_s / period_s + 0.2, 1)
    moved_m = np.diff(walk.at(np.array([start_s, end_s])), axis=0)[0]
    stride_m = np.array([np.median(moved_m[:, 0]), 0, 0])
    xyz_m = walk.at(start_s + phase * period_s) + turns[:, None, None] * stride_m
    xyz_m -= phase[:, None, None] * (moved_m - stride_m)
    once = {(event.side, event.kind): event for event in walk.events}.values()
    events = (
        replace(event, time_s=event.time_s - start_s + (turn - 0.2) * period_s)
        for turn in range(-1, strides + 2)
        for event in once
    )
    return KnownWalk(
        walk.joints, time_s, xyz_m, tuple(sorted(e for e in events if 0 < e.time_s < time_s[-1]))
    )


def paced(walk, pace):
    """Played at a pace that depends on the walk's own time: slowly, or with a limp."""
    new_s = np.cumsum(np.diff(walk.time_s, prepend=0) / pace(walk.time_s))
    time_s = np.arange(0, new_s[-1], 1 / rate_of(walk.time_s))
    events = tuple(replace(e, time_s=float(np.interp(e.time_s, walk.time_s, new_s))) for e in walk.events)
    return KnownWalk(walk.joints, time_s, walk.at(np.interp(time_s, new_s, walk.time_s)), events)


def slowed(walk, share):
    return paced(walk, lambda t: 0 * t + share)


def limping(walk):
    """The left step takes half as long again as the right."""
    first_s, second_s = times_of(walk.events, "left", "strike")[:2]
    return paced(walk, lambda t: 0.7 + 0.22 * np.sin(2 * np.pi * (t - first_s) / (second_s - first_s)))


def stopping(walk, stand_s=2.0):
    """Slows down, stands for a while just after the middle strike, and walks on."""
    strikes_s = [event.time_s for event in walk.events if event.kind == "strike"]
    frame = np.searchsorted(walk.time_s, strikes_s[len(strikes_s) // 2] + 0.04)
    halt_s, crawl = walk.time_s[frame], 1 / (stand_s * rate_of(walk.time_s))
    return paced(walk, lambda t: np.where(t == halt_s, crawl, np.interp(abs(t - halt_s), (0, 0.6), (0.5, 1))))


def on_treadmill(walk):
    speed_m_s = np.polyfit(walk.time_s, walk.xyz_m[:, :, 0].mean(axis=1), 1)[0]
    return replace(
        walk, xyz_m=walk.xyz_m - walk.time_s[:, None, None] * (speed_m_s, 0, 0), belt_m_s=speed_m_s
    )


def there_and_back(walk, radius_m=0.6):
    """The floor is bent into a U, about the middle of the walk."""
    x, y, z = np.moveaxis(walk.xyz_m - walk.xyz_m.mean(axis=(0, 1)) * (1, 1, 0), -1, 0)
    angle = np.clip(x / radius_m + np.pi / 2, 0, np.pi)
    beyond_m = x - (angle - np.pi / 2) * radius_m
    floor = np.exp(1j * angle) * (beyond_m + 1j * (y - radius_m))
    return replace(walk, xyz_m=np.stack([floor.real, floor.imag, z], axis=-1))


def on_toes(walk, pitch_deg=20.0):
    """The heels never come down: the toes land when the heel did."""
    xyz_m = walk.xyz_m.copy()
    for side in OTHER_SIDE:
        foot = walk.indices(side, *_FOOT)
        heel, toe = xyz_m[:, foot[1]], xyz_m[:, foot[2]]
        pitch = np.arctan2(heel[:, 2] - toe[:, 2], toe[:, 0] - heel[:, 0])
        turn = np.logaddexp(10 * pitch, 10 * np.radians(pitch_deg)) / 10 - pitch
        # Raised toes come down to where the heel was.
        rest_m = np.percentile(toe[:, 2], 25) - np.percentile(heel[:, 2], 25)
        landed = np.column_stack([toe[:, :2], np.minimum(toe[:, 2], heel[:, 2] + rest_m)])
        offsets = xyz_m[:, foot] - toe[:, None]
        turned = (offsets[..., 0] + 1j * offsets[..., 2]) * np.exp(-1j * turn)[:, None]
        ankle_m = xyz_m[:, foot[0]].copy()
        xyz_m[:, foot] = landed[:, None] + np.stack([turned.real, offsets[..., 1], turned.imag], axis=-1)
        xyz_m[:, walk.indices(side, "knee")] += (xyz_m[:, foot[0]] - ankle_m)[:, None] / 2
    return replace(walk, xyz_m=xyz_m)


def shuffling(walk, share=0.25):
    """Steps of this share of their length, by flat feet that barely leave the floor."""
    hips_m = walk.xyz_m[:, walk.indices("left", "hip") + walk.indices("right", "hip")].mean(axis=1)
    posture_m = (walk.xyz_m - hips_m[:, None] * (1, 0, 0)).mean(axis=0)
    for side in OTHER_SIDE:
        foot = walk.indices(side, *_FOOT)
        flat = walk.xyz_m[np.argsort(walk.xyz_m[:, foot, 2].sum(axis=1))[: len(walk.time_s) // 5]][:, foot]
        posture_m[foot] = (flat - flat[:, :1] * (1, 0, 0)).mean(axis=0) + posture_m[foot[0]] * (1, 0, 0)
    return replace(walk, xyz_m=share * walk.xyz_m + (1 - share) * posture_m)


def running(walk, stance_share=0.38):
    """Each leg hurries through its stance, so that both feet are in the air between steps."""
    xyz_m, events = walk.xyz_m.copy(), []
    for side in OTHER_SIDE:
        steps = [event for event in walk.events if event.side == side]
        period_s = np.diff(times_of(steps, side, "strike")).mean()
        stance_s = (times_of(steps, side, "off")[0] - times_of(steps, side, "strike")[0]) % period_s
        cut_s = (stance_s - stance_share * period_s) / 2
        moved = [replace(e, time_s=e.time_s + (cut_s if e.kind == "strike" else -cut_s)) for e in steps]
        delay_s = np.interp(
            walk.time_s, [e.time_s for e in moved], [cut_s * (-1) ** (e.kind == "off") for e in moved]
        )
        leg = walk.indices(side, "knee", *_FOOT)
        xyz_m[:, leg] = walk.at(walk.time_s - delay_s)[:, leg]
        events += moved
    return paced(KnownWalk(walk.joints, walk.time_s, xyz_m, tuple(sorted(events))), lambda t: 0 * t + 1.4)


def through_rig(walk, rate_hz=60, seed=0, without=(), radius_m=4):
    """As four 720p cameras see it."""
    rig = surround(4, radius_m)
    time_s, pixels = filmed(walk, rig, rate_hz, seed)
    pixels[:, :, [joint.endswith(without) for joint in JOINTS]] = np.nan
    return walk_in_space(reconstruct(rig, pixels, time_s, JOINTS))


def side_on(walk, seed=0):
    """The times and keypoints of one camera, 4 m to the left or the right."""
    position_m = np.array([0, 4.0 * (-1) ** seed, 1])
    rotation = looking_at(position_m, (0, 0, 1))
    camera = replace(surround(2).cameras[0], rotation=rotation, translation_m=-rotation @ position_m)
    time_s, (pixels,) = filmed(walk, Rig((camera,)), 60, seed)
    return time_s, pixels


def through_one_camera(walk, seed=0):
    time_s, pixels = side_on(walk, seed)
    return walk_in_picture(JOINTS, time_s, smooth(pixels, 60), 0 * time_s)


def error_s(event, others, near_s=NEAR_S):
    """From the nearest like event among the others; NaN if none is near."""
    errors = [event.time_s - time_s for time_s in times_of(others, event.side, event.kind)]
    nearest = min(errors, key=abs, default=np.inf)
    return nearest if abs(nearest) < near_s else np.nan


def filmed(walk, rig, rate_hz, seed):
    time_s = np.arange(0, walk.time_s[-1], 1 / rate_hz)
    pixels = rig.project(walk.at(time_s) - np.nanmean(walk.xyz_m, axis=(0, 1)) * (1, 1, 0))
    pixels += np.random.default_rng(seed).normal(0, NOISE_PX, pixels.shape)
    pixels[((pixels < 0) | (pixels > rig.cameras[0].lens.size)).any(axis=-1)] = np.nan
    return time_s, pixels
