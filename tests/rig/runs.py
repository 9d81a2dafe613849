"""Real runs on a treadmill with their force plate's events, going along +x with z up."""

from dataclasses import replace
from functools import cache

import pandas as pd

from rig.analyses.gait.walk import walk_in_picture
from rig.anatomy import skeleton_of
from rig.formats.point_files import read_points
from rig.kinematics.measure import measure_picture
from rig.model.events import Event
from rig.simulate.rigs import UP
from tests.rig.walks import JOINTS, KINDS, KnownWalk, side_on


def run_names(data):
    return sorted(path.stem for path in data.glob("motion/treadmill-runs/*.trc"))


@cache
def plate_run(data, name):
    """The recordings have no trunk, so each shoulder is put above its hip."""
    folder = data / "motion" / "treadmill-runs"
    points = read_points(folder / f"{name}.trc")
    xyz_m = points.stood_up(UP)[:, [points.joints.index(j.replace("shoulder", "hip")) for j in JOINTS]]
    xyz_m[:, [joint.endswith("shoulder") for joint in JOINTS]] += 0.5 * UP
    stances = pd.read_csv(folder / "plate-events.csv").query("trial == @name").to_dict("records")
    events = sorted(Event(stance[f"{kind}_s"], stance["side"], kind) for stance in stances for kind in KINDS)
    return KnownWalk(JOINTS, points.time_s, xyz_m, tuple(events), int(name[-2:]) / 10)


def overground(run, length_m=6.0):
    """The middle of the run, as far as cameras round a room would see it, with its whole contacts."""
    frames = abs(run.time_s - run.time_s[-1] / 2) < length_m / run.belt_m_s / 2
    start_s = run.time_s[frames][0]
    time_s = run.time_s[frames] - start_s
    events = [replace(event, time_s=event.time_s - start_s) for event in run.events]
    contacts = [pair for pair in zip(events[::2], events[1::2], strict=True) if pair[0].time_s > 0]
    whole = tuple(event for pair in contacts if pair[1].time_s < time_s[-1] for event in pair)
    xyz_m = run.xyz_m[frames] + time_s[:, None, None] * (run.belt_m_s, 0, 0)
    return KnownWalk(run.joints, time_s, xyz_m, whole)


def through_one_camera(run, seed=0):
    """Side-on, and smoothed as a replay would."""
    time_s, pixels = side_on(run, seed)
    picture = measure_picture(pixels, time_s, skeleton_of(JOINTS)).source
    return walk_in_picture(JOINTS, time_s, picture.pixels, picture.obliquity_deg)
