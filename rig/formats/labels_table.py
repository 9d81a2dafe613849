"""A table of trials and their labels, as people keep one."""

from dataclasses import dataclass
from pathlib import Path

from rig.formats.tables import key, read_table, typed_text
from rig.model.labels import LABELS

_TRIAL = ("trial", "folder", "path", "file", "filename", "file_name", "recording", "trial_name", "trial_id")
"""In order of preference, where a table has several."""
_OTHER_NAMES = {
    "subject": [
        f"{who}{how}" for who in ("subject", "participant", "patient") for how in ("", "_id", "_code", "_no")
    ],
    "movement": ["task", "exercise"],
    "side": ["side_tested"],
    "session": ["visit", "timepoint"],
}


@dataclass(frozen=True)
class LabelRow:
    line: int
    trial: str
    labels: dict[str, str]
    """One for each column of labels. An empty cell is an empty text."""


def read_label_rows(path: Path) -> tuple[list[LabelRow], list[str]]:
    """Its rows, and the names of the columns that are no labels. Every cell is text, so 007 stays 007."""
    wanted = f"a column named trial, and one of {', '.join(LABELS)}"
    table = read_table(path, lambda keys: any(k in _TRIAL for k in keys) and bool(_columns(keys)), wanted)
    headings = {key(heading): heading for heading in table.columns}
    columns = _columns(list(headings))
    trial = next(name for name in _TRIAL if name in headings)
    rows = [
        LabelRow(
            int(line),
            typed_text(cells[headings[trial]]),
            {label: typed_text(cells[headings[name]]) for label, name in columns.items()},
        )
        for line, cells in zip(table.index, table.to_dict("records"), strict=True)
    ]
    return rows, [heading for name, heading in headings.items() if name not in (trial, *columns.values())]


def _columns(keys: list[str]) -> dict[str, str]:
    """By label, the key of its column."""
    named = {label: [n for n in (label, *_OTHER_NAMES.get(label, ())) if n in keys] for label in LABELS}
    return {label: names[0] for label, names in named.items() if names}
