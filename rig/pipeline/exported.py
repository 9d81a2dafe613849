"""Opening a trial that came in an export: as the lab measured it, wherever a flag doesn't say otherwise."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rig.errors import InputError
from rig.model.bias import NONE
from rig.pipeline.options import ReplayOptions
from rig.store.exported import BIAS, CALIBRATION, SKELETON, STANDING, Exported
from rig.store.kinetics import ARCHIVE
from rig.store.weights import Weights


@dataclass(frozen=True)
class _LabsWeights(Weights):
    """The model that found an export's keypoints. Only its name and its hash came with them."""

    known_digest: str = ""

    @cached_property
    def digest(self) -> str:
        return self.known_digest


def labs_weights(exported: Exported | None) -> Weights | None:
    if not (exported and exported.model):
        return None
    return _LabsWeights(exported.model, known_digest=exported.weights or "")


def as_exported(options: ReplayOptions, trial: Path, exported: Exported) -> ReplayOptions:
    """It is always measured from its keypoints, since no pose model should be shown covered heads."""
    if options.model and Path(options.model).name.casefold() != (exported.model or "").casefold():
        raise InputError("exported_with_other_model", path=trial)

    def own(name: str) -> Path | None:
        return trial / name if (trial / name).exists() else None

    if not options.signals and (signals := own(ARCHIVE)):
        # They are on the results' clock already.
        options = replace(options, signals=[signals], signals_offset_s=options.signals_offset_s or 0.0)
    return replace(
        options,
        source="keypoints",
        model=None,
        calibration=options.calibration or own(CALIBRATION),
        skeleton=options.skeleton or own(SKELETON),
        neutral=options.neutral or own(STANDING),
        # The correction of the lab that receives it is for that lab's own cameras.
        bias=options.bias or own(BIAS) or NONE,
        people=exported.people if options.people == 1 and not options.person else options.people,
        cutoff_hz=exported.cutoff_hz if options.cutoff_hz is None else options.cutoff_hz,
        offsets_s=options.offsets_s or exported.offsets_s,
        mass_kg=options.mass_kg or exported.mass_kg,
    )
