from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from rig.analyses.repetitions.exercise import shipped
from rig.analyses.repetitions.performance import HEAD_HANDS
from rig.anatomy import skeleton_of
from rig.anatomy.parts import body_parts, neighbours
from rig.pipeline.scoring.datasets import DatasetSource, load
from rig.scoring.evaluation import errors, fit, folds, held_out_scores, score_repetitions
from rig.scoring.inputs import prepare
from rig.scoring.learners import Lesson, learner
from rig.scoring.learners.baselines import statistics
from rig.scoring.learners.kinematic import RIDGES, _ridge_path
from rig.scoring.model import half_width
from rig.simulate.exercises import JOINTS

EPOCHS = {"stnn": 10, "stgcn": 22}


@pytest.fixture(scope="module")
def dataset(arm_lifts):
    return load(DatasetSource(arm_lifts, "head-hands"))[0][0]


@pytest.fixture(scope="module")
def shuffled(dataset):
    """Of 30 scores, a shuffle often still follows the truth by chance. Take the first that doesn't."""
    random = np.random.default_rng(0)
    while True:
        scores = random.permutation(dataset.scores)
        halves = zip(np.array_split(scores, [15]), np.array_split(dataset.scores, [15]), strict=True)
        if all(abs(np.corrcoef(a, b)[0, 1]) < 0.1 for a, b in halves):
            return replace(dataset, scores=scores)


@pytest.fixture(autouse=True)
def one_thread(request):
    """Beside other tests, a second thread only waits for a core."""
    if (library := request.node.name.partition("[")[2][:2]) in ("st", "xg"):
        pytest.importorskip("torch" if library == "st" else "xgboost")
    with threadpool_limits(1):
        yield


def error_over_the_means(name, dataset):
    """Train on half the people, and test on the rest."""
    train = dataset.take_of < 15
    misses = [
        score_repetitions(method, fit(method, dataset, train, 0), dataset.inputs.rows(~train))
        - dataset.scores[dataset.take_of[~train]]
        for method in (learner(name, EPOCHS.get(name)), learner("mean"))
    ]
    return np.abs(misses[0]).mean() / np.abs(misses[1]).mean()


@pytest.mark.parametrize("name", ["kinematic", "xgboost", "stnn", "stgcn"])
def test_a_learner_beats_the_mean_but_not_once_the_scores_are_shuffled(name, dataset, shuffled):
    assert error_over_the_means(name, dataset) < 0.8
    assert error_over_the_means(name, shuffled) > 0.95


@pytest.mark.parametrize("name", ["kinematic", "xgboost"])
def test_a_learner_works_from_orientations_whatever_their_signs(name, arm_lifts):
    (dataset,), _ = load(DatasetSource(arm_lifts, "head-hands", "orientation"))
    random = np.random.default_rng(0)
    flipped = [
        replace(t, inputs=replace(t.inputs, steps=t.inputs.steps * random.choice([-1, 1], (3, 1))))
        for t in dataset.takes
    ]
    ratio = error_over_the_means(name, dataset)
    assert ratio < 0.6
    assert error_over_the_means(name, replace(dataset, takes=tuple(flipped))) == pytest.approx(ratio)


@pytest.mark.parametrize("name", ["stnn", "stgcn"])
def test_onnxruntime_gives_what_pytorch_does_on_a_whole_body(name, simulate):
    import torch

    from rig.scoring.learners.networks import export

    inputs = prepare(simulate(1, repetitions=2), shipped()[0], JOINTS, "position").inputs
    steps, method = inputs.steps.astype(np.float32), learner(name, 1)
    network = method.train(steps, Lesson(inputs, np.array([0.2, 0.9]), np.ones(2), np.zeros(2), np.zeros(2)))
    parameters = {"centre": np.zeros(1), "spread": np.ones(1), "network_onnx": export(network, steps[:1])}
    expected = network(torch.from_numpy(steps)).detach().numpy()
    np.testing.assert_allclose(method.predict(parameters, inputs), expected, atol=1e-5)


def test_head_and_hands_give_the_studys_72_statistics(dataset):
    features, steps = statistics(dataset.inputs), dataset.inputs.steps
    assert features.shape[1] == 72
    np.testing.assert_allclose(features[:, -1], (steps[:, :, 1, 2] - steps[:, :, 2, 2]).std(axis=1))


def test_the_kinects_joints_make_five_parts_and_one_tree():
    linked = neighbours(JOINTS)
    assert sorted(map(len, body_parts(JOINTS))) == [4, 4, 5, 6, 6]
    assert linked.sum() == 25 + 2 * 24
    assert np.linalg.matrix_power(linked, 24).all()


