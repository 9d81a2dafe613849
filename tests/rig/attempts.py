"""Jumps, rises, up-and-gos and stands whose truth is known: real ones, and others built from those."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from capture.manifest import Manifest, write_manifest
from rig.anatomy import skeleton_of
from rig.anatomy.segments import centre_of_mass
from rig.formats.calibration import write_calibration
from rig.formats.point_files import read_points
from rig.kinematics.measure import measure_picture, measure_points
from rig.model.motion import Keypoints, given_points
from rig.model.result import Provenance
from rig.pipeline.analyse import analyse
from rig.reconstruction.points import triangulate_body
from rig.signal.smoothing import smooth
from rig.simulate.rigs import UP, looking_at, surround
from tests.rig.scenes import write_openpose

_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "big_toe")
JOINTS = tuple(f"{side}_{part}" for side in ("left", "right") for part in _PARTS)
DROP_JUMPS = ("DJ1", "DJ2", "DJAsym1")
RISES = ("STS1", "STSweakLegs1")
RATE_HZ = 200
_LOADED_N = 20


@dataclass(frozen=True, eq=False)
class Known:
    """A person at `RATE_HZ`, with z up, who faces +x about the origin."""

    xyz_m: np.ndarray
    movement: str
    truth: dict = field(default_factory=dict)

    @property
    def time_s(self):
        return np.arange(len(self.xyz_m)) / RATE_HZ

    def at(self, time_s):
        return PchipInterpolator(self.time_s, self.xyz_m)(time_s)

    def during(self, start_s, end_s=np.inf):
        return replace(self, xyz_m=self.xyz_m[(self.time_s >= start_s) & (self.time_s <= end_s)])


def places(*parts):
    return [i for i, joint in enumerate(JOINTS) if joint.endswith(parts)]


@cache
def recorded(path, movement="", vicon=False):
    """With `vicon`, the truth is the file's own centre of mass."""
    points = read_points(path)
    tracks_m = dict(zip(points.joints, points.stood_up(UP).swapaxes(0, 1), strict=True))
    for side in ("left", "right") if "left_shoulder" not in tracks_m else ():
        # The runs have legs alone, and are given an upright trunk with hanging arms.
        for part, above_m in {"shoulder": 0.5, "elbow": 0.22, "wrist": 0.0}.items():
            tracks_m[f"{side}_{part}"] = tracks_m[f"{side}_hip"] + above_m * UP
    xyz_m = np.stack([tracks_m[joint] for joint in (*JOINTS, *["CentreOfMass"] * vicon)], axis=1)
    whole = np.isfinite(xyz_m).all(axis=(1, 2))
    time_s = np.arange(*points.time_s[whole][[0, -1]], 1 / RATE_HZ)
    xyz_m = PchipInterpolator(points.time_s[whole], xyz_m[whole])(time_s)
    left, right = xyz_m[:, places("hip")].mean(axis=0) * (1, 1, 0)
    leftward = (left - right) / np.linalg.norm(left - right)
    xyz_m = (xyz_m - (left + right) / 2) @ np.array([np.cross(leftward, UP), leftward, UP]).T
    return Known(xyz_m[:, : len(JOINTS)], movement, {"centre_m": xyz_m[:, -1]} if vicon else {})


def _plates(data, name):
    table = pd.read_csv(data / f"motion/jumps-and-rises/{name}_grf.mot", sep="\t", skiprows=6)
    return table["time"].to_numpy(), table.filter(regex="_vy$").sum(axis="columns").to_numpy()


def _jump_truth(time_s, force_n):
    over = force_n - _LOADED_N
    before = np.flatnonzero(np.diff(over > 0))
    times_s = time_s[before] + over[before] / (over[before] - over[before + 1]) * (time_s[1] - time_s[0])
    *contact, take_off_s, landing_s = times_s
    truth = {"take_off": take_off_s, "landing": landing_s, "flight_s": landing_s - take_off_s}
    truth["height_m"] = 9.81 * truth["flight_s"] ** 2 / 8
    if contact:
        truth |= {"contact": contact[0], "contact_s": take_off_s - contact[0]}
        truth["rsi"] = truth["height_m"] / truth["contact_s"]
    return truth


def drop_jump(data, name="DJ1"):
    known = recorded(data / f"motion/jumps-and-rises/{name}.trc", "drop-jump")
    return replace(known, truth=_jump_truth(*_plates(data, name)))


