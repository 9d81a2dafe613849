import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rig
from rig.errors import InputError
from rig.pipeline.planning import layout, layout_at, parse_room
from rig.report.floor_map import calibrated_floor_section, floor_summary
from rig.simulate.floor_map import floor_map, in_room_frame

ROOM_M = 8.0, 4.0


def at(floor, values, x_m, y_m):
    return values[list(floor.y_m).index(y_m), list(floor.x_m).index(x_m)]


def test_only_two_cameras_see_a_person_3_m_along_a_long_room_as_opencv_counts_them():
    cameras = layout(4, room_m=ROOM_M)
    floor = floor_map(cameras, ROOM_M)
    assert np.abs(floor.positions_m) == pytest.approx(np.tile([4, 2], (4, 1)))
    for x_m, expected in (0, 4), (3, 2), (-3, 2):
        ends_m, seeing = np.array([[x_m, 0, 0], [x_m, 0, 1.9]]), 0
        for c in cameras:
            rotation = cv2.Rodrigues(c.rotation)[0]
            pixels = cv2.projectPoints(ends_m, rotation, c.translation_m, c.lens.matrix, c.lens.distortions)[
                0
            ]
            seeing += ((pixels >= 0) & (pixels < c.lens.size)).all()
        assert at(floor, floor.cameras, x_m, 0) == seeing == expected
    walkway_m = floor.x_m[floor.cameras[3] >= 3]
    assert f"from {walkway_m[0]:g} to {walkway_m[-1]:g} m along x" in floor_summary(floor)[1]


@pytest.mark.parametrize("places", [["3,0", "0,3"], ["4,2", "-4,2", "-4,-2", "4,-2"], ["3,0.5", "-3,0.5"]])
def test_the_error_is_that_of_a_knee_triangulated_from_noisy_pixels(places):
    cameras, random = layout_at(places), np.random.default_rng(0)
    leg_m = np.array([[0, 0, 0.92], [0, 0, 0.49], [0, 0, 0.07]])
    pixels = cameras.project(leg_m)[:, None] + random.normal(0, 3, (len(cameras), 4000, 3, 2))
    hip, knee, ankle = cameras.triangulate(pixels).swapaxes(0, 1)
    sds_deg = []
    for facing in np.radians(np.arange(0, 180, 5)):
        forward = np.array([np.cos(facing), np.sin(facing), 0])
        thigh, shank = (np.arctan2(d @ forward, -d[:, 2]) for d in (knee - hip, ankle - knee))
        sds_deg.append(np.degrees(thigh - shank).std())
    floor = floor_map(cameras)
    assert at(floor, floor.knee_sd_deg, 0, 0) == pytest.approx(max(sds_deg), rel=0.05)


@pytest.mark.parametrize("has_floor", [True, False])
def test_a_calibration_in_any_frame_gives_the_map_of_the_same_rig_in_its_room(has_floor):
    cameras, turn = layout(4, room_m=ROOM_M), Rotation.random(rng=1).as_matrix()
    moved = tuple(
        replace(c, rotation=c.rotation @ turn, translation_m=c.translation_m + c.rotation @ (2, 1, 0))
        for c in cameras
    )
    calibrated = replace(cameras, cameras=moved, up=turn[2] if has_floor else None)
    found, true = floor_map(in_room_frame(calibrated, ROOM_M), ROOM_M), floor_map(cameras, ROOM_M)
    assert np.abs(found.positions_m) == pytest.approx(np.abs(true.positions_m), abs=0.2)
    assert found.cameras.mean() == pytest.approx(true.cameras.mean(), rel=0.05)
    assert ("no floor" in floor_summary(found)[-1]) != has_floor


def test_a_calibrations_page_has_no_map_for_a_rig_too_small_for_a_person():
    cameras = layout(4)
    named = replace(cameras, cameras=(replace(cameras.cameras[0], name="<b>"), *cameras.cameras[1:]))
    assert "&lt;b&gt;" in calibrated_floor_section(named)
    small = replace(cameras, cameras=tuple(replace(c, translation_m=c.translation_m / 10) for c in cameras))
    assert calibrated_floor_section(small) == ""


def test_a_room_is_read_as_people_type_it():
    assert {parse_room(text) for text in ("8.5x4", " 8,5 × 4 m", "8.5mX4m", "8.5*4.0")} == {(8.5, 4)}
    for wrong in "8", "8x4x3", "800x400", "0x4", "-8x4", "nanxnan":
        with pytest.raises(InputError, match="two sides"):
            parse_room(wrong)
    with pytest.raises(InputError, match="outside"):
        layout_at(["0,3", "3,0"], ROOM_M)


def test_the_command_maps_a_calibrations_room(run_rig, tmp_path):
    rig.write_calibration(tmp_path / "c.toml", layout(4, room_m=ROOM_M))
    done = run_rig(
        "plan", "--calibration", "c.toml", "--room", "8x4", "--out", "map.html", "--json", cwd=tmp_path
    )
    content = json.loads(done.stdout)
    assert content["floor"]["cameras"][3][1::6] == [2, 4, 2] and "knee_flexion" in content["angles"]
    assert (tmp_path / "map.html").read_text("utf-8").count("<svg") == 2
