import numpy as np
import pytest

from rig.calibration.picture_sizes import fit_to_pictures
from rig.errors import InputError
from rig.simulate.rigs import surround
from rig.store.pairing import pair_cameras, parse_map


@pytest.mark.parametrize(
    ("recordings", "cameras", "expected"),
    [
        (["Cam2", "Cam1"], ["int_cam01_img", "int_cam02_img"], [1, 0]),
        (["cam10_json", "cam01_json"], ["1", "2", "10"], [2, 0]),
        (["vid01-camB", "vid01-camA"], ["A", "B"], [1, 0]),
        (["minimal_top_proofread", "minimal_back_proofread"], ["back", "mid", "top"], [2, 0]),
        (["walk01.2111275.20220711", "walk01.2111270.20220712"], ["2111270", "2111275"], [1, 0]),
        (["take2_cam1", "take2_cam2"], ["sesh_2022-09-19_Cam1", "sesh_2022-09-19_Cam2"], [0, 1]),
        (["take2_cam1"], ["cam1", "cam2"], [0]),
    ],
)
def test_cameras_are_paired_by_what_tells_their_names_apart(recordings, cameras, expected):
    assert list(pair_cameras(recordings, cameras).values()) == [cameras[i] for i in expected]


@pytest.mark.parametrize("recordings", [["left", "right"], ["cam0", "cam1"], ["cam1", "cam01"]])
def test_names_that_leave_a_doubt_show_both_lists_and_the_flag(recordings):
    with pytest.raises(InputError, match=rf"(?s){recordings[0]}.*calibration: cam1, cam2.*--map"):
        pair_cameras(recordings, ["cam1", "cam2"])


def test_a_map_settles_it_and_can_leave_a_recording_out():
    given = parse_map(["left=cam2, spare=", "right=cam1"])
    assert pair_cameras(["left", "right", "spare"], ["cam1", "cam2"], given) == {
        "left": "cam2",
        "right": "cam1",
    }


def test_64_cameras_are_paired_and_65_refused():
    names = [f"cam{i}" for i in range(65)]
    assert len(pair_cameras(names[:64], names)) == 64
    with pytest.raises(InputError, match="limit of 64"):
        pair_cameras(names, names)


def test_a_rescaled_picture_keeps_its_corners_and_lost_padding_its_lens():
    rig, point_m = surround(2), np.array([0.3, 0.2, 1.0])
    fitted = fit_to_pictures(rig, {"cam1": (640, 360), "cam2": (1280, 712)})
    np.testing.assert_allclose(
        fitted["cam1"].project(point_m) + 0.5, (rig["cam1"].project(point_m) + 0.5) / 2
    )
    np.testing.assert_array_equal(fitted["cam2"].project(point_m), rig["cam2"].project(point_m))


def test_a_half_size_copy_of_a_video_that_lost_its_padding_is_a_rescale():
    rig, point_m = surround(2), np.array([0.3, 0.2, 1.0])
    fitted = fit_to_pictures(rig, {"cam1": (640, 356)})
    np.testing.assert_allclose(
        fitted["cam1"].project(point_m) + 0.5, (rig["cam1"].project(point_m) + 0.5) / 2
    )


@pytest.mark.parametrize("size", [(640, 480), (720, 1280), (1280, 703), (640, 352), (854, 480)])
def test_any_other_size_is_refused(size):
    with pytest.raises(InputError, match=r"cam1 is .* calibrated at 1280×720"):
        fit_to_pictures(surround(2), {"cam1": size})