@cache
def standing_jump(data, source="markers"):
    """From `markers`, or from the poses that `theia` found in video."""
    import ezc3d

    folder = data / "motion/jump-with-theia"
    file = ezc3d.c3d(str(folder / "markers.c3d"), extract_forceplat_data=True)
    force_n = sum(plate["force"][2] for plate in file["data"]["platform"])
    truth = _jump_truth(np.arange(len(force_n)) / file["header"]["analogs"]["frame_rate"], force_n)
    return replace(recorded(folder / f"{source}.c3d", "jump"), truth=truth)


def rises(data, name="STS1"):
    """The truth is when the feet first bear nine tenths of the body's weight, as they do at seat-off."""
    time_s, force_n = _plates(data, name)
    weight_n = np.median(force_n[force_n > force_n.max() / 3])
    seated, seat_offs_s = True, []
    for at_s, share in zip(time_s, force_n / weight_n, strict=True):
        if seated and share > 0.9:
            seat_offs_s.append(at_s)
        seated = share < 0.2 or (seated and share <= 0.9)
    known = recorded(data / f"motion/jumps-and-rises/{name}.trc", "sit-to-stand")
    return replace(known, truth={"seat_off": np.array(seat_offs_s)})


def joined(*parts, blend_s=0.3):
    """One after another. Each eases out of the pose in which the one before it ended."""
    xyz_m = parts[0].xyz_m
    for part in parts[1:]:
        left = 1 - _eased(part.time_s / blend_s)
        xyz_m = np.concatenate([xyz_m, part.xyz_m + left[:, None, None] * (xyz_m[-1] - part.xyz_m[0])])
    return replace(parts[-1], xyz_m=xyz_m)


def held(known, at_s, for_s):
    return replace(known, xyz_m=np.repeat(known.at([at_s]), round(for_s * RATE_HZ), axis=0))


def paced(known, pace):
    """`pace` is a number, or a function of the recording's time."""
    paces = np.broadcast_to(pace(known.time_s) if callable(pace) else pace, known.time_s.shape)
    new_s = np.cumsum(1 / paces) / RATE_HZ
    return replace(
        known, xyz_m=known.at(np.interp(np.arange(0, new_s[-1], 1 / RATE_HZ), new_s, known.time_s))
    )


def backwards(known):
    return replace(known, xyz_m=known.xyz_m[::-1])


def lower(jump, share):
    """The same jump at this share of its height, and as much quicker as gravity demands."""
    small = replace(jump, xyz_m=jump.xyz_m[0] + share * (jump.xyz_m - jump.xyz_m[0]))
    truth = {"flight_s": jump.truth["flight_s"] * share**0.5, "height_m": jump.truth["height_m"] * share}
    return replace(paced(small, share**-0.5), truth=truth)


def on_one_leg(jump, raised="right"):
    """With the other shank folded back."""
    xyz_m, knee = jump.xyz_m.copy(), JOINTS.index(f"{raised}_knee")
    below_m = xyz_m[:, knee + 1 : knee + 4] - xyz_m[:, knee, None]
    xyz_m[:, knee + 1 : knee + 4] += (
        below_m @ Rotation.from_euler("y", 70, degrees=True).as_matrix().T - below_m
    )
    return replace(jump, xyz_m=xyz_m)


def tucked(jump):
    """With the knees drawn up in mid-air, about the same centre of mass."""
    share = (jump.time_s - jump.truth["take_off"]) / jump.truth["flight_s"]
    xyz_m, tuck = jump.xyz_m.copy(), np.sin(np.pi * share.clip(0, 1))[:, None, None] ** 4
    xyz_m[:, places("knee")] += tuck * (0.4, 0, 0.4)
    xyz_m[:, places("ankle", "heel", "big_toe")] += tuck * (0.1, 0, 0.45)
    moved_m = centre_m(replace(jump, xyz_m=xyz_m)) - centre_m(jump)
    return replace(jump, xyz_m=xyz_m - moved_m[:, None])


def stepped_off(jump):
    """With no hop: the body falls from rest, from the top of what was its hop."""
    top_s = jump.time_s[centre_m(jump)[jump.time_s < jump.truth["contact"], 2].argmax()]
    return joined(held(jump, top_s, 1), jump.during(top_s))


