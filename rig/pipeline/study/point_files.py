"""`rig angles` on many files: a study, as `rig replay` makes of many trials."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rig.errors import RigError
from rig.model.bias import NONE
from rig.pipeline.angles import angles_from_file
from rig.pipeline.study.jobs import collected_warnings
from rig.problems import Problem
from rig.store.results import read_summary
from rig.store.studies import Outcome
from rig.store.study_labels import labels_from


def own_labels(files: Mapping[str, Path], labelling: str) -> dict[Path, dict[str, str]]:
    """By file, the labels that a pattern or a table gives it."""
    root = Path(os.path.commonpath([file.absolute().parent for file in files.values()]))
    found = labels_from(labelling, root, {file: name for name, file in files.items()})
    return {file: {label: text for label, text in own.items() if text} for file, own in found.items()}


def measure_files(
    files: Mapping[str, Path], out: Path, labels_of: Mapping[Path, Mapping[str, str]], **options: Any
) -> Iterator[Outcome]:
    """Each file's outcome, with its results under its name. `options` are those of `angles_from_file`."""
    neutral = options.get("neutral")
    for name, file in files.items():
        folder = out / name
        # The standing trial may be among the others, and keeps its own zero.
        stands = neutral and Path(neutral).resolve() in (file.resolve(), folder.resolve())
        own: dict[str, Any] = {"neutral": None, "bias": NONE} if stands else {}
        own["labels"] = {**options.get("labels", {}), **labels_of.get(file, {})}
        try:
            with collected_warnings() as warnings:
                angles_from_file(file, folder, **options | own)
            yield Outcome(name, folder, "done", tuple(warnings), {folder: read_summary(folder)})
        except (RigError, OSError) as error:
            yield Outcome(name, folder, "failed", (Problem.of(error),))
