"""Writing long tables as lines of text. Arrow spells a whole column at once, five times as fast as Python."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rig.cores import on_all_cores, slices
from triangulate import Floats

_ROWS_AT_ONCE = 10_000
"""An hour of EMG is a gigabyte as text, so a table is written in pieces."""
_DIGITS = 38
"""The most that Arrow's decimal numbers hold."""


def write_rows(
    path: Path, header: str, rows: int, cells: Callable[[slice], Iterable[Any]], separator: str, gap: str = ""
) -> None:
    """Write the header, and then the rows. `cells` gives the columns of a span of rows, as Arrow's text."""

    def lines(span: slice) -> Any:
        joined = pc.binary_join_element_wise(
            *cells(span), separator, null_handling="replace", null_replacement=gap
        )
        return pc.binary_join(pa.ListArray.from_arrays([0, len(joined)], joined), "\n")[0].as_buffer()

    with path.open("wb") as file:
        file.write(header.encode(errors="replace"))
        for piece in on_all_cores(lines, slices(rows, _ROWS_AT_ONCE)):
            file.writelines([piece, b"\n"])


def with_decimals(values: Floats, decimals: int) -> Any:
    """One column as text, rounded to so many decimals. What is not a finite number is a gap."""
    numbers = pa.array(values, pa.float64(), mask=~(abs(values) < 10.0 ** (_DIGITS - 1 - decimals)))
    return numbers.cast(pa.decimal128(_DIGITS, decimals)).cast(pa.string())


def timed(values: Floats, decimals: int) -> list[Any]:
    """(row, column) as columns of text. The first is the time in seconds, which is given to a microsecond."""
    return [with_decimals(column, decimals if place else 6) for place, column in enumerate(values.T)]


def in_fewest_digits(values: Any) -> Any:
    """One column of 32-bit or 64-bit floats as the shortest text that reads back the same. NaN is a gap."""
    return pa.array(values, from_pandas=True).cast(pa.string())


def csv_line(cells: Sequence[str]) -> str:
    """One line with its end, and with quotes round the cells that need them."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()
