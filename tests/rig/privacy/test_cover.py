"""Drawn scenes, in which a head is the only thing that is pure red."""

import cv2
import numpy as np
import pytest

import capture
from rig.anatomy import skeleton_of
from rig.model.motion import Keypoints
from rig.pipeline.export.videos import write_covered_videos
from rig.pose.model import Region
from rig.privacy.background import coarse
from rig.privacy.cover import FollowedPeople, HeadCover
from rig.progress import silent
from rig.report.video_file import write_video

SIZE, FRAMES = (480, 360), 30
BODY = {"nose": (8, -88), "shoulder": (20, -64), "hip": (12, -6), "knee": (12, 43), "ankle": (12, 92)}
JOINTS = ("nose", *(f"{side}_{part}" for part in list(BODY)[1:] for side in ("left", "right")))
POSE = np.array([np.multiply(BODY[j.split("_")[-1]], (-1 if "right" in j else 1, 1)) for j in JOINTS], float)
SKELETON = skeleton_of(JOINTS)
ROOM = cv2.resize(np.random.default_rng(0).integers(60, 110, (9, 12, 3), np.uint8), SIZE)
WALKER = np.column_stack([np.linspace(100, 250, FRAMES), np.full(FRAMES, 200)])


def drawn(*places):
    picture = ROOM.copy()
    for place in places:
        for a, b in SKELETON.segments:
            cv2.line(picture, *(POSE[[a, b]] + place).astype(int).tolist(), (255, 200, 0), 12)
        cv2.circle(picture, np.add(place, (0, -88)).astype(int).tolist(), 13, (0, 0, 255), cv2.FILLED)
    return picture


def covered(pictures, pixels, found_px=None):
    seen = np.isfinite(pixels).any(axis=(1, 2))
    view = Keypoints(SKELETON, np.arange(FRAMES) / 30, np.flatnonzero(seen), pixels[seen])
    people = FollowedPeople(view, SIZE)
    samples = {frame: coarse(pictures[frame], people.grid) for frame in people.samples(10)}
    cover = HeadCover(people, people.background(samples), samples, found_px or {})
    return np.array([cover.covered(frame, picture) for frame, picture in enumerate(pictures)])


def head_shows(pictures):
    return ((pictures[..., 2] > 180) & (pictures[..., 0] < 30)).any()


def test_a_followed_persons_head_is_covered_and_their_legs_and_the_room_are_not():
    before = np.array([drawn(place) for place in WALKER])
    after = covered(before, POSE + WALKER[:, None])
    assert head_shows(before) and not head_shows(after)
    assert (after[:, 200:] == before[:, 200:]).all() and (after != before).any(axis=-1).mean() < 0.03


@pytest.mark.parametrize(
    "lost",
    [np.s_[10:22], np.s_[:, :1], np.s_[5:, :5], np.arange(FRAMES) != 11],
    ids=["for some frames", "the face", "all but the legs", "in all frames but one"],
)
@pytest.mark.parametrize("path", [WALKER, WALKER[[0] * FRAMES]], ids=["walking", "standing"])
def test_more_is_covered_where_the_keypoints_are_lost(lost, path):
    pixels = POSE + path[:, None]
    pixels[lost] = np.nan
    assert not head_shows(covered([drawn(place) for place in path], pixels))


def test_a_head_that_the_keypoints_misplace_is_covered():
    pixels = POSE + WALKER[:, None]
    pixels[8:24, 0] += (0, 110)
    assert not head_shows(covered([drawn(place) for place in WALKER], pixels))


def test_someone_whom_nothing_detects_is_covered_while_they_lean_half_into_view():
    pictures = [drawn(place, *[(485, 330)] * (20 < frame < 25)) for frame, place in enumerate(WALKER)]
    assert not head_shows(covered(pictures, POSE + WALKER[:, None]))


def test_a_still_bystander_who_is_found_once_is_covered_throughout():
    pictures, pixels = [drawn(place, (400, 150)) for place in WALKER], POSE + WALKER[:, None]
    assert head_shows(covered(pictures, pixels))
    assert not head_shows(covered(pictures, pixels, {13: np.array([[400.0, 62, 24]])}))


def test_a_bystanders_head_stays_covered_where_a_misplaced_limb_passes_before_it():
    pictures, pixels = [drawn((200, 320), place) for place in WALKER], POSE + WALKER[:, None]
    pixels[:, 1:, 0] += 8
    assert not head_shows(covered(pictures, pixels, {0: np.array([[200.0, 232, 30]])}))


def test_a_change_of_exposure_leaves_the_rest_of_the_room_in_sight():
    before = np.array([drawn(place) for place in WALKER])
    before[21:] //= 2
    after = covered(before, POSE + WALKER[:, None])
    assert (after[:, :, 320:] == before[:, :, 320:]).all()


def test_with_nobody_placed_everything_is_covered():
    after = covered([drawn(place) for place in WALKER], np.full((FRAMES, len(JOINTS), 2), np.nan))
    assert np.ptp(after) == 0


def test_a_passer_by_in_a_dark_video_is_covered():
    before = np.array([drawn(p, *[(400, 150)] * (frame > 20)) for frame, p in enumerate(WALKER)]) // 12
    after = covered(before, POSE + WALKER[:, None])
    assert head_shows(before * 12) and not head_shows(np.where(after == 128, 0, after) * 12)


def test_a_head_just_beside_a_followed_persons_leg_is_covered_with_the_rest_of_its_body():
    path = WALKER[[0] * FRAMES]
    pictures = [drawn(place) for place in path]
    for picture in pictures[22:]:
        cv2.polylines(picture, [np.array([(125, 228), (125, 243), (175, 243)])], False, (0, 255, 0), 6)
        cv2.circle(picture, (125, 222), 4, (0, 0, 255), cv2.FILLED)
    assert not head_shows(covered(pictures, POSE + path[:, None]))


class RedHeads:
    """A pose model that finds a red head, but none of its joints."""

    def detect(self, picture, _):
        y, x = np.nonzero((picture[..., 2] > 180) & (picture[..., 0] < 30) & (picture[..., 1] < 30))
        return [Region(np.array([x.mean(), y.mean() + 60]), 200.0)] if len(x) and np.ptp(x) < 40 else []

    def estimate(self, crops):
        return [None] * len(crops)


def test_someone_who_stands_still_twice_but_in_no_searched_frame_is_covered(tmp_path):
    there = [0 < frame < 13 or 17 < frame < FRAMES - 1 for frame in range(FRAMES)]
    pictures = [drawn(place, *[(420, 150)] * shown) for place, shown in zip(WALKER, there, strict=True)]
    view = Keypoints(SKELETON, np.arange(FRAMES) / 30, np.arange(FRAMES), POSE + WALKER[:, None])
    write_video(tmp_path / "cam1.mp4", pictures, view.time_s)
    videos = capture.open_trial(tmp_path / "cam1.mp4").recordings
    write_covered_videos(tmp_path / "out", videos, {"cam1": view}, RedHeads(), silent)
    after = capture.open_trial(tmp_path / "out/cam1.mp4").recordings["cam1"]
    assert not head_shows(np.array([picture for _, picture in after.frames("bgr")]))
