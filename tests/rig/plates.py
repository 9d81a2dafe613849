"""Trials with force plates: real ones, as they are or through simulated cameras, and the simulator's own."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.interpolate import make_interp_spline

from rig.anatomy import skeleton_of
from rig.formats.c3d import read_c3d
from rig.formats.point_files import read_points
from rig.formats.signals import read_signals
from rig.kinetics.clocks import SourceFile
from rig.kinetics.measure import SignalInputs, with_signals
from rig.model.motion import Points, given_points
from rig.model.result import Result
from rig.model.signals import Plate, SignalChannel, SignalFile, SignalStream
from rig.pipeline.arrays import reconstruct
from rig.simulate import plates
from rig.simulate.body import SKELETON, exercise
from rig.simulate.rigs import UP, surround
from rig.simulate.walk import walk

_PLUG_IN_GAIT = {
    "shoulder": "HUP",
    "elbow": "HUO",
    "wrist": "RAO",
    "hip": "FEP",
    "knee": "FEO",
    "ankle": "TIO",
}
_PLUG_IN_GAIT |= {"heel": "HEE", "big_toe": "HLX", "small_toe": "DMT5"}


@dataclass(frozen=True, eq=False)
class PlateTrial:
    points: Points
    signals: SignalFile
    offset_s: float
    """The true one."""


@cache
def real_walk(data, name):
    """With a pose network's points, from Plug-in Gait's centres."""
    table = read_c3d(data / "motion" / "walks-on-plates" / f"{name}.c3d")
    labels = {
        f"{s}_{part}": s[0].upper() + label
        for s in ("left", "right")
        for part, label in _PLUG_IN_GAIT.items()
    }
    xyz_m = table.xyz[:, [table.labels.index(label) for label in labels.values()]] / 1000
    points = given_points(skeleton_of(labels), table.time_s - table.time_s[0], xyz_m, UP)
    return PlateTrial(points, table.signals, -table.time_s[0])


@cache
def real_jump(data, name):
    """A drop jump or a set of chair rises. Its points are turned to z up, and its forces keep their y up."""
    folder = data / "motion" / "jumps-and-rises"
    points = read_points(folder / f"{name}.trc")
    return PlateTrial(
        replace(points, xyz_m=points.stood_up(UP), up=UP), read_signals(folder / f"{name}_grf.mot"), 0.0
    )


def filmed(points, seed=0, rate_hz=60, noise_px=2.0):
    """As four 720p cameras see it, 4 m from its middle."""
    middle_m = np.nanmean(points.xyz_m, axis=(0, 1)) * (1, 1, 0)
    rig = surround(4, 4.0)
    moved = (replace(c, translation_m=c.translation_m - c.rotation @ middle_m) for c in rig)
    rig, time_s = replace(rig, cameras=tuple(moved)), np.arange(0, points.time_s[-1], 1 / rate_hz)
    pixels = rig.project(make_interp_spline(points.time_s, points.xyz_m, k=1, check_finite=False)(time_s))
    pixels += np.random.default_rng(seed).normal(0, noise_px, pixels.shape)
    pixels[((pixels < 0) | (pixels > rig.cameras[0].lens.size)).any(axis=-1)] = np.nan
    return reconstruct(rig, pixels, time_s, points.joints)


def simulated(scene="walk", seconds=3.0, offset_s=0.0):
    """The simulated figure at 60 Hz, and its two plates at 500 Hz with their own time 0 at `offset_s`."""
    time_s, plate_s = np.arange(0, seconds, 1 / 60), np.arange(0, seconds, 1 / 500)
    xyz_m = (walk if scene == "walk" else exercise)(time_s) - plates.ORIGIN_M
    loads = {side: plates.ground_reaction(scene, side, plate_s) for side in ("left", "right")}
    made = tuple(
        Plate(side, plate_s - offset_s, load[:, :3], load[:, 3:], 0 * load[:, :3], plates.corners_m(side))
        for side, load in loads.items()
    )
    labels = (f"{side} {kind}{axis}" for side in loads for kind in "FM" for axis in "xyz")
    stream = SignalStream(
        "plates", plate_s - offset_s, tuple(map(SignalChannel, labels)), np.hstack(list(loads.values()))
    )
    return PlateTrial(
        given_points(SKELETON, time_s, xyz_m, UP), SignalFile("plates", (stream,), made), offset_s
    )


def changed(signals, change):
    return replace(signals, plates=tuple(map(change, signals.plates)))


def shifted(signals, by_m):
    return changed(signals, lambda plate: plate.moved(np.eye(3), np.array(by_m, float)))


def without_corners(signals):
    return changed(signals, lambda plate: replace(plate, corners_m=None))


def measured(points, *files, origin="given", **inputs):
    """A result that has only its points and its signals, which is all that this stage reads."""
    sources = [file if isinstance(file, SourceFile) else SourceFile(file, origin) for file in files]
    bare = Result(points.time_s, None, {"notes": [], "findings": []}, points)
    return with_signals(bare, SignalInputs(sources, **inputs))


def clock_of(result, name=None):
    clocks = result.summary["signals"]["files"]
    return clocks[name] if name else next(iter(clocks.values()))


def codes_of(result):
    return [finding["code"] for finding in result.summary["findings"]]


def vicon(data, name):
    """Vicon's own moments and powers by their labels, and their times from the first frame."""
    import ezc3d

    file = ezc3d.c3d(str(data / "motion" / "walks-on-plates" / f"{name}.c3d"))
    point = file["parameters"]["POINT"]
    labels = [label for key in sorted(point) if key.startswith("LABELS") for label in point[key]["value"]]
    series = dict(zip(labels, file["data"]["points"][:3].swapaxes(0, 1), strict=True))
    return np.arange(file["data"]["points"].shape[-1]) / file["header"]["points"]["frame_rate"], series


VICON_COLUMNS = {
    "ankle_plantarflexion": ("AnkleMoment", 0, 1e-3),
    "knee_extension": ("KneeMoment", 0, 1e-3),
    "hip_extension": ("HipMoment", 0, 1e-3),
    "hip_abduction": ("HipMoment", 1, 1e-3),
    "knee_abduction": ("KneeMoment", 1, 1e-3),
    "ankle_power": ("AnklePower", 2, 1),
    "knee_power": ("KneePower", 2, 1),
    "hip_power": ("HipPower", 2, 1),
}
"""Each one's label, axis and scale."""
