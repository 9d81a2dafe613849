"""The commands that cut exercises into repetitions and score them."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from rig.cli.terminal import AsJson, progress_bars

app = typer.Typer()
score = typer.Typer(no_args_is_help=True, help="Train, apply and compare models of a clinician's score.")
app.add_typer(score, name="score")


class ModelKind(StrEnum):
    kinematic = "kinematic"
    mean = "mean"
    xgboost = "xgboost"
    stnn = "stnn"
    stgcn = "stgcn"


_EXERCISE = "1 to 5, a name such as squat, an angle such as knee_flexion, or a TOML file."
_RECORDINGS = "KIMORE EsN folders, results folders, headset tables, or TRC, C3D or CSV points."

Dataset = Annotated[
    Path, typer.Argument(help="KIMORE's folder, a table of scores, or a folder with scores.csv.")
]
Joints = Annotated[Literal["all", "head-hands"], typer.Option(help="What the model sees.")]
Input = Annotated[Literal["position", "orientation"], typer.Option("--input", help="What it sees of them.")]
Scores = Annotated[
    Path | None, typer.Option(help="A table of subject, exercise and score for DATASET's trials.")
]
MaxScore = Annotated[float | None, typer.Option(min=1e-6, help="The top of the table's scale, if not 1.")]
Axes = Annotated[Literal["openxr", "unity", "z-up"], typer.Option(help="The axes of a headset's table.")]
Epochs = Annotated[
    int | None, typer.Option(min=1, help="For a network; by default 500 (stnn) or 1,000 (stgcn).")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31, help="Splits the people into folds, and starts the training.")
]


@app.command()
def reps(
    recordings: Annotated[list[Path], typer.Argument(help=f"{_RECORDINGS} Or all of KIMORE.")],
    exercise: Annotated[str | None, typer.Option(help=f"{_EXERCISE} By default, each one's label.")] = None,
    out: Annotated[Path, typer.Option(help="The folder for the plot and the tables.")] = Path("repetitions"),
    axes: Axes = "openxr",
    as_json: AsJson = False,
) -> None:
    """Split recordings of an exercise into repetitions, and plot the cuts."""
    from rig.pipeline.scoring.reps import cut_recordings
    from rig.report.exercises_text import repetitions_text
    from rig.store.repetitions import PAGE

    with progress_bars() as progress:
        summaries = cut_recordings(recordings, out, exercise, axes, progress)
    print(
        json.dumps(summaries, indent=2) if as_json else f"{repetitions_text(summaries)}\nPlot: {out / PAGE}"
    )
    if all(summary["reason"] for summary in summaries):
        raise typer.Exit(1)


@score.command()
def example(
    out: Annotated[Path, typer.Argument(help="A new folder.")],
    people: Annotated[int, typer.Option(min=1, max=1000, help="How many to simulate.")] = 30,
) -> None:
    """Write simulated exercises in KIMORE's layout, to try the other commands on."""
    from rig.pipeline.scoring.example import write_example

    with progress_bars() as progress:
        write_example(out, people, progress=progress)
    print(f"Wrote {people} simulated people. Next: rig score evaluate {out}")


@score.command()
def train(
    dataset: Dataset,
    exercise: Annotated[str, typer.Option(help=_EXERCISE)],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    model: Annotated[
        ModelKind, typer.Option(case_sensitive=False, help="The kind of model.")
    ] = ModelKind.kinematic,
    joints: Joints = "all",
    kind: Input = "position",
    scores: Scores = None,
    max_score: MaxScore = None,
    axes: Axes = "openxr",
    epochs: Epochs = None,
    seed: Seed = 0,
) -> None:
    """Train a model of one exercise's score, and measure its error on people left out."""
    from rig.pipeline.scoring.datasets import DatasetSource
    from rig.pipeline.scoring.score import train_model
    from rig.report.exercises_text import card_text

    source = DatasetSource(dataset, joints, kind, scores, max_score, axes)
    with progress_bars() as progress:
        trained = train_model(source, exercise, out, model.value, epochs, seed, progress)
    print(f"{card_text(trained.card)}\nModel: {out}")


@score.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A file from `rig score train`.")],
    recordings: Annotated[list[Path], typer.Argument(help=_RECORDINGS)],
    axes: Axes = "openxr",
    as_json: AsJson = False,
) -> None:
    """Score recordings from 0 to 1. One unlike the model's training data gets a reason instead."""
    from rig.pipeline.scoring.score import score_recordings
    from rig.report.exercises_text import predictions_text

    predictions = score_recordings(model, recordings, axes)
    print(json.dumps(predictions, indent=2) if as_json else predictions_text(predictions))


@score.command()
def evaluate(
    dataset: Dataset,
    exercise: Annotated[list[str] | None, typer.Option(help="Repeat for several; by default all.")] = None,
    model: Annotated[
        list[ModelKind] | None,
        typer.Option(case_sensitive=False, help="Repeat for several; by default all that can run."),
    ] = None,
    joints: Joints = "all",
    kind: Input = "position",
    split: Annotated[
        Literal["person", "repetition"],
        typer.Option(help="`repetition` adds that too optimistic split, for comparison."),
    ] = "person",
    repeats: Annotated[int, typer.Option(min=1, max=1000, help="Average over this many seeds.")] = 1,
    out: Annotated[Path, typer.Option(help="The folder for the chart and the tables.")] = Path("evaluation"),
    scores: Scores = None,
    max_score: MaxScore = None,
    axes: Axes = "openxr",
    epochs: Epochs = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare the models on the same five folds by person."""
    from rig.pipeline.scoring import evaluation as scoring_evaluation
    from rig.pipeline.scoring.datasets import DatasetSource
    from rig.report.exercises_text import evaluation_text

    source = DatasetSource(dataset, joints, kind, scores, max_score, axes)
    models, seeds = [name.value for name in model or ()], range(seed, seed + repeats)
    with progress_bars() as progress:
        summary = scoring_evaluation.evaluate(
            source, out, exercise or (), models, split, seeds, epochs, progress
        )
    chart = f"Chart: {out / scoring_evaluation.PAGE}"
    print(json.dumps(summary, indent=2) if as_json else f"{evaluation_text(summary)}\n{chart}")
