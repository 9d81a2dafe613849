"""What can be chosen about a replay. `docs/how-to/replay.md` describes each as a flag."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from rig.errors import InputError
from rig.limits import check_fps
from rig.model.bias import INPUT, NONE
from rig.model.clinic import Clinic
from rig.model.motion import MOST_PEOPLE
from rig.model.summary import Recipe
from rig.pipeline.signals import check_signal_flags, named_files
from rig.pose.network import DEVICES
from rig.problems import Problem
from rig.store.amendments import Amendments
from rig.store.recipes import CHOICES, path_from
from rig.store.settings import Settings
from rig.units import metres_per, parse_up
from triangulate import Rig

EVERY_CAMERA = "*"


@dataclass(frozen=True)
class ReplayOptions:
    calibration: Rig | str | Path | None = None
    model: str | Path | None = None
    device: str = "auto"
    source: str | None = None
    """`videos` or `keypoints`, for a trial that has both."""
    skeleton: str | Path | None = None
    person: int | None = None
    person_name: str | None = None
    """Whose points, in a file whose labels read `NAME:point`."""
    people: int = 1
    camera: str | None = None
    map: Mapping[str, str] = field(default_factory=dict)
    offsets_s: Mapping[str, float] = field(default_factory=dict)
    """How much later each named camera started; under `EVERY_CAMERA`, each that is not named."""
    fps: float | None = None
    unit: str | None = None
    up: str | None = None
    cutoff_hz: float | None = None
    """None to choose it from the movement."""
    start_s: float | None = None
    end_s: float | None = None
    neutral: str | Path | None = None
    bias: str | Path | None = None
    """A lab's own correction, as `rig compare` wrote it; or `none`, to overrule the default."""
    signals: Sequence[str | Path] = ()
    """Files of forces, EMG or marks, in place of any that lie with the trial; or `none`."""
    signals_offset_s: float | None = None
    mass_kg: float | None = None
    overlay: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    default_model: str | None = None
    """The lab's own choice for videos. Unlike `model`, it doesn't choose videos over keypoints."""
    default_calibration: Path | None = None
    """For a trial with no calibration in its folder or above it."""
    default_bias: Path | None = None
    """The lab's correction. Unlike `bias`, it is passed over for trials of a kind that it is not for."""
    clinic: Clinic | None = None
    """It heads the pages, and is no part of the results' fingerprint."""
    working_folder: Path = field(default_factory=Path.cwd)
    """Where the replay was asked for. A worker has another."""

    def __post_init__(self) -> None:
        faults = {
            Problem("source_unknown"): self.source not in (None, "videos", "keypoints"),
            Problem("model_for_keypoints"): self.model and self.source == "keypoints",
            Problem("device_option_unknown", known=DEVICES): self.device not in DEVICES,
            Problem("person_below_one"): self.person is not None and self.person < 1,
            Problem("people_outside_limits", most_people=MOST_PEOPLE): not 1 <= self.people <= MOST_PEOPLE,
            Problem("person_and_people"): self.person and self.people > 1,
            Problem("cutoff_unusable"): not 0 <= (self.cutoff_hz or 0) < math.inf,
            Problem("span_not_finite"): not math.isfinite((self.start_s or 0) + (self.end_s or 0)),
            Problem("offset_not_finite"): not all(map(math.isfinite, self.offsets_s.values())),
        }
        for problem, fault in faults.items():
            if fault:
                raise InputError(problem)
        check_fps(self.fps)
        check_signal_flags(self.signals_offset_s, self.mass_kg)
        if self.unit is not None:
            metres_per(self.unit)
        if self.up is not None:
            parse_up(self.up)

    def over(self, amended: Amendments, recorded_labels: Mapping[str, str]) -> "ReplayOptions":
        """With what is on record of one trial, wherever these say nothing."""
        options = replace(self, labels={**amended.relabel(recorded_labels), **self.labels})
        if (self.start_s, self.end_s) != (None, None):
            # People are numbered within the span, so the number on record may be another's now.
            return options
        person = self.person or (amended.person if self.people == 1 else None)
        return replace(options, start_s=amended.start_s, end_s=amended.end_s, person=person)

    def for_another_trial(self) -> "ReplayOptions":
        """Without what was said of this one alone."""
        plain = replace(self, neutral=None, overlay=False, person=None, people=1, offsets_s={}, labels={})
        plain = replace(plain, signals=(), signals_offset_s=None, mass_kg=None)
        return replace(plain, start_s=None, end_s=None, person_name=None)

    def settings(self, cameras: Mapping[str, str]) -> dict[str, Any]:
        """As a summary records them."""
        chosen = {
            "skeleton": self.skeleton and Path(self.skeleton).name,
            "cameras": cameras,
            "map": dict(self.map) or None,
            "person": self.person,
            "people": self.people,
            "offsets_s": dict(self.offsets_s) or None,
            "fps": self.fps,
            "cutoff_hz": self.cutoff_hz,
            "start_s": self.start_s,
            "end_s": self.end_s,
            "overlay": self.overlay,
        }
        return {name: value for name, value in chosen.items() if value is not None}

    def recipe(
        self, trial: Path, calibration: Path | None, model: str | Path | None, inputs: Collection[str]
    ) -> Recipe:
        """As a summary records these, which are the flags alone. The others say what was used."""
        paths = {"calibration": calibration, "model": model, "neutral": self.neutral}
        paths |= {"skeleton": self.skeleton, "bias": None if self.bias == NONE else self.bias}
        paths["working_folder"] = self.working_folder if "exercise" in inputs else None
        paths["default_bias"] = self.default_bias if INPUT in inputs and not self.bias else None
        recipe: dict[str, Any] = {
            "labels": sorted(self.labels),
            "skeleton": self.skeleton and str(self.skeleton),
            "bias": NONE if self.bias == NONE else None,
        }
        recipe |= {name: path_from(trial, Path(p)) for name, p in paths.items() if p and Path(p).exists()}
        recipe |= {name: getattr(self, name) for name in ("camera", "unit", "up", "fps", *CHOICES)}
        recipe["signals"] = [path_from(trial, path) for path in named_files(self.signals)] or None
        recipe["calibration_given"] = True if calibration and self.calibration else None
        return msgspec.convert({name: value for name, value in recipe.items() if value is not None}, Recipe)

    def reading_flags(self) -> list[str]:
        """As typed, for another command that is to read the same trial."""
        offsets = (
            f"{name}={seconds:g}".removeprefix(f"{EVERY_CAMERA}=") for name, seconds in self.offsets_s.items()
        )
        flags = {
            "--model": self.model,
            "--from": self.source,
            "--skeleton": self.skeleton,
            "--fps": self.fps and f"{self.fps:g}",
            "--offset": ",".join(offsets),
            "--map": ",".join(map("=".join, self.map.items())),
            "--unit": self.unit,
        }
        return [word for flag, value in flags.items() if value for word in (flag, str(value))]

    def given_offsets_s(self, cameras: Mapping[str, str]) -> dict[str, float]:
        """By camera, whether the user named the camera or its recording."""
        asked = dict(self.offsets_s)
        rest = dict.fromkeys(cameras.values(), asked.pop(EVERY_CAMERA)) if EVERY_CAMERA in asked else {}
        given_s = {cameras.get(name, name): seconds for name, seconds in asked.items()}
        if unknown := given_s.keys() - set(cameras.values()):
            raise InputError("offset_names_unknown", unknown=sorted(unknown), cameras=cameras)
        return rest | given_s


