from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rig
from rig.analyses.gait.footfalls import detect_events
from rig.analyses.gait.walk import walk_in_space
from rig.errors import InputError
from rig.model.events import times_of
from tests.rig import runs, walks
from tests.rig.walks import error_s, through_rig

HEEL_STRIKER, MIDFOOT_STRIKER = "r023-35", "r018-45"


@pytest.fixture(scope="module")
def run(data):
    return runs.plate_run(data, HEEL_STRIKER)


def errors_ms(known, events):
    return 1000 * np.array([error_s(truth, events) for truth in known.events[1:-1]])


def means(report):
    return {name: figure["both"]["mean"] for name, figure in report.summary["parameters"].items()}


@pytest.mark.parametrize("name", [HEEL_STRIKER, MIDFOOT_STRIKER])
@pytest.mark.parametrize(
    ("view", "most_ms"),
    [
        (through_rig, 7),
        (lambda known: through_rig(known, rate_hz=30), 8),
        (lambda known: through_rig(known, without=("heel", "toe")), 10),
        (runs.through_one_camera, 8),
    ],
    ids=["60 Hz", "30 Hz", "ankles alone", "one camera"],
)
def test_events_agree_with_the_force_plate(data, name, view, most_ms):
    known = runs.plate_run(data, name)
    assert abs(errors_ms(known, detect_events(view(known)))).mean() < most_ms


def test_a_foot_that_lands_on_its_toes_is_timed_as_well(run):
    """The toes land when the heel did."""
    report = rig.gait(rig.measure(walks.on_toes(run, pitch_deg=10).points))
    assert abs(errors_ms(run, next(iter(report.walks.values()))[1].events)).mean() < 12
    assert means(report)["foot_strike_deg"] < -5


