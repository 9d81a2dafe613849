"""Which lab's correction a command uses, and whether it may be applied to a trial."""

import logging
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from rig.errors import InputError
from rig.formats.bias_file import read_bias
from rig.kinematics.bias import with_bias
from rig.kinematics.conditions import method_of
from rig.model.bias import NONE, Bias, MeasuringMethod
from rig.model.result import Result
from rig.problems import Problem
from rig.store.weights import COLOURED_JOINTS, Weights

log = logging.getLogger(__name__)

BiasFile = str | PathLike[str] | None
"""A file that `rig compare` wrote, or `none`."""

_FILMED = ("videos", "keypoints")


@dataclass(frozen=True)
class ChosenBias:
    path: Path
    bias: Bias
    is_default: bool
    """`rig.toml` named it, and so nobody asked for it for this very trial."""

    def serves(self, method: MeasuringMethod) -> bool:
        """From what is known before measuring. Another pose model is refused, whoever named the file.

        A lab with a default also reads marker files, uses one camera and takes zero from a stance. Those
        results stay as they are measured, unless the file was asked for.
        """
        learnt = self.bias.method
        other_input = method.source != learnt.source and not {method.source, learnt.source} <= {*_FILMED}
        if other_input or (method.cameras, method.zeroed) != (learnt.cameras, learnt.zeroed):
            if not self.is_default:
                raise InputError(
                    "bias_for_other_method", path=self.path, learnt=described(learnt), now=described(method)
                )
            log.info("%s is for %s, so it is not applied here.", self.path.name, described(learnt))
            return False
        # A model's files are the same model under any name.
        if (method.source, method.weights or method.model) != (learnt.source, learnt.weights or learnt.model):
            raise self._other_model(method)
        return True

    def applied_to(self, result: Result) -> Result:
        """The result as it is, if the lab's default is not for such results."""
        method, learnt = method_of(result), self.bias.method
        if not self.serves(method):
            return result
        if (method.points, method.skeleton) != (tuple(sorted(learnt.points)), learnt.skeleton):
            raise self._other_model(method)
        return with_bias(result, self.bias)

    def _other_model(self, method: MeasuringMethod) -> InputError:
        learnt, now = described(self.bias.method), described(method)
        return InputError("bias_for_other_model", path=self.path, learnt=learnt, now=now, alike=learnt == now)


def choose_bias(given: BiasFile, default: Path | None = None) -> ChosenBias | None:
    """`given` is the flag, and `default` what `rig.toml` names."""
    if given == NONE or not (path := given or default):
        return None
    return ChosenBias(Path(path), read_bias(Path(path)), is_default=not given)


def filmed_method(weights: Weights | None, in_3d: bool, zeroed: bool) -> MeasuringMethod:
    """What is known of a trial before it is measured. Without `weights`, it has another tool's keypoints."""
    return MeasuringMethod(
        "videos" if weights else "keypoints",
        "3d" if in_3d else "one_camera",
        zeroed,
        model=weights.name if weights else "",
        weights=weights.digest if weights and weights.name != COLOURED_JOINTS else "",
    )


def described(method: MeasuringMethod) -> Problem:
    return Problem(
        "bias_method",
        model=method.model,
        keypoints=method.source == "keypoints",
        markers=method.source == "markers",
        points=len(method.points),
        own_skeleton=bool(method.skeleton),
        one_camera=method.cameras == "one_camera",
        zeroed=method.zeroed,
    )
