"""The commands that start from points or from results."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from rig.cli.terminal import (
    AsJson,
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
    labels_of,
    signal_flags,
)
from rig.errors import InputError

app = typer.Typer()


@app.command()
def angles(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="3D points as TRC, C3D or CSV; or a folder of them."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The results folder; by default FILE-results here.")
    ] = None,
    up: Annotated[
        str | None, typer.Option(help="The vertical: x, y, z, -y… or none. TRC is y, C3D z.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="m, cm or mm, overruling the file.")] = None,
    fps: Annotated[float | None, typer.Option(help="The rate of a CSV that has only frame numbers.")] = None,
    skeleton: Annotated[
        str | None, typer.Option(help="A skeleton that names the file's joints or markers.")
    ] = None,
    person: Annotated[str | None, typer.Option(help="Whose points, if labels read NAME:point.")] = None,
    start: Start = None,
    end: End = None,
    neutral: Annotated[Path | None, typer.Option(help="A standing trial to take zero from.")] = None,
    static: Annotated[
        Path | None, typer.Option(help="A standing trial with markers that were then taken off.")
    ] = None,
    bias: BiasFlag = None,
    signals: Signals = None,
    signals_offset: SignalsOffset = None,
    mass_kg: MassKg = None,
    subject: Annotated[str | None, typer.Option(help="Label: who moved.")] = None,
    movement: Annotated[str | None, typer.Option(help="Label: what was tested, for `rig visit`.")] = None,
    side: Annotated[Side | None, typer.Option(case_sensitive=False, help="Label: the side tested.")] = None,
    effort: Annotated[
        Effort | None, typer.Option(case_sensitive=False, help="Label: who moved the limb.")
    ] = None,
    labelling: LabelsFrom = None,
    examiner: Annotated[str | None, typer.Option(help="Label: who examined, for the report.")] = None,
    comment: Annotated[str | None, typer.Option(help="Label: a comment, for the report.")] = None,
) -> None:
    """Angles and a report from a file of 3D points, or a study from many."""
    from rig.pipeline.angles import angles_from_file, default_folder
    from rig.pipeline.study.point_files import own_labels
    from rig.report.trial_text import summary_text
    from rig.store.settings import load_settings

    options: dict[str, Any] = {"up": up, "unit": unit, "fps": fps, "skeleton": skeleton, "person": person}
    options |= {"start_s": start, "end_s": end, "neutral": neutral, "static": static}
    options |= signal_flags(signals, signals_offset, mass_kg)
    lab = load_settings()
    options |= {"bias": bias_flag(bias), "default_bias": lab.bias_path}
    options["labels"] = labels_of(subject, movement, side, effort, examiner=examiner, comment=comment)
    options["clinic"] = lab.letterhead()
    if len(files) > 1 or files[0].is_dir():
        _study(files, out, options, labelling)
        return
    if labelling:
        options["labels"] |= own_labels({files[0].stem: files[0]}, labelling)[files[0]]
    out = out or default_folder(files[0])
    result = angles_from_file(files[0], out, **options)
    print(summary_text(result.summary))
    print(f"Report: {out / 'report.html'}")


def _study(paths: list[Path], out: Path | None, options: dict[str, Any], labelling: str | None) -> None:
    from rig.cli.study import run_study
    from rig.pipeline.study.point_files import measure_files, own_labels
    from rig.store.point_studies import find_point_files

    files = find_point_files(paths)
    # Among the files, so that two studies never share it.
    out = out or Path(os.path.commonpath([file.parent for file in files.values()])) / "results"
    labels = own_labels(files, labelling) if labelling else {}
    run_study(measure_files(files, out.absolute(), labels, **options), len(files), out)


@app.command()
def visit(
    trials: Annotated[list[Path], typer.Argument(help="Trials, folders of them, or their results.")],
    subject: Annotated[str | None, typer.Option(help="Whose trials, if there are several people's.")] = None,
    date: Annotated[
        list[str] | None, typer.Option(metavar="YYYY-MM-DD", help="Which day's; or the day of undated files.")
    ] = None,
    previous: Annotated[
        list[Path] | None, typer.Option(help="An earlier visit's folder, or each of its trials.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(help="TRIAL=MOVEMENT:SIDE[:active|passive], or TRIAL= to leave one out."),
    ] = None,
    confirm_side: Annotated[
        list[str] | None,
        typer.Option(metavar="TRIAL", help="Its side is right, though the other moved more."),
    ] = None,
    neutral: Annotated[Path | None, typer.Option(help="A standing trial to take zero from.")] = None,
    bias: BiasFlag = None,
    examiner: Annotated[str | None, typer.Option(help="Who examined. By default the trials say.")] = None,
    comment: Annotated[str | None, typer.Option(help="A comment on the visit, kept with the sheet.")] = None,
    out: Annotated[Path | None, typer.Option(help="The sheet's folder; by default a new one here.")] = None,
    as_json: AsJson = False,
) -> None:
    """One person's labelled trials as one range-of-motion sheet."""
    from rig.pipeline.options import lab_defaults
    from rig.pipeline.visit import visit
    from rig.report.visit import visit_text
    from rig.store.settings import load_settings
    from rig.store.sheets import write_visit

    if any("=" not in text for text in label or ()):
        raise InputError("label_malformed")
    if out and any(path.resolve().is_relative_to(out.resolve()) for path in previous or ()):
        raise InputError("out_is_previous_visit", out=out)
    labels = {text.rpartition("=")[0]: text.rpartition("=")[2] for text in label or ()}
    usual = lab_defaults(load_settings())
    content = visit(
        trials,
        previous or (),
        labels,
        neutral,
        replace(usual, bias=bias_flag(bias)),
        subject,
        date or (),
        confirm_side or (),
    )
    if examiner is not None:
        content["examiner"] = examiner
    if comment is not None:
        content["comment"] = comment
    print(json.dumps(content, indent=2) if as_json else visit_text(content))
    if out or not as_json:
        typer.echo(f"Sheet: {write_visit(content, out, usual.clinic) / 'visit.html'}", err=as_json)


