"""The models, behind one interface. What a model has learnt is plain arrays, so a file needs no pickle."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

from numpy.typing import NDArray

from capture.extras import install_command
from rig.errors import InputError, RigError
from rig.scoring.inputs import Inputs
from triangulate import Floats

Parameters = dict[str, NDArray[Any]]

DEFAULT = "kinematic"
NAMES = ("mean", "xgboost", "stnn", "stgcn", DEFAULT)

_EXTRAS = {
    "xgboost": ("scoring", "xgboost"),
    "stnn": ("networks", "torch", "onnx"),
    "stgcn": ("networks", "torch", "onnx"),
}


class Damaged(RigError):
    """Parameters that no training wrote."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a model learns from, a row per repetition."""

    inputs: Inputs
    scores: Floats
    weights: Floats
    """One over the repetitions in the take, so that a long take counts no more than a short one."""
    people: NDArray[Any]
    takes: NDArray[Any]
    seed: int = 0


class Learner(Protocol):
    def fit(self, lesson: Lesson) -> Parameters: ...

    def predict(self, parameters: Parameters, inputs: Inputs) -> Floats:
        """A score for each repetition, not yet held to 0-1."""


def learner(
    name: str, epochs: int | None = None, on_epoch: Callable[[int, int], None] | None = None
) -> Learner:
    """`epochs` shortens a network's schedule; `on_epoch` hears how many are done, of how many."""
    from rig.scoring.learners import baselines, kinematic, networks

    if name in networks.EPOCHS:
        return networks.NetworkLearner(name, epochs or networks.EPOCHS[name], on_epoch)
    others: dict[str, Learner] = {
        "mean": baselines.Mean(),
        "xgboost": baselines.Boosted(),
        DEFAULT: kinematic.Kinematic(),
    }
    if name not in others:
        raise InputError("unknown_score_model", name=name, known=list(NAMES))
    return others[name]


def require_extra(name: str, to_train: bool = True) -> None:
    """Refuse a model whose library is not installed. The networks predict without theirs."""
    extra, *modules = _EXTRAS.get(name, ("",))
    if (to_train or extra != "networks") and not all(find_spec(module) for module in modules):
        raise InputError("score_extra_missing", name=name, extra=extra, install=install_command(extra))
    if name == "xgboost":
        try:
            import_module(name)
        except ValueError as error:  # the base of XGBoostError, which can't be imported either
            if "OpenMP" not in str(error):
                raise
            raise InputError("openmp_missing") from error
