"""A filmed walk, and what a technician does to it in the console and at the terminal."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from capture.manifest import Manifest, write_manifest
from rig.cli.replay import app
from rig.console.archive import Archive
from rig.console.events import replace_events
from rig.model.events import Event
from rig.recording import replay_child
from rig.recording.replay_queue import ReplayQueue, Request
from rig.simulate.rigs import surround
from rig.simulate.walk import walk
from rig.store.settings import Settings
from tests.rig.scenes import write_trial

RATE_HZ = 20
TIME_S = np.arange(66) / RATE_HZ


def write_walk(folder, *others_m, subject="Okafor"):
    """Twelve events of three strides, from three cameras. With `others_m` beside it, it is to one side."""
    write_trial(
        folder,
        walk(TIME_S) + np.array([0, -0.45 * len(others_m), 0]),
        *others_m,
        rig=surround(3, 4.5),
        rate_hz=RATE_HZ,
    )
    labels = {"subject": subject, "movement": "walk"}
    write_manifest(folder, Manifest(started="2026-11-03T09:30:00+01:00", ended="complete", labels=labels))
    return folder


def replay(*arguments, fps=RATE_HZ):
    done = CliRunner().invoke(
        app, [*map(str, arguments), "--fps", str(fps), "--offset", "0"], catch_exceptions=False
    )
    return done.output


def process(trial, model=None, asked=False):
    """What the console's queue does, in this process."""
    replay_child.replay(trial, Request(model, asked, ask_who=False))


def console_on(folder):
    """One that is stopped before it has processed anything."""
    archive = Archive(folder, ReplayQueue(None), Settings())
    archive.queue.cancel()
    archive.index.scan()
    return archive


def status_of(trial):
    archive = console_on(trial.parent)
    return archive.status(archive.find(trial.name))


def events_in(folder):
    return pd.read_csv(folder / "events.csv")


def edited_s(folder):
    return events_in(folder).query("source == 'edited'")["time_s"].tolist()


def move_by_hand(folder, row=4, by_s=0.08):
    """In the `events.csv` of a gait folder. Gives the new time."""
    table = events_in(folder)
    table.loc[row, "time_s"] = round(table.loc[row, "time_s"] + by_s, 3)
    table.to_csv(folder / "events.csv", index=False)
    return table.loc[row, "time_s"]


def move_in_console(folder, row=4, by_s=0.08):
    """The same, for the gait folder among a trial's results."""
    table = events_in(folder)
    table.loc[row, "time_s"] = round(table.loc[row, "time_s"] + by_s, 3)
    replace_events(folder.parent, [Event(*values) for values in table.itertuples(index=False)])
    return table.loc[row, "time_s"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
