import numpy as np
import pytest

from rig.anatomy.segments import SEGMENTS, centre_of_mass
from rig.simulate import body

TIME_S = np.arange(240) / 60
MOVING_M = body.exercise(TIME_S)


def without(parts, frames=slice(None)):
    xyz_m = MOVING_M.copy()
    xyz_m[frames, [i for i, joint in enumerate(body.JOINTS) if joint.endswith(parts)]] = np.nan
    return centre_of_mass(xyz_m, body.JOINTS, TIME_S)


def test_the_masses_add_up_to_the_body():
    assert sum(s.mass * (1 + s.sided) for s in SEGMENTS.values()) == pytest.approx(1)


def test_someone_standing_has_their_centre_at_about_58_percent_of_their_height():
    centre_m, sd_m = without(())
    assert centre_m[0, 2] / 1.75 == pytest.approx(0.58, abs=0.02)
    assert not sd_m.any()


@pytest.mark.parametrize("frames", [slice(20, 100), slice(None)])
def test_unseen_arms_make_no_step_and_widen_the_sd_by_what_they_hide(frames):
    whole_m, (centre_m, sd_m) = without(())[0], without(("elbow", "wrist"), frames)
    assert abs(np.diff(centre_m - whole_m, axis=0)).max() < 0.002
    assert (abs(centre_m - whole_m) <= 2 * sd_m[:, None] + 1e-9).all()


@pytest.mark.parametrize("part", ["left_knee", "right_shoulder", "left_hip"])
def test_without_the_trunk_or_a_thigh_there_is_no_centre(part):
    centre_m, sd_m = without((part,), slice(10, 20))
    assert np.flatnonzero(np.isnan(centre_m[:, 0] + sd_m)).tolist() == list(range(10, 20))
