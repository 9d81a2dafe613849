"""A plan as text."""

from typing import Any

import pandas as pd

from rig.display import number, table_text


def plan_text(plan: dict[str, Any]) -> str:
    rows = [["Angle", "Mean error", "95% within", "Refused", "Mostly as"]]
    for name, loss in plan["angles"].items():
        errors = (number(loss[figure], 1, "°") for figure in ("mae_deg", "p95_deg"))
        reason = loss["main_reason"] if loss["refused_share"] >= 0.005 else ""
        rows.append([name, *errors, f"{loss['refused_share']:.0%}", reason])
    return (
        f"{len(plan['cameras'])} cameras, {plan['noise_px']:g} px of noise, 30 frames a second. "
        "At the spot where they aim:\n"
        f"{table_text(rows)}\n"
        "Refused counts readings that perfect points would have given. These are the least errors to "
        "expect: they leave out the detector's bias, limbs hiding each other and the calibration's error."
    )


def subsets_text(plan: dict[str, Any]) -> str:
    losses = pd.DataFrame(
        {"subset": " ".join(subset["cameras"]), "size": len(subset["cameras"]), "angle": name, **loss}
        for subset in plan["subsets"]
        for name, loss in subset["angles"].items()
    )
    if losses.empty:
        return "No angle was measured in this trial, even with all its cameras."
    losses["mae_deg"] = losses["mae_deg"].astype(float)

    def cell(group: pd.DataFrame) -> str:
        return f"{number(group['mae_deg'].mean(), 1, '°')} ({group['refused_share'].mean():.0%})"

    sizes = sorted(set(losses["size"]), reverse=True)
    by_angle = [["Angle", *(f"{size} cameras" for size in sizes)]] + [
        [str(name), *(cell(group[group["size"] == size]) for size in sizes)]
        for name, group in losses.groupby("angle", sort=False)
    ]
    by_subset = [["Cameras", "All angles"]] + [
        [str(name), cell(group)] for name, group in losses.groupby("subset", sort=False)
    ]
    return (
        f"Mean change from the angles of all {len(plan['cameras'])} cameras (and share refused), over "
        f"{plan['frames']} frames\n{table_text(by_angle)}\n\n{table_text(by_subset)}\n"
        "A change is not an error: the whole rig is no ground truth."
    )