def stepped_up(jump, box_m=0.3):
    """First onto the box from behind it, a foot at a time."""
    start = held(jump, 0, 2.5)
    delays_s = np.full(len(JOINTS), 0.9)
    delays_s[[JOINTS.index(f"left_{part}") for part in _PARTS[4:]]] = 0.4
    delays_s[[JOINTS.index(f"right_{part}") for part in _PARTS[4:]]] = 1.1
    to_go = 1 - _eased((start.time_s[:, None] - delays_s) / 0.7)
    return joined(replace(start, xyz_m=start.xyz_m - to_go[..., None] * (0.4, 0, box_m)), jump)


def up_and_go(data, pace=1.0, turn_s=2.0, course_m=3.0):
    """A real rise and a real sitting down, joined by another person's real strides along a made-up path."""
    chair = rises(data)
    rise, sit = chair.during(2.9, 4.1), chair.during(4.6, 6.0)
    stand_m = rise.xyz_m[-1]
    origin_m = stand_m[places("hip")].mean(axis=0) * (1, 1, 0)
    speed_m_s, walk_s = 1.0, course_m - 0.6
    ends_s = np.cumsum([walk_s, turn_s, walk_s, turn_s * 0.7])
    time_s = np.arange(0, ends_s[-1], 1 / RATE_HZ)
    turns = np.pi * (_eased((time_s - ends_s[0]) / turn_s) + _eased((time_s - ends_s[2]) / (turn_s * 0.7)))
    out = np.interp(time_s, [0, *ends_s], [0, walk_s * speed_m_s, walk_s * speed_m_s, 0, 0])
    path_m = smooth(out, RATE_HZ, 1.0)[:, None] * (1, 0, 0) + origin_m
    striding = (_eased(time_s / 0.6) * _eased((ends_s[-1] - time_s) / 1.0))[:, None, None]
    poses_m = stand_m - origin_m + striding * _strides_m(data, time_s)
    turned = Rotation.from_euler("z", turns[:, None]).as_matrix()
    walk = replace(chair, xyz_m=poses_m @ turned.mT + path_m[:, None])
    whole = paced(joined(held(rise, 0, 1), rise, walk, sit, held(sit, sit.time_s[-1], 1)), pace)
    turning_s = np.ptp(time_s[(turns > np.radians(20)) & (turns < np.radians(160))])
    # In the recording the trunk begins to lean at 3.10 s, and the weight to leave the plates at 5.10 s.
    total_s = (4.1 - 3.1) + ends_s[-1] + (5.1 - 4.6)
    centred_m = whole.xyz_m - (course_m / 2 - 0.3, 0, 0)
    return Known(centred_m, "timed-up-and-go", {"turn_s": turning_s / pace, "total_s": total_s / pace})


def _strides_m(data, time_s):
    """How each joint departs from its mean place about the hips, in a stride that is played over and over."""
    walk = recorded(data / "motion/walks-on-plates/NP1012a07.c3d")
    about_m = walk.xyz_m - walk.xyz_m[:, places("hip")].mean(axis=1, keepdims=True) * (1, 1, 0)
    lags = np.arange(round(0.8 * RATE_HZ), round(1.4 * RATE_HZ))
    stride_m = about_m[100 : 100 + lags[abs(about_m[100 + lags] - about_m[100]).sum(axis=(1, 2)).argmin()]]
    return 0.8 * (stride_m - stride_m.mean(axis=0))[np.arange(len(time_s)) % len(stride_m)]


