import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rig.signal.sampling import bridge, resample, running_median


@given(st.integers(0, 1000))
def test_jittered_frames_resample_as_numpy_does_except_across_a_lost_one(seed):
    random = np.random.default_rng(seed)
    time_s = np.delete(np.arange(40) + random.uniform(-0.05, 0.05, 40), 20) / 30
    values, at_s = random.normal(size=39), random.uniform(time_s[0], time_s[-1], 200)
    at_s = at_s[np.abs(at_s[:, None] - time_s).min(axis=1) > 1e-3]
    across = (at_s > time_s[19]) & (at_s < time_s[20])
    expected = np.interp(at_s, time_s, values)
    np.testing.assert_allclose(resample(values, time_s, at_s), np.where(across, np.nan, expected))
    np.testing.assert_allclose(bridge(values, time_s, at_s, 0.1), expected)


def test_angles_are_resampled_the_short_way_round():
    assert resample(np.array([170.0, -170]), np.array([0.0, 1]), np.array([0.25]), period=360) == [175]


@given(st.integers(0, 1000), st.integers(1, 150), st.integers(0, 80), st.sampled_from([0, 0.1, 0.6, 1]))
def test_a_running_median_passes_over_gaps_as_pandas_does(seed, frames, reach, lost):
    random = np.random.default_rng(seed)
    values = np.where(random.random((frames, 3)) < lost, np.nan, random.normal(size=(frames, 3)).round(1))
    expected = pd.DataFrame(values).rolling(2 * reach + 1, min_periods=1, center=True).median()
    np.testing.assert_allclose(running_median(values, reach), expected, atol=1e-12)
