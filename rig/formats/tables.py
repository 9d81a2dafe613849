"""Tables as people save them: CSV with any usual separator, or Excel; and the CSV that we write.

A table is a DataFrame of stripped text whose index is each row's line in the file, for messages. Arrow
holds the text, so that a long table is split, stripped and read as numbers without a Python object a cell.
"""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rig.cores import slices
from rig.errors import InputError
from rig.formats.text_rows import csv_line, in_fewest_digits, write_rows
from triangulate import Floats

DEGREE_MARK = "(?i:°|º|deg|degrees)"
"""What people type after an angle."""

LARGEST_NUMBER = 1e20
"""No time, length or angle is this large in any unit, and sums of such numbers' squares would overflow."""

_TEXT = pa.large_string()
_ROW = pa.large_list(_TEXT)
_LINES_AT_ONCE = 2000
"""So many lines are split together. Their cells then stay in the processor's cache."""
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
    return _text_rows(*_text_lines(path), path)


def cells_of(rows: Iterable[tuple[int, Sequence[str]]], path: Path) -> pd.DataFrame:
    """A table from (line, cells) pairs, without the empty rows."""
    by_line = dict(rows)
    return _table(list(by_line), [pa.array(by_line.values(), _ROW)], path)


def split_cells(lines: Sequence[str], separator: str | None, path: Path, first_line: int = 1) -> pd.DataFrame:
    """A table from lines in which no cell is quoted. With no `separator`, any white space parts the cells."""
    return _table(range(first_line, first_line + len(lines)), _split(lines, separator), path)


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
    columns = [pa.array(column, _TEXT) for _, column in cells.items()]
    values, with_comma = np.full(cells.shape[::-1], np.nan).T, None
    for column, text in enumerate(columns):
        # Arrow's `if_else` could blank the gaps, but in many releases it garbles a slice of a column of text.
        filled = pc.not_equal(text, "").fill_null(False)
        try:
            values[np.asarray(filled), column] = text.filter(filled).cast(pa.float64())
        except ValueError:
            for row, cell in enumerate(text.to_pylist()):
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
    values[np.isinf(values)] = np.nan
    if with_comma and any(pc.any(pc.match_substring(text, ".")).as_py() for text in columns):
        raise InputError("comma_ambiguous", path=path, line=with_comma[0], cell=with_comma[1])
    for row, column in np.argwhere(abs(values) > LARGEST_NUMBER)[:1]:
        cell = cells.iloc[row, column]
        raise InputError("cell_not_a_measurement", path=path, line=cells.index[row], cell=cell)
    return np.ascontiguousarray(values)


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


def typed_text(cell: str) -> str:
    """The text that `as_text` made a cell of."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Numbers as they are, so round them first; NaN as an empty cell; text as text."""

    def cells(rows: slice) -> list[Any]:
        return [_csv_cells(column) for _, column in table.iloc[rows].items()]

    write_rows(path, csv_line([as_text(name) for name in table.columns]), len(table), cells, ",")


def _csv_cells(column: "pd.Series[Any]") -> Any:
    if column.dtype == np.float64:
        values = column.to_numpy()
        # A whole number keeps its point, so that its column is still read as one of floats.
        ending = pc.if_else((values == np.rint(values)) & (abs(values) < 1e10), ".0", "")
        return pc.binary_join_element_wise(in_fewest_digits(values), ending, "")
    codes, distinct = pd.factorize(column)
    texts = (as_text(value) if isinstance(value, str) else str(value) for value in distinct.array)
    # A line of one empty cell would be quoted, so each text is followed by another cell.
    quoted = [csv_line([text, ""]).removesuffix(",\n").encode(errors="replace") for text in texts]
    return pa.array(quoted, pa.string()).take(pa.array(codes, mask=codes < 0))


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
    if path.suffix.lower() in _WORKBOOKS:
        sheets = {name: cells_of(rows, path) for name, rows in _workbook_rows(path).items()}
    else:
        sheets = {"": _text_cells(path)}
    if all(cells.empty for cells in sheets.values()):
        raise InputError("table_empty", path=path)
    return {name: cells.loc[:, (cells != "").any()] for name, cells in sheets.items() if not cells.empty}


