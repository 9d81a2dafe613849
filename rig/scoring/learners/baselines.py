"""The training mean, and the study's XGBoost on summary statistics."""

import numpy as np

from rig.analyses.repetitions.performance import find_joint
from rig.scoring.inputs import Inputs
from rig.scoring.learners import Damaged, Lesson, Parameters
from triangulate import Floats


class Mean:
    def fit(self, lesson: Lesson) -> Parameters:
        return {"mean": np.array(np.average(lesson.scores, weights=lesson.weights))}

    def predict(self, parameters: Parameters, inputs: Inputs) -> Floats:
        return np.full(len(inputs.steps), float(parameters["mean"]))


class Boosted:
    """Its settings are fixed, and were not tuned on any data: small trees, slowly, for a few dozen people."""

    def fit(self, lesson: Lesson) -> Parameters:
        import xgboost

        settings = {"max_depth": 3, "eta": 0.05, "subsample": 0.8, "colsample_bytree": 0.3, "max_bin": 64}
        table = xgboost.DMatrix(statistics(lesson.inputs), lesson.scores, nthread=1)
        booster = xgboost.train({**settings, "seed": lesson.seed, "nthread": 1}, table, num_boost_round=200)
        return {"trees_json": np.frombuffer(booster.save_raw("json"), np.uint8)}

    def predict(self, parameters: Parameters, inputs: Inputs) -> Floats:
        import xgboost

        trees = bytearray(parameters["trees_json"].tobytes())
        if not trees:
            # XGBoost would end the process.
            raise Damaged("model_without_trees")
        try:
            booster = xgboost.Booster({"nthread": 1}, model_file=trees)
        except xgboost.core.XGBoostError as error:
            raise Damaged("model_trees_unreadable") from error
        return np.asarray(booster.inplace_predict(statistics(inputs)), dtype=float)


def statistics(inputs: Inputs) -> Floats:
    """Maximum, minimum, mean and SD of each coordinate of each joint, and of head and hands from each other.

    For the positions of head and hands that is 4 × 3 × 6 = 72 features.
    """
    series = inputs.steps
    head, left, right = (find_joint(inputs.joints, joint) for joint in ("head", "left_hand", "right_hand"))
    if head is not None and left is not None and right is not None:
        series = np.concatenate(
            [series, series[:, :, [head, head, left]] - series[:, :, [left, right, right]]], axis=2
        )
    summaries = series.max(axis=1), series.min(axis=1), series.mean(axis=1), series.std(axis=1)
    return np.stack(summaries, axis=-1).reshape(len(series), -1)
