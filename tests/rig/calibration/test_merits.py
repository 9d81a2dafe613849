"""The one rule for what a new calibration would lose."""

from dataclasses import replace

import numpy as np
import pytest

from rig.calibration.merits import Merits, losses
from rig.simulate.rigs import surround
from triangulate import Timing
from triangulate.rigid import in_new_world, motion

UP = np.array([0.0, 0.0, 1.0])
TIMED = Timing(0.01, 0.001, (0.0, 0.02), 0.001, 30.0)
RIG = replace(surround(4).with_timings([TIMED] * 4), up=UP)
BOARD = Merits(RIG, "good", errors_mm={"expected_mm": 0.4, "held_out_mm": 0.5})
WALK = Merits(RIG, "good", True, "tape", {"expected_mm": 8.0})


def with_floor_at(height_m):
    return replace(in_new_world(RIG, motion(np.eye(3), height_m * UP)), up=UP)


def scaled(times):
    return replace(RIG, cameras=tuple(replace(c, translation_m=times * c.translation_m) for c in RIG))


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        (BOARD, BOARD, []),
        (BOARD, WALK, ["board", "accuracy"]),
        (BOARD, replace(BOARD, outcome="limited"), ["verdict"]),
        (BOARD, replace(BOARD, rig=RIG.select(RIG.names[:3])), ["cameras"]),
        (BOARD, replace(BOARD, rig=replace(RIG, up=None)), ["floor"]),
        (BOARD, replace(BOARD, rig=with_floor_at(0.45)), ["floor_height"]),
        (BOARD, replace(BOARD, rig=with_floor_at(0.02)), []),
        (BOARD, replace(BOARD, rig=RIG.with_timings([Timing()] * 4)), ["timing"]),
        (BOARD, replace(BOARD, rig=RIG.with_timings([Timing(0.01, 0.001)] * 4)), ["timing"]),
        (BOARD, replace(BOARD, errors_mm={"held_out_mm": 4.0}), ["accuracy"]),
        (BOARD, replace(BOARD, errors_mm={"held_out_mm": 1.2}), []),
        (BOARD, Merits(RIG), ["checks"]),
        (Merits(RIG), replace(WALK, outcome="limited"), ["board", "verdict"]),
        (WALK, replace(WALK, scale_from="height"), ["tape"]),
    ],
)
def test_each_loss_is_named_and_the_way_back_loses_nothing(old, new, lost):
    assert [loss.code for loss in losses(old, new)] == [f"loses_{what}" for what in lost]
    if old.outcome:
        assert losses(new, old) == []


def test_another_scale_is_a_doubt_either_way_and_is_not_taken_for_another_floor():
    small = replace(BOARD, rig=scaled(0.8))
    assert [loss.code for loss in (*losses(BOARD, small), *losses(small, BOARD))] == ["loses_scale"] * 2


def test_metadata_that_was_edited_into_nonsense_is_unknown():
    merits = Merits.of(RIG, {"verdict": ["good"], "checks": "fine", "evidence": 3})
    assert (merits.outcome, merits.errors_mm, merits.from_people) == (None, {}, False)