def stand(data, sway_m=None, seconds=30, rms_m=(0.005, 0.0025), seed=0):
    """A real standing pose that rocks about its ankles. `sway_m` is (frame, 2) of its centre of mass."""
    if sway_m is None:
        sway_m = smooth(np.random.default_rng(seed).normal(size=((seconds + 20) * RATE_HZ, 2)), RATE_HZ, 0.2)
        sway_m = sway_m[10 * RATE_HZ : -10 * RATE_HZ]
        sway_m = sway_m / sway_m.std(axis=0) * rms_m
    still = held(standing_jump(data), 0.1, len(sway_m) / RATE_HZ)
    above_m = (still.xyz_m[0, :, 2] - still.xyz_m[0, places("ankle"), 2].mean()).clip(0)
    shares = above_m / (centre_m(still)[0, 2] - still.xyz_m[0, places("ankle"), 2].mean())
    xyz_m = still.xyz_m + shares[:, None] * np.pad(sway_m - sway_m.mean(axis=0), ((0, 0), (0, 1)))[:, None]
    sway_mm = 1000 * sway_m
    truth = dict(zip(("forward_mm", "sideways_mm"), sway_mm.std(axis=0), strict=True))
    truth["speed_mm_s"] = np.linalg.norm(np.diff(sway_mm[:: RATE_HZ // 10], axis=0), axis=1).mean() * 10
    truth["area_mm2"] = np.pi * 5.991 * np.sqrt(np.linalg.det(np.cov(sway_mm.T)))
    return Known(xyz_m, "balance", truth)


def centre_m(known):
    return centre_of_mass(known.xyz_m, JOINTS, known.time_s)[0]


def _eased(share):
    return (1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2


def sampled(known, rate_hz=60, seed=0):
    """`Points` whose first frame falls at a random instant, and that instant."""
    start_s = np.random.default_rng(seed).uniform(0, 1 / rate_hz)
    time_s = np.arange(0, known.time_s[-1] - start_s, 1 / rate_hz)
    return given_points(skeleton_of(JOINTS), time_s, known.at(time_s + start_s), UP), start_s


def as_points(known, rate_hz=100, change=None):
    """The result of a file of points. `change` takes and gives its `Points`."""
    points = sampled(known, rate_hz)[0]
    return analyse(measure_points(change(points) if change else points, _labelled(known)))


def through_rig(known, rate_hz=60, seed=0, film=None, without=(), radius_m=3.5):
    """Through four 720p cameras, with 2 px of noise or as `film(points, rig)` sees it."""
    points, rig = sampled(known, rate_hz, seed)[0], surround(4, radius_m, seed=seed)
    pixels = film(points, rig) if film else _noisy(points, rig, seed)
    pixels[:, :, places(*without) if without else []] = np.nan
    return analyse(
        measure_points(triangulate_body(rig, pixels, points.time_s, points.skeleton), _labelled(known))
    )


def through_one_camera(known, rate_hz=60, seed=0, film=None, distance_m=3.5):
    points, rig = sampled(known, rate_hz, seed)[0], surround(1, seed=seed)
    place_m = np.array([0, -distance_m, 1.0])
    rotation = looking_at(place_m, UP)
    rig = replace(rig, cameras=(replace(rig["cam1"], rotation=rotation, translation_m=-rotation @ place_m),))
    (pixels,) = film(points, rig) if film else _noisy(points, rig, seed)
    return analyse(measure_picture(pixels, points.time_s, points.skeleton, provenance=_labelled(known)))


def write_keypoints(known, trial, rate_hz=60):
    """A labelled trial of OpenPose's files, ready to replay."""
    points, rig = sampled(known, rate_hz)[0], surround(4, 4)
    for name, pixels in zip(rig.names, _noisy(points, rig, 0), strict=True):
        keypoints = Keypoints(points.skeleton, points.time_s, np.arange(len(pixels)), pixels)
        write_openpose(trial / f"pose/{name}_json", keypoints)
    write_calibration(trial / "calibration.toml", rig)
    (trial / "Config.toml").write_text(f"[project]\nframe_rate = {rate_hz}\n", encoding="utf-8")
    write_manifest(trial, Manifest(ended="complete", labels={"subject": "S01", "movement": known.movement}))
    return trial


def hidden(*parts, during_s=(0, np.inf)):
    """A change for `as_points`."""

    def change(points):
        xyz_m, frames = points.xyz_m.copy(), (points.time_s >= during_s[0]) & (points.time_s <= during_s[1])
        xyz_m[np.ix_(frames, places(*parts))] = np.nan
        return given_points(points.skeleton, points.time_s, xyz_m, points.up)

    return change


def counted(result):
    table = result.outcomes
    return [] if table is None else table[table["left_out"].isna()].to_dict("records")


def codes(result):
    return [note["code"] for note in result.summary["findings"]]


def _noisy(points, rig, seed):
    pixels = np.array([camera.lens.crop(camera.project(points.xyz_m)) for camera in rig])
    return pixels + np.random.default_rng(seed).normal(0, 2, pixels.shape)


def _labelled(known):
    return Provenance(labels={"movement": known.movement})
