import ezc3d
import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from capture.signals.source import Layout, Samples
from capture.signals.xdf import XdfWriter
from rig.errors import InputError
from rig.formats.signals import read_signals
from rig.formats.signals.labelled_plates import plates_in
from rig.model.signals import SignalChannel, SignalStream, plate_axes

Z = np.eye(3)[2]


def read(tmp_path, text, name="signals.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_signals(tmp_path / name)


# Types 2 and 3, the second with Kistler's correction.
@pytest.mark.parametrize("name", ["plug-in-gait/gaitalytics_test_small.c3d", "jump-with-theia/markers.c3d"])
def test_a_c3d_s_plates_agree_with_ezc3d_s(data, name):
    theirs = ezc3d.c3d(str(data / "motion" / name), extract_forceplat_data=True)["data"]["platform"]
    for plate, other in zip(read_signals(data / "motion" / name).plates, theirs, strict=True):
        loaded = other["force"][2] > 100
        pressure_mm = 1000 * plate.centre_of_pressure_m(plate_axes(plate.corners_m)[:, 2])
        np.testing.assert_allclose(plate.force_n, other["force"].T, atol=5)
        np.testing.assert_allclose(pressure_mm[loaded], other["center_of_pressure"].T[loaded], atol=0.6)


def test_a_c3d_without_points_is_read_and_a_plate_of_an_unknown_type_is_named(tmp_path):
    file = ezc3d.c3d()
    file["parameters"]["POINT"]["RATE"]["value"] = [100]
    file["parameters"]["ANALOG"]["RATE"]["value"] = [100]
    file["parameters"]["ANALOG"]["LABELS"]["value"] = list("abcdef")
    file["data"]["points"] = np.zeros((4, 0, 50))
    file["data"]["analogs"] = np.tile([0.0, 0, -500, 100, 50, 0], (1, 50, 1)).swapaxes(1, 2)
    corners = np.array([[400, 0, 0], [0, 0, 0], [0, 600, 0], [400, 600, 0.0]]).T
    group = {"USED": [3], "TYPE": [1, 21, 2], "CORNERS": np.dstack([corners] * 3), "ORIGIN": np.zeros((3, 3))}
    for key, value in (group | {"CHANNEL": np.outer(np.arange(1, 7), [1, 1, 0])}).items():
        file["parameters"]["FORCE_PLATFORM"][key]["value"] = np.array(value)
    file.write(str(tmp_path / "plates.c3d"))
    signals = read_signals(tmp_path / "plates.c3d")
    assert [(note.code, note.fields["plate"]) for note in signals.notes] == [
        ("plate_type_unknown", 2),
        ("plate_incomplete", 3),
    ]
    assert "type 21" in str(signals.notes[0])
    assert signals.plates[0].force_n[0] == pytest.approx([0, 0, 500])
    assert signals.plates[0].centre_of_pressure_m(Z)[0] == pytest.approx([0.3, 0.25, 0])


def test_a_mot_that_says_it_is_not_in_degrees_keeps_its_newtons(tmp_path):
    names = [
        f"{n}ground_{part}"
        for n in ("", "1_")
        for part in (
            "force_vx",
            "force_vy",
            "force_vz",
            "force_px",
            "force_py",
            "force_pz",
            "torque_x",
            "torque_y",
            "torque_z",
        )
    ]
    rows = "".join(f"{time_s} 10 700 0 0.4 0 -0.2 0 3 0 {'0 ' * 9}\n" for time_s in (0, 0.01))
    first, second = read(
        tmp_path, f"inDegrees=no\nendheader\ntime {' '.join(names)}\n{rows}", "grf.mot"
    ).plates
    assert first.force_n[0] == pytest.approx([10, 700, 0]) and not second.force_n.any()
    assert first.moment_nm[0] == pytest.approx(np.cross([0.4, 0, -0.2], [10, 700, 0]) + np.array([0, 3, 0]))


VICON = """Devices
1000
,,Left - Force,,,Left - Moment,,,Left - CoP,,,EMG - Voltage
Frame,Sub Frame,Fx,Fy,Fz,Mx,My,Mz,Cx,Cy,Cz,soleus
,,N,N,N,N.mm,N.mm,N.mm,mm,mm,mm,V
101,0,0,0,-500,-25000,50000,0,300,350,0,0.1
101,1,0,0,-500,-25000,50000,0,300,350,0,0.2
102,0,0,0,-500,-25000,50000,0,300,350,0,0.3

Trajectories
500
"""
BIOWARE = """BioWare Version 5.3.0.7 Export
Device:\t9286\t9286\t9286\t9286\t9286
Samples (#):\t3\t3\t3\t3\t3
Rate (Hz):\t1000.000\t1000.000\t1000.000\t1000.000\t1000.000
abs time (s)\tFx\tFy\tFz\tAx\tAy
\tN\tN\tN\tm\tm
0.200\t0\t0\t500\t0.3\t0.35
0.201\t0\t0\t500\t0.3\t0.35
0.202\t0\t0\t500\t0.3\t0.35
"""
_CORNERS = {
    "POSX_POSY": (400, 0, 0),
    "NEGX_POSY": (0, 0, 0),
    "NEGX_NEGY": (0, 600, 0),
    "POSX_NEGY": (400, 600, 0),
}
QUALISYS = (
    "FREQUENCY\t1000\nDESCRIPTION\tForce data in local (force plate) coordinates\n"
    + "".join(
        f"FORCE_PLATE_CORNER_{name}_{a}\t{v}\n"
        for name, at in _CORNERS.items()
        for a, v in zip("XYZ", at, strict=True)
    )
    + "SAMPLE\tTIME\tForce_X\tForce_Y\tForce_Z\tMoment_X\tMoment_Y\tMoment_Z\tCOP_X\tCOP_Y\tCOP_Z\n"
    + "".join(f"{n}\t0.20{n}\t0\t0\t500\t-25\t-50\t0\t100\t-50\t0\n" for n in range(3))
)
SPREADSHEET = "Time (ms);Fx [kN];Fy [kN];Fz [kN];Mx;My;Mz\n" + "".join(
    f"20{n};0;0;0,5;175000;-150000;0\n" for n in range(3)
)


@pytest.mark.parametrize("text", [VICON, BIOWARE, QUALISYS, SPREADSHEET], ids=range(4))
def test_each_maker_s_table_gives_the_same_plate(tmp_path, text):
    (plate,) = read(tmp_path, text).plates
    assert plate.time_s == pytest.approx([0.2, 0.201, 0.202])
    assert abs(plate.force_n[0]) == pytest.approx([0, 0, 500])
    assert plate.centre_of_pressure_m(Z)[0] == pytest.approx([0.3, 0.35, 0])


def test_each_of_delsys_s_sensors_keeps_its_own_times_and_a_column_of_marks_is_read(tmp_path):
    text = "Label: R SOLEUS\nX[s],R SOLEUS: EMG 1 (V),X[s],R SOLEUS: ACC.X 1 (g),Marker\n"
    signals = read(tmp_path, text + "0,1,0,5,\n0.001,2,0.01,6,go\n0.002,3,,,\n")
    assert [stream.time_s.tolist() for stream in signals.streams] == [[0, 0.001, 0.002], [0, 0.01]]
    assert signals.streams[0].channels == (SignalChannel("R SOLEUS: EMG 1", "V"),)
    assert [(mark.time_s, mark.text) for mark in signals.marks] == [(0.001, "go")]


def test_times_with_too_few_decimals_are_spread_evenly(tmp_path):
    text = "time,emg\n" + "".join(f"{n / 2000:.3f},{n}\n" for n in range(400))
    assert read(tmp_path, text).streams[0].time_s == pytest.approx(np.arange(400) / 2000, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("1,2\n3,4\n", "signals_without_header"),
        ("Fx,Fz\n1,2\n3,4\n", "signals_without_times"),
        ("time,Fz\n0,2\n1,4\n2,4\n", "signal_times_not_seconds"),
        ("time,Fz\n0,2\n0.01,4\n0.02,4,5\n", "row_wider_than_header"),
    ],
)
def test_a_table_that_leaves_a_doubt_is_refused(tmp_path, text, code):
    with pytest.raises(InputError) as raised:
        read(tmp_path, text)
    assert raised.value.code == code


