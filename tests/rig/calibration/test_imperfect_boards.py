from dataclasses import replace

import numpy as np
import pytest

from calib_boards import Board
from rig.calibration.check import check_footage
from rig.calibration.checks import checks_of
from rig.calibration.from_board import board_support, lens_support, refit_from_board
from rig.calibration.picture_sizes import fit_to_pictures
from rig.calibration.refit import changed_scale
from rig.calibration.solve import solve
from rig.calibration.tracks import Footage
from rig.calibration.verdict import judge
from rig.progress import silent
from rig.simulate.board import waved_poses
from rig.simulate.rigs import surround
from rig.simulate.sightings import sighted_corners
from triangulate import Rig
from triangulate.parameters import stepped
from triangulate.rigid import in_new_world, nudge, rotation_deg

RIG, BOARD = surround(6), Board(7, 5)


def with_pixels(footage, change, **fields):
    return replace(footage, tracks=tuple(replace(t, pixels=change(t), **fields) for t in footage.tracks))


def test_a_stretched_and_bowed_print_is_measured_and_bends_nothing(room_error_mm):
    time_s, (x, y) = np.arange(150) / 10, BOARD.corners.T * 0.12
    corners_m = np.column_stack([x, 1.02 * y, 0.005 * np.sin(np.pi * (x - 0.12) / 0.6)])
    footage = Footage.of_pixels(
        BOARD, 0.12, RIG, time_s, *sighted_corners(RIG, corners_m, waved_poses(time_s), 0.2)
    )
    solution = solve(footage)
    checks = checks_of(solution)
    assert room_error_mm(solution.rig, RIG) < 0.5
    assert checks.stretch == pytest.approx(0.02, abs=3e-4)
    assert checks.bow_mm == pytest.approx(5, abs=0.6)
    verdict = judge(checks, solution.rig, 0.12)
    assert verdict.outcome == "good"
    assert "2.0% too tall" in str(verdict.notes[-2])
    assert "bowed" in str(verdict.notes[-1])
    assert check_footage(RIG, footage).holds


@pytest.mark.parametrize(("zoom", "frame"), [(0.01, 75), (-0.03, 120)])
def test_a_zoom_in_mid_recording_is_named(film, zoom, frame):
    def zoomed(track):
        grown = zoom * (track.name == "cam3") * (track.found >= frame)[:, None, None]
        return track.pixels + grown * (track.pixels - RIG[track.name].lens.matrix[:2, 2])

    solution = solve(with_pixels(film(RIG), zoomed))
    checks = checks_of(solution)
    assert checks.cameras[2].zoomed == pytest.approx(zoom, rel=0.15)
    verdict = judge(checks, solution.rig, 0.12)
    assert verdict.outcome == "failed"
    assert str(verdict.problems[0]).startswith(f"cam3 seems to have zoomed {'in' if zoom > 0 else 'out'}")


@pytest.mark.parametrize("name", ["cam1", "cam4"])
def test_a_board_places_one_camera_again_and_moves_no_other(film, name):
    step = np.array([0.06, -0.05, 0.03, 0.03, 0.04, 0] + [0] * 9)
    stale = replace(RIG, cameras=tuple(stepped(camera, step * (camera.name == name)) for camera in RIG))
    found = refit_from_board(stale, name, film(RIG, frames=90), silent)
    assert found.verdict.outcome == "good"
    assert rotation_deg(found.rig[name].rotation @ RIG[name].rotation.T) < 0.02
    assert found.rig.positions_m == pytest.approx(RIG.positions_m, abs=1e-3)
    assert all(np.array_equal(c.rotation, stale[c.name].rotation) for c in found.rig if c.name != name)


@pytest.mark.parametrize("support", [board_support, lens_support])
@pytest.mark.parametrize("cropped", [False, True])
def test_the_board_decides_between_a_rescale_and_a_crop(film, support, cropped):
    def smaller(track):
        return track.pixels - [160, 90] if cropped else (track.pixels + 0.5) * 0.75 - 0.5

    footage = with_pixels(film(RIG, frames=40), smaller, size=(960, 540))
    fitted = fit_to_pictures(RIG, dict.fromkeys(RIG.names, (960, 540)), lambda rig: support(footage, rig))
    assert [c.lens.focal_px for c in fitted] == pytest.approx(
        [c.lens.focal_px * (1 if cropped else 0.75) for c in RIG]
    )


def test_another_scale_is_told_only_of_cameras_that_stayed():
    def resized(rig, factor):
        return Rig(tuple(replace(camera, translation_m=camera.translation_m * factor) for camera in rig))

    turned = in_new_world(RIG, nudge(np.array([0.3, 1, 2, 1, 0, 5])))
    assert changed_scale(RIG, resized(turned, 0.1)) == pytest.approx(0.1)
    assert changed_scale(RIG, resized(turned, 1.005)) is None
    assert changed_scale(RIG, resized(surround(6, arc_deg=200), 0.5)) is None
