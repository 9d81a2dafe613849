"""Repetitions, scores and comparisons of models, as rows and sentences for the terminal and the pages."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rig.display import table_text
from rig.scoring.model import COVERAGE, ModelCard


def repetitions_text(summaries: Sequence[dict[str, Any]]) -> str:
    if len(summaries) > 1:
        rows = [[s["recording"], s["exercise"] or "", s["reason"] or str(s["count"])] for s in summaries]
        listing = table_text([["Recording", "Exercise", "Repetitions"], *rows])
        return f"{listing}\n\n{table_text(count_rows(summaries))}"
    (take,) = summaries
    asked = f" ({take['asked_for']} asked for)" if take["asked_for"] else ""
    head = f"Repetitions of {take['exercise']}: {take['count']}{asked}. Cut by {take['signal']}."
    names = ("start_s", "end_s", "duration_s", "travel")
    rows = [
        [str(r["repetition"]), *(f"{r[name]:.2f}" for name in names), "cut short" * r["cut_short"]]
        for r in take["repetitions"]
    ]
    titles = ["", "Start, s", "End, s", "Duration, s", f"Travel, {take['unit']}", ""]
    return f"{head}\n{table_text([titles, *rows])}" if rows else head


def count_rows(summaries: Sequence[dict[str, Any]]) -> list[list[str]]:
    """For each exercise, how many takes have the repetitions that were asked for."""
    rows = [["Exercise", "Takes", "As asked", "Within one", "Repetitions (takes)"]]
    for exercise in sorted({summary["exercise"] for summary in summaries} - {None}):
        takes = [summary for summary in summaries if summary["exercise"] == exercise]
        counts, asked = Counter(take["count"] for take in takes), takes[0]["asked_for"]
        near = [
            str(sum(n for count, n in counts.items() if abs(count - asked) <= by)) if asked else "–"
            for by in (0, 1)
        ]
        rows.append(
            [
                exercise,
                str(len(takes)),
                *near,
                ", ".join(f"{count} ({n})" for count, n in sorted(counts.items())),
            ]
        )
    return rows


def card_text(card: ModelCard) -> str:
    rows = [["Five folds by person", "RMSE", "MAE", "MAPE", "Spearman"]]
    for name, found in {"mean": card.training_mean_held_out, card.model: card.held_out}.items():
        rows.append([name, *_metrics(found.rmse, found.mae, found.mape, found.spearman)])
    return (
        f"Trained {card.model} on {card.takes} takes of {card.exercise.name} by {card.people} people: "
        f"the {card.input} of {len(card.joints)} joints in {card.repetitions} repetitions.\n"
        f"{table_text(rows)}\n"
        f"Scores run from 0 to 1, with a {COVERAGE:.0%} interval of ±{card.interval_half_width:.2f}."
    )


def predictions_text(predictions: Sequence[dict[str, Any]]) -> str:
    lines = []
    for found in predictions:
        if found["score"] is None:
            lines.append(f"{found['recording']}: not scored: {found['reason']}")
            continue
        low, high = found["interval"]
        lines.append(
            f"{found['recording']}: {found['score']:.2f} ({COVERAGE:.0%} interval {low:.2f} to {high:.2f})"
        )
        lines.append("  By repetition: " + " ".join(f"{r['score']:.2f}" for r in found["repetitions"]))
        lines += [f"  {note}" for note in found["notes"]]
    return "\n".join(lines)


def evaluation_text(summary: dict[str, Any]) -> str:
    return "\n".join([method_text(summary), table_text(evaluation_rows(summary)), *flattery(summary)])


def method_text(summary: dict[str, Any]) -> str:
    seeds = summary["seeds"]
    dealt = f"averaged over {len(seeds)} seeds" if len(seeds) > 1 else f"seed {seeds[0]}"
    schedules = "".join(f" {name} ran {epochs} epochs." for name, epochs in summary["epochs"].items())
    seen = f"Joints: {summary['joints']}. Input: {summary['input']}."
    return f"{seen} {summary['folds']} folds, {dealt}. Scores run from 0 to 1.{schedules}"


def evaluation_rows(summary: dict[str, Any]) -> list[list[str]]:
    rows = [["Exercise", "Model", "Split by", "RMSE", "MAE", "MAPE", "Spearman", "MAE / mean's"]]
    for row in summary["results"]:
        ratio = _figure(row["mae_ratio"], ".2f")
        if row["mae_ratio_least"] != row["mae_ratio_greatest"]:
            ratio += f" ({row['mae_ratio_least']:.2f} to {row['mae_ratio_greatest']:.2f})"
        split = "person" if row["split"] == "person" else "repetition (optimistic)"
        rows.append(
            [
                row["exercise"],
                row["model"],
                split,
                *_metrics(row["rmse"], row["mae"], row["mape"], row["spearman"]),
                ratio,
            ]
        )
    return rows


def flattery(summary: dict[str, Any]) -> list[str]:
    """How much smaller each model's error looks when split by repetition, if that was asked for."""
    last = summary["results"][-1]["exercise"]
    mae = {(row["model"], row["split"]): row["mae"] for row in summary["results"] if row["exercise"] == last}
    shares = [
        f"{model} {mae[model, split] / mae[model, 'person']:.0%}"
        for model, split in mae
        if split == "repetition" and model != "mean" and mae[model, "person"]
    ]
    warning = "A split by repetition tests on people who were also trained on, so it is for comparison only."
    return [f"{warning} Its MAE as a share of that on new people: {', '.join(shares)}."] if shares else []


def _metrics(rmse: float, mae: float, mape: float | None, spearman: float | None) -> list[str]:
    return [f"{rmse:.3f}", f"{mae:.3f}", _figure(mape and mape / 100, ".1%"), _figure(spearman, ".2f")]


def _figure(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)
