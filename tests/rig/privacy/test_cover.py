"""Drawn scenes, in which a head is the only thing that is pure red."""

import cv2
import numpy as np
import pytest

from rig.anatomy import skeleton_of
from rig.model.motion import Keypoints
from rig.privacy.cover import FollowedPeople, HeadCover, coarse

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
    cover = HeadCover(people, samples, found_px or {})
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


def test_a_change_of_exposure_leaves_the_rest_of_the_room_in_sight():
    before = np.array([drawn(place) for place in WALKER])
    before[21:] //= 2
    after = covered(before, POSE + WALKER[:, None])
    assert (after[:, :, 320:] == before[:, :, 320:]).all()


def test_with_nobody_placed_everything_is_covered():
    after = covered([drawn(place) for place in WALKER], np.full((FRAMES, len(JOINTS), 2), np.nan))
    assert np.ptp(after) == 0