def lab_defaults(lab: Settings) -> ReplayOptions:
    """What `rig.toml` says of a replay. A calibration counts only if named: a stranger's trial has others."""
    return ReplayOptions(
        device=lab.device or "auto",
        default_model=absolute_if_path(lab.model),
        default_calibration=lab.calibration_path.absolute() if lab.calibration else None,
        default_bias=lab.bias_path,
        clinic=lab.letterhead(),
    )


def absolute_if_path(name: str | None) -> str | None:
    """A model or skeleton may be a name or a path, and a worker has another working folder."""
    return str(Path(name).absolute()) if name and Path(name).exists() else name


def parse_offsets(typed: Sequence[str]) -> dict[str, float]:
    """`--offset` as typed: `CAMERA=SECONDS`, repeated or with commas between; or `0`, for all the rest."""
    pairs = [pair.rpartition("=") for text in typed for pair in text.split(",") if pair.strip()]
    try:
        offsets_s = {name.strip() or EVERY_CAMERA: float(seconds) for name, _, seconds in pairs}
    except ValueError:
        offsets_s = {EVERY_CAMERA: math.nan}
    if offsets_s.get(EVERY_CAMERA, 0) != 0 or len(offsets_s) < len(pairs):
        raise InputError("offset_malformed")
    return offsets_s
