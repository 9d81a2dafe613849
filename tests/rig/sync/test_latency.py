"""Cameras on one clock that stamp late and read out row by row."""

from dataclasses import replace

import numpy as np
import pytest

import rig
from benchmarks.real_cameras import (
    as_movement,
    knee_errors_deg,
    measured,
    real_rig,
    runs,
    stamped,
    untimed,
)
from benchmarks.realistic import SKELETON, detector_faults, motions
from benchmarks.timing import one_limb
from rig.association.resampling import at_instants
from rig.model.motion import given_points
from rig.simulate import body
from rig.simulate.rigs import UP, surround
from rig.simulate.shutter import as_exposed
from rig.simulate.walk import walk
from rig.sync.synchronise import synchronise
from tests.rig.scenes import filmed, wandering
from triangulate import Rig, Timing
from triangulate.parameters import stepped

TIME_S = np.arange(100) / 30


def late(cameras, *latencies_s, readout_s=0.0):
    return cameras.with_timings(Timing(seconds, sweep_s=(0, readout_s)) for seconds in latencies_s)


def reconstructed(true, calibration, movement):
    pixels = np.array(
        [camera.lens.crop(camera.project(as_exposed(camera, movement, TIME_S))) for camera in true]
    )
    pixels += np.random.default_rng(0).normal(0, 0.3, pixels.shape)
    return rig.reconstruct(calibration, pixels, TIME_S, body.JOINTS)


def codes(noted):
    return [note.code for note in noted.notes]


@pytest.mark.parametrize("latency_s", [0.04, 0.066])
def test_a_walk_through_three_late_cameras_of_six_has_its_true_steps_and_no_valgus(latency_s):
    points = reconstructed(late(surround(6), *[0, latency_s] * 3), surround(6), walk)
    assert codes(points) == ["latencies"]
    latencies_s = points.notes[0].fields["latencies_s"]
    assert list(latencies_s.values()) == pytest.approx([0, latency_s] * 3, abs=0.001)
    ours, true = (
        rig.gait(rig.measure(each))
        for each in (points, given_points(body.SKELETON, TIME_S, walk(TIME_S), UP))
    )
    for figure, tolerance in ("step_time_s", 0.005), ("double_support_share", 0.01):
        assert ours.strides[figure].mean() == pytest.approx(true.strides[figure].mean(), abs=tolerance)
    assert rig.measure(points).angles["knee_valgus_l"].abs().max() < 1


def test_a_camera_that_is_late_in_a_quick_movement_is_not_called_moved():
    def quick(time_s):
        return wandering(3 * time_s) + np.sin(6 * time_s)[:, None, None] * (0.4, 0.3, 0)

    points = reconstructed(late(surround(4), 0, 0, 0.1, 0), surround(4), quick)
    assert codes(points) == ["latencies"]
    assert np.nanmedian(np.linalg.norm(points.xyz_m - quick(TIME_S), axis=-1)) < 0.005


def test_a_network_camera_that_is_half_a_second_late_is_timed():
    points = reconstructed(late(surround(3), 0, 0.52, 0), surround(3), wandering)
    assert points.notes[0].fields["latencies_s"]["cam2"] == pytest.approx(0.52, abs=0.003)


def test_the_calibrations_latency_stands_unsaid_until_the_movement_rules_it_out():
    true = late(surround(4), 0, 0.04, 0.08, 0.02, readout_s=0.025)
    assert not reconstructed(true, true, wandering).notes
    (note,) = reconstructed(true, late(true, 0, 0.01, 0.08, 0.02, readout_s=0.025), wandering).notes
    assert note.fields["latencies_s"]["cam2"] == pytest.approx(0.04, abs=0.002)


def test_the_calibrations_latency_serves_where_nobody_moves():
    true = surround(3).with_timings(Timing(seconds, 0.0004) for seconds in (0, 0.04, -0.02))
    views = {camera.name: filmed(camera, TIME_S, wandering(0 * TIME_S)) for camera in true}
    clocks = synchronise(views, true, {}, shared_clock=True).clocks.values()
    assert [(clock.offset_s, clock.source) for clock in clocks] == [
        (s, "calibration") for s in (0, -0.04, 0.02)
    ]


