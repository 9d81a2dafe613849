"""The commands that start from points or from results."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def angles(
    file: Annotated[Path, typer.Argument(help="3D joint centres as TRC, C3D or CSV.")],
    out: Annotated[
        Path | None, typer.Option(help="The results folder; by default FILE-results here.")
    ] = None,
    up: Annotated[
        str | None, typer.Option(help="The vertical: x, y, z, -y… or none. TRC is y, C3D z.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="m, cm or mm, overruling the file.")] = None,
    fps: Annotated[float | None, typer.Option(help="The rate of a CSV that has only frame numbers.")] = None,
    skeleton: Annotated[str | None, typer.Option(help="A skeleton that maps the file's labels.")] = None,
    person: Annotated[str | None, typer.Option(help="Whose points, if labels read NAME:point.")] = None,
    neutral: Annotated[Path | None, typer.Option(help="A standing trial to take zero from.")] = None,
    subject: Annotated[str | None, typer.Option(help="Label: who moved.")] = None,
    movement: Annotated[str | None, typer.Option(help="Label: what was tested, for `rig visit`.")] = None,
    side: Annotated[str | None, typer.Option(help="Label: left, right or both.")] = None,
) -> None:
    """Angles and a report from a file of 3D points."""
    from rig.pipeline.point_file import angles_from_file
    from rig.report.text import summary_text

    out = out or Path(f"{file.stem}-results")
    labels = {k: v for k, v in (("subject", subject), ("movement", movement), ("side", side)) if v}
    result = angles_from_file(
        file, out, up=up, unit=unit, fps=fps, skeleton=skeleton, person=person, neutral=neutral, labels=labels
    )
    print(summary_text(result.summary))
    print(f"Report: {out / 'report.html'}")
