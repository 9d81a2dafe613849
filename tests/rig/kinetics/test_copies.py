from dataclasses import replace

import numpy as np
import pytest

from rig.kinetics.clocks import SourceFile
from tests.rig.plates import changed, codes_of, measured, real_jump, real_walk, without_corners


@pytest.mark.parametrize("later_s", [0.0, 3.2])
def test_forces_that_were_exported_twice_count_once(data, later_s):
    trial = real_walk(data, "NP1023a03")
    y_up = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])

    def exported(plate):
        plate = plate.moved(y_up, np.zeros(3)).samples(slice(None, None, 3))
        return replace(plate, time_s=plate.time_s + later_s)

    copy = replace(changed(without_corners(trial.signals), exported), name="grf", streams=())
    result = measured(trial.points, copy, trial.signals, origin="found")
    assert codes_of(result) == ["forces_repeated"] and list(result.summary["signals"]["files"]) != ["grf"]
    expected = measured(trial.points, trial.signals).kinetics.moments.values
    np.testing.assert_array_equal(result.kinetics.moments.values, expected)


def test_a_file_for_each_foot_s_plate_is_no_copy(data):
    trial = real_jump(data, "DJ1")
    files = (replace(trial.signals, name=plate.name, plates=(plate,)) for plate in trial.signals.plates[:2])
    result = measured(trial.points, *files)
    assert {side for contact in result.kinetics.contacts for side in contact.sides} == {"left", "right"}


def test_named_forces_replace_the_plates_that_came_with_the_points_but_not_their_emg(data):
    trial = real_walk(data, "NP1023a03")
    forces = replace(without_corners(trial.signals), name="grf", streams=())
    result = measured(trial.points, SourceFile(trial.signals, "own", trial.offset_s), forces)
    assert result.kinetics.envelopes.channels and len(result.kinetics.contacts) == 3
    assert all(plate.corners_m is None for plate in result.kinetics.plates)


def test_a_file_that_was_left_out_does_not_give_its_mass(data):
    trial, other = real_walk(data, "NP1023a03"), real_walk(data, "NP1014a05")
    result = measured(trial.points, other.signals, replace(trial.signals, mass_kg=None), origin="found")
    assert codes_of(result) == ["signals_left_out"] and result.summary["signals"]["mass_source"] == "plates"
