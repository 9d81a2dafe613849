import numpy as np
import pytest

from rig.association.matching import match_views, picked
from rig.association.resampling import at_instants
from rig.simulate.rigs import surround
from tests.rig.scenes import filmed, wandering
from triangulate.intersect import median_square

TIME_S = np.arange(30) / 30


@pytest.mark.parametrize("seed", range(4))
def test_each_matched_body_is_one_person_in_every_view(seed):
    rig, places_m = surround(3 + seed, seed=seed), [(-0.7, 0, 0), (0.6, 0.5, 0), (0.2, -0.8, 0)]
    people_m = np.array([wandering(TIME_S, seed + i) + place_m for i, place_m in enumerate(places_m)])
    views = [filmed(camera, TIME_S, *people_m, seed=i) for i, camera in enumerate(rig)]
    frame, rows = match_views(rig, views, views[0].skeleton.matched)
    apart_m = np.linalg.norm(rig.triangulate(picked(views, rows)) - people_m[:, frame], axis=-1)
    assert np.bincount(np.nanmax(apart_m, axis=-1).argmin(axis=0)).tolist() == [len(TIME_S)] * 3
    assert np.nanmax(apart_m, axis=-1).min(axis=0).max() < 0.05


def test_keypoints_between_frames_lie_on_the_true_path_across_a_swap_of_sides():
    camera, between_s = surround(2).cameras[0], TIME_S[3:-3] + 0.4 / 30
    view = filmed(camera, TIME_S, wandering(TIME_S), noise_px=0)
    view.pixels[20:] = view.pixels[20:, view.skeleton.mirror()]
    true_px = camera.project(wandering(between_s))
    true_px[17:] = true_px[17:, view.skeleton.mirror()]
    assert np.nanmax(abs(at_instants(view, between_s).pixels - true_px)) < 0.5


@pytest.mark.parametrize("count", [4, 6, 10])
def test_a_residuals_median_gives_the_detectors_noise(count):
    rig, random = surround(count), np.random.default_rng(count)
    pixels = rig.project(random.normal((0, 0, 1), 0.1, (2000, 3))) + random.normal(0, 2, (count, 2000, 2))
    squares = ((rig.project(rig.triangulate(pixels)) - pixels) ** 2).sum(axis=-1)
    assert np.sqrt(np.median(squares / median_square(np.isfinite(squares)))) == pytest.approx(2, rel=0.05)
