import av
import numpy as np
import pytest

from capture import open_trial
from capture.lazy_picture import LazyPicture
from capture.pictures import Converter, Orientation

BT_709, UNTAGGED, BT_601, BT_2020 = 1, 2, 6, 9
LIMITED, FULL = 1, 2


def noise(name, colour_space=BT_709, colour_range=LIMITED):
    picture = np.random.default_rng(0).integers(0, 255, (118, 166, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format=name)
    frame.colorspace, frame.color_range = colour_space, colour_range
    return frame


def assert_parts_are_those_of(whole, lazy):
    assert lazy.shape == whole.shape
    random = np.random.default_rng(0)
    for _ in range(6):
        part = tuple(slice(*np.sort(random.choice(side + 1, 2, replace=False))) for side in whole.shape[:2])
        assert np.array_equal(lazy[part], whole[part])
    # From a packed format, FFmpeg's rounding of the last two rows varies with what it converted before.
    assert np.array_equal(lazy[:-2, :], whole[:-2]) and np.array_equal(np.asarray(lazy)[:-2], whole[:-2])


@pytest.mark.parametrize("name", ["yuv420p", "yuvj422p", "yuv420p10le", "nv12", "yuyv422", "gray", "rgb24"])
def test_a_part_has_the_whole_pictures_colours_in_every_matrix_and_range(name):
    for colour_space in (BT_709, UNTAGGED, BT_601, BT_2020):
        for colour_range in (LIMITED, FULL):
            frame = noise(name, colour_space, colour_range)
            assert_parts_are_those_of(
                Converter()(frame, "bgr"), LazyPicture(frame, Converter(), Orientation())
            )


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation_deg", [0, 90, 180, -90])
def test_a_part_lies_where_it_does_in_the_upright_picture(rotation_deg, mirrored):
    frame, orientation = noise("yuv420p"), Orientation(rotation_deg, mirrored)
    lazy, whole = LazyPicture(frame, Converter(), orientation), Converter()(frame, "bgr", orientation)
    assert_parts_are_those_of(whole, lazy)
    assert np.array_equal(lazy.resized(whole.shape[1::-1]), whole)


def test_the_frames_of_real_phones_stand_for_their_arrays(data):
    for video in open_trial(data / "devices").recordings.values():
        (_, lazy), (_, whole) = (next(video.frames(colour)) for colour in ("lazy-bgr", "bgr"))
        assert isinstance(lazy, LazyPicture)
        assert_parts_are_those_of(whole, lazy)
