from dataclasses import replace

import numpy as np
import pytest

from rig.calibration import held_out
from rig.calibration.check import check_footage
from rig.calibration.checks import checks_of
from rig.calibration.moved_by_board import board_scene, moved_by_board
from rig.calibration.solve import solve
from rig.calibration.verdict import Tape, judge
from rig.errors import InputError, RigError
from rig.simulate.board import waved_poses
from rig.simulate.rigs import surround
from triangulate import Lens, Rig, calibration_modes
from triangulate.parameters import stepped
from triangulate.rigid import fit_motion, transform_points

RIG = surround(6)


def verdict_of(solution, tape=None):
    return judge(checks_of(solution), solution.rig, solution.footage.square_m, tape)


def with_track(footage, index, **changes):
    tracks = list(footage.tracks)
    tracks[index] = replace(tracks[index], **changes)
    return replace(footage, tracks=tuple(tracks))


def mirrored(footage, index):
    track = footage.tracks[index]
    flipped = track.pixels * [-1, 1] + [track.size[0] - 1, 0]
    return with_track(footage, index, pixels=flipped, mirrored=~track.mirrored)


def test_a_waved_board_gives_the_true_rig_and_the_same_one_every_time(film, room_error_mm):
    first, second = solve(film(RIG)), solve(film(RIG))
    assert room_error_mm(first.rig, RIG) < 0.5
    assert verdict_of(first).outcome == "good"
    assert np.array_equal(first.rig.positions_m, second.rig.positions_m)
    assert np.array_equal(first.rig.covariance, second.rig.covariance)


def test_held_out_frames_are_short_blocks_and_a_fault_in_them_alone_shows(film):
    footage = film(RIG)
    views = footage.views()
    held = np.unique(views.frame[held_out.held_out_views(views)])
    assert 0.2 < len(held) / 150 < 0.3
    assert (np.diff(held) > 1).sum() == 3
    track = footage.tracks[2]
    shifted = track.pixels + 6.0 * np.isin(track.found, held)[:, None, None]
    left_out_mm = solve(with_track(footage, 2, pixels=shifted)).held_out.left_out_mm
    assert left_out_mm[2] > 15


def test_stated_intervals_hold_the_truth_90_to_99_percent_of_the_time(film):
    points = np.random.default_rng(0).uniform([-0.9, -0.9, 0.3], [0.9, 0.9, 1.8], (100, 3))
    inside = []
    for seed in range(12):
        truth = surround(5, seed=seed)
        rig = solve(film(truth, frames=100, noise_px=0.3, seed=seed)).rig
        pixels = np.array([camera.lens.crop(camera.project(points)) for camera in truth])
        found = rig.triangulate(pixels)
        sd = np.linalg.norm(calibration_modes(rig, found, np.isfinite(pixels[..., 0])), axis=-1)
        inside.append(np.abs(transform_points(fit_motion(points, found), points) - found) < 1.96 * sd)
    assert 0.90 <= np.mean(inside) <= 0.99


def test_stray_corners_barely_move_the_result(film, room_error_mm):
    footage, random = film(RIG), np.random.default_rng(1)
    for index, track in enumerate(footage.tracks):
        strays = (random.random((*track.pixels.shape[:2], 1)) < 0.01) * random.normal(
            0, 15, track.pixels.shape
        )
        footage = with_track(footage, index, pixels=track.pixels + strays)
    assert room_error_mm(solve(footage).rig, RIG) < 1.0


def test_free_running_cameras_delays_are_found(film, room_error_mm):
    late_s = [0, 0.012, -0.008, 0.015, 0.004, -0.014]
    solution = solve(film(RIG, frames=360, rate_hz=30, late_s=late_s))
    assert [-camera.latency_s for camera in solution.rig] == pytest.approx(late_s, abs=5e-4)
    assert room_error_mm(solution.rig, RIG) < 1.0


def test_videos_started_by_hand_are_brought_into_step(film, room_error_mm):
    late_s = [0, 1.31, -0.72, 2.05, 0.4, -1.88]
    solution = solve(replace(film(RIG, frames=600, rate_hz=30, late_s=late_s), shared_clock=False))
    assert solution.started_late_s + solution.scene.timing_s[:, 0] == pytest.approx(late_s, abs=0.002)
    assert room_error_mm(solution.rig, RIG) < 1.0


def test_a_fast_board_before_slow_free_running_cameras_bends_nothing_and_raises_no_alarm(film, room_error_mm):
    footage = film(RIG, frames=200, late_s=[0, 0.04, -0.03, 0.02, 0.045, -0.02])
    solution = solve(footage)
    assert room_error_mm(solution.rig, RIG) < 1.5
    assert verdict_of(solution).outcome == "good"
    assert not moved_by_board(*board_scene(RIG, footage)).moved


