"""The folder that `rig reps` writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rig.analyses.repetitions.cutting import Cut
from rig.formats.tables import write_csv
from rig.model.repetitions import Repetitions
from rig.report.exercises import cuts_page
from rig.store.staging import staged_folder

PAGE = "repetitions.html"


def write_repetitions(
    out: Path, summaries: list[dict[str, Any]], steps: Mapping[str, Any], plotted: Mapping[int, Repetitions]
) -> None:
    with staged_folder(out, "repetitions") as stage:
        write_csv(stage / "repetitions.csv", _table(summaries))
        np.savez(stage / "steps.npz", allow_pickle=False, **steps)
        (stage / PAGE).write_text(cuts_page(summaries, plotted), encoding="utf-8", newline="\n")


def step_arrays(found: Cut, number: int) -> dict[str, Any]:
    """One take's share of `steps.npz`."""
    body = found.recording
    # Joint by joint, so that a gap in one leaves the others whole.
    xyz_m = [found.steps(body.xyz_m[:, joint]) for joint in range(len(body.joints))]
    points = (
        {"joints": np.array(body.joints), "xyz_m": np.stack(xyz_m, axis=2).astype(np.float32)}
        if xyz_m
        else {}
    )
    return {
        f"{name}_{number}": array for name, array in {"signal": found.steps(found.signal), **points}.items()
    }


def _table(summaries: list[dict[str, Any]]) -> pd.DataFrame:
    first = [
        "recording",
        "exercise",
        "repetition",
        "start_s",
        "peak_s",
        "end_s",
        "duration_s",
        "cut_short",
        "travel",
        "unit",
    ]
    rows = []
    for summary in summaries:
        for repetition in summary["repetitions"]:
            row = {name: (summary | repetition)[name] for name in first}
            for angle, figures in repetition.get("angles", {}).items():
                row |= {
                    f"{angle}_range_deg": figures["range_deg"],
                    f"{angle}_peaks_seen": figures["peaks_seen"],
                }
            rows.append(row)
    return pd.DataFrame(rows, columns=None if rows else first)
