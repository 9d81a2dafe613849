"""`rig compare`: how measured angles and points agree with a reference."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rig.agreement.comparison import Measurements, adjusted_figures, paired, point_figures
from rig.agreement.errors import STRONGLY_NEGATIVE_R, agreement
from rig.errors import InputError
from rig.formats.tables import json_ready
from rig.model.bias import COLUMN, Bias
from rig.pipeline.references import read_measurements
from rig.pipeline.study.agreement import Compared, study_agreement
from rig.problems import Problem
from rig.report.agreement import agreement_page, study_page
from rig.store.current import shown_path
from rig.store.results import find_results
from triangulate import Floats


@dataclass(frozen=True, eq=False)
class Comparison:
    summary: dict[str, Any]
    """What `--json` prints."""
    time_s: Floats = field(repr=False)
    pairs: dict[str, tuple[Floats, Floats]] = field(repr=False)
    """Each angle's measured and reference degrees at `time_s`, raw. Both are empty for a study."""
    measured: Measurements | None = field(default=None, repr=False)
    """None for a study."""
    bias: Bias | None = field(default=None, repr=False)
    """The lab's own correction, if this is a study that gives one."""

    def page(self) -> str:
        if "trials" in self.summary:
            return study_page(self.summary)
        return agreement_page(self.summary, self.time_s, self.pairs)

    def write_page(self, path: Path) -> None:
        """It may replace an earlier page of agreement, and nothing else."""
        html = self.page()
        kind = html[html.index('<p class="kind">') :].partition("\n")[0].encode()
        if path.exists() and not (path.is_file() and kind in path.read_bytes()):
            raise InputError("not_an_agreement_page", path=path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(html, encoding="utf-8", newline="\n")


def compare(
    measured: str | PathLike[str],
    reference: str | PathLike[str],
    *,
    remove_offset: bool = False,
    remove_lag: bool = False,
    flip: Sequence[str] = (),
    zero_times: bool = False,
    fps: float | None = None,
) -> Comparison:
    """Each is a results folder, or a file of angles or points. The reference is resampled.

    The raw figures are always given. `remove_offset`, `remove_lag` and `flip` add a second, adjusted set.
    Two folders of many are paired by name, and give agreement across people, and the lab's own correction.
    """
    if Path(reference).is_dir() and not (find_results(Path(reference)) or find_results(Path(measured))):

        def one(ours: Path, theirs: Path) -> Compared:
            flags = {"remove_offset": remove_offset, "remove_lag": remove_lag, "zero_times": zero_times}
            comparison = compare(ours, theirs, flip=flip, fps=fps, **flags)
            assert comparison.measured
            return comparison.summary, comparison.pairs, comparison.measured

        if Path(measured).is_dir():
            study, bias = study_agreement(Path(measured), Path(reference), one)
            return Comparison(json_ready(study), np.empty(0), {}, bias=bias)
    ours = read_measurements(Path(measured), zero_times, fps, is_reference=False)
    theirs = read_measurements(Path(reference), zero_times, fps, is_reference=True)
    # Corrected angles may be checked against a reference system, but not against our own raw ones.
    filmed = theirs.result and theirs.result.summary["cameras"]
    if ours.bias != theirs.bias and (theirs.bias or filmed):
        names = [shown_path(Path(path)) for path in (measured, reference)]
        raise InputError("corrected_differently", first=names[0], second=names[1])
    if max(ours.time_s[0], theirs.time_s[0]) > min(ours.time_s[-1], theirs.time_s[-1]):
        spans = " and ".join(f"{r.time_s[0]:g} to {r.time_s[-1]:g} s" for r in (ours, theirs))
        raise InputError("no_overlap_in_time", spans=spans)
    columns = [
        c for c in ours.definitions if c in ours.angles and c in theirs.angles and theirs.angles[c].count()
    ]
    pairs = paired(ours, theirs, columns, lag_s=0)
    raw = {column: agreement(*pair) for column, pair in pairs.items()}
    notes = ours.notes + theirs.notes
    notes += [Problem("compared_after_bias", name=ours.bias)] if ours.bias else []
    points = point_figures(ours.points, theirs.points, notes)
    if points is None and not any(figures.n for figures in raw.values()):
        raise InputError("nothing_in_common", measured=measured, reference=reference)
    for column in (column for column, figures in raw.items() if figures.r < STRONGLY_NEGATIVE_R):
        notes.append(Problem("sign_doubted", column=column, r=raw[column].r))
    notes += dict.fromkeys(
        Problem.of(ours.definitions[c].caveat) for c in columns if ours.definitions[c].caveat and raw[c].n
    )
    asked = columns and (remove_offset or remove_lag or flip)
    summary = {
        "format_version": 1,
        "measured": shown_path(Path(measured)),
        "reference": shown_path(Path(reference)),
        COLUMN: ours.bias or None,
        "angles": {column: asdict(figures) for column, figures in raw.items()},
        "points": points,
        "adjusted": adjusted_figures(ours, theirs, columns, remove_offset, remove_lag, flip)
        if asked
        else None,
        "notes": list(map(str, notes)),
        "findings": [note.stored() for note in notes],
    }
    return Comparison(json_ready(summary), ours.time_s, pairs, ours)
