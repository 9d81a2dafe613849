import shutil
from dataclasses import replace
from functools import partial

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import rig
from rig.pipeline import pose
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.recording.live_angles import LiveAngles
from rig.signal.sampling import rate_of
from rig.simulate import body
from rig.simulate.filming import SimulatedCamera
from rig.simulate.rigs import surround
from rig.store.amendments import amend
from rig.store.trials import only_trial
from tests.rig.scenes import distances_mm, limbs_m, reference_limbs_m, unpack_openpose, wandering, write_trial
from triangulate import Timing

TIME_S = np.arange(30) / 30


def test_real_videos_and_a_qualisys_calibration_give_points_near_the_reference(data, tmp_path, run_rig):
    trial, out = data / "motion/balancing", tmp_path / "R"
    arguments = (
        "replay",
        trial,
        "--calibration",
        trial / "Calib.qca.txt",
        "--model",
        data / "models/blazepose",
    )
    assert "codec padding" in run_rig(*arguments, "--out", out).stderr
    errors_mm = distances_mm(
        limbs_m(pd.read_csv(out / "points.csv")), reference_limbs_m(trial / "reference/points.trc")
    )
    assert np.median(errors_mm) <= 50
    assert np.percentile(errors_mm, 95) <= 110
    summary = rig.read_results(out).summary
    assert summary["checks_mm"]["limb_length_scatter"] <= 15
    assert (summary["notes"], len(summary["cameras"])) == ([], 4)


def start_later(folder, frames):
    files = sorted(folder.glob("*"))
    for early, late in zip(files, files[frames:], strict=False):
        late.replace(early)


@pytest.mark.parametrize("cut", [None, "cam01", "cam03"])
def test_real_keypoints_with_bystanders_and_a_late_camera_match_the_reference(data, tmp_path, cut):
    trial = data / "motion/balancing"
    keypoints = unpack_openpose(trial, tmp_path)
    start_later(keypoints / f"{cut}_json", 7)
    result = rig.replay(keypoints, trial / "Calib.qca.txt", skeleton="BODY_25B", fps=60)
    assert (
        np.median(distances_mm(limbs_m(result.points), reference_limbs_m(trial / "reference/points.trc")))
        <= 20
    )
    offsets_s = result.summary["offsets_s"]
    late_frames = {name: 60 * (seconds - offsets_s["cam02"]) for name, seconds in offsets_s.items()}
    assert late_frames == pytest.approx({name: 7 * (name == cut) for name in offsets_s}, abs=1)


def test_recordings_of_one_length_can_still_be_two_frames_apart(data, tmp_path):
    trial = data / "motion/balancing"
    keypoints = unpack_openpose(trial, tmp_path)
    for folder in keypoints.iterdir():
        files = sorted(folder.iterdir())
        for file in [] if folder.name == "cam04_json" else files[-2:]:
            file.unlink()
    start_later(keypoints / "cam04_json", 2)
    result = rig.replay(keypoints, trial / "Calib.qca.txt", skeleton="body-25b", fps=60)
    assert [60 * s for s in result.summary["offsets_s"].values()] == pytest.approx([0, 0, 0, 2], abs=0.5)


def test_two_real_people_each_get_their_own_points_throughout(data, tmp_path):
    trial = data / "motion/two-people"
    keypoints = unpack_openpose(trial, tmp_path)
    results = rig.replay_people(
        keypoints, trial / "Calib.qca.txt", tmp_path / "R", skeleton="body-25b", fps=60, people=2
    )
    assert [result.folder.name for result in results] == ["person1", "person2"]
    references_m = [reference_limbs_m(path) for path in sorted(trial.glob("reference/*.trc"))]
    worst_mm = [
        [distances_mm(limbs_m(r.points), m).mean(axis=1).max() for m in references_m] for r in results
    ]
    assert sorted(np.argmin(worst_mm, axis=1)) == [0, 1]
    assert np.min(worst_mm, axis=1).max() < 60


