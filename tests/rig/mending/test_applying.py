"""Mends on arrays: between a camera's frames, and under another pose model or calibration."""

from dataclasses import replace

import numpy as np
import pytest

from rig.anatomy import skeleton_of
from rig.mending.applying import apply_mends
from rig.mending.doubts import doubtful_spans
from rig.mending.making import exchanging, leaving_out, placing
from rig.model.mends import Film, PersonViews
from rig.simulate import body
from rig.simulate.rigs import surround
from rig.simulate.walk import walk
from tests.rig.planted import KNEE, RATE_HZ, TIME_S, WRONG, squatting

CAMERAS = surround(3, 4.5)


def views_of(xyz_m, late_frames=0.0, noise_px=0.0, seed=0):
    """Each instant lies `late_frames` after one of every camera's frames."""
    pixels = CAMERAS.project(xyz_m)
    pixels += np.random.default_rng(seed).normal(0, noise_px, pixels.shape)
    films = tuple(Film(name, name, np.arange(len(xyz_m)) + late_frames) for name in CAMERAS.names)
    return PersonViews(body.SKELETON, TIME_S, pixels, films, CAMERAS)


@pytest.mark.parametrize("frames", [[20], [18, 19, 20, 21]])
def test_a_joint_placed_in_a_picture_is_moved_to_the_instant_beside_it(frames):
    seen, in_pictures_px = (
        views_of(walk(TIME_S + 0.4 / RATE_HZ), 0.4),
        CAMERAS.project(walk(TIME_S))[0, :, KNEE],
    )
    mends = [placing(seen, [], 0, "left_knee", f, in_pictures_px[f].tolist(), WRONG) for f in frames]
    errors_px = abs(apply_mends(seen, mends).pixels - seen.pixels)[0, frames, KNEE]
    assert errors_px.max() < 0.3 * abs(in_pictures_px - seen.pixels[0, :, KNEE])[frames].max()


def test_key_frames_are_joined_only_within_their_span():
    seen, mends = views_of(squatting()), []
    for frame, span in [(3, None), (8, None), (15, WRONG), (27, WRONG), (20, None)]:
        mends.append(placing(seen, mends, 0, "left_knee", frame, (600.0, 400.0 + (frame == 20) * 9), span))
    mended = apply_mends(seen, mends)
    assert np.flatnonzero(mended.placed[0, :, KNEE]).tolist() == [3, 8, *WRONG]
    assert 400 < mended.pixels[0, 18, KNEE, 1] < 409


@pytest.mark.parametrize("seed", range(3))
def test_another_model_gets_the_mends_by_the_joints_names(seed):
    seen = views_of(squatting(), noise_px=2, seed=seed)
    mends = [
        placing(seen, [], 0, "left_knee", 5, (600.0, 400.0)),
        leaving_out(seen, [1], "left_heel", WRONG),
        exchanging(seen, [], [2], "left_knee", "group", WRONG),
    ]
    kept = [
        i for i in np.random.default_rng(seed).permutation(len(body.JOINTS)) if "heel" not in body.JOINTS[i]
    ]
    skeleton = skeleton_of([body.JOINTS[i] for i in kept])
    other = replace(seen, skeleton=skeleton, pixels=views_of(squatting(), 0, 2, 9).pixels[:, :, kept])
    mended, (left, right) = apply_mends(other, mends), map(skeleton.joints.index, ("left_knee", "right_knee"))
    assert mended.outcomes == ("used", "no_joint", "used")
    assert np.argwhere(mended.placed).tolist() == [[0, 5, left]]
    np.testing.assert_array_equal(mended.pixels[2, WRONG, left], other.pixels[2, WRONG, right])


def test_a_mend_stops_where_the_track_passes_to_someone_else():
    mend = leaving_out(views_of(squatting()), [0], "", np.arange(45))
    aside_m = np.where(np.arange(45)[:, None, None] >= 22, [0, 0.5, 0], 0)
    left_out = np.isnan(apply_mends(views_of(squatting() + aside_m), [mend]).pixels[0, :, KNEE, 0])
    assert left_out[:20].all()
    assert not left_out[24:].any()


def test_a_sound_trial_has_no_doubts_and_a_wrong_view_is_named():
    seen = views_of(squatting(), noise_px=1)
    used = np.ones(seen.pixels.shape[:3], bool)
    assert doubtful_spans(seen, apply_mends(seen, []), used) == []
    seen.pixels[1, WRONG, KNEE, 1] += 25
    (span,) = doubtful_spans(seen, apply_mends(seen, []), used)
    assert (span.first, span.last, span.joint, span.view) == (15, 27, KNEE, 1)
