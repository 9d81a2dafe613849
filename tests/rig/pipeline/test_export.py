"""`rig export`: nothing that was planted leaves the lab, and what does gives the same angles."""

import io
import json
import os
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import av
import ezc3d
import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import capture
import rig
from capture.manifest import CameraRecord, Manifest, write_manifest
from rig.anatomy import built_in_skeletons
from rig.errors import InputError
from rig.formats.bias_file import write_bias
from rig.formats.calibration import write_calibration
from rig.formats.signals import read_signals
from rig.formats.trc import write_trc
from rig.kinematics.conditions import method_of
from rig.model.bias import AngleBias, Bias
from rig.model.mends import Mend
from rig.pipeline.export import trial as exporting
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.update import update
from rig.pipeline.visit import visit
from rig.simulate.body import JOINTS, exercise
from rig.simulate.rigs import surround
from rig.simulate.walk import walk
from rig.store.amendments import amend
from rig.store.mends import add_mend
from rig.store.sheets import write_visit
from rig.store.sightings import read_sightings
from rig.store.trials import only_trial
from rig.store.videos import TrialVideos
from tests.rig.amending import RATE_HZ, TIME_S, contents, edited_s, move_in_console
from tests.rig.pipeline.test_signals import write_plates
from tests.rig.plates import simulated
from tests.rig.scenes import wandering, write_trial

RELEASED = Path(__file__).parents[2] / "released"
NAME, EXAMINER, HOST, SERIAL, DATE = "Okafor", "Lindqvist", "gaitlab-pc7", "8F3A21C0", "2026-11-03"
HALPE = built_in_skeletons()["halpe-26"].joints
UNIX_S = 1_793_694_600
PLANTED = (NAME, EXAMINER, HOST, "gaitlab", SERIAL, DATE, "20261103", str(UNIX_S)[:8], "pytest-of", "/tmp/")
EVERYTHING = f"{NAME} {EXAMINER} {HOST} {SERIAL} {DATE} /tmp/{NAME}"


def leaks(folder, planted=PLANTED):
    """In any name or byte under a folder, with archives unpacked, as UTF-8, UTF-16 or NumPy's UTF-32."""
    files = contents(folder)
    for name, content in list(files.items()):
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                assert {member.date_time[0] for member in archive.infolist()} == {1980}
                files |= {f"{name}/{member}": archive.read(member) for member in archive.namelist()}
    found = set()
    for name, content in files.items():
        whole = (name.encode() + content).lower()
        spellings = [
            (text, text.lower().encode(e)) for text in planted for e in ("utf-8", "utf-16-le", "utf-32-le")
        ]
        found |= {(name, text) for text, spelt in spellings if spelt in whole}
    return found


def assert_same_angles(first, second, within_deg=0.02):
    np.testing.assert_allclose(first.angles.to_numpy(), second.angles.to_numpy(), atol=within_deg)


