"""A trial's strides as a study takes them, and the sentences that say how they were found."""

from collections import Counter
from collections.abc import Sequence

from rig.analyses.breakdown import Breakdown, Cycle, OwnTables, Scalar, kept_text, unit_in
from rig.analyses.gait.cycles import FOOT_PROGRESSION
from rig.model.summary import Summary

_READINGS = {"knee_at_strike_deg": "knee_flexion"}
"""The parameters that are a reading of an angle, and that angle."""


def stored_strides(summary: Summary, tables: OwnTables) -> Breakdown:
    """From the tables as they were written, so that the study has the strides that the trial's page shows."""
    curves = dict(iter(tables("cycles.csv").groupby("stride")))
    cycles = []
    for stride in tables("strides.csv").to_dict("records"):
        side, own = stride["side"], curves[stride["stride"]]
        # Both count from the direction of travel, which only a stride has.
        columns = {name: name for name in ("pelvis_rotation",) if name in own}
        columns[FOOT_PROGRESSION.name] = f"{FOOT_PROGRESSION.name}_{side[0]}"
        figures = [
            Scalar(
                name,
                unit_in(name),
                stride[name],
                stride.get(f"{name}_sd"),
                reading_of=_READINGS.get(name, ""),
            )
            for name in summary["gait"]["parameters"]
        ]
        angles_deg = {name: own[column].to_numpy(float) for name, column in columns.items()}
        start_s, end_s = stride["start_s"], stride["end_s"]
        left_out = stride["left_out"] if isinstance(stride["left_out"], str) else ""
        cycles.append(Cycle(start_s, end_s, "strike to strike", figures, side, left_out, angles_deg))
    return Breakdown(cycles)


def methods_text(summaries: Sequence[Summary]) -> str:
    recorded = sum(
        bool(summary.get("file_events") or ("signals" in summary and summary["signals"]["contacts"]))
        for summary in summaries
    )
    events = "Foot strikes and offs were detected from the motion of the feet and hips"
    if recorded:
        where = f" ({recorded} of {len(summaries)} trials had these)" if len(summaries) > 1 else ""
        events += f", except where the file's own events or force plates gave ones that fitted it{where}"
    left_out = sum((Counter(summary["gait"]["left_out"]) for summary in summaries), Counter[str]())
    kept = sum(sum(summary["gait"]["strides"].values()) for summary in summaries)
    stride = "A stride ran from one strike to the same foot's next"
    return f"{events}. {stride}. {kept_text('stride', kept, left_out)}"