@app.command()
def compare(
    measured: Annotated[Path, typer.Argument(help="Results, a file of angles or points, or a study.")],
    reference: Annotated[Path, typer.Argument(help="CSV, Excel, MOT, C3D, TRC or results; or a folder.")],
    remove_offset: Annotated[
        bool, typer.Option("--remove-offset", help="Also give the figures without each angle's bias.")
    ] = False,
    remove_lag: Annotated[
        bool, typer.Option("--remove-lag", help="Also give them at the best shift in time, up to 2 s.")
    ] = False,
    flip: Annotated[
        list[str] | None, typer.Option(help="Also give them with this angle's sign turned.")
    ] = None,
    zero_times: Annotated[
        bool, typer.Option("--zero-times", help="Count each file's time from its first row.")
    ] = False,
    fps: Annotated[float | None, typer.Option(help="The rate of a CSV that has only frame numbers.")] = None,
    out: Annotated[Path | None, typer.Option(help="The page of plots; by default agreement.html.")] = None,
    as_json: AsJson = False,
) -> None:
    """Agreement with a reference; and from a study, the lab's own correction."""
    from rig.formats.bias_file import write_bias
    from rig.pipeline.compare import compare
    from rig.report.agreement import agreement_text

    comparison = compare(
        measured,
        reference,
        remove_offset=remove_offset,
        remove_lag=remove_lag,
        flip=flip or (),
        zero_times=zero_times,
        fps=fps,
    )
    print(json.dumps(comparison.summary, indent=2) if as_json else agreement_text(comparison.summary))
    if out or not as_json:
        page = out if out and out.suffix else (out or Path()) / "agreement.html"
        comparison.write_page(page)
        typer.echo(f"Plots: {page}", err=as_json)
        if comparison.bias:
            file = write_bias(comparison.bias, page.parent)
            typer.echo(f"Correction: {file}", err=as_json)
            typer.echo("Apply it with --bias, or name it as `bias` in rig.toml.", err=as_json)


@app.command()
def reliability(
    table: Annotated[Path, typer.Argument(help="CSV or Excel: people, their visits and the values.")],
    as_json: AsJson = False,
) -> None:
    """ICC, SEM and MDC95 from a table of repeated visits."""
    from rig.agreement.retest import ICC_FORM
    from rig.formats.tables import json_ready
    from rig.pipeline.reliability import table_reliability
    from rig.report.agreement import reliability_text

    figures, notes = table_reliability(table)
    content = {"icc_form": ICC_FORM, "measures": json_ready(figures.to_dict("records")), "notes": notes}
    print(json.dumps(content, indent=2) if as_json else reliability_text(figures, notes))