def test_a_split_by_person_keeps_all_their_takes_on_one_side(dataset):
    pairs = np.array([f"p{take // 2}" for take in range(30)])
    twice = replace(dataset, people=pairs, everyone=tuple(set(pairs)))
    for split, mixed in (("person", False), ("repetition", True)):
        fold_of = folds(twice, split, 0)
        assert any(len(set(fold_of[pairs[twice.take_of] == person])) > 1 for person in pairs) == mixed
        assert set(fold_of) == set(range(5))


def test_a_split_by_repetition_flatters_even_shuffled_scores(shuffled):
    pytest.importorskip("xgboost")
    mae = [
        errors(held_out_scores(learner("xgboost"), shuffled, by), shuffled.scores).mae
        for by in ("person", "repetition")
    ]
    assert mae[1] < 0.85 * mae[0]


def test_the_closed_form_of_leaving_a_person_out_equals_refitting():
    random = np.random.default_rng(0)
    points, targets, people = random.normal(size=(12, 3)), random.normal(size=12), np.arange(12) // 3
    kernel, misses = points @ points.T, []
    for person in range(4):
        rest = people != person
        coefficients = np.linalg.solve(kernel[rest][:, rest] + RIDGES[4] * np.eye(9), targets[rest])
        misses += list(kernel[~rest][:, rest] @ coefficients - targets[~rest])
    assert _ridge_path(kernel, targets, people)[4][0] == pytest.approx(np.mean(np.square(misses)))


def test_the_errors_are_those_worked_out_by_hand():
    found = errors(np.array([0.1, 0.7, 0.6]), np.array([0.0, 0.5, 1.0]))
    assert (found.rmse, found.mae, found.mape, found.spearman) == pytest.approx((0.07**0.5, 0.7 / 3, 40, 0.5))


def test_the_interval_holds_nine_in_ten_and_claims_nothing_from_a_handful():
    misses = np.abs(np.random.default_rng(0).normal(0, 0.1, (2000, 30)))
    assert np.mean([row[0] <= half_width(row[1:]) for row in misses]) == pytest.approx(0.9, abs=0.02)
    assert half_width(misses[0, :8]) == 1


@pytest.mark.parametrize("kind", ["position", "orientation"])
@pytest.mark.parametrize("joints", [JOINTS, HEAD_HANDS], ids=["all", "headset"])
def test_inputs_are_the_same_wherever_the_sensor_stands_and_looks(simulate, joints, kind):
    take = simulate(3)
    turn = Rotation.random(rng=1) if joints == JOINTS else Rotation.from_euler("y", 2.5)
    quaternions, given = take.quaternions.copy(), np.abs(take.quaternions).sum(axis=2) > 0
    quaternions[~given] = take.quaternions[0, 0]
    take = replace(take, quaternions=quaternions)
    turned = (turn * Rotation.from_quat(quaternions.reshape(-1, 4))).as_quat().reshape(quaternions.shape)
    moved = replace(take, xyz_m=take.xyz_m @ turn.as_matrix().T + (5, -2, 9), quaternions=turned)
    a, b = (prepare(recording, shipped()[2], joints, kind).inputs for recording in (take, moved))
    np.testing.assert_allclose(a.features, b.features, atol=1e-6)
    np.testing.assert_allclose(np.abs(a.steps), np.abs(b.steps), atol=1e-6)


def test_a_weak_left_side_has_the_features_of_a_weak_right(simulate):
    take = simulate(1)
    take.xyz_m[:, JOINTS.index("left_hand"), 1] *= 0.7
    mirrored = replace(take, xyz_m=take.xyz_m[:, skeleton_of(JOINTS).mirror()] * (-1, 1, 1))
    a, b = (
        prepare(recording, shipped()[0], JOINTS, "position").inputs.features for recording in (take, mirrored)
    )
    np.testing.assert_allclose(a, b, atol=1e-6)


def test_head_and_hands_means_that_no_other_joint_is_read(simulate):
    take = simulate(5)
    blind = np.where(np.isin(JOINTS, HEAD_HANDS)[:, None], take.xyz_m, 7.0)
    a, b = (
        prepare(replace(take, xyz_m=xyz), shipped()[4], HEAD_HANDS, "position") for xyz in (take.xyz_m, blind)
    )
    np.testing.assert_array_equal(a.inputs.features, b.inputs.features)