def test_a_file_of_legs_alone_gives_a_runs_figures(data, run, tmp_path):
    report = rig.gait(data / f"motion/treadmill-runs/{HEEL_STRIKER}.trc", tmp_path / "out", signals=[])
    times_s = np.array([event.time_s for event in run.events])
    contact_s, flight_s = np.diff(times_s)[::2].mean(), np.diff(times_s)[1::2].mean()
    found = means(report)
    assert report.summary["mode"] == "run" and report.strides["left_out"].isna().all()
    assert (found["contact_s"], found["flight_s"]) == pytest.approx((contact_s, flight_s), abs=0.01)
    assert found["duty_factor"] == pytest.approx(contact_s / (contact_s + flight_s) / 2, abs=0.015)
    assert found["step_length_m"] == pytest.approx(3.5 * (contact_s + flight_s), rel=0.025)
    strikes = run.at(np.array(times_of(run.events, "left", "strike")))[:, run.indices("left", "hip", "ankle")]
    assert found["overstride_m"] == pytest.approx(np.diff(strikes[..., 0]).mean(), abs=0.03)
    assert 0.06 < found["vertical_oscillation_m"] < 0.12 and found["foot_strike_deg"] > 15
    assert "Running report" in (tmp_path / "out/gait.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(2))
def test_neither_a_belt_nor_an_unknown_vertical_changes_a_run(run, seed):
    turn = Rotation.random(random_state=seed).as_matrix()
    points = (runs.overground(run, 15) if seed else run).points
    turned, usual = (
        means(rig.gait(rig.measure(each)))
        for each in (replace(points, xyz_m=points.xyz_m @ turn.T, up=None), run.points)
    )
    for name in ("contact_s", "step_length_m", "speed_m_s", "vertical_oscillation_m"):
        assert turned[name] == pytest.approx(usual[name], rel=0.04)


@pytest.mark.parametrize("pace", [0.25, 0.5, 2])
def test_gravity_names_a_wrong_frame_rate_and_no_stride_is_given(run, pace):
    points = replace(run.points, time_s=run.time_s / pace)
    with pytest.raises(InputError, match=r"roughly 1[3-7]\d frames a second"):
        rig.gait(rig.measure(points), movement="run")


def test_a_lower_frame_rate_widens_the_error(run):
    at_rate = (replace(run, time_s=run.time_s[::n], xyz_m=run.xyz_m[::n]) for n in (1, 5))
    fast, slow = (rig.gait(rig.measure(each.points)).strides["stride_time_s_sd"].mean() for each in at_rate)
    assert slow > 1.3 * fast


@pytest.mark.parametrize("start_s", [2.0, 2.2, 2.4])
def test_a_gap_costs_its_strides_and_invents_nothing(run, start_s):
    xyz_m = run.xyz_m.copy()
    xyz_m[
        np.ix_(abs(run.time_s - start_s) < 0.1, run.indices("left", "ankle", "heel", "big_toe", "small_toe"))
    ] = np.nan
    report = rig.gait(rig.measure(replace(run.points, xyz_m=xyz_m)))
    judged = [e for e in next(iter(report.walks.values()))[1].events if 0.3 < e.time_s < 4.5]
    assert np.abs([error_s(event, run.events) for event in judged]).max() < 0.03
    assert set(report.strides["left_out"].dropna()) == {"gap"} and report.strides["left_out"].count() <= 4


@pytest.fixture(scope="module")
def walk_then_run(data, run):
    """Five seconds of each on a treadmill, blended for half a second."""
    walk = walks.on_treadmill(walks.repeated(walks.plate_walk(data, "NP1014a05"), 6))
    time_s = np.arange(0, 9.4, 1 / 150)
    before, after = walk.at(time_s.clip(max=5)), run.at((time_s - 4.5).clip(0))
    before, after = (xyz_m - xyz_m.mean(axis=(0, 1)) * (1, 1, 0) for xyz_m in (before, after))
    share = np.interp(time_s, (4.5, 5), (0, 1))[:, None, None]
    return replace(run, time_s=time_s, xyz_m=(1 - share) * before + share * after).points, walk.belt_m_s


@pytest.mark.parametrize(("movement", "other"), [("walk", "running"), ("run", "walking")])
def test_walking_and_running_in_one_trial_are_never_pooled(walk_then_run, movement, other):
    points, walking_m_s = walk_then_run
    strides = rig.gait(rig.measure(points), movement=movement).strides
    kept = strides[strides["left_out"].isna()]
    assert len(kept) >= 4 and Counter(strides["left_out"])[other] >= 4
    assert (kept["end_s"] < 5).all() if movement == "walk" else (kept["start_s"] > 4.5).all()
    assert kept["speed_m_s"].mean() == pytest.approx(walking_m_s if movement == "walk" else 3.5, rel=0.08)


def test_a_walk_and_a_run_are_not_pooled_or_compared(data, tmp_path):
    run, walk = (
        data / f"motion/treadmill-runs/{HEEL_STRIKER}.trc",
        data / "motion/walks-on-plates/NP1014a05.c3d",
    )
    with pytest.raises(InputError, match="never pooled"):
        rig.gait([run, walk])
    with pytest.raises(InputError, match="previous visit's is a walk"):
        rig.gait(run, previous=rig.gait(walk, tmp_path / "walk").folder)
    with pytest.raises(InputError, match="no control"):
        rig.gait(run, reference=tmp_path)


@pytest.mark.parametrize(
    ("file", "label", "remedy"),
    [
        (f"treadmill-runs/{HEEL_STRIKER}.trc", "walk", "as a run"),
        ("walks-on-plates/NP1014a05.c3d", "run", "as a walk"),
    ],
)
def test_a_trial_that_does_not_show_its_label_says_so_and_keeps_its_angles(data, file, label, remedy):
    result = rig.angles_from_file(data / "motion" / file, labels={"movement": label})
    assert "gait" not in result.summary and result.angles["knee_flexion_l"].notna().any()
    assert remedy in next(note["text"] for note in result.summary["findings"] if note["code"] == "no_gait")


def test_no_real_walk_or_jump_has_a_running_stance(data):
    files = [
        *sorted(data.glob("motion/walks-on-plates/*.c3d"))[::5],
        *data.glob("motion/jumps-and-rises/*.trc"),
    ]
    assert [path.name for path in files if walk_in_space(rig.angles_from_file(path).source).rebounds] == []
