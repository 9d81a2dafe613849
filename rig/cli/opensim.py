"""`rig opensim`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from rig.cli.terminal import AsJson
from rig.errors import RigError

app = typer.Typer()


@app.command()
def opensim(
    results: Annotated[
        Path, typer.Argument(help="A trial's results, the trial itself, or a study's folder.")
    ],
    model: Annotated[
        Path, typer.Option(metavar="FILE.osim", help="Of Rajagopal's family, gait2392, or Pose2Sim's.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    mass_kg: Annotated[
        list[str] | None,
        typer.Option(metavar="N", help="The person's mass, unless plates gave it. In a study, SUBJECT=N."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Scale an OpenSim model to the person, and run inverse kinematics, and with plates inverse dynamics."""
    from rig.pipeline.opensim import fit_models
    from rig.report.opensim import fit_text
    from rig.store.opensim import REPORT, parse_masses

    fits, failed = [], 0
    for folder, outcome in fit_models(results, model, parse_masses(mass_kg or ()), out):
        if isinstance(outcome, RigError):
            failed += 1
            print(f"{folder.relative_to(out)} failed: {outcome}", file=sys.stderr)
            continue
        fits.append({"folder": str(folder), **outcome})
        if not as_json:
            print(fit_text(outcome, whole=folder == out))
    if as_json:
        print(json.dumps(fits, indent=2))
    elif fits:
        print(f"Wrote {out}. {REPORT} gives the fit, and lists what was not measured.")
    if failed:
        raise RigError("opensim_trials_failed", failed=failed, count=failed + len(fits))
