"""What a replay was told, as its results record it, so that they can be made again in the same way."""

import glob
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from capture import manifest
from rig.formats.hashes import file_hash
from rig.model.summary import Recipe
from rig.store.amendments import Amendments
from rig.store.trial_names import without_labels

CHOICES = ("start_s", "end_s", "person")
"""The settings that a flag or an amendment may give."""


def path_from(trial: Path, path: Path) -> str:
    """A path as a recipe holds it: from the trial, so that a lab's folder moves whole, and with no labels."""
    place = path.resolve()
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError):
        place = Path(os.path.relpath(place, trial.resolve()))
    return without_labels(place.as_posix()).encode(errors="replace").decode()


def path_at(trial: Path, recorded: str) -> Path:
    """The inverse of `path_from`. It need not exist any more."""
    place = trial.resolve()
    for part in Path(recorded).parts:
        labelled = () if (place / part).exists() else sorted(place.glob(f"{glob.escape(part)}_*"))
        folders = (folder for folder in labelled if without_labels(folder.name) == part)
        place = place.parent if part == ".." else next(folders, place / part)
    return place


def recipe_now(summary: Mapping[str, Any], trial: Path | None, amended: Amendments) -> Recipe:
    """The flags that results were made with, without those that the trial's amendments overrule."""
    recipe = dict(summary.get("recipe") or _before_recipes(summary, trial))
    overruled = {"person"} if amended.person else set()
    if amended.decides("start_s") or amended.decides("end_s"):
        # People are numbered within the span, so a number that was given for another span may be another's.
        span = [(summary["settings"].get(end), getattr(amended, end)) for end in ("start_s", "end_s")]
        overruled |= {"start_s", "end_s"} | ({"person"} if any(then != now for then, now in span) else set())
    recipe["labels"] = [name for name in recipe["labels"] if name not in amended.labels]
    return cast(Recipe, {name: value for name, value in recipe.items() if name not in overruled})


def given_labels(summary: Mapping[str, Any], recipe: Recipe) -> dict[str, str]:
    return {name: summary["labels"][name] for name in recipe["labels"] if name in summary["labels"]}


def _before_recipes(summary: Mapping[str, Any], trial: Path | None) -> dict[str, Any]:
    """Results from before 0.3.0, and those of a file of points, don't say which settings were flags."""
    settings, labels = summary["settings"], list(summary["labels"])
    recipe = {
        name: settings[name] for name in (*CHOICES, "fps", "skeleton") if settings.get(name) is not None
    }
    if len(cameras := settings.get("cameras") or ()) == 1:
        recipe["camera"] = next(iter(cameras))
    file, then = trial and trial / manifest.FILE_NAME, summary["inputs"].get(manifest.FILE_NAME)
    if trial and file and then and file.is_file():
        recorded = (manifest.read_manifest(trial) or manifest.Manifest()).labels
        # A label that differs from the recorded one was a flag, unless the file has been edited since.
        edited = file_hash(file) != then
        labels = [
            name
            for name in labels
            if name not in recorded or (not edited and recorded[name] != summary["labels"][name])
        ]
    return recipe | {"labels": labels}