def test_time_0_stays_at_the_first_stamp_whatever_the_latencies():
    true = late(surround(3), 0, -0.07, -0.07)
    seen = synchronise(stamped(true, [0, 0, 0], body.SKELETON, wandering, TIME_S + 5), true, {}, True)
    assert (seen.zero_s, seen.time_s[0]) == pytest.approx((5, 2 / 30))


def test_real_walks_through_late_cameras_are_those_of_ideal_ones(data):
    for seed, each in enumerate(list(motions(data, ["walks-on-plates"], 100).values())[:3]):
        cameras, phases_s = real_rig(4, seed)
        errors_deg = knee_errors_deg(each, cameras, phases_s, untimed(cameras), speed=1 + 0.75 * seed)
        assert np.nanmean(errors_deg) < 1
        assert np.nanmax(errors_deg) < 5


def test_a_real_run_at_30_hz_through_rolling_shutters_is_that_of_ideal_cameras(data):
    cameras, phases_s = real_rig(4, 0)
    errors_deg = knee_errors_deg(runs(data)["r012-35"], cameras, phases_s, cameras)
    assert np.nanmean(errors_deg) < 0.7
    assert np.nanmax(errors_deg) < 2.5


@pytest.mark.parametrize("sweep_s", [(0, 0.03), (0, -0.03), (0.03, 0)])
def test_a_readout_that_no_calibration_has_is_found_whichever_way_the_picture_is_turned(sweep_s):
    cameras = surround(4).with_timings([Timing(), Timing(), Timing(sweep_s=sweep_s), Timing()])
    views = stamped(cameras, [0] * 4, body.SKELETON, lambda time_s: walk(2.5 * time_s), TIME_S[:40])
    seen = synchronise(views, untimed(cameras), {}, shared_clock=True)
    assert "readouts" in codes(seen)
    sweeps_s = np.array([clock.shutter.sweep_s for clock in seen.clocks.values()])
    assert sweeps_s[2] - sweeps_s[[0, 1, 3]].mean(axis=0) == pytest.approx(sweep_s, abs=0.004)


def test_a_latency_that_one_limb_cannot_tell_widens_the_band(data):
    xyz_m, ideal = one_limb("seated knee extension", 3), surround(2, arc_deg=60)
    movement, time_s = as_movement(given_points(SKELETON, np.arange(len(xyz_m)) / 30, xyz_m, UP))
    views = stamped(
        late(ideal, 0, 0.08), [0, 0], SKELETON, movement, time_s, detector_faults(data, "openpose")
    )
    result, seen = measured(views, ideal)
    assert seen.clocks["cam2"].source == "clock"
    true = rig.measure(given_points(SKELETON, result.time_s, movement(result.time_s), UP))
    assert ((result.angles - true.angles).abs() < 1.96 * result.angles_sd)["knee_flexion_l"].mean() > 0.9
    sure = replace(result.source, views=replace(result.source.views, rig=ideal))
    column = result.readings.columns.index("knee_flexion_l")
    with_clock, without = (each.readings.random_sd_deg[:, column] for each in (result, rig.measure(sure)))
    speeds = np.abs(np.gradient(true.angles["knee_flexion_l"], result.time_s))
    added = np.sqrt(with_clock**2 - without**2)
    assert np.nanmedian(added[speeds > 60]) > max(0.5, 1.5 * np.nanmedian(added[speeds < 20]))


def test_stamps_that_jitter_are_evened_out():
    cameras, random = surround(4), np.random.default_rng(0)
    views = stamped(cameras, [0, 0.01, 0.02, 0.03], body.SKELETON, walk, TIME_S)
    views = {
        name: replace(view, time_s=view.time_s + random.uniform(-0.006, 0.006, 100))
        for name, view in views.items()
    }
    result, _ = measured(views, cameras)
    true = rig.measure(given_points(body.SKELETON, result.time_s, walk(result.time_s), UP))
    assert (result.angles - true.angles)["knee_flexion_l"].abs().mean() < 0.7


@pytest.mark.parametrize("slowed", [[0], [0, 1]])
@pytest.mark.parametrize("from_s", [1.0, 4.5])
def test_a_phone_that_falls_from_60_to_24_hz_loses_no_reading(slowed, from_s):
    cameras, steady_s = surround(2, arc_deg=90), np.arange(360) / 60
    falling_s = np.append(steady_s[steady_s < from_s], np.arange(from_s, 6, 1 / 24))
    times_s = [falling_s if index in slowed else steady_s for index in range(2)]
    views = {c.name: filmed(c, t, wandering(t), noise_px=0.1) for c, t in zip(cameras, times_s, strict=True)}
    seen = synchronise(views, cameras, {})
    assert round(1 / np.diff(seen.time_s).mean(), 1) in (24, 60)
    for camera in cameras:
        view = seen.keypoints[camera.name]
        assert len(view.frame) >= len(seen.time_s) - 1
        assert np.abs(view.pixels - camera.project(wandering(seen.time_s[view.frame]))).max() < 1.5


