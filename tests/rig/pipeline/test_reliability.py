import numpy as np
import pandas as pd
import pytest

from rig.agreement.retest import reliability
from rig.errors import InputError
from rig.pipeline.reliability import table_reliability

RANDOM = np.random.default_rng(0)
VALUES = (RANDOM.normal(120, 10, (6, 1, 2)) + RANDOM.normal(0, 3, (6, 2, 2))).round(1)
LONG = pd.DataFrame(
    {
        "Patient": f"P{person}",
        "Visit": visit + 1,
        "Measure": "Knee flexion",
        "Side": "LR"[side],
        "Value": value,
    }
    for (person, visit, side), value in np.ndenumerate(VALUES)
)


def spread(index, columns, name):
    table = LONG.pivot(index=index, columns=columns, values="Value")
    return table.set_axis([name.format(*np.atleast_1d(c)) for c in table], axis="columns").reset_index()


def dated(form):
    days = pd.Timestamp("2024-01-28") + pd.to_timedelta(LONG.index // 4 + 7 * LONG["Visit"], "D")
    return LONG.drop(columns="Visit").assign(Date=days.dt.strftime(form))


SHAPES = {
    "long": LONG,
    "a column a side": spread(["Patient", "Visit"], "Side", "Knee flexion {} (deg)").assign(Notes="fine"),
    "a column a visit": spread(["Patient", "Measure", "Side"], "Visit", "Visit {}").assign(Age=40),
    "a row a person": spread("Patient", ["Side", "Visit"], "{} knee flexion day {}"),
    "dates, newest first": dated("%Y-%m-%d")[::-1],
    "local dates": dated("%d/%m/%Y"),
    "a row of totals": pd.concat([LONG, LONG[:4].assign(Patient="Total", Value=700)]),
    "units in the cells": LONG.assign(Value=LONG["Value"].astype(str) + " deg"),
    "merged sides": LONG.sort_values(["Patient", "Side"]).assign(Side=["L", "", "R", ""] * 6),
    "merged cells": LONG.assign(Patient=LONG["Patient"].mask(LONG["Patient"].duplicated())),
}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_table_gives_the_same_figures(tmp_path, shape, suffix):
    path = tmp_path / f"a{suffix}"
    if suffix == ".csv":
        path.write_text("Knee clinic\n\n" + SHAPES[shape].to_csv(sep=";", decimal=",", index=False))
    else:
        SHAPES[shape].to_excel(path, index=False, startrow=1)
    table, _ = table_reliability(path)
    assert table[["measure", "side"]].to_numpy().tolist() == [
        ["knee_flexion", "left"],
        ["knee_flexion", "right"],
    ]
    assert table["icc"].tolist() == pytest.approx([reliability(VALUES[..., side]).icc for side in (0, 1)])


def test_a_missed_visit_and_a_lone_third_one_are_left_out_and_named(tmp_path):
    pd.concat([LONG[1:], LONG[-1:].assign(Visit=3)]).to_csv(tmp_path / "a.csv", index=False)
    table, notes = table_reliability(tmp_path / "a.csv")
    assert table[["subjects", "visits"]].to_numpy().tolist() == [[5, 2], [6, 2]]
    assert notes[0].endswith("left out: p0.")
    assert notes[1].endswith("left out: 3.")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LONG.drop(columns="Side"), "line 3: p0 already has"),
        (LONG.drop(columns="Visit"), "no repeated measurements"),
        (LONG[LONG["Visit"] == 1], "two visits"),
        (LONG.assign(Value=["12o", *LONG["Value"][1:]]), "line 2: '12o'"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, table, message):
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=message):
        table_reliability(tmp_path / "a.csv")
