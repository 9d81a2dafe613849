import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rig.analyses.repetitions.performance import HEAD_HANDS
from rig.errors import InputError
from rig.formats.headset import read_headset
from rig.formats.point_files import read_points
from rig.formats.reference import read_angles
from rig.formats.score_table import read_scores
from rig.formats.tables import write_csv
from rig.formats.visits_table import read_visits
from tests.rig.mangling import changed_texts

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


def test_a_damaged_workbook_is_read_or_refused_with_a_message(tmp_path):
    pd.DataFrame(EXPECTED, columns=["time", "knee_flexion_l"]).to_excel(tmp_path / "a.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    for name in ("xl/worksheets/sheet1.xml", "xl/workbook.xml"):
        for text in changed_texts(parts[name], 15):
            with zipfile.ZipFile(tmp_path / "b.xlsx", "w") as book:
                for part, content in (parts | {name: text}).items():
                    book.writestr(part, content)
            with suppress(InputError):
                assert "time_s" in read_angles(tmp_path / "b.xlsx")[0]


def test_one_vast_row_is_refused_before_the_others_are_padded_to_it(tmp_path):
    with pytest.raises(InputError, match="line 5: 50,001 cells"):
        read(tmp_path, CLEAN + "2" + "," * 50_000 + "\n" + "3,4\n" * 50_000)


HEADSET = "time_s," + ",".join(f"{part}_{axis}" for part in HEAD_HANDS for axis in "xyz")
READERS = {
    "angles.csv": (read_angles, CLEAN),
    "angles.mot": (read_angles, "inDegrees=yes\nendheader\ntime\tknee_angle_r\n0\t1.5\n0.1\tnan\n"),
    "points.csv": (read_points, "time_s,LHip_x,LHip_y,LHip_z,LKnee_x,LKnee_y,LKnee_z\n0,0,0,1,0,0,.6\n"),
    "headset.csv": (read_headset, HEADSET + "\n0,0,1.6,0,-.3,1,0,.3,1,0\n.1,0,1.5,0,-.3,1,0,.3,1,0\n"),
    "visits.csv": (read_visits, "patient,visit,side,value\na,1,L,100\na,2,L,102\nb,1,L,120\nb,2,L,119\n"),
    "scores.csv": (read_scores, "subject,exercise,score\nP01,squat,0.5\nP02,squat,1\n"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", READERS)
def test_a_mangled_table_is_read_or_refused_by_name(tmp_path, name):
    reader, whole = READERS[name]
    refusals = []
    for text in changed_texts(whole, 40):
        (tmp_path / name).write_text(text)
        try:
            reader(tmp_path / name)
        except InputError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < 40
    assert all(name in message for message in refusals)