def test_25_unnamed_points_ask_for_the_skeleton_and_no_rate_for_fps(data, tmp_path):
    trial = data / "motion/standing"
    keypoints = unpack_openpose(trial, tmp_path)
    with pytest.raises(rig.InputError, match="--skeleton body-25 or --skeleton body-25b"):
        rig.replay(keypoints, trial / "Calib.qca.txt", fps=60)
    with pytest.raises(rig.InputError, match="--fps"):
        rig.replay(keypoints, trial / "Calib.qca.txt", skeleton="body-25b")
    assert (
        rig.replay(keypoints, trial / "Calib.qca.txt", skeleton="body-25b", fps=60)
        .points.notna()
        .any(axis=None)
    )


def test_a_mouse_gets_its_own_points_and_no_angles(data, tmp_path):
    trial = data / "boards/mouse-rig"
    result = rig.replay(trial, trial / "calibration.toml", tmp_path / "R")
    assert result.points[["Nose_x", "TailTip_z", "Shoulder_left_y"]].notna().mean().min() > 0.9
    assert list(result.angles) == ["time_s"]
    assert len(result.summary["cameras"]) == 4


def turned(calibration, name, degrees):
    turn = cv2.Rodrigues(np.radians([0.0, degrees, 0]))[0]
    camera = replace(
        calibration[name],
        rotation=turn @ calibration[name].rotation,
        translation_m=turn @ calibration[name].translation_m,
    )
    return replace(calibration, cameras=tuple(camera if own.name == name else own for own in calibration))


@pytest.mark.parametrize("degrees", [3, 15])
def test_a_moved_camera_is_named_and_left_out(tmp_path, degrees):
    result = rig.replay(write_trial(tmp_path), turned(surround(4), "cam2", degrees), fps=30)
    assert result.summary["cameras"] == ["cam1", "cam3", "cam4"]
    assert "cam2 was left out" in result.summary["notes"][0]
    assert (
        distances_mm(
            result.source.xyz_m[:, result.source.joints.index("nose")], wandering(TIME_S)[:, 0]
        ).max()
        < 15
    )


def test_a_moved_camera_with_too_few_others_refuses_the_trial(tmp_path):
    pair = surround(2, arc_deg=90)
    rolled = replace(pair["cam2"], translation_m=pair["cam2"].translation_m + np.array([0, 0.2, 0]))
    with pytest.raises(rig.RigError, match="has moved"):
        rig.replay(write_trial(tmp_path, rig=pair), replace(pair, cameras=(pair["cam1"], rolled)), fps=30)


@pytest.fixture(scope="module")
def balancing(data, tmp_path_factory):
    trial = data / "motion/balancing"
    keypoints = unpack_openpose(trial, tmp_path_factory.mktemp("balancing"))
    calibration = rig.read_calibration(trial / "Calib.qca.txt")
    return partial(rig.replay, keypoints, calibration=calibration, skeleton="body-25b", fps=60), calibration


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ("2134", "cam01 and cam02 fit"),
        ("3214", "cam01 and cam03 fit"),
        ("2143", "cam01=cam01,cam02=cam02,cam03"),
    ],
)
def test_cameras_under_each_others_names_refuse_the_trial(balancing, order, message):
    replay, _ = balancing
    with pytest.raises(rig.RigError, match=message):
        replay(map={f"cam0{i}": f"cam0{other}" for i, other in enumerate(order, start=1)})


def test_a_body_whose_limbs_keep_changing_their_length_refuses_the_trial(tmp_path):
    swelling_m = wandering(TIME_S) * (1 + 0.2 * np.sin(2 * np.pi * TIME_S))[:, None, None]
    with pytest.raises(rig.RigError, match="changing their length"):
        rig.replay(write_trial(tmp_path, swelling_m), fps=30)


def test_aniposelibs_second_opinion_is_no_second_calibration(tmp_path):
    shutil.copy(write_trial(tmp_path) / "calibration.toml", tmp_path / "calibration-aniposelib.toml")
    assert (
        open_for_replay(only_trial(tmp_path), ReplayOptions()).cameras.file == tmp_path / "calibration.toml"
    )


