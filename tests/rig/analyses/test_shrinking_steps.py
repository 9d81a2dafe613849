"""A person with Parkinson's disease, whose steps shrink until the walk freezes."""

import numpy as np
import pytest

import rig
from rig.formats.point_files import read_points
from rig.simulate.rigs import UP, surround
from tests.rig import walks


def test_steps_that_shrink_are_kept_and_shown(data, tmp_path):
    points = read_points(data / "motion/parkinson-walk/walk.c3d")
    joints = [joint for joint in walks.JOINTS if joint in points.joints]
    xyz_m = points.stood_up(UP)[:, [points.joints.index(joint) for joint in joints]]
    cameras = surround(4, 4)
    time_s, pixels = walks.filmed(walks.KnownWalk(joints, points.time_s, xyz_m, ()), cameras, 60, 0)
    report = rig.gait(rig.measure(rig.reconstruct(cameras, pixels, time_s, joints)), tmp_path / "out")

    ((_, gait),) = report.walks.values()
    errors_s = np.array([walks.error_s(event, gait.events) for event in points.events])
    assert len(gait.events) == len(errors_s) and abs(errors_s).mean() < 0.025
    # The last stride ends in a stand.
    assert report.strides["left_out"].fillna("").tolist() == [""] * 9 + ["start_or_stop"]
    # By the lab's own events, the first step is 30 cm long and the last is none.
    trend = report.summary["trials"][0]["step_trend"]
    assert trend["shrinking"] and (trend["first_m"], trend["last_m"]) == pytest.approx((0.33, 0.04), abs=0.04)
    assert "The steps shrink" in (tmp_path / "out/gait.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("make", [lambda walk: walk, walks.limping, walks.shuffling, walks.stopping])
def test_no_steady_walk_is_said_to_shrink(data, make):
    known = make(walks.repeated(walks.plate_walk(data, "NP1014a05"), 6))
    assert "shrink" not in " ".join(rig.gait(rig.measure(known.points)).summary["notes"])
