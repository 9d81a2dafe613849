"""A clinic's table of repeated visits, in whichever shape it was kept, as one value a row."""

import re
from pathlib import Path

import pandas as pd

from rig.errors import InputError
from rig.formats.tables import DEGREE_MARK, key, numbers, read_table
from rig.model.bias import COLUMN

# In order of preference, where a table has several.
_SUBJECT = [
    f"{who}{how}"
    for who in ("subject", "patient", "participant", "person", "client")
    for how in ("_id", "_no", "_number", "_code", "")
] + ["id", "name", "target"]
_DATE = ["date", "visit_date"]
_VISIT = [
    f"{when}{how}"
    for when in ("visit", "session", "occasion", "timepoint", "time_point", "day", "week")
    for how in ("", "_no", "_number", "_id")
] + [*_DATE, "trial", "rater", "judge"]
_MEASURE = ["measure", "measurement", "movement", "joint", "variable", "angle"]
_SIDES = {"l": "left", "left": "left", "lt": "left", "r": "right", "right": "right", "rt": "right"}
_VISIT_IN_NAME = re.compile(
    r"(?:^|_)((?:visit|session|day|week|trial|test|time|rater|judge|v|t|s)_?\d+"
    r"|re_?test|test|baseline|follow_?up)(?=_|$)"
)
_FOOTER = ("total", "sum", "mean", "average", "median", "sd", "stdev", "std", "min", "max")
_UNIT_WORDS = ("value", "result", "score", "deg", "degrees")


def read_visits(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """Rows of `measure`, `side`, `subject`, `visit` and `value`; and notes on how the table was read.

    Visits, measures and sides may each be in a column of their own, or in the names of the value columns.
    """
    table = read_table(path, _is_header, "a column named subject (or patient, participant, id)")
    table = table.rename(columns=key).astype(object)
    subject = next(name for name in _SUBJECT if name in table)
    footer = table[subject].map(key).isin(_FOOTER)
    notes = [f"Rows passed over as no person's: {', '.join(table[subject][footer])}."] * bool(footer.any())
    table = table[~footer]
    visit = next((name for name in _VISIT if name in table), None)
    measures = [name for name in table.columns if name in _MEASURE and not _is_numeric(table[name])]
    others = [name for name in table.columns if name not in (*_SUBJECT, *_VISIT, *measures, "side", COLUMN)]
    columns = [name for name in others if _is_numeric(table[name]) and (visit or _VISIT_IN_NAME.search(name))]
    if not columns:
        raise InputError("no_repeated_measurements", path=path)
    if unused := [name for name in others if name not in columns]:
        notes.append(f"Columns passed over: {', '.join(unused)}.")
    # Merged cells, and people who write a name once for several rows, leave the cells below empty.
    labels = table[[subject, *measures, *([visit] if visit else [])]].replace("", None).ffill()
    if labels.isna().any(axis=None):
        raise InputError("visit_cell_empty", path=path, line=table.index[0])
    people = labels[subject].str.normalize("NFKC").str.casefold().str.split().str.join(" ")
    # An angle of the trunk has no side, so a side repeats only within one person's measure.
    sides = table.get("side", pd.Series("", table.index)).replace("", None)
    sides = sides.groupby([people, *(labels[name] for name in measures)]).ffill().fillna("")
    visits = _visit_names(labels[visit], people, visit in _DATE, notes) if visit else None
    parts = []
    for name, values in zip(columns, numbers(table[columns], path).T, strict=True):
        found = None if visit else _VISIT_IN_NAME.search(name)
        rest = name.replace(found[1], " ", 1) if found else name
        words = (labels[measures].apply(" ".join, axis="columns") if measures else "") + f" {rest} " + sides
        named = pd.Series(words, index=table.index).map(_measure_and_side)
        part = pd.DataFrame(named.tolist(), index=table.index, columns=["measure", "side"])
        part[COLUMN] = table.get(COLUMN, "")
        parts.append(part.assign(subject=people, visit=found[1] if found else visits, value=values))
    tidy = pd.concat(parts).dropna(subset="value")
    twice = tidy[tidy.duplicated(["measure", "side", "subject", "visit"])]
    if len(twice):
        row = twice.iloc[0]
        raise InputError(
            "visit_value_twice",
            path=path,
            line=twice.index[0],
            subject=row["subject"],
            measure=row["measure"],
            visit=row["visit"],
        )
    corrections = tidy.groupby("measure")[COLUMN].nunique()
    if len(mixed := corrections.index[corrections > 1]):
        raise InputError("visits_corrected_differently", path=path, measure=mixed[0])
    return tidy.drop(columns=COLUMN).reset_index(drop=True), notes


def _is_header(keys: list[str]) -> bool:
    return sum(map(bool, keys)) > 2 and any(name in _SUBJECT for name in keys)


def _is_numeric(cells: "pd.Series[str]") -> bool:
    """Mostly, so that one mistyped number is an error and doesn't hide its whole column."""
    filled = cells[cells != ""]
    number = rf"[-−+]?[\d.,]+(e[-+]?\d+)?\s*{DEGREE_MARK}?"
    return bool(2 * filled.str.fullmatch(number, case=False).sum() > len(filled))


def _visit_names(
    cells: "pd.Series[str]", people: "pd.Series[str]", dated: bool, notes: list[str]
) -> "pd.Series[str]":
    """People come on different days, so a date counts as that person's first, second or third visit."""
    if not dated and not cells.str.match(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}").all():
        return cells.map(key)
    if cells.str.match(r"\d{4}-\d\d-\d\d").all():
        order = cells.str[:10].rank(method="dense")
    else:
        notes.append("Each person's visits were taken in the order of the rows, not of the dates.")
        order = pd.Series(pd.factorize(people + "\n" + cells)[0], index=cells.index)
    return order.groupby(people).rank(method="dense").astype(int).astype(str)


def _measure_and_side(text: str) -> tuple[str, str]:
    words = key(text).split("_")
    side = next((_SIDES[word] for word in words if word in _SIDES), "")
    return "_".join(word for word in words if word not in (*_SIDES, *_UNIT_WORDS)) or "value", side