def test_two_exchanged_cameras_of_many_are_named(tmp_path):
    with pytest.raises(rig.RigError, match="cam10 and cam11 fit"):
        rig.replay(write_trial(tmp_path, rig=surround(12)), fps=30, map={"cam10": "cam11", "cam11": "cam10"})


def test_32_people_are_each_measured(tmp_path):
    people_m = [wandering(TIME_S[:8], i) + 0.45 * np.array([i % 6 - 2.5, i // 6 - 2.5, 0]) for i in range(32)]
    trial = write_trial(tmp_path, *people_m, rig=surround(6))
    results = rig.replay_people(trial, fps=30, people=32, offsets_s={"*": 0})
    noses_m = np.array([own.points[["nose_x", "nose_y", "nose_z"]].median() for own in results])
    apart_mm = distances_mm(noses_m[:, None], np.median(np.array(people_m)[:, :, 0], axis=1))
    assert sorted(apart_mm.argmin(axis=1)) == list(range(32))
    assert apart_mm.min(axis=1).max() < 10


def test_two_cameras_of_four_are_no_majority(balancing):
    replay, calibration = balancing
    with pytest.raises(rig.RigError, match="too few cameras"):
        replay(calibration=turned(turned(calibration, "cam01", 5), "cam02", -5))


def test_a_bystander_whom_both_of_two_cameras_see_is_still_outside(balancing):
    replay, _ = balancing
    assert replay(map={"cam03": "", "cam04": ""}).points["left_hip_x"].median() == pytest.approx(-1, abs=0.3)


@pytest.mark.parametrize("unit", ["cm", "mm"])
def test_a_body_of_impossible_size_is_an_error(tmp_path, unit):
    with pytest.raises(rig.InputError, match=r"thigh.*--unit"):
        rig.replay(write_trial(tmp_path), fps=30, unit=unit)


def test_two_people_inside_are_shown_and_asked_about(tmp_path):
    patient_m, therapist_m = wandering(TIME_S), wandering(TIME_S, 1) + np.array([0.6, 0.3, 0])
    trial, out = write_trial(tmp_path / "t", therapist_m, patient_m), tmp_path / "R"
    with pytest.raises(rig.InputError, match=r"(?s)person 1.*person 2.*--person N.*who-is-who") as asked:
        rig.replay(trial, out=out, fps=30)
    assert str(asked.value.problem) == str(asked.value)
    assert cv2.imread(str(out / "who-is-who.jpg")) is not None
    assert not (out / "angles.csv").exists()
    noses_m = rig.replay(trial, out=out, fps=30, person=2).points[["nose_x", "nose_y", "nose_z"]]
    assert distances_mm(noses_m, therapist_m[:, 0]).max() < 15


def test_the_results_say_when_the_subject_is_known_again_only_by_build(tmp_path):
    path_m = wandering(np.arange(150) / 30)
    path_m[40:120] = np.nan
    (note,) = rig.replay(write_trial(tmp_path, path_m), fps=30).summary["notes"]
    assert "out of view from 1.3 to 4.0 s" in note


def test_a_stray_frame_number_is_named_rather_than_filled_up_to(tmp_path):
    folder = write_trial(tmp_path) / "keypoints/cam2_json"
    shutil.copy(min(folder.iterdir()), folder / "copy_20261231120000.json")
    with pytest.raises(rig.InputError, match=r"cam2 has only 31 frames.*after the first 30.*stray file"):
        rig.replay(tmp_path, fps=30)


def test_what_was_wrong_while_recording_is_in_the_results(tmp_path):
    (write_trial(tmp_path) / "trial.toml").write_text('warnings = ["cam2 has moved."]')
    assert rig.replay(tmp_path, fps=30).summary["notes"] == ["While recording: cam2 has moved."]


def test_a_lone_bystander_is_not_measured_unasked(tmp_path):
    trial = write_trial(tmp_path, wandering(TIME_S) + np.array([4.2, 0, 0]), rig=surround(6))
    with pytest.raises(rig.InputError, match="Nobody is inside the rig"):
        rig.replay(trial, fps=30)


def test_a_standing_trial_gives_zero(tmp_path):
    bent_m = np.repeat(body.pose({"knee_flexion_l": 8})[None], 30, axis=0) + np.array([0, 0, 0.95])
    standing = write_trial(tmp_path / "standing", bent_m)
    result = rig.replay(write_trial(tmp_path / "again", bent_m), fps=30, neutral=standing)
    assert result.angles["knee_flexion_l"].mean() == pytest.approx(0, abs=0.5)


def test_a_standing_trials_old_results_give_zero_only_if_they_are_named(tmp_path):
    def bent(degrees):
        return np.repeat(body.pose({"knee_flexion_l": degrees})[None], 30, axis=0) + np.array([0, 0, 0.95])

    standing, trial = write_trial(tmp_path / "standing", bent(8)), write_trial(tmp_path / "t", bent(20))
    rig.replay(write_trial(tmp_path / "old", bent(15)), out=standing / "results", fps=30)
    for neutral, expected in ((standing, 12), (standing / "results", 5)):
        knee = rig.replay(trial, fps=30, neutral=neutral).angles["knee_flexion_l"]
        assert knee.mean() == pytest.approx(expected, abs=0.5)


def test_cameras_whose_keypoints_are_gone_are_named_and_never_leave_one_camera_unasked(tmp_path):
    trial = write_trial(tmp_path / "study/t")

    def empty(*cameras):
        for file in [file for camera in cameras for file in trial.glob(f"keypoints/{camera}_json/*")]:
            file.unlink()

    empty("cam2")
    notes = rig.replay(trial, fps=30).summary["notes"]
    assert notes == ["Measured with 3 of the calibration's 4 cameras, without cam2."]
    empty("cam3", "cam4")
    with pytest.raises(rig.InputError, match=r"only for cam1.*--camera cam1"):
        rig.replay(trial, fps=30)
    empty("cam1")
    with pytest.raises(rig.InputError, match=r"cam1_json.*are empty"):
        rig.replay(trial.parent, fps=30)


@pytest.fixture(scope="module")
def filmed_trial(tmp_path_factory):
    trial = tmp_path_factory.mktemp("filmed")
    for index in range(3):
        camera = SimulatedCamera("person", index, 3, Timing())
        with av.open(trial / f"{camera.name}.mp4", "w") as container:
            video = container.add_stream("libx264", 30, {"crf": "12", "preset": "ultrafast"})
            video.codec_context.width, video.codec_context.height = camera.size
            for picture in map(camera.picture_at, TIME_S[:20]):
                container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            container.mux(video.encode())
    rig.write_calibration(trial / "calibration.toml", surround(3))
    return trial


def test_the_model_runs_again_only_for_a_video_that_changed(filmed_trial, tmp_path, monkeypatch):
    trial, out = shutil.copytree(filmed_trial, tmp_path / "t"), tmp_path / "R"
    with pytest.raises(rig.InputError, match="no person 2"):
        rig.replay(trial, out=out, model="coloured-joints", person=2)
    asked, find = [], pose.find_keypoints
    monkeypatch.setattr(
        pose, "find_keypoints", lambda videos, *rest: asked.extend(videos) or find(videos, *rest)
    )
    kept = rig.replay(trial, out=out, model="coloured-joints", person=1)
    assert asked == []
    with (trial / "cam2.mp4").open("ab") as video:
        video.write(b"\0\0\0\x08free")
    again = rig.replay(trial, out=out, model="coloured-joints")
    assert [video.name for video in asked] == ["cam2"]
    pd.testing.assert_frame_equal(again.angles, kept.angles)


@pytest.mark.long
def test_the_overlay_has_a_frame_a_row_and_changes_no_number(filmed_trial, tmp_path):
    for name, overlay in (("plain", False), ("drawn", True)):
        rig.replay(filmed_trial, out=tmp_path / name, model="coloured-joints", overlay=overlay)
    with av.open(tmp_path / "drawn/overlay.mp4") as container:
        assert sum(1 for _ in container.decode(video=0)) == 20
    assert (tmp_path / "plain/angles.csv").read_bytes() == (tmp_path / "drawn/angles.csv").read_bytes()


def test_a_given_rate_overrules_a_videos_own_aloud_but_never_a_shared_clock(filmed_trial, tmp_path):
    trial = shutil.copytree(filmed_trial, tmp_path / "t")

    result = rig.replay(trial, model="coloured-joints", fps=120)
    assert rate_of(result.time_s) == pytest.approx(120)
    assert result.summary["notes"] == ["The videos say 30 frames a second, but were taken as 120, by --fps."]
    rows = (f"{camera},{frame / 25}" for frame in range(20) for camera in (1, 2, 3))
    (trial / "timestamps.csv").write_text("\n".join(["cam_id,frame_time", *rows]))
    plan = open_for_replay(only_trial(trial), ReplayOptions(fps=120))
    assert (rate_of(plan.videos.recordings["cam1"].time_s), plan.notes) == (pytest.approx(25), ())


def test_a_visit_measures_a_trial_with_the_labs_own_model(filmed_trial, tmp_path, run_rig):
    (tmp_path / "rig.toml").write_text('model = "coloured-joints"')
    done = run_rig("visit", filmed_trial, "--label", f"{filmed_trial.name}=squat:both", cwd=tmp_path)
    assert "Model: coloured-joints" in done.stderr


def test_an_unreadable_video_can_be_left_out(filmed_trial, tmp_path):
    trial = shutil.copytree(filmed_trial, tmp_path / "t")
    (trial / "cam3.mp4").write_bytes(b"")
    summary = rig.replay(trial, model="coloured-joints", map={"cam3": ""}).summary
    assert (summary["cameras"], summary["notes"][0]) == (
        ["cam1", "cam2"],
        "Recordings that were left out: cam3.",
    )


def test_a_camera_that_was_cut_short_is_named_in_the_results(tmp_path):
    for file in sorted(write_trial(tmp_path).glob("keypoints/cam2_json/*"))[12:]:
        file.unlink()
    (note,) = rig.replay(tmp_path, fps=30, offsets_s={"*": 0}).summary["notes"]
    assert note.endswith("measured frames: cam2 40%.")


def test_a_lone_video_gives_image_plane_angles_with_no_calibration(filmed_trial):
    result = rig.replay(filmed_trial / "cam1.mp4", model="coloured-joints")
    assert set(result.refusals["hip_rotation_l"]) == {"not_observable"}
    assert list(result.points) == ["time_s"]


def test_live_angles_are_the_figures_at_one_instant_or_refused(tmp_path):
    true = surround(3).with_timings(Timing(seconds, sweep_s=(0, 0.03)) for seconds in (0, 0.07, 0.03))
    rig.write_calibration(tmp_path / "calibration.toml", true)
    cameras = [SimulatedCamera("person", index, 3, camera.timing) for index, camera in enumerate(true)]
    live = LiveAngles(tmp_path / "calibration.toml", true.names, [c.size for c in cameras], "coloured-joints")
    assert live.latencies_s == {"cam1": 0, "cam2": 0.07, "cam3": 0.03}
    # The frames that were exposed nearest to each other are still up to a frame apart.
    for at_s in 0.4, 0.5:
        stamps_s = at_s + np.array([0, 0.07 + 0.03, 0.03 + 0.015])
        moment = live.measure([c.picture_at(s) for c, s in zip(cameras, stamps_s, strict=True)], stamps_s)
    assert np.nanmax(np.linalg.norm(moment.xyz_m - body.exercise(np.array([0.485]))[0], axis=-1)) < 0.008
    assert moment.angles["knee_flexion_l"] == pytest.approx(5 + 90 * np.sin(np.pi * 0.485 / 2) ** 2, abs=1)
    assert live.measure([None] * 3, [0] * 3).angles["knee_flexion_l"] == "too_few_views"


def test_live_angles_are_refused_once_two_cameras_have_changed_places(tmp_path):
    cameras = [SimulatedCamera("person", index, 4) for index in range(4)]
    rig.write_calibration(tmp_path / "calibration.toml", surround(4))
    names, sizes = ["cam2", "cam1", "cam3", "cam4"], [camera.size for camera in cameras]
    live = LiveAngles(tmp_path / "calibration.toml", names, sizes, "coloured-joints")
    *_, moment = (
        live.measure([camera.picture_at(at_s) for camera in cameras], [at_s] * 4) for at_s in (0.8, 0.9, 1.0)
    )
    assert all(isinstance(reading, str) for reading in moment.angles.values())
    assert "cam1 and cam2" in moment.notes[0].text


def test_a_span_is_measured_alone_and_keeps_the_trials_times(tmp_path):
    whole = rig.replay(write_trial(tmp_path), fps=30, cutoff_hz=0)
    part = rig.read_results(
        rig.replay(tmp_path, None, tmp_path / "R", fps=30, cutoff_hz=0, start_s=0.5).folder
    )
    columns = ["time_s", "knee_flexion_l"]
    np.testing.assert_allclose(part.angles[columns], whole.angles[columns][15:], atol=0.5)
    with pytest.raises(rig.InputError, match=r"runs from 0\.00 to 0\.97 s"):
        rig.replay(tmp_path, fps=30, start_s=2)


def test_repetitions_need_no_folder_and_their_exercise_file_is_an_input(tmp_path):
    trial = write_trial(tmp_path / "t", body.exercise(np.arange(60) / 15), rate_hz=15)
    summaries = []
    for travel in (20, 170):
        signal = f'[[signal]]\nangle = "knee_flexion"\nleast_travel = {travel}'
        (tmp_path / "dip.toml").write_text(f'name = "dip"\n{signal}')
        summaries.append(rig.replay(trial, fps=15, labels={"movement": "dip"}).summary)
    assert [bool(summary["repetitions"]["count"]) for summary in summaries] == [True, False]
    assert summaries[0]["inputs"]["exercise"] != summaries[1]["inputs"]["exercise"]


def test_what_is_on_record_of_a_trial_holds_unless_a_flag_overrules_it(tmp_path):
    (write_trial(tmp_path) / "trial.toml").write_text('[labels]\nsubject = "P1"\nside = "left"')
    amend(tmp_path, {"subject": "P2"}, start_s=0.5)
    result = rig.replay(tmp_path, fps=30)
    assert (result.summary["labels"], len(result.time_s)) == ({"subject": "P2", "side": "left"}, 15)
    assert len(rig.replay(tmp_path, fps=30, start_s=0).time_s) == 30


def test_a_damaged_video_is_named_in_the_results_every_time(filmed_trial, tmp_path):
    trial = shutil.copytree(filmed_trial, tmp_path / "t")
    content = bytearray((trial / "cam2.mp4").read_bytes())
    middle = len(content) * 3 // 4
    content[middle : middle + len(content) // 8] = bytes(len(content) // 8)
    (trial / "cam2.mp4").write_bytes(content)
    first, again = (rig.replay(trial, out=tmp_path / "R", model="coloured-joints").summary for _ in range(2))
    assert any(note.startswith("cam2.mp4") and "damaged" in note for note in first["notes"])
    assert again["notes"] == first["notes"]


@pytest.mark.parametrize("camera", [None, "cam1"])
def test_keypoints_given_a_hundred_times_their_rate_are_refused(tmp_path, camera):
    with pytest.raises(rig.InputError, match=r"At 3000 frames a second .* faster than anybody can"):
        rig.replay(write_trial(tmp_path), fps=3000, camera=camera)
