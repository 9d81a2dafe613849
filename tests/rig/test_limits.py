from functools import partial

import numpy as np
import pytest

import rig
from benchmarks.bodies import throw
from rig.formats.point_files import read_points
from rig.limits import check_pace, check_times
from rig.model.motion import given_points
from rig.pipeline.compare import compare
from rig.pipeline.options import ReplayOptions
from rig.signal.cutoff import choose_cutoff
from rig.signal.smoothing import smooth
from rig.simulate.body import SKELETON
from tests.rig.scenes import wandering

TIME_S = np.arange(300) / 30


@pytest.fixture(scope="module")
def table():
    return rig.measure(given_points(SKELETON, TIME_S, wandering(TIME_S))).points


@pytest.mark.parametrize("fps", [1e9, 1e-9, 0, -30, np.nan, np.inf])
def test_every_command_refuses_a_rate_past_the_limits(table, tmp_path, fps):
    table.drop(columns="time_s").to_csv(path := tmp_path / "p.csv", index=False)
    for command in (rig.angles_from_file, rig.gait, partial(compare, path), ReplayOptions):
        with pytest.raises(rig.InputError, match=r"--fps takes 0\.01 to 100,000"):
            command(path, fps=fps)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_times_in_a_wrong_unit_are_refused(table, tmp_path, scale):
    table.assign(time_s=scale * TIME_S).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(rig.InputError, match=r"p\.csv give .* in seconds"):
        rig.angles_from_file(tmp_path / "p.csv")


def test_a_gap_of_ten_hours_is_named_and_one_of_a_minute_is_measured(table, tmp_path):
    path, later = tmp_path / "p.csv", TIME_S >= 5
    table.assign(time_s=TIME_S + 36_000 * later).to_csv(path, index=False)
    for command in (rig.angles_from_file, rig.gait):
        with pytest.raises(rig.InputError, match=r"only 300 frames.*after the first 150"):
            command(path)
    table.assign(time_s=TIME_S + 60 * later).to_csv(path, index=False)
    assert rig.angles_from_file(path).angles["knee_flexion_l"].notna().all()


def test_a_slow_camera_is_counted_at_the_rate_of_the_fastest():
    check_times({"fast": np.arange(1000) / 1000, "slow": np.arange(30) / 30, "empty": np.array([])})
    with pytest.raises(rig.InputError, match="slow has only 30 frames"):
        check_times({"fast": np.arange(1000) / 1000, "slow": np.arange(30) * 10.0})


def test_a_rate_at_which_nobody_could_move_so_is_refused():
    with pytest.raises(rig.InputError, match="faster than anybody can"):
        check_pace(wandering(TIME_S), TIME_S / 100, SKELETON)


@pytest.mark.parametrize("rate_hz", [30, 1000, 20_000])
def test_true_high_speed_footage_of_a_throw_is_not_refused_for_its_jitter(rate_hz):
    time_s = np.arange(1, 2, 1 / rate_hz)
    check_pace(
        throw(time_s) + np.random.default_rng(0).normal(0, 0.03, (len(time_s), 1, 3)), time_s, SKELETON
    )


def test_real_runs_would_pass_at_three_times_their_speed(data):
    for points in map(read_points, sorted(data.glob("motion/treadmill-runs/*-45.trc"))[:3]):
        check_pace(points.xyz_m, points.time_s / 3, points.skeleton)
        with pytest.raises(rig.InputError):
            check_pace(points.xyz_m, points.time_s / 20, points.skeleton)


def test_footage_that_lasts_less_than_a_tenth_of_a_second_is_not_smoothed_flat():
    truth_m = wandering(TIME_S[:120])
    seen_m = truth_m + np.random.default_rng(0).normal(0, 0.002, truth_m.shape)
    assert abs(smooth(seen_m, 3000, choose_cutoff(seen_m, 3000, SKELETON)) - truth_m).max() < 0.02
