"""Angular velocities and the centre of mass."""

from dataclasses import replace

import numpy as np
import pytest

import rig
from rig.signal.differences import derivative
from tests.rig import attempts


def test_a_derivative_is_exact_for_a_cubic_and_never_crosses_a_gap_or_a_lost_frame():
    time_s = np.delete(np.arange(40) / 30, [25, 26])
    values = time_s**3 + 100 * (time_s > 0.85)
    values[[10, 12]] = np.nan
    rate, error, neighbours = (each[:, 0] for each in derivative(values[:, None], time_s))
    assert np.flatnonzero(np.isnan(rate)).tolist() == [10, 11, 12]
    assert rate[neighbours == 2] == pytest.approx(3 * time_s[neighbours == 2] ** 2)
    assert np.nanmax(abs(rate - 3 * time_s**2) - 1.5 * error) < 0.01


@pytest.mark.parametrize("rate_hz", [30, 120])
def test_the_velocities_band_holds_the_truth_in_a_drop_jump(data, rate_hz):
    known = replace(attempts.drop_jump(data), movement="")
    result, true = attempts.through_rig(known, rate_hz), attempts.as_points(known, attempts.RATE_HZ)
    late_s = attempts.sampled(known, rate_hz)[1] - attempts.sampled(known, attempts.RATE_HZ)[1]
    true_deg_s = np.gradient(true.angles["knee_flexion_l"], true.time_s)
    errors = result.velocities["knee_flexion_l"] - np.interp(result.time_s + late_s, true.time_s, true_deg_s)
    assert 0.88 < (abs(errors) < 1.96 * result.velocities_sd["knee_flexion_l"]).mean() <= 1
    assert result.velocities_sd["knee_flexion_l"].median() < 2 * errors.std()


@pytest.mark.parametrize("name", ["NP1001a16", "NP1023a03"])
def test_the_centre_of_mass_follows_vicons_and_is_stored(data, tmp_path, name):
    result = rig.angles_from_file(data / f"motion/walks-on-plates/{name}.c3d", tmp_path / "out")
    vicon_m = result.points[[f"CentreOfMass_{axis}" for axis in "xyz"]].to_numpy()
    stored = rig.read_results(tmp_path / "out")
    errors_m = stored.centre_of_mass[[*"xyz"]].to_numpy() - vicon_m
    assert np.linalg.norm(errors_m, axis=1).max() < 0.025
    assert errors_m[:, 2].std() < 0.002
    assert (abs(errors_m) < 1.96 * stored.centre_of_mass_sd[[*"xyz"]].to_numpy()).mean() > 0.95


def test_legs_alone_have_velocities_and_no_centre_of_mass(data, tmp_path):
    rig.angles_from_file(data / "motion/treadmill-runs/r002-25.trc", tmp_path / "out")
    assert (tmp_path / "out/velocities.csv").is_file()
    assert not (tmp_path / "out/centre_of_mass.csv").exists()
