"""Arrow's reading and writing of text, against Python's own and pandas'."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from rig.errors import InputError
from rig.formats import tables, text_rows
from rig.formats.series_csv import write_series
from rig.formats.tables import numbers, read_cells, write_csv


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(text_rows, "_ROWS_AT_ONCE", 7)
    monkeypatch.setattr(tables, "_LINES_AT_ONCE", 3)


@pytest.mark.parametrize("decimals", [2, 6, 9])
def test_a_series_has_the_digits_that_python_gives(tmp_path, decimals):
    random = np.random.default_rng(decimals)
    values = random.normal(size=200) * 10.0 ** random.integers(-11, 7, 200)
    values[::9] = np.nan
    write_series(tmp_path / "a.csv", pd.DataFrame({"time_s": np.arange(200) / 60, "a, b": values}), decimals)
    header, *rows = csv.reader(io.StringIO((tmp_path / "a.csv").read_text()))
    assert header == ["time_s", "a, b"]
    assert [row[0] for row in rows] == [f"{n / 60:.6f}" for n in range(200)]
    for (_, cell), value in zip(rows, values, strict=True):
        expected = f"{value:z.{decimals}f}".replace("nan", "")
        # With over six decimals, what is under a millionth has an exponent.
        assert cell == expected or (decimals > 6 and abs(value) < 1e-6 and float(cell) == float(expected))


def test_a_table_of_any_types_is_written_as_pandas_writes_it(tmp_path):
    table = pd.DataFrame(
        {
            "text": ["a,b", 'say "so"', "two\nlines", "", None, "é"] * 3,
            "whole": [1.0, -2.0, 0.0, np.nan, 300.0, 1e9] * 3,
            "part": [0.1, -12.25, np.inf, 1 / 3, 0.0001, np.nan] * 3,
            "count": range(18),
            "or_none": pd.array([1, None] * 9, "Int64"),
            "yes": [True, False] * 9,
            "mixed": [1, 2.0, False, None, "x", 0.5] * 3,
        }
    )
    write_csv(tmp_path / "a.csv", table)
    assert (tmp_path / "a.csv").read_bytes().decode() == table.to_csv(index=False, lineterminator="\n")
    write_csv(tmp_path / "a.csv", table[:0])
    assert (tmp_path / "a.csv").read_text() == ",".join(table) + "\n"


@pytest.mark.parametrize("seed", range(30))
def test_ragged_and_quoted_rows_are_read_as_the_csv_module_reads_them(tmp_path, seed):
    random = np.random.default_rng(seed)
    words = ["", "", " ", "1.5", " é\u00a0", "a b", *['"a,b"', '"two\nlines"', '5"', '"open'][: seed % 5]]
    lines = [",".join(random.choice(words[: 6 if n > seed else None], random.integers(6))) for n in range(25)]
    (tmp_path / "a.csv").write_text(text := "\n".join([*lines, "a,b,c,d,e"]) + "\n", encoding="utf-8")
    reader = csv.reader(io.StringIO(text), skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    expected = pd.DataFrame([row + [""] * (20 - len(row)) for _, row in rows])
    expected, cells = expected.loc[:, (expected != "").any()], read_cells(tmp_path / "a.csv")
    assert cells.index.tolist() == [line for line, _ in rows]
    assert cells.to_numpy().tolist() == expected.to_numpy().tolist()


def test_numbers_are_read_to_the_last_bit_and_a_wrong_cell_is_named(tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 3)) * [1e-9, 1, 1e9]
    (path := tmp_path / "a.csv").write_text("".join(f"{a},{b},{c}\n\n" for a, b, c in values.tolist()))
    np.testing.assert_array_equal(numbers(read_cells(path), path), values)
    path.write_text(path.read_text() + "1,2x,3\n")
    with pytest.raises(InputError, match=r"line 41.*2x"):
        numbers(read_cells(path), path)
