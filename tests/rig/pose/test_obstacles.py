"""One person, of whom an obstacle hides a part for a while."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from capture import open_trial
from rig.anatomy import built_in_skeletons
from rig.pose.inference import find_keypoints
from rig.pose.rtmpose import RTMPose
from rig.simulate import body
from rig.simulate.rigs import surround
from rig.store.weights import find_weights
from rig.tracking.subjects import subjects_in_picture

JOINTS = built_in_skeletons()["halpe-26"].joints
CAMERA = surround(4, size=(480, 360), radius_m=2.6).cameras[0]


@dataclass
class Video:
    pictures: list
    rate_hz: float
    obstacle: tuple = (slice(0), slice(0))
    """The rows and columns that are painted over."""
    hidden: range = range(0)
    """The frames in which they are."""

    @property
    def time_s(self):
        return np.arange(len(self.pictures)) / self.rate_hz

    @property
    def size(self):
        return self.pictures[0].shape[1::-1]

    def frames(self, colour, threaded):
        for index, picture in enumerate(self.pictures):
            if index in self.hidden:
                picture = picture.copy()
                picture[self.obstacle] = (0, 90, 0)
            yield index, picture


class Detector:
    """A box about the joints that show, with the margin of a body's outline."""

    size = (160, 160)

    def __call__(self, pictures, singly):
        x, y, width, height = cv2.boundingRect(np.uint8(pictures[0, ..., 2] > 120))
        return [np.array([[[x - 2, y - 2, x + width + 2, y + height + 2, width > 0]]], np.float32)]


class Pose:
    """Sees a joint only if it shows in the crop. Like the real one, it gives the others a faint place too."""

    size, device = (96, 128), "cpu"

    def __init__(self, guesses):
        self._guesses, self._random = guesses, np.random.default_rng(0)

    def __call__(self, crops):
        across, down = (np.zeros((len(crops), len(JOINTS), 2 * side), np.float32) for side in self.size)
        colours = np.rint(crops * (58.395, 57.12, 57.375) + (123.675, 116.28, 103.53))
        for crop, joint in np.ndindex(across.shape[:2]):
            spot = np.argwhere((colours[crop, ..., 0] == 255) & (colours[crop, ..., 2] == 10 * joint))
            guess = self._random.uniform(0, 95, 2) if self._guesses == "anywhere" else (0, 0)
            y, x = spot.mean(axis=0) if len(spot) else guess
            across[crop, joint, round(2 * x)] = down[crop, joint, round(2 * y)] = 0.9 if len(spot) else 0.1
        return [across, down]


@pytest.fixture(scope="module")
def figure():
    """Five seconds of pictures in which each joint is a spot of its own colour, and those spots' pixels."""
    xyz_m = body.exercise(2 + np.arange(75) / 500)
    at = dict(zip(body.JOINTS, xyz_m.swapaxes(0, 1), strict=True))
    at |= {name: at["nose"] + (0, 0.08 * (n - 1.5), 0.07) for n, name in enumerate(JOINTS[1:5])}
    at |= {f"{side}_small_toe": at[f"{side}_big_toe"] + (0, 0, 0.08) for side in ("left", "right")}
    at |= {"head": at["nose"] + (0, 0, 0.16), "neck": at["nose"] - (0, 0, 0.15)}
    at["mid_hip"] = (at["left_hip"] + at["right_hip"]) / 2
    pixels = CAMERA.project(np.stack([at[name] for name in JOINTS], axis=1))
    pictures = [np.zeros((360, 480, 3), np.uint8) for _ in pixels]
    for picture, spots in zip(pictures, pixels, strict=True):
        for joint, spot in enumerate(spots):
            cv2.circle(picture, np.rint(spot).astype(int), 4, (10 * joint, 0, 255), cv2.FILLED)
    return pictures, pixels


@pytest.mark.parametrize("guesses", ["anywhere", "in a corner"])
@pytest.mark.parametrize("hidden", [range(15, 30), range(30)], ids=["meanwhile", "from the start"])
@pytest.mark.parametrize("part", ["feet", "legs", "head"])
def test_a_crop_takes_in_the_whole_body_again_as_soon_as_it_shows(figure, part, hidden, guesses):
    pictures, pixels = figure
    below_knees, below_hips, below_neck = (
        int(np.median(pixels[:, JOINTS.index(joint), 1])) + 12 for joint in ("left_knee", "mid_hip", "neck")
    )
    rows = {"feet": slice(below_knees, None), "legs": slice(below_hips, None), "head": slice(below_neck)}[
        part
    ]
    video = Video(pictures, 15, (rows, slice(None)), hidden)
    (found,) = find_keypoints([video], RTMPose(Detector(), Pose(guesses)), [0.0])
    assert found.frame.tolist() == list(range(len(pictures)))
    seen = np.isfinite(found.pixels[..., 0])
    assert seen[hidden].mean() < 0.85
    # A spot may lie behind another.
    assert seen[hidden.stop + 1 :].mean(axis=1).min() > 0.85
    assert np.nanmedian(np.linalg.norm(found.pixels - pixels, axis=-1)) < 2


def test_a_crop_that_cant_grow_is_replaced_by_the_detectors_and_makes_no_second_person(figure, monkeypatch):
    """As with another package's model, which may box only the joints that it sees."""
    monkeypatch.setattr("rig.pose.rtmpose.room_for_body", lambda p, _: (np.nanmin(p, 0), np.nanmax(p, 0)))
    pictures, pixels = figure
    below_hips = slice(int(pixels[0, JOINTS.index("mid_hip"), 1]) + 12, None)
    video = Video(pictures, 15, (below_hips, slice(None)), range(15, 30))
    (found,) = find_keypoints([video], RTMPose(Detector(), Pose("anywhere")), [0.0])
    assert found.frame.tolist() == list(range(len(pictures)))
    assert np.isfinite(found.pixels[40:, :, 0]).mean(axis=1).min() > 0.85


@pytest.mark.long
def test_blazepose_follows_one_whole_person_after_an_obstacle(data):
    model, recording = (
        find_weights(data / "models/blazepose").load("cpu"),
        open_trial(data / "motion/balancing"),
    )
    pictures = [
        cv2.resize(picture, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
        for _, picture in recording.recordings["cam03"].frames("bgr", np.arange(0, 72, 3))
    ]

    def subject(*obstacle):
        (found,) = find_keypoints([Video(pictures, 8, *obstacle)], model, [None])
        (pixels,), others = subjects_in_picture(found)
        assert not others
        return pixels

    clear = subject()
    top, height = np.nanmin(clear[..., 1]), np.nanmax(clear[..., 1]) - np.nanmin(clear[..., 1])
    for first, last in ((0.75, 2), (0.5, 2), (-0.2, 0.25)):
        rows = slice(max(0, int(top + first * height)), int(top + last * height))
        apart = np.linalg.norm(subject((rows, slice(None)), range(6, 14)) - clear, axis=-1) / height
        assert (apart[16:] < 0.05).mean() > 0.85
