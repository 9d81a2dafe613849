import cv2
import numpy as np
import pytest

import capture
from rig.calibration.appearance import changed_views, remember
from rig.formats.calibration import read_lenses


@pytest.fixture(scope="module")
def room(data):
    """What a calibration keeps of four real views, their lenses, and a later picture from each."""
    recordings = capture.open_trial(data / "boards/webcams-b").recordings
    pictures = {
        name: [p for _, p in own.frames("grey", range(0, 111, 10))] for name, own in recordings.items()
    }
    lenses = dict(
        zip(recordings, read_lenses(data / "boards/webcams-b/camera_array.toml").values(), strict=True)
    )
    # cam_0 is knocked half way through this recording.
    kept = {name: remember(own[:4]) for name, own in pictures.items()}
    return kept, lenses, {name: own[4 if name == "cam_0" else -1] for name, own in pictures.items()}


def test_a_person_moving_about_and_dimmer_light_are_no_change(room):
    kept, lenses, now = room
    assert changed_views(kept, lenses, now) == []
    assert changed_views(kept, lenses, {name: (0.6 * p).astype(np.uint8) for name, p in now.items()}) == []


@pytest.mark.parametrize("degrees", [0.5, 5])
@pytest.mark.parametrize("name", ["cam_1", "cam_2", "cam_3"])
def test_a_bumped_camera_is_named_with_its_turn(room, name, degrees):
    kept, lenses, now = room
    matrix = lenses[name].matrix
    warp = matrix @ cv2.Rodrigues(np.array([0, np.radians(degrees), 0]))[0] @ np.linalg.inv(matrix)
    (change,) = changed_views(kept, lenses, now | {name: cv2.warpPerspective(now[name], warp, (1280, 720))})
    assert (change.camera, change.kind) == (name, "moved")
    assert change.turn_deg == pytest.approx(degrees, rel=0.25)


def test_swapped_and_covered_cameras_are_named(room):
    kept, lenses, now = room
    now = now | {"cam_2": now["cam_3"], "cam_3": now["cam_2"], "cam_1": np.zeros((720, 1280), np.uint8)}
    changes = [(change.camera, change.kind) for change in changed_views(kept, lenses, now)]
    assert changes == [("cam_1", "unrecognised"), ("cam_2", "swapped"), ("cam_3", "swapped")]


def test_a_bare_wall_is_not_remembered_and_so_raises_no_alarm():
    *before, now = np.random.default_rng(0).normal(120, 12, (8, 360, 640)).astype(np.uint8)
    kept = remember(before)
    assert kept == ""
    assert changed_views({"cam1": kept}, {}, {"cam1": now}) == []


def test_a_board_that_moves_before_a_bare_wall_is_no_turn_of_the_camera(room):
    then = np.full((360, 640), 120, np.uint8)
    then[100:260, 200:440] = np.random.default_rng(0).integers(0, 255, (20, 30)).repeat(8, 0).repeat(8, 1)
    then = cv2.GaussianBlur(then, (0, 0), 1)
    (change,) = changed_views({"cam_1": remember([then])}, room[1], {"cam_1": np.roll(then, 30, 1)})
    assert change.turn_deg is None


def test_a_real_knock_is_seen(data, room):
    kept, lenses, _ = room
    ((_, last),) = capture.open_trial(data / "boards/webcams-b").recordings["cam_0"].frames("grey", [110])
    (change,) = changed_views(kept, lenses, {"cam_0": last})
    assert (change.kind, change.turn_deg) == ("moved", pytest.approx(0.3, abs=0.1))
