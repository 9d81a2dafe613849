from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rig.analyses.gait.footfalls import detect_events
from rig.analyses.gait.strides import find_strides, is_running
from rig.analyses.gait.walk import NotWalkingError, walk_in_space
from rig.formats.point_files import read_points
from rig.model.events import Event
from tests.rig import walks
from tests.rig.walks import JOINTS, error_s, plate_walk, through_one_camera, through_rig


@pytest.fixture(scope="module")
def steady(data):
    return walks.repeated(plate_walk(data, "NP1014a05"), 6)


def errors_ms(known, events):
    return 1000 * np.array([error_s(truth, events) for truth in known.events])


def strides_of(points):
    walk = walk_in_space(points)
    return find_strides(walk, detect_events(walk))


def mean(strides, name, side=None):
    return np.mean([s.parameters[name] for s in strides if not s.left_out and side in (None, s.side)])


@pytest.mark.parametrize(
    "view",
    [
        through_rig,
        lambda known: through_rig(known, rate_hz=30),
        lambda known: through_rig(known, without=("heel", "toe")),
        through_one_camera,
    ],
    ids=["60 Hz", "30 Hz", "ankles alone", "one camera"],
)
def test_events_agree_with_force_plates(data, view):
    known = [plate_walk(data, name) for name in ("NP1001a16", "NP1014a05", "NP1023a04")]
    assert np.abs([errors_ms(walk, detect_events(view(walk))) for walk in known]).mean() < 12


@pytest.mark.parametrize(
    ("make", "most_ms"),
    [(walks.on_treadmill, 12), (walks.on_toes, 15), (walks.shuffling, 15), (walks.limping, 20)],
)
def test_no_heel_strike_or_symmetry_is_assumed(steady, make, most_ms):
    known = make(steady)
    walk = through_rig(known, radius_m=5)
    events = detect_events(walk)
    assert len(events) == len(known.events) and abs(errors_ms(known, events)).mean() < most_ms
    assert not any(stride.left_out for stride in find_strides(walk, events))


def test_a_slow_walk_keeps_its_share_of_stance(data):
    """Lags that did not grow with the swing would make its strikes early, and its offs late."""
    known = [walks.slowed(plate_walk(data, name), 0.6) for name in ("NP1001a16", "NP1014a05", "NP1023a04")]
    errors = np.concatenate([errors_ms(walk, detect_events(through_rig(walk))) for walk in known])
    strikes = np.array([event.kind == "strike" for walk in known for event in walk.events])
    assert abs(errors[strikes].mean() - errors[~strikes].mean()) < 12


def test_a_stride_measures_what_the_heels_and_plates_show(data):
    known = plate_walk(data, "NP1003a09")
    left_s, right_s, left_off_s, again_s, right_off_s, _ = (event.time_s for event in known.events)
    heels_m = known.at(np.array([left_s, right_s, again_s]) + 0.15)
    first, between, second = heels_m[range(3), [JOINTS.index(f"{s}_heel") for s in ("left", "right", "left")]]
    (stride,) = (s for s in strides_of(known.points) if abs(s.start_s - left_s) < 0.03)
    expected = {
        "stride_length_m": second[0] - first[0],
        "step_length_m": second[0] - between[0],
        "step_width_m": (first[1] + second[1]) / 2 - between[1],
        "stance_share": (left_off_s - left_s) / (again_s - left_s),
        "speed_m_s": (second[0] - first[0]) / (again_s - left_s),
    }
    assert {name: stride.parameters[name] for name in expected} == pytest.approx(expected, abs=0.02)
    both_s = left_off_s - right_s + right_off_s - again_s
    assert stride.parameters["double_support_share"] == pytest.approx(both_s / (again_s - left_s), abs=0.05)


def test_toeing_out_is_positive_on_both_sides(steady):
    xyz_m = steady.xyz_m.copy()
    for side, turn_deg in (("left", 10), ("right", -10)):
        heel, toes = xyz_m[:, steady.indices(side, "heel")], steady.indices(side, "big_toe", "small_toe")
        xyz_m[:, toes] = (
            heel + (xyz_m[:, toes] - heel) @ Rotation.from_euler("z", turn_deg, True).as_matrix().T
        )
    before, after = strides_of(steady.points), strides_of(replace(steady.points, xyz_m=xyz_m))
    for side in ("left", "right"):
        gained = mean(after, "foot_progression_deg", side) - mean(before, "foot_progression_deg", side)
        assert gained == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_neither_a_belt_nor_the_way_the_world_is_turned_changes_a_stride(steady, seed):
    turn = Rotation.random(random_state=seed).as_matrix()
    points = (walks.on_treadmill(steady) if seed else steady).points
    turned = replace(points, xyz_m=points.xyz_m @ turn.T, up=turn[:, 2] if seed == 1 else None)
    for name in ("stride_length_m", "step_length_m", "step_width_m", "stance_share"):
        expected = mean(strides_of(steady.points), name)
        assert mean(strides_of(turned), name) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("make", "why"), [(walks.there_and_back, "turn"), (walks.stopping, "start_or_stop")])