def test_a_videos_date_starts_the_search_where_the_recordings_overlap_little():
    cameras, time_s = surround(2, arc_deg=90), np.arange(900) / 30
    views = {
        c.name: filmed(c, time_s, wandering(time_s + s)) for c, s in zip(cameras, (0, 21.4), strict=True)
    }
    seen = synchronise(views, cameras, {}, hints_s={"cam1": 0, "cam2": 22})
    assert (seen.clocks["cam2"].offset_s, seen.question) == (pytest.approx(21.4, abs=0.003), None)
    assert "Time 0 is 21.400 s after cam1 began" in seen.notes[0].text


def stalled(view, by_s, lost=()):
    """From frame 40 the frames wait, and then arrive 2 ms apart until they have caught up."""
    waits_s = np.maximum(0, by_s - 0.031 * (np.arange(len(view.time_s)) - 40)) * (
        np.arange(len(view.time_s)) >= 40
    )
    kept = ~np.isin(view.frame, lost)
    return replace(
        view, time_s=(view.time_s + waits_s)[kept], frame=np.arange(kept.sum()), pixels=view.pixels[kept]
    )


@pytest.mark.parametrize(("by_s", "lost", "most_refused"), [(0.06, [], 0), (0.1, [], 0), (0.2, [42, 43], 12)])
def test_frames_that_arrive_in_a_burst_give_no_wrong_angle(by_s, lost, most_refused):
    cameras = surround(4)
    views = stamped(cameras, [0, 0.011, 0.027, 0.019], body.SKELETON, walk, TIME_S)
    even, _ = measured(views, cameras)
    result, _ = measured({name: stalled(view, by_s, lost) for name, view in views.items()}, cameras)
    errors = (result.angles - even.angles)["knee_flexion_l"].abs()
    assert errors.max() < (3 if lost else 0.1)
    assert even.angles["knee_flexion_l"].count() - errors.count() <= most_refused


def test_a_joint_that_one_frame_lacks_costs_a_late_camera_one_instant():
    camera = surround(2).cameras[1]
    (view,) = stamped(Rig((camera,)), [0.015], body.SKELETON, wandering, TIME_S).values()
    view.pixels[50, 3] = np.nan
    read = at_instants(view, TIME_S[5:-5])
    assert np.isnan(read.pixels[..., 0]).sum() == 1
    assert np.nanmax(np.abs(read.pixels - camera.project(wandering(TIME_S[5:-5])))) < 0.1


@pytest.mark.parametrize("knocked", [0, 2])
@pytest.mark.parametrize("shared_clock", [True, False])
def test_a_knocked_camera_leaves_the_others_clocks_sure(knocked, shared_clock):
    cameras, latencies_s = surround(4), np.array([0, 0.04, 0.08, 0.02])
    turns = [np.radians([3 * (index == knocked), *[0] * 14]) for index in range(4)]
    true = late(Rig(tuple(map(stepped, cameras, turns))), *latencies_s)
    seen = synchronise(stamped(true, [0] * 4, body.SKELETON, walk, TIME_S), cameras, {}, shared_clock)
    others = [index for index in range(4) if index != knocked]
    clocks = [seen.clocks[cameras.names[index]] for index in others]
    assert seen.question is None
    assert max(clock.sd_s for clock in clocks) < 0.01
    assert np.ptp([clock.offset_s for clock in clocks] + latencies_s[others]) < 0.01


def test_an_offset_of_the_wrong_sign_is_named_before_the_camera_is_called_moved():
    cameras = surround(4)
    views = stamped(late(cameras, 0, -0.5, 0, 0), [0] * 4, body.SKELETON, wandering, TIME_S)
    seen = synchronise(views, cameras, {"cam2": -0.5, "cam3": 0, "cam4": 0})
    assert "--offset cam2=0.500 better than -0.500" in str(seen.other_cause(["cam2"]))
    assert seen.other_cause(["cam3"]) is None