def _split(lines: Sequence[str], separator: str | None) -> Iterator[Any]:
    """Arrow's lists of cells, a block of lines at a time."""
    for block in slices(len(lines), _LINES_AT_ONCE):
        text = pa.array(lines[block], _TEXT)
        yield (
            pc.split_pattern(text, separator)
            if separator
            else pc.utf8_split_whitespace(pc.utf8_trim_whitespace(text))
        )


def _table(lines: Sequence[int], blocks: Iterable[Any], path: Path) -> pd.DataFrame:
    """From each row's line, and blocks of Arrow's lists. Empty rows are left out, and short ones padded."""
    index: list[int] = []
    parts, read, cell_count, width, widest = [], 0, 0, 0, 0
    for rows in blocks:
        cells, bounds = pc.utf8_trim_whitespace(rows.flatten()), rows.offsets.to_numpy()
        filled = np.flatnonzero(pc.binary_length(cells).to_numpy())
        kept = np.flatnonzero(np.diff(np.searchsorted(filled, bounds)))
        starts, widths = bounds[kept], np.diff(bounds)[kept]
        if widths.max(initial=0) > width:
            width, widest = int(widths.max()), lines[read + kept[widths.argmax()]]
        index += [lines[row] for row in (read + kept).tolist()]
        read, cell_count = read + len(rows), cell_count + widths.sum()
        if width * len(index) > 10**6 + 10 * cell_count:
            raise InputError("row_too_wide", path=path, line=widest, width=width)
        places = np.arange(width)[:, None]
        by_column = cells.take(pa.array((starts + places).ravel(), mask=(widths <= places).ravel()))
        parts.append((by_column.fill_null(""), len(kept)))

    def column(place: int) -> Any:
        # An earlier block may have been narrower.
        chunks = [part[place * count :][:count] or pa.array([""] * count, _TEXT) for part, count in parts]
        return pd.arrays.ArrowStringArray(pa.chunked_array(chunks, _TEXT))

    return pd.DataFrame({place: column(place) for place in range(width)}, index, copy=False)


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


def _text_lines(path: Path) -> tuple[list[str], str]:
    """The lines of a CSV file, and the separator of its cells."""
    text = re.sub(r"\Asep=.", "", read_text(path))
    first = [line for line in text[:200_000].splitlines()[:50] if line.strip()]
    # Commas come last, since a file with another separator may have them in every number.
    marks = (mark for mark in "\t;|" if 2 * sum(mark in line for line in first) > len(first))
    return text.removesuffix("\n").split("\n"), next(marks, ",")


def _text_cells(path: Path) -> pd.DataFrame:
    """The lines up to the last quote have to be parsed. The rest, usually all, need only be split."""
    lines, separator = _text_lines(path)
    last_quoted = max((number for number, line in enumerate(lines, start=1) if '"' in line), default=0)
    parsed: dict[int, Sequence[str]] = {}
    for line, row in _text_rows(lines, separator, path):
        parsed[line] = row
        if line >= last_quoted:
            break
    blocks = chain([pa.array(parsed.values(), _ROW)], _split(lines[line:], separator))
    return _table([*parsed, *range(line + 1, len(lines) + 1)], blocks, path)


def _text_rows(lines: Iterable[str], separator: str, path: Path) -> Iterator[tuple[int, Sequence[str]]]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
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
                rows = enumerate(islice(sheet.rows, _EXCEL_ROWS), start=1)
                sheets[sheet.title] = [(line, list(map(_shown, row))) for line, row in rows if row]
        except Exception as error:
            raise InputError("workbook_damaged", path=path) from error
    return sheets


def _shown(cell: Any) -> str:
    """A formula's error, such as #DIV/0!, is no value. A code that is shown as 007 is stored as 7."""
    if type(value := cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None or re.fullmatch(r"#[A-Z/0]+[!?]?", str(value)) else str(value)
