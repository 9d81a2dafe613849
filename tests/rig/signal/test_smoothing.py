import numpy as np
import pytest
from scipy.signal import butter, filtfilt

from rig.signal.sampling import rate_of
from rig.signal.smoothing import smooth

TIME_S = np.arange(600) / 60


def test_slow_movement_is_kept_in_phase_and_jitter_is_removed():
    slow = np.sin(2 * np.pi * TIME_S)
    assert np.abs(smooth(slow + 0.3 * np.sin(40 * np.pi * TIME_S), 60, 6) - slow)[20:-20].max() < 0.005


def test_the_cutoff_is_in_hertz_whatever_the_rate():
    for rate_hz in (30, 240):
        wave = np.sin(2 * np.pi * 5 * np.arange(10 * rate_hz) / rate_hz)
        assert smooth(wave, rate_hz, 5)[rate_hz:-rate_hz].std() / wave.std() == pytest.approx(0.5, abs=0.01)


def test_a_gap_is_neither_filled_nor_crossed():
    steps = np.repeat([[0.0, 3], [np.nan, 3], [10, 3]], [20, 1, 20], axis=0)
    np.testing.assert_allclose(smooth(steps, 60, 6), steps, atol=1e-12)


def test_a_short_run_on_the_move_is_not_bent():
    np.testing.assert_allclose(smooth(np.arange(5.0), 60, 6), np.arange(5.0), atol=1e-12)


def test_the_rate_is_found_through_jitter_and_dropped_frames():
    jittered_s = TIME_S + np.random.default_rng(0).uniform(-0.002, 0.002, 600)
    assert rate_of(np.delete(jittered_s, [50, 51, 300])) == pytest.approx(60, abs=0.05)


@pytest.mark.parametrize("frames", [3, 4, 21, 5000])
@pytest.mark.parametrize(("rate_hz", "cutoff_hz"), [(60, 6), (30, 13), (1000, 2)])
def test_the_filter_is_scipys(frames, rate_hz, cutoff_hz):
    walk = np.random.default_rng(0).normal(size=(frames, 3)).cumsum(axis=0)
    trend, padding = np.linspace(walk[0], walk[-1], frames), int(np.ceil(2 * rate_hz / cutoff_hz))
    filtered = filtfilt(*butter(2, cutoff_hz, fs=rate_hz), walk - trend, 0, padlen=min(padding, frames - 1))
    np.testing.assert_allclose(smooth(walk, rate_hz, cutoff_hz), trend + filtered, rtol=0, atol=1e-8)
