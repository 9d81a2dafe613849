"""Latency and readout: from the board, in the file, and in other modes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rig
from benchmarks.real_cameras import board_footage, real_rig, untimed
from rig.calibration.check import check_footage
from rig.calibration.checks import checks_of
from rig.calibration.picture_sizes import fit_to_pictures
from rig.calibration.solve import solve
from rig.calibration.verdict import judge
from rig.pipeline.threads import one_thread_each
from rig.simulate.rigs import surround
from triangulate import Timing

# The second camera hangs upside down, the third is on its side, and the fourth has a global shutter.
SWEEPS_S = (0, 0.03), (0, -0.02), (0.025, 0), (0, 0), (0, 0.016)
LATENCIES_S = 0, 0.066, -0.012, 0.08, 0.03
TRUE = surround(5).with_timings(Timing(a, sweep_s=b) for a, b in zip(LATENCIES_S, SWEEPS_S, strict=True))
MEASURED = Timing(0.04, 0.0004, (0.0, 0.03), 0.0005, 30.0)


@pytest.fixture(scope="module")
def solution():
    with one_thread_each():
        return solve(board_footage(TRUE, real_rig(5, 0)[1], seconds=7))


def test_the_board_gives_each_cameras_latency_and_readout_whichever_way_it_is_turned(solution, room_error_mm):
    assert [camera.latency_s for camera in solution.rig] == pytest.approx(LATENCIES_S, abs=0.001)
    assert np.array([camera.timing.sweep_s for camera in solution.rig]) == pytest.approx(
        np.array(SWEEPS_S), abs=0.002
    )
    assert room_error_mm(solution.rig, TRUE) < 1
    verdict = judge(checks_of(solution), solution.rig, 0.12)
    assert verdict.outcome != "failed"
    assert f"cam2 {1e3 * solution.rig['cam2'].latency_s:.1f} ± 0.4" in str(verdict.notes[1])


@pytest.mark.parametrize("kept", [lambda cameras: cameras, untimed], ids=["ours", "another tool's"])
def test_the_recording_that_was_calibrated_passes_its_check(solution, kept):
    check = check_footage(kept(solution.rig), solution.footage)
    assert check.holds
    assert check.board_error_mm < 2


@pytest.mark.long
@pytest.mark.parametrize(("cameras", "seed"), [(4, 0), (6, 3)])
def test_a_few_mistimed_views_are_no_knock_or_zoom(cameras, seed):
    footage = board_footage(*real_rig(cameras, seed), seed)
    assert check_footage(untimed(solve(footage).rig), footage).holds


def test_videos_started_by_hand_have_readouts_and_no_latency(solution):
    found = solve(replace(solution.footage, shared_clock=False)).rig
    assert {camera.timing.latency_sd_s for camera in found} == {None}
    assert found["cam1"].readout_s == pytest.approx(0.03, abs=0.002)


def test_the_file_keeps_them(solution, tmp_path):
    rig.write_calibration(tmp_path / "c.toml", solution.rig)
    for ours, read in zip(solution.rig, rig.read_calibration(tmp_path / "c.toml"), strict=True):
        before, after = (np.hstack(list(vars(camera.timing).values())) for camera in (ours, read))
        assert after == pytest.approx(before, abs=1e-6)


def test_a_latency_typed_in_milliseconds_is_refused(tmp_path):
    rig.write_calibration(tmp_path / "c.toml", surround(2).with_timings([Timing(), Timing(40.0)]))
    with pytest.raises(rig.InputError, match=r"cam2: `latency_s` is 40; it is in seconds"):
        rig.read_calibration(tmp_path / "c.toml")


def test_the_lag_that_0_2_0_stored_is_a_latency_unless_the_videos_were_started_by_hand(tmp_path):
    stored = Path(__file__).parents[2] / "released/0.2.0/calibration.toml"
    latencies_s = [camera.latency_s for camera in rig.read_calibration(stored)]
    assert latencies_s == pytest.approx([0, 0.012, 0.025, 0.006], abs=0.001)
    (tmp_path / "c.toml").write_text(
        stored.read_text().replace("started_late_s = 0.0", "started_late_s = 0.4")
    )
    assert {camera.timing for camera in rig.read_calibration(tmp_path / "c.toml")} == {Timing()}


def test_at_another_rate_a_readout_is_only_a_prior_and_never_outlasts_a_frame():
    assert MEASURED.at_rate(29.97) == MEASURED
    slower, faster = MEASURED.at_rate(15), MEASURED.at_rate(120)
    assert (slower.readout_s, faster.readout_s) == pytest.approx((0.03, 1 / 120))
    assert min(slower.readout_sd_s, faster.readout_sd_s) > 0.003


@pytest.mark.parametrize(("size", "readout_s"), [((640, 360), 0.03), ((1280, 540), 0.0225)])
def test_at_another_size_a_readout_is_a_prior_for_the_rows_that_are_left(size, readout_s):
    cameras = surround(2).with_timings([MEASURED] * 2)
    timing = fit_to_pictures(cameras, {"cam1": size}, lambda _: 1.0)["cam1"].timing
    assert (timing.latency_s, timing.readout_s) == pytest.approx((0.04, readout_s))
    assert timing.readout_sd_s > 0.01
