"""`rig opensim`: a user's musculoskeletal model, scaled to the person and moved by our points."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats.hashes import file_hash
from rig.formats.osim.inverse_dynamics import write_loads, write_moments
from rig.formats.osim.inverse_kinematics import ModelMotion, solve, write_motion
from rig.formats.osim.model import free_coordinates, place_markers, read_osim, write_scaled
from rig.kinematics.musculoskeletal import Targets, followed, support, targets_of
from rig.kinetics.foot_loads import foot_loads
from rig.model.bias import bias_name
from rig.model.kinetics import MOMENTS
from rig.model.motion import Points
from rig.model.result import Result
from rig.problems import Problem
from rig.report.opensim import ModelFit, describe_fit, remarks
from rig.store.current import read_current
from rig.store.opensim import REPORT, mass_of, results_under
from rig.store.results import write_json
from rig.store.staging import staged_folder
from triangulate import Bools

log = logging.getLogger(__name__)


def fit_model(results: Path, model_file: Path, masses_kg: Mapping[str, float], out: Path) -> ModelFit:
    """One trial. `masses_kg` is by subject, with anyone else's under the empty name."""
    model, result = read_osim(model_file), read_current(results)
    if model_file.resolve().is_relative_to(out.resolve()):
        raise InputError("model_inside_out", path=model_file, out=out)
    if not isinstance(result.source, Points):
        raise InputError("one_camera_has_no_points", results=results)
    subject = result.summary["labels"].get("subject", "")
    weighed_kg = result.summary["signals"]["mass_kg"] if "signals" in result.summary else None
    mass_kg, targets = mass_of(subject, masses_kg, weighed_kg), targets_of(result.source)

    places, scales = place_markers(model, targets.by_name)
    supports = {name: support(name, targets, places, result.readings) for name in free_coordinates(model)}
    locked = [name for name, held in supports.items() if held.locked]
    with staged_folder(out, "model") as stage:
        write_scaled(model, places, scales, locked, mass_kg, stage)
        solution = solve(model, targets.points, supports, stage)
        kept = {name: followed(held, solution.misses_m) for name, held in supports.items()}
        origin = {"trial": result.summary["name"], "subject": subject, "model": model_file.name}
        origin |= {"model_hash": file_hash(model_file)}
        if name := bias_name(result.summary):
            origin["unused_correction"] = name
        fit = describe_fit(
            origin, mass_kg, targets, scales, supports, kept, solution.misses_m, solution.at_limit
        )
        write_motion(model, result.time_s, solution, kept, remarks(fit), stage)
        fit["inverse_dynamics"] = _add_dynamics(result, targets, solution, kept, stage)
        write_json(stage / REPORT, fit)
    return fit


def _add_dynamics(
    result: Result, targets: Targets, solution: ModelMotion, kept: Mapping[str, Bools], out: Path
) -> bool:
    """Only where a foot's whole force was measured, as for our own moments. False if it never was."""
    kinetics, turn = result.kinetics, targets.model_from_world
    loads = kinetics and foot_loads(kinetics, result.time_s[[0, -1]], turn[1], turn)
    if not (kinetics and loads):
        return False
    write_loads(loads.time_s, loads.by_side, out)
    if not kinetics.moments:
        return False
    known = dict(zip(kinetics.moments.columns, np.isfinite(kinetics.moments.values).T, strict=True))
    loaded = {
        side: {name.partition("_")[0]: known[f"{name}_{side[0]}"] for name in MOMENTS[:3]}
        for side in loads.by_side
    }
    write_moments(result.time_s, solution.values, kept, loaded, out)
    return True


def fit_models(
    path: Path, model_file: Path, masses_kg: Mapping[str, float], out: Path
) -> Iterator[tuple[Path, ModelFit | InputError]]:
    """A trial, or each of a study's: its folder, and how it went. In a study, one failure stops no other."""
    read_osim(model_file)
    trials, sharing = results_under(path), set()
    for name, results in trials.items():
        try:
            fit = fit_model(results, model_file, masses_kg, out / name)
        except InputError as error:
            if name == Path():
                raise
            yield out / name, error
        else:
            sharing |= {fit["origin"]["subject"].strip().casefold()} - {""} - set(masses_kg)
            yield out / name, fit
    if len(sharing) > 1 and "" in masses_kg:
        log.warning(Problem("one_mass_for_several", count=len(sharing)))
