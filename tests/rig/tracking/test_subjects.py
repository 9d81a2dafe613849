import io
from dataclasses import replace

import cv2
import numpy as np
import pytest

import rig
from rig.association.resampling import at_instants
from rig.pose.clothing import garment_colours, garment_corners
from rig.simulate.body import SKELETON
from rig.simulate.rigs import surround
from rig.store.kept_keypoints import Kept, dump_kept, load_kept
from rig.tracking.people import find_people
from rig.tracking.subjects import WhichPersonError, subjects_in_picture, subjects_in_room
from tests.rig.scenes import all_filmed, unpack_openpose, wandering

TIME_S = np.arange(150) / 30
RIG = surround(5, radius_m=3.5)
RED, BLUE = (50, 70, 50), (35, 50, -80)


def taking_turns(size):
    """One person for two seconds, nobody for one, and then someone of this size beside theirs."""
    people_m = np.concatenate([wandering(TIME_S)[:90], size * wandering(TIME_S, 1)[90:] + (0.4, 0.3, 0)])
    people_m[60:90] = np.nan
    return all_filmed(RIG, TIME_S, people_m, noise_px=3)


def dressed(keypoints, first, second):
    """Through cameras that each have their own white balance."""
    return [
        replace(view, colours=np.where(view.frame[:, None, None] < 75, [first] * 2, [second] * 2) + 6.0 * i)
        for i, view in enumerate(keypoints)
    ]


def chosen(keypoints, **choice):
    return subjects_in_room(find_people(RIG, keypoints), keypoints, **choice)


def test_someone_who_walks_out_and_back_stays_one_person():
    for keypoints in (taking_turns(1), dressed(taking_turns(1), RED, RED)):
        (person,), notes = chosen(keypoints)
        assert (len(person.frames), notes) == (120, ())


@pytest.mark.parametrize("size", [0.93, 1.06])
def test_a_demonstrator_of_nearly_the_same_build_is_asked_about(size):
    keypoints = taking_turns(size)
    with pytest.raises(WhichPersonError, match=r"(?s)0.0 to 2.0 s.*3.0 to 5.0 s.*person 3: 1 and 2 together"):
        chosen(keypoints)
    (patient,), (note,) = chosen(keypoints, number=1)
    assert patient.frames.tolist() == list(range(60))
    assert "person 2, inside the rig" in note.text
    (both,), notes = chosen(keypoints, number=3)
    assert (len(both.frames), notes) == (120, ())


def test_two_of_one_build_are_told_apart_by_their_clothes_also_between_frames():
    keypoints = [at_instants(view, TIME_S + 0.01) for view in dressed(taking_turns(1), RED, BLUE)]
    with pytest.raises(WhichPersonError, match="2 people are inside"):
        chosen(keypoints)
    with pytest.raises(WhichPersonError, match="2 people are in the foreground"):
        subjects_in_picture(keypoints[0])


def test_a_garments_colour_is_read_from_the_picture_and_never_from_outside_it():
    pixels = RIG.cameras[0].project(wandering(TIME_S)[0])[garment_corners(SKELETON.joints)]
    picture = np.full((720, 1280, 3), 255, np.uint8)
    cv2.fillConvexPoly(picture, pixels[[0, 1, 3, 2]].astype(np.int32), (0, 0, 255))
    for thigh in pixels[[[4, 6], [5, 7]]].astype(int).tolist():
        cv2.line(picture, *thigh, (255, 0, 0), 20)
    # CIELAB of sRGB's red and blue.
    np.testing.assert_allclose(garment_colours(picture, pixels), [[53, 80, 67], [32, 79, -108]], atol=1)
    assert np.isnan(garment_colours(picture, pixels - 2000)).all()


def test_a_patient_at_the_edge_is_not_passed_over_for_a_therapist_in_the_middle():
    still_m, edge_m = np.repeat(wandering(TIME_S, 1)[:1], 150, axis=0), np.array([2.8, 0, 0])
    with pytest.raises(WhichPersonError, match="person 2: at the edge"):
        chosen(all_filmed(RIG, TIME_S, still_m, wandering(TIME_S) + edge_m, noise_px=2))
    (patient,), (note,) = chosen(all_filmed(RIG, TIME_S, wandering(TIME_S), still_m + edge_m, noise_px=2))
    assert np.linalg.norm(patient.place_m[:2]) < 0.5
    assert (note.code, note.fields["people"]) == ("others_present", [2])


def test_a_real_person_who_is_lost_for_a_while_stays_one_and_the_bystander_is_named(data, tmp_path):
    folder = unpack_openpose(data / "motion/balancing", tmp_path)
    for view in folder.iterdir():
        for file in sorted(view.iterdir())[30:70]:
            file.write_text('{"people": []}')
    result = rig.replay(folder, data / "motion/balancing/Calib.qca.txt", skeleton="body-25b", fps=60)
    assert result.angles["knee_flexion_l"].notna().sum() > 50
    assert "person 2, outside the rig" in result.summary["notes"][-1]


def test_clothes_are_kept_with_the_keypoints():
    view = dressed(taking_turns(1), RED, BLUE)[0]
    views = {"with": view, "without": replace(view, colours=None)}
    kept = load_kept(io.BytesIO(dump_kept({key: Kept(each, "", "") for key, each in views.items()})))
    np.testing.assert_array_equal(kept["with"].keypoints.colours, view.colours)
    assert kept["without"].keypoints.colours is None
