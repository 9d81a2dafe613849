"""Several attempts as one figure, and its change since an earlier visit."""

from collections.abc import Sequence

import numpy as np

from rig.analyses.analysis import Task
from rig.model.bias import bias_name
from rig.model.outcomes import Estimate, Outcomes, Pooled, PooledOutcomes, Quantity
from rig.model.summary import Summary

Z_95 = 1.96


def pooled_figures(trials: Sequence[Outcomes]) -> dict[str, Pooled]:
    """Each figure that any attempt that counts has, or any whole trial."""
    sources = [
        attempt["figures"] for trial in trials for attempt in trial["attempts"] if not attempt["left_out"]
    ]
    sources += [trial["overall"] for trial in trials]
    return {
        name: _pooled(estimates, quantity)
        for name, quantity in trials[0]["quantities"].items()
        if (estimates := [figures[name] for figures in sources if name in figures])
    }


def pooled_over_trials(
    summaries: Sequence[Summary], task: Task, earlier: Sequence[PooledOutcomes]
) -> list[PooledOutcomes]:
    """An entry for each way in which they were measured, since each way has its own bias."""
    entries = []
    for basis in dict.fromkeys(map(_basis, summaries)):
        alike = [summary for summary in summaries if _basis(summary) == basis]
        figures = pooled_figures([summary["outcomes"] for summary in alike])
        before = max(earlier, key=lambda entry: entry["basis"] == basis, default=None)
        for name in figures.keys() & before["figures"].keys() if before else ():
            assert before
            now, then = figures[name], before["figures"][name]
            now["before"] = then["value"]
            if before["basis"] == basis:
                now["change"] = round(now["value"] - then["value"], 5) + 0.0
                now["noise"] = round(Z_95 * float(np.hypot(now["sd"], then["sd"])), 5)
        outcomes = alike[0]["outcomes"]
        entries.append(
            PooledOutcomes(
                analysis=outcomes["analysis"],
                kind=task.kind,
                side=task.side,
                basis=basis,
                trials=[summary["name"] for summary in alike],
                quantities={name: outcomes["quantities"][name] for name in figures},
                figures=figures,
            )
        )
    return entries


def _pooled(estimates: Sequence[Estimate], quantity: Quantity) -> Pooled:
    """Its SD is the measurement's, or the spread between attempts if that says more.

    The attempts share their cameras and their person, so the measurement's SD is not divided among them.
    """
    values, sds = np.array([(estimate["value"], estimate["sd"]) for estimate in estimates]).T
    spread = values.std(ddof=1) if len(values) > 1 else 0.0
    if quantity["pooled"] == "mean":
        value, sd = values.mean(), max(sds.mean(), spread / np.sqrt(len(values)))
    else:
        best = values.argmax() if quantity["pooled"] == "greatest" else values.argmin()
        value, sd = values[best], sds[best]
    return Pooled(value=round(float(value), 5) + 0.0, sd=round(float(sd), 5), n=len(values))


def _basis(summary: Summary) -> str:
    way = "in 3D" if summary["method"] == "3d" else "with one camera"
    corrected = bias_name(summary) and f"corrected by {bias_name(summary)}"
    return ", ".join(filter(None, [way, summary["settings"].get("model"), corrected]))