def test_videos_that_are_in_step_are_left_so(film):
    assert solve(replace(film(RIG), shared_clock=False)).started_late_s == pytest.approx([0] * 6, abs=2e-4)


@pytest.mark.parametrize("told", [0.006, None])
def test_a_double_sided_board_joins_cameras_that_face_each_other(film, told):
    truth = surround(2)
    solution = solve(replace(film(truth, frames=240, thickness_m=0.006), thickness_m=told))
    apart = [np.linalg.norm(np.diff(rig.positions_m, axis=0)) for rig in (solution.rig, truth)]
    assert apart[0] == pytest.approx(apart[1], abs=0.012)
    assert verdict_of(solution).outcome != "failed"


def test_a_double_sided_boards_thickness_is_measured(film, room_error_mm):
    solution = solve(film(RIG, thickness_m=0.006))
    assert solution.scene.thickness_m == pytest.approx(0.006, abs=3e-4)
    assert room_error_mm(solution.rig, RIG) < 0.5


@pytest.mark.parametrize("thickness_m", [None, 0.005])
@pytest.mark.parametrize("index", [0, 3])
def test_a_mirroring_camera_is_named(film, thickness_m, index):
    footage = replace(film(RIG, thickness_m=thickness_m), thickness_m=thickness_m)
    with pytest.raises(InputError, match=f"picture from cam{index + 1} is mirrored"):
        solve(mirrored(footage, index))


def test_a_rig_that_mirrors_everywhere_is_refused_since_left_and_right_would_swap(film):
    footage = film(RIG)
    for index in range(6):
        footage = mirrored(footage, index)
    with pytest.raises(InputError, match="only ever looks mirrored"):
        solve(footage)


def test_a_camera_that_shares_no_view_is_named(film):
    with pytest.raises(RigError, match=r"cam4 never saw the board together with cam1, cam2.*between them"):
        footage = film(RIG.select(["cam1", "cam2", "cam4"]))
        track = footage.tracks[2]
        alone = ~np.isin(track.found, np.concatenate([other.found for other in footage.tracks[:2]]))
        solve(
            with_track(
                footage,
                2,
                found=track.found[alone],
                pixels=track.pixels[alone],
                mirrored=track.mirrored[alone],
            )
        )


def knocked(film, rig, degrees, share_before):
    """The second camera is tilted after this share of its views."""
    bumped = Rig(tuple(stepped(c, np.radians(degrees) * np.eye(15)[0] * (c.name == "cam2")) for c in rig))
    before = film(rig, frames=240)
    early, late = before.tracks[1], film(bumped, frames=240).tracks[1]
    at = np.quantile(early.found, share_before)
    parts = {
        field: np.concatenate(
            [getattr(early, field)[early.found < at], getattr(late, field)[late.found >= at]]
        )
        for field in ("found", "pixels", "mirrored")
    }
    return with_track(before, 1, **parts)


@pytest.mark.parametrize(
    ("rig", "degrees", "share_before", "outcome", "named"),
    [
        (RIG, 0.3, 0.5, "limited", "cam2"),
        (RIG, 1.0, 0.5, "failed", "cam2"),
        (RIG, 1.0, 0.9, "failed", "cam2"),
        (surround(2, arc_deg=50), 1.0, 0.7, "failed", "cam1 or cam2"),
    ],
)
def test_a_camera_knocked_meanwhile_is_named(film, rig, degrees, share_before, outcome, named):
    verdict = verdict_of(solve(knocked(film, rig, degrees, share_before)))
    assert verdict.outcome == outcome
    assert str(verdict.problems[0]).startswith(f"{named} seems to have moved")


def test_a_check_finds_a_knock_late_in_its_recording(film):
    assert list(check_footage(RIG, knocked(film, RIG, 1.0, 0.9)).findings.moved) == ["cam2"]


def test_a_check_does_not_pass_cameras_that_disagree_at_random(film):
    footage = film(RIG)
    assert check_footage(RIG, footage).holds
    check = check_footage(RIG, film(RIG, noise_px=6))
    assert not (check.holds or check.findings.moved)
    assert "not confirmed" in str(check)


def test_a_check_does_not_take_a_delay_for_a_wrong_scale(film):
    rig = surround(2, arc_deg=90)
    check = check_footage(rig, film(rig, frames=210, rate_hz=15, late_s=[0.03, -0.027]))
    assert check.holds
    assert check.scale == pytest.approx(1, abs=0.002)


def test_a_background_that_turned_fails_a_calibration_unless_all_did(film):
    solution = solve(film(RIG))
    turns = {"cam2": 0.3}, {"cam2": 1.0}, dict.fromkeys(RIG.names, 1.0)
    outcomes = [judge(checks_of(solution), solution.rig, 0.12, None, turned).outcome for turned in turns]
    assert outcomes == ["limited", "failed", "limited"]