def elsewhere(done, tmp_path):
    """The export's only trial, after the export was moved."""
    (folder,) = done.trials.values()
    return shutil.copytree(done.folder, tmp_path / "elsewhere") / folder.relative_to(done.folder)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A mended, trimmed and zeroed walk with a corrected event, and something planted wherever text fits."""
    lab = tmp_path_factory.mktemp(NAME)
    cameras = surround(3, 4.5)
    cameras = replace(cameras, cameras=tuple(replace(c, name=f"{HOST}-{SERIAL}-{c.name}") for c in cameras))
    trial = write_trial(
        lab / f"{DATE}_093000_{NAME}_walk", walk(TIME_S), rig=cameras, rate_hz=RATE_HZ, calibration=False
    )
    standing = exercise(np.zeros(12))
    write_trial(lab / f"{NAME} standing", standing, rig=cameras, rate_hz=RATE_HZ, calibration=False)
    metadata = {
        "made": DATE,
        "verdict": "limited",
        "evidence": NAME,
        "checks": {f"{NAME}_mm": 1.0, "held_out_mm": 2.0},
    }
    write_calibration(lab / "calibration.toml", cameras, metadata=metadata | {"background": EVERYTHING})
    labels = {
        "subject": NAME,
        "movement": f"walk with {EXAMINER} {DATE}",
        "examiner": EXAMINER,
        "comment": EVERYTHING,
    }
    records = [
        CameraRecord(c.name, f"usb:{SERIAL}", HOST, frames_lost=2, granted={"id": SERIAL}) for c in cameras
    ]
    manifest = Manifest(started=f"{DATE}T09:30:00+01:00", started_unix_ns=UNIX_S * 10**9, ended="complete")
    write_manifest(
        trial, msgspec.structs.replace(manifest, labels=labels, warnings=[EVERYTHING], cameras=records)
    )
    amend(trial, {"session": DATE, NAME: HOST}, start_s=0.1)
    flags = {"fps": RATE_HZ, "offsets_s": {"*": 0}, "cutoff_hz": 5.0, "neutral": lab / f"{NAME} standing"}
    rig.replay(trial, out=trial / "results", **flags)
    move_in_console(trial / "results/gait")
    seen = read_sightings(trial / "results").seen
    film, middle = seen.films[0], seen.pixels[0, 10, np.ravel(seen.skeleton.girdles)].mean(axis=0)
    frame = float(film.frames[10])
    spans = {each.recording: (frame, frame + 4) for each in seen.films}
    add_mend(trial, Mend("leave_out", spans, [{film.recording: (frame, *middle.tolist())}], "left_knee"))
    rig.replay(trial, out=trial / "results", **flags)
    for place in (trial / f"{NAME}.txt", trial / "results/notes.txt", trial / "results/who-is-who.jpg"):
        place.write_text(EVERYTHING)
    summary = json.loads((trial / "results/summary.json").read_text())
    summary["added_later"] = summary["angles"]["knee_flexion_l"]["added_later"] = EVERYTHING
    summary["findings"].append({"code": "added_later", "text": EVERYTHING, "fields": {"who": NAME}})
    (trial / "results/summary.json").write_text(json.dumps(summary))
    return trial


@pytest.fixture(scope="module")
def exported(lab, tmp_path_factory):
    before, folder = contents(lab.parent), tmp_path_factory.mktemp("export")
    done = rig.export(lab, folder / "out", key=folder / "key.json")
    assert contents(lab.parent) == before
    return done


def test_nothing_that_was_planted_is_in_any_byte(lab, exported):
    assert {text for _, text in leaks(lab.parent)} >= set(PLANTED) - {"20261103", "pytest-of"}
    assert leaks(exported.folder) == set()
    assert not [path for path in exported.folder.rglob("*") if path.suffix in (".jpg", ".png", ".mp4")]
    assert {path.stat().st_mtime for path in exported.folder.rglob("*")} == {946_728_000}


def test_it_replays_elsewhere_with_no_flag_to_the_same_angles_mends_and_events(lab, exported, tmp_path):
    trial, ours = elsewhere(exported, tmp_path), rig.read_results(lab)
    assert ours.summary["mends"]["outcomes"] == ["used"] and ours.summary["neutral"]
    assert_same_angles(rig.read_results(trial), ours, 0)
    assert not update(open_for_replay(only_trial(trial), ReplayOptions()), trial / "results")
    shutil.rmtree(trial / "results")
    again = rig.replay(trial, out=trial / "results")
    assert_same_angles(again, ours)
    assert again.summary["mends"] == ours.summary["mends"]
    assert edited_s(trial / "results/gait") == edited_s(lab / "results/gait") != []


def test_notes_are_worded_afresh_or_counted(exported):
    notes = rig.read_results(*exported.trials.values()).summary["notes"]
    assert any("cam1 2, cam2 2, cam3 2" in note for note in notes)
    assert any(note.startswith("1 note on these results stayed in the lab") for note in notes)


def test_the_key_is_private_explains_the_codes_and_gives_them_again(lab, exported, tmp_path):
    (place,) = (folder.relative_to(exported.folder) for folder in exported.trials.values())
    codes = json.loads(exported.key.read_text())["codes"]
    assert [codes[part] for part in place.parts] == [NAME, DATE, str(lab)]
    assert os.name == "nt" or exported.key.stat().st_mode & 0o077 == 0
    same = rig.export(lab / "results", tmp_path / "same", key=exported.key)
    other = rig.export(lab / "results", tmp_path / "other", key=tmp_path / "key.json")
    assert (same.folder / place / "results").is_dir() and not (other.folder / place.parts[0]).exists()
    assert leaks(same.folder) == set()


def test_a_sheet_stands_for_its_trials(lab, exported, tmp_path):
    sheet = write_visit(visit([lab]), lab.parent / "sheet")
    done = rig.export(sheet, tmp_path / "out", key=exported.key, keep=["examiner"])
    assert list(done.trials) == [lab]
    assert {text for _, text in leaks(done.folder)} == {EXAMINER}
    assert visit([done.folder])["subject"].startswith("S-")


@pytest.mark.parametrize(
    ("out", "key", "code"),
    [
        ("out", "out/key.json", "key_inside_export"),
        ("results/out", "key.json", "export_inside_trial"),
        (".", "../key.json", "input_inside_out"),
        ("mine", "key.json", "other_files_in_the_way"),
        ("out", "mine/thesis.txt", "not_an_export_key"),
    ],
)
def test_no_file_of_the_users_is_replaced_or_sent(out, key, code, tmp_path):
    shutil.copytree(RELEASED / "0.2.0/results/first", tmp_path / "lab/results")
    (tmp_path / "lab/mine").mkdir()
    (tmp_path / "lab/mine/thesis.txt").write_text("Chapter 1")
    with pytest.raises(InputError) as raised:
        rig.export(tmp_path / "lab/results", tmp_path / "lab" / out, key=tmp_path / "lab" / key)
    assert raised.value.code == code
    assert (tmp_path / "lab/mine/thesis.txt").read_text() == "Chapter 1"


def test_an_interrupted_export_leaves_the_earlier_one_and_a_strange_file_stops_the_next(
    tmp_path, monkeypatch
):
    def export():
        return rig.export(RELEASED / "0.2.0/results/first", tmp_path / "to/out", key=tmp_path / "key.json")

    def interrupt(*_):
        raise KeyboardInterrupt

    before = contents(export().folder.parent)
    monkeypatch.setattr(exporting, "write_people", interrupt)
    with pytest.raises(KeyboardInterrupt):
        export()
    assert contents(tmp_path / "to") == before
    (tmp_path / "to/out/names.csv").write_text(NAME)
    with pytest.raises(InputError, match=r"names\.csv"):
        export()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_earlier_releases_results_keep_their_angles(release, tmp_path):
    done = rig.export(RELEASED / release / "results", tmp_path / "out", key=tmp_path / "key.json")
    assert len(done.trials) == 3 and not done.failed
    for source, folder in done.trials.items():
        assert_same_angles(rig.read_results(folder), rig.read_results(source), 0)
        assert rig.read_results(folder).summary["versions"]["surround-rig"] == release
    assert leaks(done.folder, ("2026-0", '"P01"', ">P01", "pytest-of")) == set()


def test_an_export_that_lies_in_a_study_is_not_exported_with_it(tmp_path):
    shutil.copytree(RELEASED / "0.2.0/results/one-camera", tmp_path / "study/a")
    for out in ("study/first", "second"):
        done = rig.export(tmp_path / "study", tmp_path / out, key=tmp_path / "key.json")
        assert list(done.trials) == [tmp_path / "study/a"]


def test_a_c3d_loses_its_header_its_prefixes_and_its_channels_descriptions(tmp_path):
    trial, lab = simulated("person", 1.0, offset_s=-UNIX_S), tmp_path / NAME
    lab.mkdir()
    write_trc(lab / "squat.trc", trial.points)
    write_plates(lab / "forces.csv", trial)
    rig.angles_from_file(
        lab / "squat.trc", lab / "first", signals=lab / "forces.csv", signals_offset_s=-UNIX_S
    )
    file = ezc3d.c3d(str(lab / "first/points.c3d"))
    points, analogs = (file["parameters"][group] for group in ("POINT", "ANALOG"))
    points["LABELS"]["value"] = [f"{NAME}:{label}" for label in points["LABELS"]["value"]]
    analogs["LABELS"]["value"] = [*analogs["LABELS"]["value"][:-1], f"EMG {SERIAL} {NAME} soleus"]
    analogs["DESCRIPTIONS"]["value"] = [EVERYTHING] * len(analogs["LABELS"]["value"])
    file.add_parameter("SUBJECTS", "NAMES", [NAME])
    file.write(str(lab / f"{NAME} {DATE}.c3d"))
    done = rig.export(
        [lab / f"{NAME} {DATE}.c3d", lab / "first"], tmp_path / "out", key=tmp_path / "key.json"
    )
    assert leaks(done.folder) == set()
    ours, theirs = (
        rig.angles_from_file(lab / f"{NAME} {DATE}.c3d"),
        rig.read_results(done.trials[lab / f"{NAME} {DATE}.c3d"]),
    )
    assert_same_angles(theirs, ours, 0)
    np.testing.assert_array_equal(theirs.kinetics.plates[1].force_n, ours.kinetics.plates[1].force_n)
    assert re.fullmatch(r"EMG x\w{10} soleus", theirs.kinetics.envelopes.channels[0].label)


def test_a_trials_signals_and_own_skeleton_replay_elsewhere(tmp_path):
    plates = simulated("person", 2.0)
    trial = write_trial(tmp_path / "lab/squat", plates.points.xyz_m[::2])
    write_plates(trial / f"{NAME}.csv", plates)
    skeleton = tmp_path / f"{NAME}.toml"
    skeleton.write_text(
        f'joints = {list(HALPE)}\n[angles]\n"{NAME} bend" = ["left_hip", "left_knee", "left_ankle"]\n'
    )
    flags = {"fps": 30, "offsets_s": {"*": 0}, "skeleton": skeleton, "signals_offset_s": 0.0, "mass_kg": 70.0}
    ours = rig.replay(trial, out=trial / "results", **flags)
    done = rig.export(trial, tmp_path / "out", key=tmp_path / "key.json")
    assert leaks(done.folder) == set() and f"{NAME}_bend" in ours.angles
    again = rig.replay(elsewhere(done, tmp_path))
    assert_same_angles(again, ours)
    np.testing.assert_allclose(again.moments, ours.moments, atol=0.01)
    assert ours.moments["knee_extension_l"].notna().any()


def test_a_labs_correction_and_exercise_go_with_one_cameras_trial(tmp_path):
    side_on = exercise(np.arange(60) / 15) @ Rotation.from_euler("z", -45, degrees=True).as_matrix()
    trial = write_trial(tmp_path / "lab/trial", side_on, rig=surround(4), rate_hz=15)
    (tmp_path / "lab/okafor-dip.toml").write_text(
        f'version = 2\nname = "{NAME}"\ndescription = "{EVERYTHING}"\n'
        '[[signal]]\nangle = "knee_flexion"\nleast_travel = 10\n'
    )
    flags = {"fps": 15, "camera": "cam2_json", "labels": {"movement": "okafor-dip"}}
    raw = rig.replay(trial, **flags)
    knees = {f"knee_flexion_{side}": AngleBias("measured", -8.0, 6, 9.0, 3.0) for side in "lr"}
    bias = write_bias(Bias(1, 6, 6, method_of(raw), knees, ()), tmp_path / NAME)
    ours = rig.replay(trial, out=trial / "results", bias=bias, **flags)
    assert np.nanmean((ours.angles - raw.angles)[list(knees)]) == pytest.approx(8, abs=0.01)
    done = rig.export(trial, tmp_path / "out", key=tmp_path / "key.json")
    there = elsewhere(done, tmp_path)
    assert leaks(done.folder) == set()
    pd.testing.assert_frame_equal(rig.read_results(there).angles_raw, raw.angles)
    again = rig.replay(there)
    assert_same_angles(again, ours)
    assert again.summary["repetitions"]["count"] == ours.summary["repetitions"]["count"] > 0


def test_offsets_that_the_sound_gave_and_a_projects_crops_go_with_the_keypoints(tmp_path, monkeypatch):
    cameras, time_s, day = surround(3), np.arange(80) / 20, tmp_path / "lab/day"
    (day / "pose-2d").mkdir(parents=True)
    write_calibration(day / "calibration.toml", cameras)
    crops = "[triangulation]\ncam_regex = '(cam[0-9])'\n[cameras.cam1]\noffset = [200, 40]\n"
    (day / "config.toml").write_text(crops)
    for camera, late_s, corner in zip(cameras, (0, 0.4, 0), ((200, 40), 0, 0), strict=True):
        # The movement repeats each second, so only the sound tells the offset.
        pixels = camera.project(wandering(np.sin(2 * np.pi * (time_s + late_s)) / 4)) - corner
        columns = pd.MultiIndex.from_product(
            [[NAME], JOINTS, ["x", "y"]], names=["scorer", "bodyparts", "coords"]
        )
        pd.DataFrame(pixels.reshape(80, -1), columns=columns)[: 80 - round(10 * late_s)].to_csv(
            day / f"pose-2d/{NAME}-{camera.name}.csv"
        )
    with monkeypatch.context() as patch:
        patch.setattr(TrialVideos, "sound", lambda _, keypoints, camera, *__: 0.4 * (camera == "cam2"))
        patch.setattr("rig.sync.synchronise.lag_of_sounds_s", lambda first, second, _: second - first)
        ours = rig.replay(day, out=day / "results" / NAME, fps=20)
    assert ours.summary["clocks"]["cam2"]["source"] == "sound" and ours.summary["settings"]["crops_px"]
    done = rig.export(day, tmp_path / "out", key=tmp_path / "key.json")
    assert leaks(done.folder) == set()
    assert_same_angles(rig.replay(elsewhere(done, tmp_path)), ours)


def test_an_xdf_files_header_and_clock_stay_behind(data, tmp_path):
    recorded = data / "signals/clock_resets.xdf"
    first_s = read_signals(recorded).streams[0].time_s[0]
    write_trc(tmp_path / "squat.trc", simulated("person", 1.0).points)
    ours = rig.angles_from_file(
        tmp_path / "squat.trc", tmp_path / "results", signals=recorded, signals_offset_s=-first_s
    )
    done = rig.export(tmp_path / "results", tmp_path / "out", key=tmp_path / "key.json")
    said = {
        text.decode()
        for text in re.findall(rb"<(?:hostname|uid|source_id)>([^<]{5,})<", recorded.read_bytes())
    }
    assert said and leaks(done.folder, [*said, "clock_resets", ours.kinetics.streams[0].name]) == set()
    theirs = rig.read_results(*done.trials.values())
    np.testing.assert_array_equal(theirs.kinetics.streams[0].values, ours.kinetics.streams[0].values)
    assert [clock["offset_s"] for clock in theirs.summary["signals"]["files"].values()] == [0]


def test_a_study_goes_on_past_a_bad_trial_and_leaves_out_a_void_one(tmp_path):
    for name, day in (("a", "2026-11-17"), ("b", DATE), ("void", DATE), ("bad", DATE)):
        trial = write_trial(tmp_path / "lab" / name, exercise(np.arange(12) / 12 + len(name) + ord(name[0])))
        write_manifest(trial, Manifest(started=f"{day}T09:30:00", labels={"subject": NAME}))
    amend(tmp_path / "lab/void", void=True)
    (tmp_path / "lab/bad/calibration.toml").write_text("[cut short")
    done = rig.export(
        tmp_path / "lab", tmp_path / "out", key=tmp_path / "key.json", fps=12, offsets_s={"*": 0}
    )
    listed = pd.read_csv(done.folder / "trials.csv", index_col="folder")
    numbers = {
        s.name: listed["visit_number"][f.relative_to(done.folder).as_posix()] for s, f in done.trials.items()
    }
    assert numbers == {"a": 2, "b": 1} and list(done.failed) == [tmp_path / "lab/bad"]
    assert list(listed.index) == sorted(listed.index) and len(list(done.folder.glob("S-*/V-*/T-*"))) == 2


@pytest.mark.long
def test_a_recorded_trial_keeps_its_frames_and_their_times_and_replays_on_its_shared_clock(tmp_path):
    trial = shutil.copytree(RELEASED / "0.2.0/trial", tmp_path / "lab/trial")
    ours = rig.replay(trial, out=trial / "results", model="coloured-joints")
    done = rig.export(trial, tmp_path / "out", videos=True, key=tmp_path / "key.json")
    there = elsewhere(done, tmp_path)
    assert_same_angles(rig.replay(there), ours)
    before, after = (capture.open_trial(folder).recordings for folder in (trial, there))
    for camera, video in before.items():
        np.testing.assert_allclose(after[camera].time_s, video.time_s - video.time_s[0], atol=2e-5)
    assert [sheet.name for sheet in done.contact_sheets] == ["contact-sheet.jpg"]
    assert leaks(done.folder, ("RIG_ZERO", "2026-0", "background =")) == set()


def test_a_phones_video_loses_its_sound_its_data_tracks_and_its_tags(data, tmp_path):
    source = data / "devices/dolbyVision-hdr.MOV"
    done = rig.export(
        source, tmp_path / "out", videos=True, key=tmp_path / "key.json", model="coloured-joints"
    )
    (video,) = done.folder.rglob("*.mp4")
    with av.open(str(source)) as before, av.open(str(video)) as after:
        tags = [text for name, text in before.metadata.items() if re.search("location.ISO|date|model", name)]
        assert len(before.streams) > 2 and len(tags) == 3 and leaks(done.folder, tags) == set()
        assert [stream.type for stream in after.streams] == ["video"]
        assert set(after.metadata) == {"major_brand", "minor_version", "compatible_brands", "encoder"}
        assert after.streams.video[0].frames == len(list(before.decode(video=0)))


def test_a_folder_of_several_kinds_goes_whole_and_no_trial_goes_twice(tmp_path, caplog):
    lab, flags = tmp_path / "lab", {"fps": 12, "offsets_s": {"*": 0}}
    trial = write_trial(lab / "filmed", exercise(np.arange(12) / 12))
    rig.replay(trial, out=lab / "second try", **flags)
    shutil.copytree(RELEASED / "0.2.0/results/one-camera", lab / "last year")
    (lab / "vicon").mkdir()
    for seconds, name in enumerate(("vicon/measured.trc", "vicon/new.trc", "filmed/triangulated.trc")):
        write_trc(lab / name, simulated("person", 1.0 + seconds / 10).points)
    rig.angles_from_file(lab / "vicon/measured.trc", lab / "vicon/measured-results")
    done = rig.export(lab, tmp_path / "out", key=tmp_path / "key.json", **flags)
    sent = {path.relative_to(lab).as_posix() for path in done.trials}
    assert sent == {"filmed", "last year", "vicon/measured-results", "vicon/new.trc"}
    (warning,) = (message for message in caplog.messages if "stay behind" in message)
    assert "second try" in warning and "triangulated.trc" in warning
