from dataclasses import replace

import numpy as np
import pytest

from rig.signal.smoothing import smooth
from tests.rig import attempts
from tests.rig.attempts import as_points, counted, stand


def test_sway_through_cameras_is_the_true_sway(data):
    known = stand(data, seconds=20)
    (row,) = counted(attempts.through_rig(known, 30))
    for name in ("forward_mm", "sideways_mm", "area_mm2"):
        assert abs(row[name] - known.truth[name]) < 2.5 * row[f"{name}_sd"] < 0.5 * known.truth[name]


def test_one_camera_gives_the_sway_as_an_angle(data):
    known = stand(data, seconds=20, rms_m=(0.008, 0.002))
    (row,) = counted(attempts.through_one_camera(known, 30))
    assert row["forward_deg"] == pytest.approx(np.degrees(0.008 / 0.9), rel=0.12)
    assert np.isnan(row["forward_mm"])


def test_a_detectors_slow_drift_is_not_taken_for_sway(data):
    def drifting(points):
        drift_m = smooth(np.random.default_rng(0).normal(size=(900, *points.xyz_m.shape[1:])), 30, 0.3)
        return replace(
            points, xyz_m=points.xyz_m + 0.01 * drift_m[150:][: len(points.time_s)] / drift_m[150:750].std()
        )

    result = as_points(stand(data, seconds=20, rms_m=(0.001, 0.001)), 30, drifting)
    assert result.outcomes["left_out"].tolist() == ["under_noise"]
    assert result.outcomes[["forward_mm", "speed_mm_s", "area_mm2"]].isna().all(axis=None)


def test_a_step_ends_a_stand_and_adds_nothing_to_its_sway(data):
    first = stand(data, seconds=12)
    known = attempts.joined(first, replace(first, xyz_m=first.xyz_m + np.array([0, 0.2, 0])), blend_s=0.6)
    rows = counted(as_points(known, 30))
    assert [row["sideways_mm"] for row in rows] == pytest.approx([2.5, 2.5], rel=0.2)


def test_a_stand_on_one_leg_is_a_stand(data):
    (row,) = counted(as_points(attempts.on_one_leg(stand(data, seconds=10)), 30))
    assert row["forward_mm"] == pytest.approx(5, rel=0.1)


def test_other_movements_are_no_stand(data):
    for known in attempts.rises(data), attempts.up_and_go(data), stand(data, seconds=3):
        assert as_points(replace(known, movement="balance"), 30).outcomes is None
