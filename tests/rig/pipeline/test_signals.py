import json

import ezc3d
import numpy as np
import pandas as pd
import pytest

import rig
from rig.errors import InputError
from rig.formats.calibration import write_calibration
from rig.formats.calibration.plates import with_plates
from rig.formats.trc import write_trc
from rig.model.signals import plate_axes
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.update import update
from rig.simulate.rigs import surround
from rig.store.fingerprint import changes_since
from rig.store.point_studies import find_point_files
from rig.store.results import read_results
from rig.store.signal_files import signal_files
from rig.store.trials import only_trial
from tests.rig.plates import simulated

MOMENTS = ("ankle_plantarflexion", "knee_extension", "hip_extension", "hip_abduction", "knee_abduction")


def write_plates(path, trial, own_axes=False):
    columns = {"time_s": trial.signals.plates[0].time_s}
    for plate in trial.signals.plates:
        turn = plate_axes(plate.corners_m).T
        plate = plate.moved(turn, -turn @ plate.corners_m.mean(axis=0)) if own_axes else plate
        names = [f"{plate.name} {kind}{axis}" for kind in "FM" for axis in "xyz"]
        columns |= dict(zip(names, np.hstack([plate.force_n, plate.moment_nm]).T, strict=True))
    columns["=EMG left soleus (mV)"] = np.random.default_rng(0).normal(size=len(columns["time_s"]))
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, trial = tmp_path_factory.mktemp("signals"), simulated("person", 3.0, offset_s=-12.0)
    write_trc(folder / "squat.trc", trial.points)
    write_plates(folder / "squat_forces.csv", trial)
    return rig.angles_from_file(folder / "squat.trc", folder / "out")


def test_a_file_named_after_the_points_is_found_and_gives_the_public_tables(results):
    moments, signals = (
        pd.read_csv(results.folder / name) for name in ("moments.csv", "signals/squat_forces.csv")
    )
    assert list(moments) == ["time_s", *(f"{name}_{side}" for side in "lr" for name in MOMENTS)]
    pd.testing.assert_frame_equal(moments, results.moments)
    assert signals["time_s"][:2].tolist() == pytest.approx([0, 0.002], abs=0.01) and len(signals) == 1500
    assert signals.columns[-1] == "'=EMG left soleus (mV)"
    assert (pd.read_csv(results.folder / "moments_sd.csv").iloc[90, 1:] > 0).all()


def test_stored_results_read_back_whole(results):
    again, first = read_results(results.folder).kinetics, results.kinetics
    assert (again.contacts, again.marks, again.streams[0].channels) == (
        first.contacts,
        first.marks,
        first.streams[0].channels,
    )
    for part in (
        lambda k: k.powers.sd,
        lambda k: k.plates[1].moment_nm,
        lambda k: k.envelopes.values,
        lambda k: k.streams[0].values,
    ):
        np.testing.assert_array_equal(part(again), part(first))


def test_points_c3d_carries_the_channels_and_the_plates(results, tmp_path):
    file = ezc3d.c3d(str(results.folder / "points.c3d"), extract_forceplat_data=True)
    assert file["parameters"]["ANALOG"]["LABELS"]["value"][-1] == "=EMG left soleus"
    assert np.nanmean([plate["force"][2] for plate in file["data"]["platform"]]) == pytest.approx(
        35 * 9.81, rel=0.01
    )
    again = rig.angles_from_file(results.folder / "points.c3d")
    np.testing.assert_allclose(again.moments[10:-10], results.moments[10:-10], atol=0.01)


def test_which_files_lie_with_a_trial(tmp_path):
    tables = {
        "walk_f_2.tsv": "Fz",
        "walk_emg.csv": "soleus (uV)",
        "walk.csv": "knee",
        "walk2_grf.csv": "Fz",
        "walk_2.csv": "Fz",
    }
    for name, label in tables.items():
        (tmp_path / name).write_text(f"time,{label}\n0,1\n0.01,2\n")
    for name in ("walk.trc", "walk_forces.c3d"):
        (tmp_path / name).touch()
    assert [path.name for path in signal_files(tmp_path / "walk.trc")] == [
        "walk_emg.csv",
        "walk_f_2.tsv",
        "walk_forces.c3d",
    ]
    assert len(signal_files(tmp_path)) == 5 and list(find_point_files([tmp_path])) == ["walk"]


def test_a_replay_follows_its_signals_their_offset_the_mass_and_the_plates_places(tmp_path):
    trial, cameras = simulated("person", 2.2, offset_s=5.0), surround(3)
    folder, out = tmp_path / "trial", tmp_path / "trial" / "results"
    folder.mkdir()
    xyz_m = trial.points.xyz_m + np.array([0.7, 0, 0])
    for name, pixels in zip(cameras.names, cameras.project(xyz_m), strict=True):
        columns = pd.MultiIndex.from_product(
            [["net"], trial.points.joints, ["x", "y", "likelihood"]], names=["scorer", "bodyparts", "coords"]
        )
        pd.DataFrame(
            np.dstack([pixels, np.ones(pixels.shape[:2])]).reshape(len(pixels), -1), columns=columns
        ).to_csv(folder / f"{name}.csv")
    write_calibration(tmp_path / "calibration.toml", cameras)

    def changes(**options):
        return update(
            open_for_replay(only_trial(folder), ReplayOptions(fps=60, offsets_s={"*": 0}, **options)), out
        ).names

    changes()
    write_plates(folder / "forces.csv", trial, own_axes=True)
    assert changes_since(out, folder).names == ("signals forces.csv",)
    places = {plate.name: plate.corners_m + np.array([0.7, 0, 0]) for plate in trial.signals.plates}
    write_calibration(tmp_path / "calibration.toml", cameras, metadata=with_plates({}, places))
    assert set(changes()) == {"signals forces.csv", "places of the plates"}
    assert json.loads((out / "summary.json").read_text())["signals"]["files"]["forces"][
        "offset_s"
    ] == pytest.approx(5, abs=0.01)
    assert (out / "moments.csv").is_file() and not changes() and not changes_since(out, folder)
    assert set(changes(signals_offset_s=5.0, mass_kg=71.0)) == {"signals_offset_s", "mass_kg"}


@pytest.mark.parametrize(
    "flags",
    [
        {"mass_kg": 0},
        {"mass_kg": np.nan},
        {"signals_offset_s": np.inf},
        {"signals": ["absent.c3d"]},
        {"signals": "none", "signals_offset_s": 1.0},
    ],
)
def test_flags_that_make_no_sense_are_refused(results, flags):
    with pytest.raises(InputError):
        rig.angles_from_file(results.folder.with_name("squat.trc"), **flags)
