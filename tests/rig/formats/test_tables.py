import numpy as np
import openpyxl
import pandas as pd
import pytest

from rig.errors import InputError
from rig.formats.reference import read_angles
from rig.formats.tables import write_csv

CLEAN = "time_s,knee_flexion_l\n0,1.5\n0.5,\n1,-3.25\n"
EXPECTED = [[0, 1.5], [0.5, np.nan], [1, -3.25]]


def read(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8", newline="")
    return read_angles(tmp_path / "a.csv")[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("_l", "_l\n(s),deg"),
        "Knee study, day 1\n\n" + CLEAN.upper(),
        "\ufeffsep=;\r\n" + CLEAN.replace(",", " ; ").replace("\n", "\r\n;\r\n"),
        'Time (s),Left Knee Flexion (deg),Remark\n0,"1,5",fine\n"0,5",N/A,\n1,"−3,25",\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = read(tmp_path, text)
    assert list(table) == ["time_s", "knee_flexion_l"]
    np.testing.assert_array_equal(table, EXPECTED)


def test_a_workbook_reads_like_a_csv(tmp_path):
    pd.DataFrame(EXPECTED, columns=["Time", "knee flexion L"]).to_excel(
        tmp_path / "a.xlsx", startrow=2, index=False
    )
    np.testing.assert_array_equal(read_angles(tmp_path / "a.xlsx")[0], EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "1.5x"), "line 2: '1.5x'"),
        (CLEAN.replace("1.5", '"1,234"'), "decimals or thousands"),
        (CLEAN.replace("1.5", "1,5"), "line 2.*more cells"),
        (CLEAN.replace("0.5,", "0,"), "line 3: the time"),
        (CLEAN.replace("_l", "_l,Knee Flexion L"), "two columns"),
        (CLEAN.replace("time_s", "x"), "no header row with time_s"),
        ("\n,\n", "empty"),
    ],
)
def test_what_cannot_be_read_for_sure_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_users_text_is_no_formula_and_a_negative_number_no_text(tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({"@name": ["=1+1", None], "value": [-1.5, np.nan]}))
    assert (tmp_path / "a.csv").read_text() == "'@name,value\n'=1+1,-1.5\n,\n"


def test_the_one_sheet_that_holds_the_table_is_found_and_a_formulas_error_is_a_gap(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("Day 1")
    for row in (["time", "knee_flexion_l"], [0, 1.5], [0.5, "#DIV/0!"], [1, -3.25]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    np.testing.assert_array_equal(read_angles(tmp_path / "a.xlsx")[0], EXPECTED)
    book.copy_worksheet(sheet).title = "Day 2"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="Day 1 and Day 2"):
        read_angles(tmp_path / "a.xlsx")
