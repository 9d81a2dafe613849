"""`rig angles` on many files: a study, as `rig replay` makes of many trials."""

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


def measure_files(files: Mapping[str, Path], out: Path, **options: Any) -> Iterator[Outcome]:
    """Each file's outcome, with its results under its name. `options` are those of `angles_from_file`."""
    neutral = options.get("neutral")
    for name, file in files.items():
        folder = out / name
        # The standing trial may be among the others, and keeps its own zero.
        stands = neutral and Path(neutral).resolve() in (file.resolve(), folder.resolve())
        own: dict[str, Any] = {"neutral": None, "bias": NONE} if stands else {}
        try:
            with collected_warnings() as warnings:
                angles_from_file(file, folder, **options | own)
            yield Outcome(name, folder, "done", tuple(warnings), {folder: read_summary(folder)})
        except (RigError, OSError) as error:
            yield Outcome(name, folder, "failed", (Problem.of(error),))
