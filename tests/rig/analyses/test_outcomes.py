"""What the analyses of attempts share: corrections, sheets, the console, and input of any kind."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rig
from rig.analyses.movements import task_of
from rig.analyses.outcomes.attempts import NotShownError
from rig.analyses.registry import analyses_for
from rig.console.archive import Archive
from rig.console.visits import judged_row
from rig.model.events import Event
from rig.model.motion import given_points
from rig.pipeline.analyse import analyse
from rig.pipeline.visit import visit
from rig.recording.replay_queue import ReplayQueue
from rig.store.results import read_measured
from rig.store.settings import load_settings
from rig.store.sheets import write_visit
from tests.rig import attempts
from tests.rig.attempts import as_points, drop_jump, write_keypoints

TRIALS = {
    "drop-jump": drop_jump,
    "jump": attempts.standing_jump,
    "rises": lambda data: attempts.rises(data).during(0, 6),
    "up-and-go": lambda data: attempts.up_and_go(data, 1.5),
    "balance": lambda data: attempts.stand(data, seconds=8),
}


def test_a_corrected_take_off_changes_the_figures_and_the_sheet_shows_the_change(data, tmp_path):
    before, now = (write_keypoints(drop_jump(data), tmp_path / name, 30) for name in ("before", "now"))
    detected, _ = (rig.replay(trial, out=trial / "results") for trial in (before, now))
    assert analyse(read_measured(before)).summary == detected.summary

    events = pd.read_csv(file := now / "results/jumps/events.csv")
    events.loc[events["event"] == "take_off", "time_s"] += 0.03
    events.to_csv(file, index=False)
    corrected = rig.replay(now, out=now / "results").outcomes
    assert corrected["contact_s"][0] - detected.outcomes["contact_s"][0] == pytest.approx(0.03, abs=0.001)
    assert "take_off" in (now / "amendments.toml").read_text(encoding="utf-8")

    sheet = pd.read_csv(
        write_visit(visit([now], [before]), tmp_path / "sheet") / "outcomes.csv", index_col="figure"
    )
    assert sheet["change"]["flight_s"] == pytest.approx(-0.03, abs=0.001)


def test_the_console_says_whether_an_attempt_counts(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, known in {"whole": drop_jump(data), "cut": drop_jump(data).during(0, 2.45)}.items():
        trial = write_keypoints(known, tmp_path / "trials" / name, 30)
        rig.replay(trial, out=trial / "results")
    archive = Archive(tmp_path / "trials", ReplayQueue(None), load_settings())
    archive.index.scan()
    rows = {trial.name: judged_row(archive, trial) for trial in archive.trials()}
    assert "1 of 1 counted, reactive strength index 0.2" in rows["whole"]["outcome"]
    assert rows["whole"]["faults"] == []
    assert "landing was not seen" in rows["cut"]["faults"][0]


@pytest.mark.parametrize("name", TRIALS)
def test_events_that_are_missing_doubled_or_out_of_order_give_no_error_and_no_negative_time(data, name):
    result, random = as_points(TRIALS[name](data), 30), np.random.default_rng(0)
    (analysis,) = analyses_for(task := task_of(result.summary["labels"]))
    for _ in range(25):
        events = [event for event in result.events if random.random() < 0.7]
        times_s = random.choice([*result.time_s[[0, -1]], *random.uniform(0, result.time_s[-1], 4)], 3)
        events += [
            Event(float(s), "both", str(random.choice(analysis.event_kinds)), "edited") for s in times_s
        ]
        try:
            measured = analysis.measure(result, task, tuple(sorted(events)))
        except NotShownError:
            continue
        for attempt in measured.attempts:
            assert attempt.start_s <= attempt.end_s
            assert not [
                n
                for n, (value, sd) in attempt.figures.items()
                if sd < 0 or (n.endswith("_s") and not n.endswith("_m_s") and value < 0)
            ]


@pytest.mark.parametrize("name", TRIALS)
def test_gaps_and_cuts_anywhere_give_the_same_figure_or_none(data, name):
    known, random = TRIALS[name](data), np.random.default_rng(1)
    (figure,) = {"height_m", "rise_s", "total_s", "forward_mm"} & {*(whole := as_points(known, 30).outcomes)}

    def spoilt(points):
        xyz_m, frames = points.xyz_m.copy(), len(points.time_s)
        for start in random.integers(0, frames, 3):
            xyz_m[
                start : start + random.integers(1, 20), random.random(16) < random.choice([0.2, 0.6, 1])
            ] = np.nan
        kept = np.flatnonzero(random.random(frames) < 0.97)[: random.integers(frames * 0.8, frames * 1.3)]
        return given_points(points.skeleton, points.time_s[kept], xyz_m[kept], points.up)

    for _ in range(12):
        for row in attempts.counted(as_points(known, 30, spoilt)):
            true = whole[figure][abs(whole["start_s"] - row["start_s"]).argmin()]
            assert not abs(row[figure] - true) > max(
                3 * row[f"{figure}_sd"], 0.25 * true * (name == "balance")
            )


@pytest.mark.parametrize("name", TRIALS)
@pytest.mark.parametrize("frames", [1, 5, 12])
def test_a_trial_of_a_few_frames_has_no_outcomes(data, name, frames):
    known = replace(attempts.standing_jump(data), movement=TRIALS[name](data).movement)
    assert as_points(known, 30, lambda points: points.during(slice(frames))).outcomes is None