def test_turns_and_stops_are_left_out_and_the_rest_kept(steady, make, why):
    strides = strides_of(make(steady).points)
    assert Counter(stride.left_out for stride in strides) == {None: 6, why: 4}
    assert mean(strides, "speed_m_s") == pytest.approx(mean(strides_of(steady.points), "speed_m_s"), rel=0.03)


@pytest.mark.parametrize(
    "parts", [("hip",), ("big_toe", "small_toe"), ("ankle", "heel", "big_toe", "small_toe")]
)
@pytest.mark.parametrize("start_s", [2.5, 2.8, 3.1, 3.4])
def test_a_gap_costs_its_strides_and_invents_nothing(steady, parts, start_s):
    xyz_m = steady.xyz_m.copy()
    xyz_m[np.ix_(abs(steady.time_s - start_s) < 0.1, steady.indices("left", *parts))] = np.nan
    walk = walk_in_space(replace(steady.points, xyz_m=xyz_m))
    events = detect_events(walk)
    assert np.abs([error_s(event, steady.events) for event in events]).max() < 0.04
    for stride in find_strides(walk, events):
        assert stride.left_out == ("gap" if stride.start_s - 0.1 < start_s < stride.end_s + 0.1 else None)


@pytest.mark.parametrize("parts", [(), ("knee",), ("knee", "hip")], ids=["feet", "from the knees", "legs"])
@pytest.mark.parametrize("span_s", [(2.6, 2.7), (2.9, 3.4), (2.3, 4.5)])
def test_swapped_legs_are_left_out(steady, parts, span_s):
    left, right = (
        steady.indices(s, *parts, "ankle", "heel", "big_toe", "small_toe") for s in ("left", "right")
    )
    frames, xyz_m = (steady.time_s > span_s[0]) & (steady.time_s < span_s[1]), steady.xyz_m.copy()
    xyz_m[np.ix_(frames, left + right)] = xyz_m[np.ix_(frames, right + left)]
    strides = strides_of(replace(steady.points, xyz_m=xyz_m))
    touched = {s.left_out for s in strides if s.start_s < span_s[1] and span_s[0] < s.end_s}
    assert touched == {"legs_swapped"} and sum(not stride.left_out for stride in strides) >= 2


def test_a_missing_event_leaves_its_strides_out(steady):
    events = tuple(event for index, event in enumerate(steady.events) if index != 10)
    strides = find_strides(walk_in_space(steady.points), events)
    assert {s.left_out for s in strides if s.start_s < steady.events[10].time_s < s.end_s} == {"event_order"}


def test_running_is_told_by_its_flight(steady):
    for known in (walks.running(steady), walks.on_treadmill(walks.running(steady))):
        assert is_running(detect_events(walk_in_space(known.points)))
        assert {stride.left_out for stride in strides_of(known.points)} == {"running"}
    assert not is_running(steady.events) and not is_running((Event(1, "left", "strike"),))


def test_stairs_are_no_level_walk(data):
    points = read_points(data / "motion/plug-in-gait/pycgm_Movement_trial.c3d")
    assert {stride.left_out for stride in strides_of(points)} == {"stairs"}


def test_no_exercise_is_taken_for_a_walk(data):
    files = sorted(data.glob("motion/vicon-hips/*.trc"))
    assert files and not [path.name for path in files if detect_events(walk_in_space(read_points(path)))]


def test_a_person_without_legs_in_view_is_refused(steady):
    xyz_m = steady.xyz_m.copy()
    xyz_m[:, steady.indices("right", "ankle")] = np.nan
    with pytest.raises(NotWalkingError, match="both ankles"):
        walk_in_space(replace(steady.points, xyz_m=xyz_m))


def test_a_keypoint_that_jumps_away_and_back_takes_no_step(steady):
    known = walks.stopping(steady, stand_s=4)
    stand_s = max(pairwise(event.time_s for event in known.events), key=lambda span_s: span_s[1] - span_s[0])
    xyz_m, foot = known.xyz_m.copy(), known.indices("left", "ankle", "heel", "big_toe", "small_toe")
    xyz_m[np.ix_(abs(known.time_s - np.mean(stand_s)) < 0.07, foot)] += (0.25, 0, 0)
    walk = through_rig(replace(known, xyz_m=xyz_m), rate_hz=30, radius_m=5)
    assert len(detect_events(walk)) == len(known.events) and not walk.belt.any()


def test_stiff_knees_with_no_toes_still_walk_forward(steady):
    xyz_m = steady.xyz_m.copy()
    for side in ("left", "right"):
        xyz_m[:, steady.indices(side, "knee")[0]] = xyz_m[:, steady.indices(side, "hip", "ankle")].mean(
            axis=1
        )
        xyz_m[:, steady.indices(side, "heel", "big_toe", "small_toe")] = np.nan
    assert [stride.left_out for stride in strides_of(replace(steady.points, xyz_m=xyz_m))] == [None] * 10
