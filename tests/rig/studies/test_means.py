"""People are the unit, unlike trials stay apart, and one rule says which trials stand out."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from rig.store.results import read_summary
from rig.studies.means import Member, Variable, means_table, samples_of
from rig.studies.outliers import outliers_by_member
from rig.studies.procedure import departures, procedure_of

KNEE = Variable("angle", "knee_flexion", "left", "strike to strike", "deg")
SPEED = Variable("figure", "speed_m_s", "left", "strike to strike", "m/s")
WAVE = 30 - 30 * np.cos(np.linspace(0, 2 * np.pi, 101))


@cache
def stored():
    return read_summary(Path(__file__).parents[2] / "released/0.2.0/walk")


def member(subject, offset_deg=0.0, speed_m_s=1.2, procedure=None, means=None, **labels):
    summary = stored() | {"labels": {"subject": subject, "movement": "walk", **labels}}
    means = means or {KNEE: WAVE + offset_deg, SPEED: np.array([speed_m_s])}
    return Member(subject, "1", summary, replace(procedure_of(summary, 30), **procedure or {}), means)


def knee_at_start(members):
    return means_table(samples_of(members)).query("variable == 'knee_flexion' and percent == 0")


def test_a_person_with_many_trials_counts_once():
    (row,) = knee_at_start(
        [*(member("A", 10) for _ in range(8)), member("a ", 10), member("B", 20)]
    ).itertuples()
    assert (row.mean, row.sd, row.people, row.trials) == (15, pytest.approx(np.sqrt(50), abs=1e-4), 2, 10)


def test_codes_that_differ_only_in_leading_zeros_are_two_people_and_no_subject_is_nobody():
    assert knee_at_start([member("007"), member("7"), member("")])["people"].tolist() == [2]


@pytest.mark.parametrize(
    "otherwise",
    [
        {"movement": "run"},
        {"movement": "fast walk"},
        {"side": "left"},
        {"condition": "barefoot"},
        {"session": "2"},
        {"group": "controls"},
        {"procedure": {"method": "one_camera"}},
        {"procedure": {"lab_correction": "lab-1a2b3c4d"}},
        {"procedure": {"zeroed": True}},
        {"procedure": {"source": "videos", "model": "blazepose"}},
    ],
    ids=str,
)
def test_trials_that_were_done_or_measured_otherwise_are_never_pooled(otherwise):
    rows = knee_at_start([member("A"), member("B", movement="Walking 2"), member("C", 40, **otherwise)])
    assert sorted(zip(rows["mean"], rows["people"], strict=True)) == [(0, 2), (40, 1)]


@pytest.mark.parametrize("other", ["knee-extension", "passive knee flexion"])
def test_a_movement_the_other_way_or_with_other_effort_is_kept_apart(other):
    assert len(knee_at_start([member("A", movement="knee-flexion"), member("B", movement=other)])) == 2


def test_the_resting_limb_of_a_one_sided_test_is_in_no_mean():
    means = {KNEE: WAVE + 90, KNEE._replace(side="right"): WAVE}
    labels = {"movement": "knee-flexion", "means": means}
    rows = knee_at_start([member("A", side="left", **labels), member("B", side="right", **labels)])
    assert dict(zip(rows["side"], rows["mean"], strict=True)) == {"left": 90, "right": 0}
    assert rows["people"].tolist() == [1, 1]


def odd(members):
    found = outliers_by_member(samples_of(members))
    return {
        each.trial: [outlier.variable.variable for outlier in outliers] for each, outliers in found.items()
    }


@pytest.mark.parametrize("seed", range(5))
def test_for_a_single_figure_the_rule_is_the_modified_z_score(seed):
    speeds = 1.2 + 0.1 * np.random.default_rng(seed).standard_t(1.5, 80)
    deviations = abs(speeds - np.median(speeds))
    expected = np.flatnonzero(0.6745 * deviations / np.median(deviations) > 3.5)
    assert len(expected)
    assert set(odd([member(str(n), speed_m_s=speed) for n, speed in enumerate(speeds)])) == set(
        map(str, expected)
    )


def test_an_odd_person_stands_out_though_most_trials_are_theirs():
    usual = [member(name, offset) for name, offset in zip("ABCDE", (-3, -1, 0, 2, 3), strict=True)]
    assert odd([*usual, *(member("Z", 25) for _ in range(20))]) == {"Z": ["knee_flexion"]}


def test_nothing_stands_out_among_few_people_or_by_less_than_a_measurement_can_tell():
    assert odd([member("A"), member("B", 1), member("C", 2), member("D", 40)]) == {}
    assert odd([*map(member, "ABCDE"), member("F", 4, 1.25)]) == {}


def test_a_trial_differs_in_what_most_others_do_not_share():
    usual = procedure_of(stored(), 30)
    found = departures([usual, replace(usual, rate_hz=29.97), replace(usual, cutoff_hz=15, mends=2)])
    assert found == [[], [], ["cutoff_hz", "mends"]]