def test_a_plate_in_volts_is_named(tmp_path):
    signals = read(tmp_path, "time,Fx (V),Fy (V),Fz (V)\n0,1,1,1\n0.01,1,1,1\n")
    assert not signals.plates and [note.code for note in signals.notes] == ["plate_in_volts"]


@given(
    st.sampled_from(
        ["F{a}{n}", "FP{n}.For{A}", "Force.F{a}{n}", "F{n}{A}", "plate{n}_f{a}", "ground_force_{n}_v{a}"]
    ),
    st.permutations(range(6)),
)
def test_two_plates_are_told_apart_however_their_channels_are_named_and_ordered(pattern, order):
    labels = [pattern.format(n=n, a=axis, A=axis.upper()) for n in (1, 2) for axis in "xyz"]
    values = np.tile(np.array([1.0, 2, 300, 4, 5, 600])[order], (2, 1))
    plates, _ = plates_in(
        SignalStream("s", np.arange(2.0), tuple(SignalChannel(labels[i]) for i in order), values)
    )
    assert {plate.name: plate.force_n[0].tolist() for plate in plates} == {"1": [1, 2, 300], "2": [4, 5, 600]}


def test_an_xdf_with_clock_resets_gives_pyxdf_s_times(data):
    (marks, eeg), _ = pyxdf.load_xdf(data / "signals" / "clock_resets.xdf")
    signals = read_signals(data / "signals" / "clock_resets.xdf")
    assert np.array_equal(signals.streams[0].time_s, eeg["time_stamps"])
    assert np.array_equal(signals.streams[0].values, eeg["time_series"])
    assert [mark.time_s for mark in signals.marks] == sorted(marks["time_stamps"])


