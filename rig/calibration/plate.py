"""A force plate's corners, from a board that lies on it."""

import numpy as np

from triangulate import Floats
from triangulate.rigid import transform_points

_QUADRANTS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
"""How many of the plate's sides, along its x and its y, each of C3D's corners lies back from the first."""


def plate_under_board(world_from_floor: Floats, pattern_m: Floats, size_m: Floats, z_up: bool) -> Floats:
    """(4, 3) in C3D's order. The pattern's top left corner lies on the plate's +x +y, and the rest over it.

    `world_from_floor` has its origin under the pattern's middle, x to the right of it and y towards its top.
    `pattern_m` is across and down, and `size_m` along the plate's x and y. Which of the board's edges lies
    along the plate's x follows from whether the plate's z points up.
    """
    rightward_m, downward_m = (_QUADRANTS * size_m).T[:: -1 if z_up else 1]
    on_floor_m = np.column_stack([rightward_m - pattern_m[0] / 2, pattern_m[1] / 2 - downward_m, np.zeros(4)])
    return transform_points(world_from_floor, on_floor_m)
