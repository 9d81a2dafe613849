"""Tables as people save them: CSV with any usual separator, or Excel; and the CSV that we write.

A table is a DataFrame of stripped text whose index is each row's line in the file, for messages.
"""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from rig.errors import InputError
from triangulate import Floats

DEGREE_MARK = "(?i:°|º|deg|degrees)"
"""What people type after an angle."""

LARGEST_NUMBER = 1e20
"""No time, length or angle is this large in any unit, and sums of such numbers' squares would overflow."""

_EXCEL_ROWS = 2**20
_WORKBOOKS = (".xlsx", ".xlsm")
_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "–", "—")
_UNITS = ("", "s", "sec", "deg", "degrees", "m", "cm", "mm", "unit", "units")
"""What a row of units under the header may hold. Any other, such as ms or rad, must not be passed over."""


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError("not_a_file", path=path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not_utf8", path=path) from None


def read_cells(path: Path) -> pd.DataFrame:
    """Every row that holds anything, headers and titles too. Of a workbook, the first such sheet."""
    return next(iter(_sheets(path).values()))


def rows_in(path: Path) -> Iterable[tuple[int, Sequence[str]]]:
    """Each line's number and its cells, for a table too long to hold whole. Of a workbook, one sheet."""
    if path.suffix.lower() in _WORKBOOKS:
        return next((rows for rows in _workbook_rows(path).values() if any(any(row) for _, row in rows)), [])
    return _text_rows(path)


def cells_of(rows: Iterable[tuple[int, Sequence[str]]], path: Path) -> pd.DataFrame:
    """A table from (line, cells) pairs, without the empty rows."""
    kept = {line: row for line, raw in rows if any(row := [cell.strip() for cell in raw])}
    width = max(map(len, kept.values()), default=0)
    if width * len(kept) > 10**6 + 10 * sum(map(len, kept.values())):
        widest = next(line for line, row in kept.items() if len(row) == width)
        raise InputError("row_too_wide", path=path, line=widest, width=width)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in kept.values()], list(kept), dtype=object)


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> pd.DataFrame:
    """The rows under the first one that `is_header`, with its cells as column names.

    `is_header` is given a row's cells as `key` spells them. `wanted` describes the header, for the error.
    """
    sheets, headers = _sheets(path), {}
    for name, cells in sheets.items():
        found = [is_header([key(cell) for cell in row]) for row in cells.head(50).to_numpy().tolist()]
        if any(found):
            headers[name] = found.index(True)
    if not headers:
        raise InputError("header_missing", path=path, wanted=wanted)
    if len(headers) > 1:
        raise InputError("table_on_several_sheets", path=path, sheets=headers)
    ((name, position),) = headers.items()
    return _under_header(sheets[name].iloc[position:], path)


def key(name: str) -> str:
    """One spelling for `Knee Flexion (L)`, `knee-flexion-l` and `knee_flexion_l`."""
    return re.sub(r"[\W_]+", "_", normalize("NFKC", name).casefold()).strip("_")


def numbers(cells: pd.DataFrame, path: Path) -> Floats:
    """(row, column) values, NaN where blank. A decimal comma is read as a point, unless both are in use."""
    text = cells.to_numpy(dtype=object)
    values = np.empty(text.shape)
    with_comma, with_point = None, False
    for column, series in enumerate(text.T):
        try:
            values[:, column] = np.where(series == "", "nan", series).astype(np.float64)
        except ValueError:
            for row, cell in enumerate(series):
                try:
                    values[row, column] = _number(cell)
                except ValueError:
                    raise InputError(
                        "cell_not_a_number",
                        path=path,
                        line=cells.index[row],
                        cell=cell,
                        column=cells.columns[column],
                    ) from None
                if with_comma is None and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
                    with_comma = (cells.index[row], cell)
        with_point = with_point or "." in "".join(series)
    if with_comma and with_point:
        raise InputError("comma_ambiguous", path=path, line=with_comma[0], cell=with_comma[1])
    for row, column in np.argwhere(np.isfinite(values) & (abs(values) > LARGEST_NUMBER))[:1]:
        raise InputError("cell_not_a_measurement", path=path, line=cells.index[row], cell=text[row, column])
    return np.where(np.isfinite(values), values, np.nan)