def recorded(path, stamps_s):
    writer = XdfWriter(path, Layout("a <b>", "EMG", 1000, "float32", (("x & y", "uV", ""),)), 0)
    for chunk_s in np.array_split(stamps_s, 30):
        writer.write(Samples(np.rint(chunk_s * 1e9).astype(np.int64), np.ones((len(chunk_s), 1))))
    writer.close()
    return path


def test_our_own_xdf_loses_its_jitter_and_keeps_a_short_gap(tmp_path):
    true_s = np.delete(np.arange(6000) / 1000.2, slice(3000, 3040))
    late_s = np.repeat(np.random.default_rng(0).uniform(-0.002, 0.002, 298), 20)
    (stream,) = read_signals(recorded(tmp_path / "a.xdf", true_s + late_s)).streams
    assert stream.time_s == pytest.approx(true_s, abs=0.0007)
    assert (stream.name, stream.channels) == ("a <b>", (SignalChannel("x & y", "uV", "EMG"),))


def test_an_xdf_that_is_cut_anywhere_reads_up_to_the_cut(tmp_path):
    whole = recorded(tmp_path / "a.xdf", np.arange(60) / 1000).read_bytes()
    for lost in range(1, 45):
        (tmp_path / "b.xdf").write_bytes(whole[:-lost])
        assert len(read_signals(tmp_path / "b.xdf").streams[0].time_s) in (56, 58)
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, "not this", "c.xdf")


def test_a_column_of_words_is_passed_over_and_a_spoilt_number_is_named(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Subject,time,Fz,Remarks\nP1,0,500,checked\nP1,0.001,501,\n")
    assert read_signals(path).streams[0].values.tolist() == [[500], [501]]
    path.write_text("time,Fz\n0,500 N\n0.001,501 N\n")
    with pytest.raises(InputError, match="line 2: '500 N'"):
        read_signals(path)
