from dataclasses import replace

import numpy as np
import pytest

from rig.simulate.rigs import surround
from triangulate import calibration_modes, noise_covariance
from triangulate.parameters import stepped
from triangulate.uncertainty import anchored

RIG = surround(4, arc_deg=120)
POINTS = np.random.default_rng(0).uniform([-0.8, -0.8, 0.2], [0.8, 0.8, 1.8], (6, 3))
ALL = np.ones((4, 6), bool)


def test_noise_covariance_matches_repeated_triangulation():
    used, sd = ALL.copy(), np.array([[1.0], [2], [0.5], [3]])
    used[:2, 0] = False
    noise = np.random.default_rng(1).normal(size=(4, 20_000, 6, 2)) * sd[..., None, None]
    pixels = np.where(used[:, None, :, None], RIG.project(POINTS)[:, None] + noise, np.nan)
    errors = RIG.triangulate(pixels) - POINTS
    for stated, own in zip(noise_covariance(RIG, POINTS, used, sd), errors.swapaxes(0, 1), strict=True):
        assert stated == pytest.approx(np.cov(own.T), abs=0.04 * stated.max())


def test_a_mode_is_how_the_points_move_when_the_calibration_is_off_by_it():
    step = np.random.default_rng(2).normal(size=(4, 15)) * ([1e-5] * 6 + [1e-2] * 4 + [1e-5] * 5)
    rig = replace(RIG, covariance=np.outer(step, step))
    off = replace(RIG, cameras=tuple(map(stepped, RIG, step)))
    moves = off.triangulate(RIG.project(POINTS)) - POINTS
    (mode,) = np.moveaxis(calibration_modes(rig, POINTS, ALL), -1, 0)
    assert mode * np.sign((mode * moves).sum()) == pytest.approx(moves, abs=1e-3 * np.abs(moves).max())


def test_anchoring_takes_away_the_rooms_drift_and_leaves_distances_alone():
    rig = replace(RIG, covariance=np.diag(np.tile([1e-8] * 6 + [0.1] * 4 + [1e-8] * 5, 4)))
    before, after = (calibration_modes(one, POINTS, ALL) for one in (rig, anchored(rig, POINTS, ALL)))
    assert np.abs(after.mean(axis=0)).max() < 1e-9 < np.abs(before.mean(axis=0)).max()
    lengths = [np.linalg.norm((POINTS[0] - POINTS[1]) @ (modes[0] - modes[1])) for modes in (before, after)]
    assert lengths[0] == pytest.approx(lengths[1])


def test_one_view_has_no_covariance_and_a_rig_without_one_has_no_modes():
    used = ALL.copy()
    used[1:, 0] = False
    assert (
        np.isnan(noise_covariance(RIG, POINTS, used, 1.0)).any(axis=(1, 2)).tolist() == [True] + [False] * 5
    )
    assert calibration_modes(RIG, POINTS, used).shape == (6, 3, 0)
