import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rig.agreement.errors import agreement, point_errors
from rig.agreement.retest import reliability
from rig.signal.sampling import resample


def test_limits_of_agreement_match_bland_and_altmans_peak_flow_example():
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    got = agreement(np.array(large, float), np.array(mini, float))
    assert (got.bias, (got.loa_high - got.bias) / 1.96) == pytest.approx((-2.1, 38.8), abs=0.05)


def test_a_refusal_lowers_the_coverage_and_is_no_error():
    got = agreement(np.array([1, np.nan, 2, 190, 5]), np.array([0, 50, 5, -170, np.nan]))
    assert (got.n, got.coverage, got.mae, got.rmse) == pytest.approx((3, 0.75, 4 / 3, np.sqrt(10 / 3)))


def test_resampling_bridges_no_gap_and_goes_past_neither_end():
    time_s, values = np.array([0.0, 1, 2, 3, 4, 9]), np.array([0, 10, np.nan, 30, 40, 90])
    got = resample(values, time_s, np.array([-0.5, 0.5, 1, 1.5, 3, 3.25, 6, 9, 9.5]))
    np.testing.assert_array_equal(got, [np.nan, 5, 10, np.nan, 30, 32.5, np.nan, 90, np.nan])


@given(st.integers(0, 1000))
def test_procrustes_forgives_a_similarity_but_no_mirror(seed):
    points = np.random.default_rng(seed).normal(size=(4, 12, 3))
    moved = points @ Rotation.random(rng=seed).as_matrix() + 1
    moved[0, 3] = np.nan
    assert np.nanmax(point_errors(moved, points)[1]) < 1e-9
    assert np.nanmax(point_errors(2 * moved, points)[2]) < 1e-9
    assert np.mean(point_errors(points * (1, 1, -1), points)[2]) > 0.1
    np.testing.assert_allclose(point_errors(points + np.array([3, 4, 0]), points)[0], 5)


def test_icc_matches_shrout_and_fleiss():
    """Their Table 2. The further digits and the interval are those that R prints for it."""
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    got = reliability(np.array(ratings, float))
    assert (got.icc, got.icc_low, got.icc_high) == pytest.approx((0.2897638, 0.01878651, 0.7610844), abs=1e-6)
    assert got.icc_consistency == pytest.approx(0.7148407)
    # With absolute agreement, SEM is the pooled SD within a subject.
    assert got.sem == pytest.approx(np.sqrt(np.var(ratings, axis=1, ddof=1).mean()))
    assert got.mdc95 == pytest.approx(2.772 * got.sem, rel=1e-3)
