import numpy as np
import pytest

from rig.errors import InputError
from rig.formats.calibration import write_calibration
from rig.pipeline.footage import open_footage, shows_a_board
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.progress import silent
from rig.simulate.filming import SimulatedCamera
from rig.simulate.rigs import surround
from rig.store.studies import find_study
from rig.store.trials import find_trials, only_trial
from tests.capture.test_speed import add_user_data, box
from tests.capture.tools import write_device_video
from tests.rig.scenes import filmed, wandering, write_openpose

CARD = "DCIM/100GOPRO"


def film(path, at=None, seconds=3, **options):
    """At 2 Hz, with its date `at` this time of day, and with what else a GoPro writes beside it."""
    tags = {"creation_time": f"2025-03-01T{at}Z"} if at else {}
    write_device_video(path, np.arange(2 * seconds) / 2, tags, **options)
    path.with_name(f"GL{path.stem[2:]}.LRV").write_bytes(path.read_bytes())
    path.with_suffix(".THM").touch()
    return path


def takes(folder):
    return {
        t.name: str(t.fault or "") or {c: v.stem for c, v in t.videos.items()} for t in find_trials(folder)
    }


@pytest.mark.parametrize(
    ("left", "right"),
    [(f"left/{CARD}", f"right/{CARD}"), ("cam1", "cam2"), ("videos/A/100GOPRO", "videos/B/DCIM/101GOPRO")],
)
def test_takes_are_matched_by_their_dates_though_a_clock_is_wrong_and_a_camera_missed_one(
    tmp_path, caplog, left, right
):
    for name, at in (
        ("GX010007", "10:00:00"),
        ("GX010008", "10:01:00"),
        ("GH010009", "10:05:00"),
        ("GH020009", "10:05:00"),
    ):
        film(tmp_path / left / f"{name}.MP4", at)
    film(tmp_path / right / "GOPR0007.MP4", "03:01:01")
    film(tmp_path / right / "GOPR0008.MP4", "03:05:00", seconds=7)
    a, b = (place.removeprefix("videos/").split("/")[0] for place in (left, right))
    assert takes(tmp_path) == {
        f"{a}-GX010008": {a: "GX010008", b: "GOPR0007"},
        f"{a}-GH010009": {a: "GH010009", b: "GOPR0008"},
    }
    assert "GX010007.MP4, so it is left out" in caplog.text
    take = only_trial(tmp_path / f"{a}-GH010009")
    assert take.results == tmp_path / "results" / take.name
    videos = open_for_replay(take, ReplayOptions(), calibrated=False).videos
    assert [len(video) for video in videos.recordings.values()] == [12, 14]


def test_timecodes_match_takes_and_so_does_their_order_where_nothing_else_tells(tmp_path):
    for camera, minutes in ("cam1", [1, 2, 9]), ("cam2", [2, 9]):
        for number, minute in enumerate(minutes):
            film(tmp_path / f"timed/{camera}/GX01000{number}.MP4", timecode=f"10:0{minute}:00:01")
            film(tmp_path / f"untimed/{camera}/GX01000{number}.MP4")
    assert [take["cam2"] for take in takes(tmp_path / "timed").values()] == ["GX010000", "GX010001"]
    assert "cam1 has 3, cam2 has 2" in takes(tmp_path / "untimed")["untimed"]
    film(tmp_path / "untimed/cam2/GH010002.MP4")
    assert takes(tmp_path / "untimed")["cam1-GX010002"] == {"cam1": "GX010002", "cam2": "GH010002"}
    film(tmp_path / "untimed/cam2/GH010002.MP4", seconds=10)
    assert "don't tell which belong together" in takes(tmp_path / "untimed")["untimed"]


