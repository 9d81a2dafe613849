"""A trial's repetitions as a study takes them, and the sentences that say how they were cut."""

from collections.abc import Sequence

from rig.analyses.breakdown import END_NOT_SEEN, Breakdown, Cycle, Scalar, kept_text
from rig.model.angles import by_column
from rig.model.summary import Summary, angles_of


def stored_repetitions(summary: Summary) -> Breakdown:
    angles, cycles = by_column(angles_of(summary)), []
    for row in summary["repetitions"]["repetitions"]:
        figures = [Scalar("duration_s", "s", row["duration_s"])]
        for column, extent in row.get("angles", {}).items():
            angle, left_out = angles[column], "" if extent["peaks_seen"] else END_NOT_SEEN
            figures += [
                Scalar(angle.name, "deg", extent[f"{end}_deg"], None, end, angle.sides[column], left_out)
                for end in ("least", "greatest", "range")
            ]
        left_out = "cut_short" if row.get("cut_short") else ""
        cycles.append(Cycle(row["start_s"], row["end_s"], "rest to rest", figures, left_out=left_out))
    return Breakdown(cycles)


def methods_text(summaries: Sequence[Summary]) -> str:
    takes = [summary["repetitions"] for summary in summaries]
    rows = [row for take in takes for row in take["repetitions"]]
    short = sum(bool(row.get("cut_short")) for row in rows)
    signals = ", ".join(sorted({take["signal"].replace("_", " ") for take in takes}))
    counts = kept_text("repetition", len(rows) - short, {"being_cut_short": short} if short else {})
    return f"Repetitions were cut from rest to rest about the peaks of a key signal ({signals}). {counts}"