def is_number(cell: str) -> bool:
    """Whether `numbers` would read it as one, or as a gap that is spelt out."""
    try:
        _number(cell)
    except ValueError:
        return False
    return bool(cell)


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Numbers as they are, so round them first; NaN as an empty cell; text as text."""
    safe = table.rename(columns=as_text)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map({v: as_text(v) if isinstance(v, str) else v for v in safe[name].unique()})
    safe.to_csv(path, index=False, encoding="utf-8", errors="replace", lineterminator="\n")


def json_ready(content: Any) -> Any:
    """Nested figures with NaN as None, which JSON has, and without their meaningless digits."""
    if isinstance(content, dict):
        return {name: json_ready(value) for name, value in content.items()}
    if isinstance(content, list | tuple):
        return [json_ready(value) for value in content]
    if isinstance(content, float):
        return round(float(content), 4) + 0.0 if np.isfinite(content) else None
    return content


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    rows = _workbook_rows(path) if path.suffix.lower() in _WORKBOOKS else {"": list(_text_rows(path))}
    sheets = {name: cells for name in rows if not (cells := cells_of(rows[name], path)).empty}
    if not sheets:
        raise InputError("table_empty", path=path)
    return {name: cells.loc[:, (cells != "").any()] for name, cells in sheets.items()}


def _under_header(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    header = list(cells.iloc[0])
    keys, table = [key(cell) for cell in header], cells.iloc[1:].set_axis(header, axis="columns")
    if twice := sorted({name for name in keys if name and keys.count(name) > 1}):
        raise InputError("column_twice", path=path, name=twice[0])
    if len(table) and all(key(cell) in _UNITS for cell in table.iloc[0]):
        table = table.iloc[1:]
    if table.empty:
        raise InputError("table_without_rows", path=path)
    # As when decimal commas were typed into a file that commas separate.
    beyond = table.iloc[:, max(i for i, name in enumerate(keys) if name) + 1 :]
    if (spilt := beyond.map(str.isdecimal).any(axis="columns")).any():
        raise InputError("row_wider_than_header", path=path, line=spilt.idxmax())
    return table.loc[:, [bool(name) for name in keys]]


def _number(cell: str) -> float:
    if cell.casefold() in _BLANKS:
        return np.nan
    return float(re.sub(f"{DEGREE_MARK}$", "", cell).replace(",", ".").replace("−", "-"))


def _text_rows(path: Path) -> Iterator[tuple[int, Sequence[str]]]:
    text = re.sub(r"\Asep=.", "", read_text(path))
    lines = [line for line in text[:200_000].splitlines()[:50] if line.strip()]
    # Commas come last, since a file with another separator may have them in every number.
    separator = next((mark for mark in "\t;|" if 2 * sum(mark in line for line in lines) > len(lines)), ",")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise InputError("csv_damaged", path=path, line=reader.line_num, cause=error) from None


def _workbook_rows(path: Path) -> dict[str, list[tuple[int, Sequence[str]]]]:
    import openpyxl

    if not path.is_file():
        raise InputError("not_a_file", path=path)
    sheets: dict[str, list[tuple[int, Sequence[str]]]] = {}
    # openpyxl warns of styles and extensions that it passes over, and fails in many ways on damage.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = enumerate(islice(sheet.values, _EXCEL_ROWS), start=1)
                sheets[sheet.title] = [(line, list(map(_shown, row))) for line, row in rows if row]
        except Exception as error:
            raise InputError("workbook_damaged", path=path) from error
    return sheets


def _shown(value: object) -> str:
    """A formula's error, such as #DIV/0!, is no value."""
    return "" if value is None or re.fullmatch(r"#[A-Z/0]+[!?]?", str(value)) else str(value)
