"""What a lab's correction is learnt for, and whether its band holds a new person."""

import numpy as np
import pytest

from rig.agreement.bias import TrialErrors, fit_biases
from rig.kinematics.bias import with_bias, without_bias
from rig.pipeline.study.bias import learn_bias, studied_trial
from tests.rig.lab_studies import erring, errors_and_sds, of, studied, truth

PERSON_SD, SIDE_SD, FRAME_SD = 2.0, 1.5, 2.7
"""In degrees, about as the knee of LBMC's ten methods."""


def study(random, bias_deg, people=6, movement="squat", person_sd=PERSON_SD, trials=1):
    """`bias_deg` is one number, or one for each side."""
    means = random.normal(0, person_sd, (people, 1)) + random.normal(0, SIDE_SD, (people, 2)) + bias_deg
    return [
        TrialErrors(f"s{person}", movement, side, mean, mean**2 + FRAME_SD**2, 0.0)
        for (person, side), mean in np.ndenumerate(means)
    ] * trials


def knee(trials):
    return fit_biases({"knee": trials})["knee"]


@pytest.mark.parametrize(("people", "bias_deg"), [(6, 9.0), (6, 4.0), (15, 9.0)])
def test_the_band_holds_a_new_person_19_times_in_20_also_where_the_gain_only_just_passed(people, bias_deg):
    random, held = np.random.default_rng(1), []
    for _ in range(120):
        if (fit := knee(study(random, bias_deg, people))).verdict == "corrected":
            errors = random.normal(
                bias_deg - fit.biases_deg[0], np.linalg.norm([PERSON_SD, SIDE_SD, FRAME_SD]), 500
            )
            held.append(np.mean(abs(errors) <= 1.96 * fit.sds_deg["squat", 0]))
    assert 0.94 < np.mean(held) < 0.985


def test_of_many_angles_with_no_bias_seldom_is_any_corrected():
    random = np.random.default_rng(2)
    studies = [fit_biases({n: study(random, 0, person_sd=6) for n in "abcdefghijkl"}) for _ in range(40)]
    assert sum(any(fit.verdict == "corrected" for fit in fits.values()) for fits in studies) <= 3


def test_neither_two_sides_nor_many_trials_make_more_people():
    assert knee(study(np.random.default_rng(0), 9, people=5, trials=10)).verdict == "few_people"
    once, often = (knee(study(np.random.default_rng(0), 9, trials=trials)) for trials in (1, 10))
    assert (often.p_value, often.sds_deg) == (pytest.approx(once.p_value), pytest.approx(once.sds_deg))


def test_the_error_that_is_stated_is_that_with_each_person_left_out():
    means = np.array([5.0, 6, 7, 8, 9, 13])
    fit = knee([TrialErrors(f"s{n}", "", 0, mean, mean**2, 0) for n, mean in enumerate(means)])
    by_hand = [mean - np.delete(means, n).mean() for n, mean in enumerate(means)]
    assert (fit.biases_deg[0], fit.rmse_left_out_deg) == pytest.approx(
        (8, np.sqrt(np.mean(np.square(by_hand))))
    )
    # The textbook's prediction interval, with t = 2.571 for five degrees of freedom.
    assert 1.96 * fit.sds_deg["", 0] == pytest.approx(2.571 * means.std(ddof=1) * np.sqrt(7 / 6), abs=0.01)


def test_sides_share_one_bias_unless_they_clearly_differ():
    random = np.random.default_rng(3)
    assert len(set(knee(study(random, 9, people=8)).biases_deg)) == 1
    assert knee(study(random, [10, 0], people=8)).biases_deg == pytest.approx((10, 0), abs=2)


def test_a_bias_that_would_spoil_one_movement_or_that_is_another_zero_is_not_learnt():
    random = np.random.default_rng(4)
    mixed = study(random, 0, 10, "walk") + study(random, 16, 10, "squat")
    assert (knee(mixed).verdict, knee(study(random, 90)).verdict) == ("worse_in_a_movement", "convention")


def squats(columns=("knee_flexion_l", "knee_flexion_r")):
    return [studied(f"s{n}", "squat", dict.fromkeys(columns, n / 2 - 9.25)) for n in range(6)]


def test_a_band_narrows_only_for_a_movement_like_those_studied_whatever_its_label_says():
    bias = learn_bias(squats()).bias
    for movement, narrows in {"squat": True, "walk": False, "shoulder-flexion": False}.items():
        raw = erring(movement, {"knee_flexion_l": -8})
        raw.summary["labels"] = {"movement": "squat"}
        before, after = (of(result, "knee_flexion_l") for result in (raw, with_bias(raw, bias)))
        assert after.degrees == pytest.approx(of(truth(movement), "knee_flexion_l").degrees)
        assert (after.sd_deg < 2).all() if narrows else (after.sd_deg > np.hypot(before.sd_deg, 7.9)).all()


def test_a_side_that_the_reference_lacked_gets_no_false_asymmetry_and_no_narrower_band():
    raw = erring("squat", {"knee_flexion_l": -8, "knee_flexion_r": -8})
    result = with_bias(raw, learn_bias(squats(["knee_flexion_r"])).bias)
    (left, left_sd), (right, right_sd) = (errors_and_sds(result, f"knee_flexion_{side}") for side in "lr")
    assert left == pytest.approx(right) and (left_sd > 8).all() and (right_sd < 2).all()


def test_a_correction_comes_off_whole_and_never_adds_to_another():
    bias, raw = learn_bias(squats()).bias, truth("walk")
    once = with_bias(raw, bias)
    assert with_bias(once, bias).summary == once.summary
    assert without_bias(once).summary == raw.summary and without_bias(once).readings is raw.readings


@pytest.mark.parametrize("names", ["walk{}", "trial-{}", "2026-01-0{}_0930", "S"])
def test_trials_whose_names_are_no_people_s_are_not_counted_as_people(names):
    compared = {"angles": {}, "adjusted": None}
    called = (
        [names.format(n) for n in "123456"] if "S" not in names else ["s1", "S01", "s_1", "s2", "s3", "s4"]
    )
    learnt = learn_bias([studied_trial(erring("squat", {}, name), compared, name, False) for name in called])
    assert learnt.notes[-1].code == "bias_needs_people"


def test_one_recording_under_two_names_is_one_person():
    trials = squats()
    copy = studied_trial(erring("squat", {}, "s0 squat"), {"angles": {}, "adjusted": None}, "another", True)
    assert [note.code for note in learn_bias([*trials[:5], copy]).notes] == [
        "bias_without_copies",
        "bias_needs_people",
    ]
