from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from rig.calibration.people import correspondence
from rig.calibration.people.crowd import people_support
from rig.calibration.people.placing import PeopleFootage, place_cameras
from rig.calibration.people.solve import from_people, refit_from_people
from rig.calibration.picture_sizes import fit_to_pictures
from rig.calibration.verdict import Tape
from rig.errors import InputError, RigError
from rig.model.motion import Keypoints
from rig.simulate import body
from rig.simulate.rigs import surround
from triangulate.parameters import stepped
from triangulate.rigid import nudge, rotation_deg

RIG = surround(4, radius_m=4.0)
LENSES = {camera.name: camera.lens for camera in RIG}
TAPE = Tape("cam1", "cam3", float(np.linalg.norm(RIG.positions_m[0] - RIG.positions_m[2])))
HEIGHT_M = (0.42 + 0.43 + 0.52) / 0.779


def roaming(time_s, seed=0, reach_m=1.4):
    phases = np.random.default_rng(seed).uniform(0, 6, 3)
    steps = np.zeros((len(time_s), 6))
    steps[:, 2:5] = np.sin(np.outer(time_s, [0.31, 0.83, 0.57]) + phases) * [4, reach_m, reach_m]
    poses = nudge(steps)
    return body.exercise(time_s * 0.9 + seed) @ poses[:, :3, :3].mT + poses[:, None, :3, 3]


def keypoints_of(people, late_s=(0, 0, 0, 0), seconds=14, rig=RIG):
    """With noise, a bias for each camera and joint, outliers, swapped sides, and people in no order."""
    random, time_s, keypoints = np.random.default_rng(0), np.arange(15 * seconds) / 15, {}
    for camera, camera_late_s in zip(rig, late_s, strict=True):
        pixels = camera.project(np.stack([person(time_s + camera_late_s) for person in people], axis=1))
        pixels += random.normal(0, 1.5, pixels.shape) + random.normal(0, 1, pixels.shape[2:])
        pixels += (random.random((*pixels.shape[:3], 1)) < 0.01) * random.normal(0, 40, pixels.shape)
        swapped = random.random(pixels.shape[:2]) < 0.05
        pixels[swapped] = pixels[swapped][:, body.SKELETON.mirror()]
        rows = camera.lens.crop(np.concatenate([random.permutation(frame) for frame in pixels]))
        frame = np.arange(len(time_s)).repeat(len(people))
        keypoints[camera.name] = Keypoints(body.SKELETON, time_s, frame, rows, camera.lens.size)
    return keypoints


def worst_pair_deg(found):
    turns = [camera.rotation.T @ RIG[camera.name].rotation for camera in found]
    return max(rotation_deg(a @ b.T) for a, b in combinations(turns, 2))


@pytest.mark.long
def test_two_walkers_and_a_bystander_place_cameras_that_were_started_by_hand():
    late_s = [0, 1.31, -0.72, 2.05]
    people = [roaming, lambda t: roaming(t, 3), lambda t: body.exercise(0 * t) + np.array([2.2, 0, 0])]
    found = from_people(PeopleFootage(keypoints_of(people, late_s), LENSES, {}), TAPE, None)
    assert worst_pair_deg(found.rig) < 0.3
    assert [camera.started_late_s for camera in found.checks.cameras] == pytest.approx(late_s, abs=0.005)
    assert found.rig.positions_m[:, 2] == pytest.approx(RIG.positions_m[:, 2], abs=0.05)
    assert found.verdict.outcome == "good"


def test_an_offset_that_only_one_pair_of_cameras_finds_is_enough(monkeypatch):
    """In a crowd, people hide each other too often for most searches."""
    late_s = [0, 1.33, -0.73, 2.07]
    source = PeopleFootage(keypoints_of([roaming], late_s, seconds=10), LENSES, {})
    links = [{source.sightings[name] for name in pair} for pair in pairwise(["cam1", "cam4", "cam3", "cam2"])]
    search = correspondence._likely_offsets
    monkeypatch.setattr(correspondence, "_likely_offsets", lambda *two: search(*two) * (set(two) in links))
    placed = place_cameras(source)
    assert placed.offsets_s == pytest.approx(late_s, abs=0.02)
    assert worst_pair_deg(placed.rig) < 1


