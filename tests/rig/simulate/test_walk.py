import numpy as np
import pytest

from rig.simulate.body import JOINTS
from rig.simulate.walk import FIRST_STRIKE_S, STANCE_SHARE, STRIDE_M, STRIDE_S, walk


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_foot_stands_still_on_the_floor_and_clears_it_in_swing(side):
    phase = np.linspace(0, 1, 201)
    xyz_m = walk(FIRST_STRIKE_S[side] + phase * STRIDE_S)
    heel_m, toe_m = (xyz_m[:, JOINTS.index(f"{side}_{part}")] for part in ("heel", "big_toe"))
    for standing_m in (heel_m[phase < 0.35], toe_m[(phase > 0.1) & (phase < STANCE_SHARE)]):
        assert np.ptp(standing_m, axis=0).max() < 0.002
        assert abs(standing_m[:, 2]).max() < 0.002
    assert np.minimum(heel_m, toe_m)[(phase > 0.64) & (phase < 0.96), 2].min() > 0.005
    assert heel_m[-1] - heel_m[0] == pytest.approx([STRIDE_M, 0, 0])
