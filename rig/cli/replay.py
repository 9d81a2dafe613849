"""`rig replay`: one trial, or a study of many."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rig.cli.terminal import (
    BiasFlag,
    Effort,
    End,
    LabelsFrom,
    MassKg,
    Side,
    Signals,
    SignalsOffset,
    Start,
    bias_flag,
    flag,
    labels_of,
    progress_bars,
    signal_flags,
)
from rig.errors import RigError
from rig.problems import Problem

if TYPE_CHECKING:
    from rig.pipeline.study.jobs import Job

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def replay(
    trials: Annotated[
        list[Path], typer.Argument(metavar="TRIAL...", help="Trials, folders of trials, or one video.")
    ],
    calibration: Annotated[
        Path | None, typer.Option(help="Ours or another tool's; else the nearest.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where results go; by default TRIAL/results.")] = None,
    overlay: Annotated[
        bool, typer.Option("--overlay", help="Also a video with the skeleton drawn on.")
    ] = False,
    model: Annotated[str | None, flag("Input", "rtmpose (the default), blazepose… or a folder.")] = None,
    device: Annotated[str | None, flag("Input", "auto, cpu or cuda.")] = None,
    source: Annotated[str | None, flag("Input", "videos or keypoints, if it has both.", "--from")] = None,
    skeleton: Annotated[str | None, flag("Input", "Of the keypoints: body-25b… or a TOML file.")] = None,
    fps: Annotated[float | None, flag("Input", "The rate of keypoints or images.")] = None,
    camera: Annotated[str | None, flag("Cameras", "Image-plane angles from this camera alone.")] = None,
    pairs: Annotated[
        list[str] | None, flag("Cameras", "Where their names differ.", "--map", metavar="RECORDING=CAMERA")
    ] = None,
    offset: Annotated[
        list[str] | None,
        flag("Cameras", "How late it started; or 0 for all in step.", metavar="CAMERA=SECONDS"),
    ] = None,
    unit: Annotated[str | None, flag("Cameras", "The calibration's: m, cm or mm.")] = None,
    up: Annotated[str | None, flag("Cameras", "The vertical: x, y, z, -y… or none.")] = None,
    person: Annotated[int | None, flag("Measuring", "Whom to measure, where it has to ask.")] = None,
    people: Annotated[int, flag("Measuring", "Measure this many, each into a folder.")] = 1,
    cutoff: Annotated[
        float | None,
        flag(
            "Measuring", "Of the smoothing, in Hz, or 0 for none. Otherwise 6, and more for a fast movement."
        ),
    ] = None,
    start: Start = None,
    end: End = None,
    neutral: Annotated[Path | None, flag("Measuring", "A standing trial to take zero from.")] = None,
    bias: BiasFlag = None,
    signals: Signals = None,
    signals_offset: SignalsOffset = None,
    mass_kg: MassKg = None,
    subject: Annotated[str | None, flag("Labels", "Who moved.")] = None,
    movement: Annotated[str | None, flag("Labels", "What was tested.")] = None,
    side: Annotated[Side | None, flag("Labels", "The side that was tested.", case_sensitive=False)] = None,
    effort: Annotated[Effort | None, flag("Labels", "Who moved the limb.", case_sensitive=False)] = None,
    labelling: LabelsFrom = None,
    examiner: Annotated[str | None, flag("Labels", "Who examined, for the report.")] = None,
    comment: Annotated[str | None, flag("Labels", "A comment, for the report.")] = None,
    dry_run: Annotated[bool, flag("Studies", "List what would be done.", "--dry-run")] = False,
    redo: Annotated[bool, flag("Studies", "Replace results that were made otherwise.", "--redo")] = False,
    jobs: Annotated[int, flag("Studies", "Trials at once; 0 for one a core.", min=0, metavar="N")] = 1,
    scheduler: Annotated[str | None, flag("Studies", "A Dask scheduler's address.")] = None,
) -> None:
    """Recorded videos or keypoints to 3D points, angles and a report."""
    from rig.pipeline.options import absolute_if_path, lab_defaults, parse_offsets
    from rig.pipeline.study.jobs import Job, jobs_of
    from rig.store.pairing import parse_map
    from rig.store.settings import load_settings
    from rig.store.studies import find_study

    usual = lab_defaults(load_settings())
    options = replace(
        usual,
        calibration=calibration and calibration.absolute(),
        model=absolute_if_path(model),
        device=device or usual.device,
        source=source,
        skeleton=absolute_if_path(skeleton),
        person=person,
        people=people,
        camera=camera,
        map=parse_map(pairs or []),
        offsets_s=parse_offsets(offset or []),
        fps=fps,
        unit=unit,
        up=up,
        cutoff_hz=cutoff,
        start_s=start,
        end_s=end,
        neutral=neutral and neutral.absolute(),
        bias=bias_flag(bias),
        **signal_flags(signals, signals_offset, mass_kg),
        overlay=overlay,
        labels=labels_of(subject, movement, side, effort, examiner=examiner, comment=comment),
    )
    root, found = find_study(trials)
    work = jobs_of(root, found, options, out, redo, labelling)
    if len(found) == 1:
        options = replace(options, labels=work[0].options.labels)
        work = [Job(found[0].name, found[0], options, (out or found[0].results).absolute(), redo=True)]
    if dry_run:
        _list(work)
    elif len(work) == 1 and scheduler is None:
        _one_trial(work[0])
    else:
        _study(
            work, (out or root / "results") if len(work) > 1 else None, jobs or os.cpu_count() or 1, scheduler
        )


def _list(work: list["Job"]) -> None:
    from rig.pipeline.study.dry_run import describe

    problems = 0
    for description in map(describe, work):
        problems += "problem" in description
        print(description["trial"])
        for name, text in list(description.items())[1:]:
            print(f"  {name + ':':<13}{text}")
    if problems:
        raise RigError("trials_cannot_be_replayed", problems=problems, count=len(work))


def _one_trial(job: "Job") -> None:
    from rig.pipeline.opening import open_for_replay
    from rig.pipeline.update import update
    from rig.report.trial_text import summary_text
    from rig.store.failures import noting_failure
    from rig.store.results import read_summary, result_folders

    with noting_failure(job.trial, job.out), progress_bars() as progress:
        changes = update(open_for_replay(job.trial, job.options), job.out, progress)
    if not changes:
        log.info("The results are up to date.")
    if changes.altered:
        log.warning(Problem("results_made_again", files=changes.altered))
    if changes.measurement:
        log.warning(Problem("earlier_results_replaced", names=changes.names))
    elif changes.analysis:
        log.warning(Problem("results_updated", names=changes.names))
    for folder in result_folders(job.out):
        if folder != job.out:
            print(f"\n{folder.name}")
        print(summary_text(read_summary(folder)))
        print(f"Report: {folder / 'report.html'}")


def _study(work: list["Job"], folder: Path | None, processes: int, scheduler: str | None) -> None:
    from rig.cli.study import run_study
    from rig.pipeline.study.workers import run_jobs

    run_study(run_jobs(work, processes, scheduler), len(work), folder)
