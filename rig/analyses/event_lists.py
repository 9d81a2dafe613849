"""Comparing, joining and tabulating lists of events."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rig.model.events import Event, Events, times_of

SAME_EVENT_S = 0.2
"""No foot strikes twice within this time."""
UNMOVED_S = 6e-4
"""A spreadsheet may save the times rounded to a millisecond."""


def merged(first: Events, second: Events) -> Events:
    """Both, but of an event that both have only the first's."""
    return tuple(sorted([*first, *lacking(second, first, SAME_EVENT_S)]))


def lacking(events: Events, others: Events, within_s: float) -> list[Event]:
    """Those events that have no like one so near among the others."""
    times_s = {(s, k): np.array(times_of(others, s, k)) for s, k in {(e.side, e.kind) for e in events}}
    return [e for e in events if not (abs(times_s[e.side, e.kind] - e.time_s) < within_s).any()]


def events_table(trials: Mapping[str, Events]) -> pd.DataFrame:
    rows = [(e.time_s, e.side, e.kind, e.source, name) for name, events in trials.items() for e in events]
    table = pd.DataFrame(rows, columns=["time_s", "side", "event", "source", "trial"])
    return table if len(trials) > 1 else table.drop(columns="trial")