def test_a_file_that_a_flat_battery_left_costs_only_its_own_take(tmp_path, caplog):
    for camera in "cam1", "cam2":
        for number, at in enumerate(["10:00:00", "10:01:00", "10:05:00"]):
            last = film(tmp_path / camera / CARD / f"GX01000{number}.MP4", at)
    last.write_bytes(last.read_bytes()[:500])
    assert list(takes(tmp_path)) == ["cam1-GX010000", "cam1-GX010001"]
    assert "measured without cam2" in caplog.text


def test_the_cards_of_one_camera_hold_takes_and_not_cameras(tmp_path):
    for day in "monday", "tuesday":
        for name in "GX010001", "GX020001", "GX010002":
            add_user_data(film(tmp_path / day / CARD / f"{name}.MP4"), box(b"CAME", b"one camera"))
    assert [list(trial.videos) for trial in find_trials(tmp_path)] == 2 * [["GX010001"], ["GX010002"]]
    assert list(takes(tmp_path / "monday" / CARD)) == ["GX010001", "GX010002"]


def test_each_chapters_keypoints_are_joined_and_every_chapter_is_hashed(tmp_path):
    rig, time_s = surround(2), np.arange(12) / 2
    write_calibration(tmp_path / "calibration.toml", rig)
    seen = {camera.name: filmed(camera, time_s, wandering(time_s)) for camera in rig}
    for camera, view in seen.items():
        for chapter, frames in (1, slice(0, 6)), (2, slice(6, 12)):
            video = film(tmp_path / camera / CARD / f"GX0{chapter}0001.MP4")
            write_openpose(video.with_name(f"{video.stem}_json"), view.during(frames))
    trial = open_for_replay(only_trial(tmp_path), ReplayOptions())
    joined = trial.keypoints(tmp_path / "results", silent)[0]["cam2"]
    assert joined.time_s == pytest.approx(time_s)
    knee = joined.pixels[:, joined.skeleton.joints.index("left_knee")]
    assert knee == pytest.approx(view.pixels[:, view.skeleton.joints.index("left_knee")])
    before = trial.provenance.inputs
    film(video, seconds=2)
    changed = open_for_replay(only_trial(tmp_path), ReplayOptions())
    assert [name for name, digest in changed.provenance.inputs.items() if digest != before[name]] == [
        "video cam2"
    ]
    with pytest.raises(InputError, match=r"more frames than the 4 of GX020001\.MP4"):
        changed.keypoints(tmp_path / "results", silent)


@pytest.mark.parametrize(("evidence", "trials"), [("board", 1), ("people", 2)])
def test_the_take_of_the_board_that_gave_the_calibration_is_no_trial(tmp_path, evidence, trials):
    for camera in "cam1", "cam2":
        film(tmp_path / camera / "GX010001.MP4", "10:00:00")
        film(tmp_path / camera / "GX010002.MP4", "10:01:00")
    metadata = {"evidence": evidence, "made": "2025-03-01T10:00:00+00:00"}
    write_calibration(tmp_path / "calibration.toml", surround(2), metadata=metadata)
    assert [trial.name for trial in find_study([tmp_path])[1]] == ["cam1-GX010001", "cam1-GX010002"][-trials:]


def test_the_take_that_shows_a_board_is_the_one_to_calibrate_with(tmp_path):
    for index, camera in enumerate(["left", "right"]):
        board = [SimulatedCamera("board", index, 6).picture_at(at_s) for at_s in range(6)]
        film(tmp_path / camera / "GX010001.MP4", "10:00:00")
        film(tmp_path / camera / "GX010002.MP4", "10:01:00", pictures=board)
    assert {video.name: video.path.stem for video in open_footage(tmp_path).recordings.values()} == {
        "left": "GX010002",
        "right": "GX010002",
    }
    assert not shows_a_board(tmp_path / "left-GX010001")
    film(tmp_path / "right/GX010002.MP4", "10:01:00")
    with pytest.raises(InputError, match=r"2 takes, and none of them show.*left-GX010001"):
        open_footage(tmp_path)
