"""The score test, against a full refit and on fresh noise."""

import numpy as np
import pytest

from rig.simulate.rigs import surround
from triangulate.bundle import adjust
from triangulate.changes import Evidence, Hypothesis
from triangulate.parameters import FOCAL, LAG, TURN, stepped_rig, steps_between
from triangulate.point_scene import UNKNOWNS, PointScene, PointViews

RIG = surround(4)
UNITS = np.ones((len(RIG), UNKNOWNS))
CLOCK = slice(LAG, LAG + 1)


class LeastSquares(PointScene):
    """With no robust loss and no prior, the score test has an exact twin in the likelihood-ratio test."""

    def weights(self, views, squares):
        return np.append(views.independent_share / views.sd_px**2, 1)

    def prior(self, views):
        return np.zeros_like(UNITS), np.full_like(UNITS, np.inf)


def filmed(step):
    """Moving points, through cameras that have changed by `step`, with 1 px of noise."""
    random = np.random.default_rng(0)
    points_m, speeds_m_s = (
        random.uniform([-1, -1, 0], [1, 1, 2], (20, 10, 3)),
        random.normal(size=(20, 10, 3)),
    )
    now = stepped_rig(RIG, step)
    velocity = (now.project(points_m + 1e-4 * speeds_m_s) - now.project(points_m)) / 1e-4
    pixels = now.project(points_m) + step[:, LAG, None, None, None] * velocity
    ones = np.ones(pixels.shape[:3])
    views = PointViews.of(pixels + random.normal(size=pixels.shape), velocity, ones, 0 * ones, np.ones(20))
    start = LeastSquares(**vars(PointScene.of(RIG, views)))
    return adjust(start, views, np.zeros(UNITS.shape, bool), least_gain=1e-6).scene, views


@pytest.mark.parametrize(
    ("unknowns", "change"), [(TURN, [0.001, -0.002, 0.003]), (FOCAL, [6.0]), (CLOCK, [0.004])], ids=str
)
def test_a_turn_a_zoom_and_a_delay_come_out_as_a_full_refit_gives_them(unknowns, change):
    step = np.zeros_like(UNITS)
    step[2, unknowns] = change
    scene, views = filmed(step)
    weights = scene.weights(views, None)
    reduced = scene.normal_equations(views, weights).landmark_inverses().reduced
    evidence = Evidence.of(reduced[..., :-1], reduced[..., -1], 1e-9 * UNITS)
    kinds = TURN, FOCAL, CLOCK
    found = evidence.likeliest(Hypothesis(evidence.basis([c], kind)) for c in range(4) for kind in kinds)
    assert np.array_equal(found.hypothesis.basis, evidence.basis([2], unknowns))

    refit, exact = adjust(scene, views, step != 0, least_gain=1e-6), evidence.test(found.hypothesis)
    moved = np.hstack([steps_between(RIG, refit.scene.rig), refit.scene.clocks])[2, unknowns]
    gain = weights @ (scene.squared_residuals(views) - refit.scene.squared_residuals(views))
    assert exact.estimate == pytest.approx(moved, rel=0.02)
    assert exact.statistic == pytest.approx(gain, rel=0.02)
    variances = refit.covariance[2, unknowns, 2, unknowns].diagonal() / refit.variance_factor
    assert exact.covariance.diagonal() == pytest.approx(variances, rel=0.02)


def regression(random, shared_sd=0.0, change=0.0, since=0):
    """Two cameras of two unknowns, in 20 clusters of 30 rows. A cluster's rows share an error too."""
    design = np.random.default_rng(0).normal(1, 1, (20, 30, 4))
    tolerance = np.array([[0.05, 0.05], [0.05, np.inf]])
    residuals = design @ (random.normal(size=4) * np.minimum(tolerance.ravel(), 3))
    residuals += random.normal(size=(20, 30)) + np.einsum(
        "crk,ck->cr", design, random.normal(0, shared_sd, (20, 4))
    )
    residuals[since:] += change * design[since:, :, 0]
    return Evidence.of(design.mT @ design, np.einsum("crk,cr->ck", design, residuals), tolerance)


FIRST_CAMERA = Hypothesis(np.eye(4, 2).reshape(2, 2, 2))


def alarm_rates(shared_sd, hypothesis):
    """Of the plain test and the robust one, at a level of 5%."""
    random = np.random.default_rng(1)
    trials = [regression(random, shared_sd) for _ in range(600)]
    tests = Evidence.test, Evidence.robust_test
    return [np.mean([test(each, hypothesis).excess(0.05) > 0 for each in trials]) for test in tests]


@pytest.mark.parametrize("clusters", [slice(None), slice(10, None)], ids=["throughout", "from halfway"])
def test_false_alarms_come_at_the_stated_rate_and_the_robust_test_keeps_it_when_errors_are_shared(clusters):
    plain, robust = alarm_rates(0, FIRST_CAMERA._replace(clusters=clusters))
    assert 0.03 < robust <= plain < 0.07
    plain, robust = alarm_rates(0.6, FIRST_CAMERA._replace(clusters=clusters))
    assert robust < 0.1 < 0.4 < plain


def test_the_time_of_a_change_is_found():
    evidence = regression(np.random.default_rng(2), change=1.0, since=14)
    found = evidence.likeliest(FIRST_CAMERA._replace(clusters=slice(first, None)) for first in range(20))
    assert found.hypothesis.clusters.start == 14
    assert found.estimate == pytest.approx([1, 0], abs=0.2)


def test_a_change_that_is_allowed_for_leaves_nothing_to_blame_on_another_camera():
    evidence = regression(np.random.default_rng(3), change=5.0)
    other = Hypothesis(evidence.basis([1], slice(1)))
    assert evidence.test(other).excess() > 0 > evidence.allowing(FIRST_CAMERA).test(other).excess()


def test_the_steps_between_two_rigs_lead_from_the_one_to_the_other():
    steps = np.random.default_rng(4).normal(0, 0.3, (len(RIG), LAG))
    assert steps_between(RIG, stepped_rig(RIG, steps)) == pytest.approx(steps)
