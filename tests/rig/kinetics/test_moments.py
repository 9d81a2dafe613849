from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from rig.anatomy.segments import GRAVITY_M_S2, SEGMENTS
from rig.errors import InputError
from rig.kinetics.emg import envelopes, is_emg
from rig.model.signals import SignalChannel, SignalStream
from tests.rig.plates import (
    VICON_COLUMNS,
    changed,
    codes_of,
    measured,
    real_jump,
    real_walk,
    simulated,
    vicon,
    without_corners,
)


def column(result, name):
    curves = result.kinetics.powers if "power" in name else result.kinetics.moments
    return curves.values[:, curves.columns.index(name)]


def refusals(result):
    return [contact.refusal for contact in result.kinetics.contacts]


# The second's moments overflowed 16 bits in its file.
@pytest.mark.parametrize("name", ["NP1023a03", "NP1001a16"])
def test_moments_powers_and_events_agree_with_the_lab_s(data, name):
    trial, (time_s, theirs) = real_walk(data, name), vicon(data, name)
    result = measured(trial.points, trial.signals)
    stances = pd.read_csv(data / "motion/walks-on-plates/plate-events.csv").query("trial == @name")
    found = [(c.sides[0], c.start_s, c.end_s) for c in result.kinetics.contacts]
    assert [side for side, _, _ in found] == list(stances["side"])
    assert np.array(found)[:, 1:].astype(float) == pytest.approx(
        stances[["strike_s", "off_s"]].to_numpy(), abs=0.006
    )
    limits = dict(zip(VICON_COLUMNS, (0.04, 0.08, 0.2, 0.13, 0.08, 0.35, 0.3, 0.35), strict=True))
    for quantity, (label, axis, scale) in VICON_COLUMNS.items():
        errors = [
            (column(result, f"{quantity}_{side[0]}") - scale * theirs[side[0].upper() + label][axis])[
                (time_s > a) & (time_s < b)
            ]
            for side, a, b in found
        ]
        assert abs(np.concatenate(errors)).mean() < limits[quantity], quantity


def test_standing_still_gives_the_moments_of_statics():
    trial = simulated("person", 1.0)
    pose_m = simulated("person", 2.0).points.xyz_m[60]
    points = replace(trial.points, xyz_m=np.tile(pose_m, (60, 1, 1)))
    at_m = dict(zip(points.joints, pose_m, strict=True))

    def steady(plate):
        under_m = (at_m[f"{plate.name}_heel"] + at_m[f"{plate.name}_big_toe"]) * (0.5, 0.5, 0)
        force_n = np.tile([0, 0, 35 * GRAVITY_M_S2], (len(plate.time_s), 1))
        return replace(plate, force_n=force_n, moment_nm=np.cross(under_m, force_n))

    result = measured(points, changed(trial.signals, steady), offset_s=0.0)
    hip_x, under_x = at_m["left_hip"][0], (at_m["left_heel"][0] + at_m["left_big_toe"][0]) / 2
    leg = (SEGMENTS[name] for name in ("foot", "shank", "thigh"))
    hanging = sum(
        s.mass
        * ((1 - s.centre) * at_m[f"left_{s.proximal}"][0] + s.centre * at_m[f"left_{s.distal}"][0] - hip_x)
        for s in leg
    )
    assert result.summary["signals"]["mass_kg"] == pytest.approx(70, abs=0.1)
    assert column(result, "hip_extension_l")[30] == pytest.approx(
        GRAVITY_M_S2 * ((under_x - hip_x) / 2 - hanging), abs=0.002
    )
    assert column(result, "knee_extension_l")[30] > 0.3 and abs(column(result, "knee_power_l")[30]) < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_the_moments_are_the_same_in_any_axes(seed):
    trial, turn = simulated(), Rotation.random(random_state=seed).as_matrix()
    expected = measured(trial.points, trial.signals, offset_s=0.0).kinetics
    shift_m = np.random.default_rng(seed).normal(size=3)
    points = replace(trial.points, xyz_m=trial.points.xyz_m @ turn.T + shift_m, up=turn[:, 2])
    found = measured(
        points, changed(trial.signals, lambda plate: plate.moved(turn, shift_m)), offset_s=0.0
    ).kinetics
    np.testing.assert_allclose(found.moments.values, expected.moments.values, atol=1e-6)
    np.testing.assert_allclose(found.powers.sd, expected.powers.sd, atol=1e-6)


@pytest.mark.parametrize("corners", [True, False])
def test_a_foot_across_an_edge_is_refused_with_that_reason(data, corners):
    trial = real_walk(data, "NP1012a08")
    result = measured(trial.points, trial.signals if corners else without_corners(trial.signals))
    assert refusals(result) == [None, None, "across_edge"] and codes_of(result) == ["foot_across_edge"]
    last = result.kinetics.contacts[-1]
    assert np.isnan(column(result, "knee_extension_r")[result.time_s > last.start_s]).all()
    assert len(result.kinetics.footfalls()) == 4


def test_a_step_with_part_of_its_load_beside_the_plate_is_refused_without_corners_too(data):
    trial = real_walk(data, "NP1023a03")

    def lighter(plate):
        share = 0.75 if plate.name == "4" else 1
        return replace(
            plate, force_n=share * plate.force_n, moment_nm=share * plate.moment_nm, corners_m=None
        )

    assert refusals(measured(trial.points, changed(trial.signals, lighter))) == ["across_edge", None, None]


