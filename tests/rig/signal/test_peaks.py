import numpy as np
import pytest
from scipy.signal import find_peaks

from rig.signal.peaks import peak_edges, prominences, prominent_peaks


def test_peaks_are_scipys_on_flat_tops_and_ties_too():
    random = np.random.default_rng(0)
    for length in random.integers(1, 60, 500):
        values, (height, prominence) = random.integers(0, 6, length).astype(float), random.integers(0, 5, 2)
        expected = find_peaks(values, height=height, prominence=prominence)[0]
        assert prominent_peaks(values, height, prominence).tolist() == expected.tolist()


def test_prominences_and_edges_are_scipys():
    random = np.random.default_rng(0)
    for length in random.integers(1, 60, 200):
        values = random.integers(0, 6, length).astype(float)
        peaks, expected = find_peaks(values, width=0)
        found = prominences(values, peaks)
        assert found.tolist() == expected["prominences"].tolist()
        edges = peak_edges(values, peaks, values[peaks] - found / 2)
        assert edges == pytest.approx(np.array([expected["left_ips"], expected["right_ips"]]))
