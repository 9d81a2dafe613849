import av
import numpy as np
import pytest

from rig.report.video_file import write_video


@pytest.mark.parametrize("time_s", [[5.0], [5.0, 5.033, 5.071, 5.2, 5.204]])
def test_pictures_of_an_odd_size_keep_their_times_and_colours(tmp_path, time_s):
    colours = np.random.default_rng(0).integers(0, 255, (len(time_s), 3), np.uint8)
    write_video(tmp_path / "a.mp4", (np.tile(colour, (45, 81, 1)) for colour in colours), np.array(time_s))
    with av.open(tmp_path / "a.mp4") as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.subtract(time_s, 5), abs=1e-4)
    assert (frames[0].width, frames[0].height, frames[0].colorspace) == (82, 46, 6)
    assert (
        np.abs([frame.to_ndarray(format="bgr24")[20, 40] for frame in frames] - colours.astype(int)).max() < 5
    )