def test_videos_of_different_rates_are_brought_into_step(film, room_error_mm):
    rig, rates_hz, late_s = surround(3, arc_deg=100), (25, 60, 15), (0, 0.43, 1.17)
    tracks = [
        film(rig, frames=12 * rate_hz, rate_hz=rate_hz, late_s=late_s, noise_px=0.1).tracks[index]
        for index, rate_hz in enumerate(rates_hz)
    ]
    solution = solve(replace(film(rig), tracks=tuple(tracks), shared_clock=False))
    assert solution.started_late_s == pytest.approx(late_s, abs=1 / 60)
    assert room_error_mm(solution.rig, rig) < 1.5


def test_a_network_cameras_latency_is_allowed_for_and_told(film, room_error_mm):
    solution = solve(film(RIG, frames=360, rate_hz=30, late_s=[0, -0.3, 0, 0, 0, 0]))
    assert room_error_mm(solution.rig, RIG) < 1.0
    assert (
        verdict_of(solution)
        .notes[1]
        .text.startswith("Latency against cam1, in ms, which trials allow for: cam2 300.0 ± 0.4")
    )


def test_a_camera_that_the_held_out_blocks_miss_is_still_tested(film):
    views = film(RIG).views()
    views = views.only((views.camera != 1) | ~held_out.held_out_views(views))
    assert held_out.held_out_views(views)[views.camera == 1].mean() > 0.2


def test_a_board_kept_to_one_spot_is_usable_only_there(film):
    rotations, translations = waved_poses(np.arange(150) / 10)
    middle = rotations @ [0.42, 0.3, 0]
    poses = rotations, 0.1 * (translations + middle) + [0, 0, 0.9] - middle
    verdict = verdict_of(solve(film(RIG, poses=poses)))
    assert verdict.outcome == "limited"
    assert "The board visited" in str(verdict.problems[0])


def test_a_board_that_never_moves_fails(film):
    rig = surround(3, arc_deg=60)
    poses = tuple(np.repeat(part, 60, axis=0) for part in waved_poses(np.zeros(1)))
    assert verdict_of(solve(film(rig, frames=60, poses=poses))).outcome == "failed"


def test_a_tape_measure_catches_a_mistyped_square(film):
    tape = Tape("cam1", "cam4", float(np.linalg.norm(RIG["cam1"].position_m - RIG["cam4"].position_m)))
    assert "confirmed" in verdict_of(solve(film(RIG)), tape).notes[0].text
    wrong = verdict_of(solve(replace(film(RIG), square_m=0.125)), tape)
    assert wrong.outcome == "failed"
    assert "squares of 120.0 mm, not 125" in str(wrong.problems[0])


def test_given_lenses_are_kept(film, room_error_mm):
    rig = solve(film(RIG), lenses={camera.name: camera.lens for camera in RIG}).rig
    assert all(np.array_equal(a.lens.matrix, b.lens.matrix) for a, b in zip(rig, RIG, strict=True))
    assert room_error_mm(rig, RIG) < 0.2


def test_fisheye_lenses_are_recovered(film, room_error_mm):
    matrix = np.array([[420.0, 0, 650], [0, 420, 352], [0, 0, 1]])
    lens = Lens((1280, 720), matrix, np.array([-0.03, 0.004, 0, 0]), fisheye=True)
    truth = Rig(tuple(replace(camera, lens=lens) for camera in surround(5, radius_m=1.9)))
    rig = solve(film(truth, frames=240), fisheye=True).rig
    assert rig["cam1"].lens.focal_px == pytest.approx(420, abs=1)
    assert room_error_mm(rig, truth) < 1.0


def test_one_camera_alone_gives_its_lens(film):
    truth = surround(1, radius_m=2.2)
    solution = solve(film(truth, frames=400))
    assert solution.rig["cam1"].lens.matrix == pytest.approx(truth["cam1"].lens.matrix, abs=3)
    assert verdict_of(solution).outcome != "failed"


def test_no_lens_folds_back_inside_its_picture_even_when_the_true_one_does(film):
    barrel = np.array([-0.42, 0, 0, 0, 0])
    truth = Rig(tuple(replace(c, lens=replace(c.lens, distortions=barrel)) for c in RIG))
    corners = np.array([[0, 0], [1279, 0], [0, 719], [1279, 719.0]])
    assert np.isnan(truth["cam1"].lens.rays(corners)).all()
    assert all(np.isfinite(camera.lens.rays(corners)).all() for camera in solve(film(truth)).rig)


def test_one_recording_given_twice_is_refused(film):
    footage = film(RIG)
    with pytest.raises(RigError, match="cam1 and copy see the board from one and the same place"):
        solve(replace(footage, tracks=(*footage.tracks, replace(footage.tracks[0], name="copy"))))
