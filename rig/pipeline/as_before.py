"""A trial, opened in the way that its results were made."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rig.errors import InputError, RigError
from rig.model.bias import INPUT, NONE
from rig.model.summary import Recipe, Summary
from rig.pipeline.opening import OpenTrial, open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.store.amendments import read_amendments
from rig.store.fingerprint import OWN_CALIBRATION
from rig.store.hashes import is_calibration
from rig.store.recipes import CHOICES, given_labels, path_at, recipe_now
from rig.store.trials import TrialFiles

_WORDS = {
    "calibration": "calibration",
    "weights": "pose model",
    "model": "pose model",
    "skeleton": "skeleton file",
    "neutral": "standing trial",
    INPUT: "lab's correction",
}
"""What must stay the same unless someone asks, by the first word of its name among the inputs."""


def flags_of(summary: Summary, trial: Path) -> dict[str, Any]:
    """The fields of `ReplayOptions` that made these results, but for those that amendments now decide."""
    recipe, settings = recipe_now(summary, trial, read_amendments(trial)), summary["settings"]
    flags = {name: recipe.get(name) for name in (*CHOICES, "camera", "fps", "unit", "up")}
    flags |= {name: settings.get(name) for name in ("map", "offsets_s", "cutoff_hz", "overlay", "people")}
    flags |= {"source": settings.get("from"), "labels": given_labels(summary, recipe)}
    flags |= {name: settings.get(name) for name in ("signals_offset_s", "mass_kg")}
    flags["signals"] = settings.get("signals") or [path_at(trial, path) for path in recipe.get("signals", ())]
    if skeleton := recipe.get("skeleton"):
        flags["skeleton"] = file if (file := path_at(trial, skeleton)).is_file() else skeleton
    if zero := summary["neutral"]:
        flags["neutral"] = path_at(trial, recipe.get("neutral") or f"../{zero['trial']}")
    for name, path in (("bias", recipe.get("bias")), ("default_bias", recipe.get("default_bias"))):
        flags[name] = path_at(trial, path) if path and path != NONE else path
    return {name: value for name, value in flags.items() if value is not None}


def open_as_before(
    files: TrialFiles, summary: Summary, usual: ReplayOptions, asked: bool, **flags: Any
) -> OpenTrial:
    """With the same flags and the same files, or else a refusal. `flags` overrule those on record.

    `usual` says where else the lab keeps its model and calibration. Only if the user `asked` for new results
    are the trial's own calibration, its standing trial and the lab's correction taken as they are now.
    """
    recipe = recipe_now(summary, files.path, read_amendments(files.path))
    lab = {
        name: getattr(usual, name) for name in ("device", "default_calibration", "clinic", "working_folder")
    }
    anew: dict[str, Any] = {"default_bias": usual.default_bias} if asked else {}
    options = ReplayOptions(**lab | flags_of(summary, files.path) | anew | flags)
    if model := summary["settings"].get("model"):
        options = replace(options, model=_model_folder(files.path, recipe, model, usual) or model)
    if options.neutral and not Path(options.neutral).exists():
        raise _made_otherwise("standing trial")
    trial = _with_calibration(files, options, summary, recipe, asked)
    then, now = (
        {**o["inputs"], "model": o["settings"].get("model")} for o in (summary, vars(trial.provenance))
    )
    for name in then.keys() & now.keys():
        kind = name.partition(" ")[0]
        # Before 0.3.0 a calibration's hash was taken otherwise, and the standing trial's is among these.
        if name == "neutral calibration" and "recipe" not in summary:
            continue
        settled = kind == "calibration" or (asked and kind == "neutral" and "neutral" in recipe)
        settled |= asked and kind == INPUT
        if kind in _WORDS and not settled and then[name] != now[name]:
            raise _made_otherwise(_WORDS[kind])
    return trial


def _with_calibration(
    files: TrialFiles, options: ReplayOptions, summary: Summary, recipe: Recipe, asked: bool
) -> OpenTrial:
    if "calibration" not in summary["inputs"]:
        return open_for_replay(files, options, calibrated=False)
    recorded = path_at(files.path, recipe["calibration"]) if "calibration" in recipe else None
    for file in _calibrations(recorded, recipe, OWN_CALIBRATION in summary["inputs"]):
        with suppress(InputError):
            trial = open_for_replay(files, replace(options, calibration=file))
            rig, used = trial.cameras.rig, trial.cameras.file
            own = asked and OWN_CALIBRATION in summary["inputs"] and used and used.resolve() == recorded
            if own or (rig and is_calibration(rig, summary["inputs"]["calibration"])):
                return trial
    # If the trial can't be opened even without a calibration, that error is the more useful one.
    open_for_replay(files, options, calibrated=False)
    raise _made_otherwise("calibration")


def _calibrations(file: Path | None, recipe: Recipe, own: bool) -> Iterator[Path | None]:
    """The files to try: the recorded one, None for the usual search, and the copies of replaced ones."""
    yield from dict.fromkeys([file, None] if recipe.get("calibration_given") else [None, file])
    if file and not own:
        yield from sorted(file.parent.glob(f"{glob.escape(file.stem)}-*{glob.escape(file.suffix)}"))[::-1]


def _model_folder(trial: Path, recipe: Recipe, name: str, usual: ReplayOptions) -> Path | None:
    recorded = path_at(trial, recipe["model"]) if "model" in recipe else None
    folders = (Path(folder) for folder in (recorded, usual.model, usual.default_model) if folder)
    return next((folder for folder in folders if folder.is_dir() and folder.resolve().name == name), None)


def _made_otherwise(what: str) -> RigError:
    return RigError("made_otherwise", what=what)