@pytest.mark.parametrize("corners_m", [None, np.array([[1, -1, 0], [-2, -1, 0], [-2, 1, 0], [1, 1, 0.0]])])
def test_two_feet_on_a_plate_are_refused_with_that_reason(corners_m):
    trial = simulated("person", 4.0)
    left, right = trial.signals.plates
    one = replace(
        left,
        force_n=left.force_n + right.force_n,
        moment_nm=left.moment_nm + right.moment_nm,
        corners_m=corners_m,
    )
    result = measured(trial.points, replace(trial.signals, plates=(one,)), offset_s=0.0)
    assert refusals(result) == ["two_feet"] and codes_of(result) == ["two_feet_on_plate"]
    assert result.kinetics.moments is None


def test_a_stance_off_the_plates_has_no_moments_and_the_swings_beside_a_measured_one_have(data):
    trial = real_walk(data, "NP1023a03")
    result = measured(trial.points, trial.signals)
    known_s = result.time_s[np.isfinite(column(result, "hip_extension_r"))]
    # That foot leaves the floor at 1.37 s, is on its plate from 1.79 to 2.42 s, and lands again at 2.84 s.
    assert 1.37 < known_s[0] < 1.5 and 2.7 < known_s[-1] < 2.84
    assert np.diff(known_s).max() < 0.01


def test_one_plate_under_one_of_two_feet_does_not_pass_for_the_whole_weight(data):
    trial = real_jump(data, "STS1")
    signals = replace(trial.signals, plates=trial.signals.plates[:1])
    assert codes_of(measured(trial.points, signals)) == ["mass_unknown"]
    result = measured(trial.points, signals, mass_kg=60.0)
    assert (
        np.isnan(column(result, "knee_extension_l")).all()
        and np.nanmax(column(result, "knee_extension_r")) > 0.7
    )


def test_the_hip_has_no_moment_on_a_seat(data):
    trial = real_jump(data, "STS1")
    result = measured(trial.points, trial.signals)
    load_n = sum(
        np.interp(result.time_s, plate.time_s, plate.force_n[:, 2]) for plate in result.kinetics.plates
    )
    hip, knee = (np.isfinite(column(result, f"{joint}_extension_l")) for joint in ("hip", "knee"))
    hips_m = trial.points.xyz_m[:, trial.points.joints.index("left_hip"), 2]
    sitting = (load_n < 250) & (hips_m < hips_m.min() + 0.1)
    assert not hip[sitting].any() and knee[sitting].any() and hip[load_n > 650].mean() > 0.95


def test_a_plate_that_was_not_zeroed_and_one_of_the_other_sign_give_the_same(data):
    trial = real_walk(data, "NP1023a03")
    other = changed(
        trial.signals, lambda p: replace(p, force_n=-p.force_n + (3, 0, -70), moment_nm=-p.moment_nm + 9)
    )
    first, second = (measured(trial.points, signals).kinetics for signals in (trial.signals, other))
    np.testing.assert_allclose(second.moments.values, first.moments.values, atol=0.002)


def test_a_given_mass_is_used_unless_it_must_be_in_pounds():
    trial = simulated()
    result = measured(trial.points, trial.signals, offset_s=0.0, mass_kg=60.0)
    assert result.summary["signals"]["mass_kg"] == 60 and codes_of(result) == ["masses_differ"]
    with pytest.raises(InputError, match=r"weigh 70(\.\d)? kg"):
        measured(trial.points, trial.signals, offset_s=0.0, mass_kg=154.0)


def test_a_gap_in_a_plate_s_samples_is_no_footfall_and_has_no_moments():
    trial = simulated()

    def gapped(plate):
        kept = (plate.time_s < 1.5) | (plate.time_s > 1.7)
        return plate.samples(kept)

    result = measured(trial.points, changed(trial.signals, gapped), offset_s=0.0)
    assert not [event for event in result.kinetics.footfalls() if 1.45 < event.time_s < 1.75]
    assert np.isnan(
        column(result, "ankle_plantarflexion_l")[(result.time_s > 1.51) & (result.time_s < 1.69)]
    ).all()


def test_an_envelope_follows_a_burst_and_not_the_electrodes_drift():
    time_s = np.arange(0, 3, 1 / 2000)
    size = np.where(abs(time_s - 1.5) < 0.3, 1.0, 0.05)
    values = size * np.random.default_rng(0).normal(size=len(time_s)) + 5 + 3 * np.sin(2 * np.pi * time_s)
    stream = SignalStream("emg", time_s, (SignalChannel("soleus", "µV"),), values[:, None])
    found = envelopes([stream], np.array([0.7, 1.5, 2.3, 9.0])).values[:, 0]
    assert found[:3] == pytest.approx(np.sqrt(2 / np.pi) * np.array([0.05, 1, 0.05]), rel=0.25) and np.isnan(
        found[3]
    )


def test_emg_is_told_from_an_amplifier_s_other_channels():
    emg = [
        SignalChannel("EMG1.v", "V"),
        SignalChannel("Voltage.RTA", "V", "Analog EMG::Voltage"),
        SignalChannel("RT SOLEUS", "uV"),
    ]
    others = [
        SignalChannel("Digital.Sync", "V", "Noraxon EMG"),
        SignalChannel("Fz", "N"),
        SignalChannel("Cz", "microvolts", "EEG"),
    ]
    assert all(map(is_emg, emg)) and not any(map(is_emg, others))
