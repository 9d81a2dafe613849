"""`rig.toml`: a lab's standing choices, which flags override. docs/reference/settings.md describes each."""

import logging
import re
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from capture.camera import Mode
from capture.errors import BadInputError
from capture.limits import MAX_CAMERAS
from capture.toml_files import read_toml
from rig.errors import InputError
from rig.model.bias import NONE
from rig.model.clinic import Clinic
from rig.problems import Problem
from rig.store.letterhead import read_logo

log = logging.getLogger(__name__)

VERSION = 1
FILE_NAME = "rig.toml"

# In double quotes, "D:\trials" holds a tab, and would send the recordings somewhere else.
_Text = Annotated[str, msgspec.Meta(min_length=1, max_length=1000, pattern=r"\A[^\x00-\x1f]*\Z")]
_BACKSLASHES = "A path with backslashes goes in 'single quotes'"
_QUALIFIERS = {"left": "side", "right": "side", "both": "side", "active": "effort", "passive": "effort"}
_Kind = TypeVar("_Kind")


class BoardSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    square_mm: Annotated[float, msgspec.Meta(gt=0, le=10_000)] | None = None
    squares: _Text | None = None
    """As `--board` takes it: "7x5"."""


class CaptureSettings(Mode, frozen=True, kw_only=True):
    """The mode here is that of every camera that doesn't give its own."""

    cams: Annotated[int, msgspec.Meta(ge=1, le=MAX_CAMERAS)] | None = None
    listen: _Text | None = None
    phones: Annotated[int, msgspec.Meta(ge=0, le=MAX_CAMERAS)] = 0
    certificate: _Text | None = None
    key: _Text | None = None
    trials: _Text = "trials"


class CameraSettings(Mode, frozen=True, kw_only=True):
    source: _Text


class VisitSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    movements: Annotated[tuple[_Text, ...], msgspec.Meta(max_length=100)] = ()
    """Each a name, then its side and its effort if it has them: "knee-flexion:left:passive"."""

    def __post_init__(self) -> None:
        steps = self.steps
        if twice := [text for n, text in enumerate(self.movements) if steps[n] in steps[:n]]:
            raise ValueError(
                f"{twice[0]!r} is listed twice. Record it as often as you like, but list it once"
            )

    @property
    def steps(self) -> list[dict[str, str]]:
        """The labels of each."""
        return [_step(text) for text in self.movements]


def _step(text: str) -> dict[str, str]:
    movement, *words = (word.strip() for word in text.split(":"))
    labels = {_QUALIFIERS.get(word.casefold(), ""): word.casefold() for word in words}
    if not 0 < len(movement) <= 200 or "" in labels or len(labels) < len(words):
        raise ValueError(
            f"{text!r} is not written like 'squat', 'lunge:left' or 'knee-flexion:right:passive'"
        )
    return {"movement": movement} | labels


class ClinicSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(max_length=120)] = ""
    address: Annotated[str, msgspec.Meta(max_length=240)] = ""
    logo: _Text | None = None


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: int = VERSION
    calibration: _Text | None = None
    model: _Text | None = None
    bias: _Text | None = None
    """The lab's own correction, as `rig compare` wrote it."""
    device: Literal["auto", "cpu", "cuda"] | None = None
    board: BoardSettings = BoardSettings()
    capture: CaptureSettings = CaptureSettings()
    visit: VisitSettings = VisitSettings()
    clinic: ClinicSettings = ClinicSettings()
    cameras: dict[str, CameraSettings] = {}

    @property
    def calibration_path(self) -> Path:
        """Where the lab's calibration is kept, whether or not there is one yet."""
        return Path(expanduser(self.calibration or "calibration.toml"))  # noqa: PTH111

    @property
    def bias_path(self) -> Path | None:
        return Path(self.bias).absolute() if self.bias and self.bias != NONE else None

    @property
    def trials_path(self) -> Path:
        return Path(expanduser(self.capture.trials))  # noqa: PTH111

    def letterhead(self) -> Clinic | None:
        """For the head of each page that a patient may be given. This reads the logo's file."""
        name, address, logo = self.clinic.name.strip(), self.clinic.address.strip(), ""
        try:
            logo = read_logo(Path(self.clinic.logo)) if self.clinic.logo else ""
        except InputError as error:
            # A logo is no reason to hold up a recording or its results.
            log.warning(Problem.of(error))
        return Clinic(name, address, logo) if name or address or logo else None


def load_settings(folder: Path = Path()) -> Settings:
    """The settings in a folder, by default the working one; the defaults if it has no `rig.toml`."""
    path = folder / FILE_NAME
    if not path.is_file():
        return Settings()
    try:
        tables = read_toml(path, VERSION)
    except BadInputError as error:
        raise InputError(error) from error
    if isinstance(cameras := tables.get("cameras"), dict):
        # One at a time, so that a message names the camera.
        for name, table in cameras.items():
            _checked(table, CameraSettings, f"{path}, [cameras.{name}]")
    settings = _checked(tables, Settings, str(path))
    if settings.bias and settings.bias != NONE:
        settings = replace(settings, bias=str(folder / expanduser(settings.bias)))  # noqa: PTH111
    if logo := settings.clinic.logo:
        logo = str(folder / expanduser(logo))  # noqa: PTH111
        settings = replace(settings, clinic=replace(settings.clinic, logo=logo))
    if settings.calibration is None:
        return settings
    return replace(settings, calibration=str(folder / settings.calibration_path))


def _checked(table: object, kind: type[_Kind], where: str) -> _Kind:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause = re.sub(r"Expected `str` matching regex \S+", _BACKSLASHES, str(error)).replace("`$.", "`")
        raise InputError("setting_unusable", where=where, cause=cause) from error