def test_unknown_lenses_are_fitted_and_a_height_gives_the_scale():
    found = from_people(
        PeopleFootage(keypoints_of([roaming]), {}, dict.fromkeys(RIG.names, 0)), None, HEIGHT_M
    )
    assert worst_pair_deg(found.rig) < 1.5
    for camera, checks in zip(found.rig, found.checks.cameras, strict=True):
        assert abs(camera.lens.focal_px / LENSES[camera.name].focal_px - 1) < 3 * checks.focal_sd < 0.1
    assert TAPE.length_m(found.rig) == pytest.approx(TAPE.metres, rel=0.04)
    assert any("weakly known" in note.text for note in found.verdict.notes)


def test_an_adults_height_is_not_given_to_the_child_who_is_seen_more():
    def adult(time_s):
        return np.where((time_s < 6)[:, None, None], roaming(time_s, 3), 1e3)

    keypoints = keypoints_of([lambda t: 0.65 * roaming(t), adult], seconds=8)
    found = from_people(PeopleFootage(keypoints, LENSES, dict.fromkeys(LENSES, 0)), None, HEIGHT_M)
    assert TAPE.length_m(found.rig) == pytest.approx(TAPE.metres, rel=0.04)
    assert found.verdict.outcome == "limited"


def test_someone_who_stays_on_one_spot_is_never_good_and_a_tape_in_the_wrong_unit_fails():
    source = PeopleFootage(keypoints_of([lambda t: roaming(t, reach_m=0)], seconds=6), LENSES, {})
    verdict = from_people(source, TAPE, None).verdict
    assert verdict.headline == "Usable only where the people were"
    assert str(verdict.problems[0]).startswith("Nobody moved far")
    wrong = from_people(source, replace(TAPE, metres=TAPE.metres / 0.3048), None).verdict
    assert wrong.outcome == "failed"
    assert "The scale is wrong" in str(wrong.problems[0])


def test_a_recording_of_another_take_gives_no_calibration():
    keypoints = keypoints_of([roaming], seconds=8)
    keypoints["cam3"] = keypoints_of([lambda t: roaming(1.7 * t, 5)], seconds=8)["cam3"]
    try:
        verdict = from_people(PeopleFootage(keypoints, LENSES, {}), TAPE, None).verdict
    except RigError as error:
        assert str(error).startswith("cam3 can't be placed")
    else:
        assert verdict.outcome == "failed"
        assert "cam3" in str(verdict.problems[0])


@pytest.mark.parametrize("name", ["cam1", "cam3"])
def test_people_place_a_knocked_camera_again_and_move_no_other(name):
    step = np.array([0.06, -0.05, 0.04, 0.03, 0.04, 0] + [0] * 9)
    stale = replace(RIG, cameras=tuple(stepped(camera, step * (camera.name == name)) for camera in RIG))
    source = PeopleFootage(keypoints_of([roaming], [0, 0.4, -0.3, 0.9], seconds=10), LENSES, {})
    found = refit_from_people(stale, name, source).rig
    assert worst_pair_deg(found) < 0.3
    assert found[name].position_m == pytest.approx(RIG[name].position_m, abs=0.02)
    assert all(np.array_equal(c.translation_m, stale[c.name].translation_m) for c in found if c.name != name)


@pytest.mark.parametrize(
    ("size", "scale", "corner", "fits"),
    [
        ((960, 540), 0.75, (0, 0), True),
        ((960, 540), 1, (160, 90), True),
        ((960, 720), 1, (160, 0), True),
        ((960, 720), 1, (0, 0), False),
    ],
)
def test_people_decide_between_a_rescale_and_a_crop(size, scale, corner, fits):
    views = [
        replace(v, pixels=(v.pixels + 0.5) * scale - 0.5 - corner)
        for v in keypoints_of([roaming], seconds=5).values()
    ]

    def fitted():
        return fit_to_pictures(RIG, dict.fromkeys(RIG.names, size), lambda rig: people_support(rig, views))

    if fits:
        assert fitted().project([0, 1, 1]) == pytest.approx(
            (RIG.project([0, 1, 1]) + 0.5) * scale - 0.5 - corner
        )
    else:
        with pytest.raises(InputError, match="doesn't fit a centred crop"):
            fitted()
