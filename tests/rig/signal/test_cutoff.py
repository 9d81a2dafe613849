import numpy as np
import pytest

import rig
from benchmarks import realistic
from benchmarks.bodies import movement_kept, stiff_drop_jump, throw
from rig.kinematics.measure import measure_points
from rig.reconstruction.points import triangulate_body
from rig.signal.cutoff import choose_cutoff
from rig.signal.smoothing import smooth
from rig.simulate.body import SKELETON
from rig.simulate.rigs import surround
from tests.rig.scenes import wandering, write_trial


def noisy(xyz_m, sd_m):
    return xyz_m + np.random.default_rng(0).normal(0, sd_m, xyz_m.shape)


@pytest.mark.parametrize("rate_hz", [30, 60, 240])
def test_a_throw_is_not_flattened(rate_hz):
    truth_m = throw(np.arange(0, 3, 1 / rate_hz))
    seen_m = noisy(truth_m, 0.003)
    cutoffs_hz = 6, choose_cutoff(seen_m, rate_hz, SKELETON)
    fixed_m, chosen_m = (np.linalg.norm(smooth(seen_m, rate_hz, hz) - truth_m, axis=-1) for hz in cutoffs_hz)
    assert chosen_m.max() < 0.025 < 0.1 < fixed_m.max()


def filmed(xyz_m, time_s, skeleton=SKELETON, cutoff_hz=None):
    cameras = surround(4)
    pixels = np.random.default_rng(0).normal(cameras.project(xyz_m), 2)
    return triangulate_body(cameras, pixels, time_s - time_s[0], skeleton, cutoff_hz)


@pytest.mark.parametrize(("rate_hz", "late_frames"), [(30, 0), (30, 0.5), (60, 0.5), (120, 0)])
def test_a_stiff_drop_jump_keeps_its_peak_knee_flexion(rate_hz, late_frames):
    time_s = (np.arange(-rate_hz, rate_hz) + late_frames) / rate_hz
    summary = measure_points(filmed(stiff_drop_jump(time_s), time_s)).summary
    knee = summary["angles"]["knee_flexion_l"]
    assert summary["cutoff_hz"] >= 12
    assert knee["greatest_seen"]
    assert knee["greatest_deg"] == pytest.approx(75, abs=3.5)
    assert knee["greatest_deg"] + 2 * knee["greatest_random_sd_deg"] > 75


def test_a_peak_that_a_given_cutoff_flattens_is_only_a_bound():
    time_s = np.arange(-30, 30) / 30
    points = filmed(stiff_drop_jump(time_s), time_s, cutoff_hz=4)
    knee = measure_points(points).summary["angles"]["knee_flexion_l"]
    assert not knee["greatest_seen"]
    assert knee["greatest_deg"] < 70
    assert knee["greatest_random_sd_deg"] > 5 * knee["median_random_sd_deg"]


def test_one_landing_counts_in_a_long_quiet_trial():
    time_s = np.arange(-900, 900) / 30
    assert filmed(stiff_drop_jump(time_s), time_s).views.cutoff_hz == 12


@pytest.mark.parametrize("rate_hz", [30, 60])
def test_real_drop_jumps_raise_the_cutoff_and_chair_rises_do_not(data, rate_hz):
    for name, truth in realistic.motions(data, ["jumps-and-rises"], rate_hz).items():
        cutoff_hz = filmed(truth.xyz_m, truth.time_s, truth.skeleton).views.cutoff_hz
        assert (cutoff_hz > 8) == ("DJ" in name), name


def test_the_choice_is_the_same_at_any_size():
    seen_m = noisy(throw(np.arange(0, 3, 1 / 120)), 0.003)
    assert choose_cutoff(seen_m / 1024, 120, SKELETON) == choose_cutoff(seen_m, 120, SKELETON) > 6


@pytest.mark.parametrize("rate_hz", [30, 60, 240])
def test_spikes_swaps_gaps_and_drift_are_not_taken_for_movement(rate_hz):
    seen_m = noisy(wandering(np.arange(0, 4, 1 / rate_hz)), 0.005)
    seen_m += np.random.default_rng(1).normal(0, 0.03 / np.sqrt(rate_hz), seen_m.shape).cumsum(axis=0)
    seen_m[10::37, 3] += 0.4
    seen_m[rate_hz : 2 * rate_hz] = seen_m[rate_hz : 2 * rate_hz, SKELETON.mirror()]
    seen_m[5::23, 4] = seen_m[:, 7] = np.nan
    assert choose_cutoff(seen_m, rate_hz, SKELETON) == 6


@pytest.mark.parametrize("frames", [1, 6, 7, 40])
def test_a_few_frames_or_empty_ones_keep_6_hz(frames):
    still_m = wandering(np.zeros(frames))
    assert choose_cutoff(still_m, 300, SKELETON) == choose_cutoff(still_m * np.nan, 300, SKELETON) == 6


def test_a_real_detectors_jitter_keeps_6_hz_in_3d_and_in_each_picture(data):
    cameras, pixels = realistic.subject_pixels(data, "openpose")
    assert {choose_cutoff(view, 60, realistic.SKELETON) for view in pixels} == {6}
    assert triangulate_body(cameras, pixels, np.arange(100) / 60, realistic.SKELETON).views.cutoff_hz == 6


def test_a_fly_keeps_its_legs_movement(data):
    result = rig.replay(data / "motion/fly", fps=300)
    assert result.summary["cutoff_hz"] > 15
    assert movement_kept(result.source).min() > 0.95


def test_a_given_cutoff_overrules_and_both_are_recorded(tmp_path):
    write_trial(tmp_path, throw(np.arange(1, 2, 1 / 30)))
    chosen, given = (rig.replay(tmp_path, fps=30, **cutoff).summary for cutoff in ({}, {"cutoff_hz": 6}))
    assert chosen["cutoff_hz"] > given["cutoff_hz"] == given["settings"]["cutoff_hz"] == 6
    assert "cutoff_hz" not in chosen["settings"]
