from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rig.calibration.floor import on_floor
from rig.calibration.plate import plate_under_board
from rig.errors import InputError
from rig.formats.calibration.plates import in_new_axes, plate_corners_m, with_plates
from rig.model.signals import plate_axes
from rig.simulate.rigs import surround
from triangulate.rigid import motion, transform_points


@pytest.mark.parametrize("z_up", [False, True])
def test_the_pattern_s_top_left_corner_is_the_plate_s_first(z_up):
    corners_m = plate_under_board(np.eye(4), np.array([0.84, 0.6]), np.array([0.4, 0.6]), z_up)
    x, y, z = plate_axes(corners_m).T
    assert corners_m[0] == pytest.approx([-0.42, 0.3, 0]) and z[2] == pytest.approx(1 if z_up else -1)
    assert (corners_m[0] - corners_m[2]) @ np.array([x, y]).T == pytest.approx([0.4, 0.6])
    assert (corners_m[:, 0] >= -0.42).all() and (corners_m[:, 1] <= 0.3).all()


def test_a_plate_keeps_its_place_among_the_cameras_when_the_floor_is_set_again():
    corners_m = plate_under_board(np.eye(4), np.ones(2), np.array([0.4, 0.6]), False)
    floor = motion(Rotation.random(random_state=0).as_matrix(), np.array([1.0, 2, 3]))
    before = replace(surround(3), up=None)
    metadata = in_new_axes(with_plates({}, {"1": corners_m}), "c.toml", before, on_floor(before, floor))
    assert transform_points(floor, plate_corners_m(metadata, "c.toml")["1"]) == pytest.approx(
        corners_m, abs=1e-3
    )


@pytest.mark.parametrize("corners", [[1, 2], "here", [[400, 0, 0], [0, 0, 0], [0, 600, 0], [400, 600, 0]]])
def test_corners_that_make_no_plate_are_refused(corners):
    with pytest.raises(InputError, match="plate left"):
        plate_corners_m({"plates": {"left": {"corners_m": corners}}}, "c.toml")
