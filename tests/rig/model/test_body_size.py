import numpy as np

from rig.model.skeleton import body_size, body_sizes

UNSEEN = [np.nan, np.nan]


def test_a_body_s_size_is_the_diagonal_around_its_seen_joints():
    pixels = np.array([[[0, 0], [30, 40], UNSEEN], [[5, 5], UNSEEN, UNSEEN], [UNSEEN] * 3])
    np.testing.assert_array_equal(body_sizes(pixels), [50, 0, np.nan])
    assert body_size(pixels) == 50
    assert body_size(pixels[1:]) == body_size(pixels[:0]) == 0
    assert body_size(np.array([[[0, 0, 0], [1, 2, 2.0]]])) == 3
