"""What an exercise is: a name, and the signal that rises and falls once in each repetition."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from rig.anatomy.names import renamed_since_v1

VERSION = 2

Direction = Literal["up", "down", "right", "left", "forward", "back"]


class Signal(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The travel of some points along one of the body's axes in metres, or an angle in degrees."""

    least_travel: Annotated[float, msgspec.Meta(gt=0)]
    """A smaller movement is fidgeting, however still the rest of the take."""
    points: tuple[str, ...] = ()
    relative_to: tuple[str, ...] = ()
    along: Direction = "up"
    angle: str | None = None
    """Without `_l` or `_r`, the side that moves most."""
    falling: bool = False
    """The angle falls from rest, as the knee's does in standing up."""

    def __post_init__(self) -> None:
        if bool(self.points) == bool(self.angle):
            raise ValueError("a signal has either `points` or an `angle`")


class Exercise(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    signal: Annotated[tuple[Signal, ...], msgspec.Meta(min_length=1)]
    """The first that a take can give is used."""
    description: str = ""
    kimore: int | None = None
    repetitions: Annotated[int, msgspec.Meta(gt=0)] | None = None
    """How many were asked for. It is reported beside the count, and never steers the cuts."""
    both_ways: bool = False
    """A repetition goes to one side of the middle and then to the other."""
    cutoff_hz: Annotated[float, msgspec.Meta(ge=0.2, le=10)] = 1.0
    version: int = VERSION

    def upgraded_from_v1(self) -> "Exercise":
        signals = (replace(key, angle=key.angle and renamed_since_v1(key.angle)) for key in self.signal)
        return replace(self, signal=tuple(signals), version=VERSION)

    def is_called(self, label: str) -> bool:
        """Whether a folder's, table's or trial's label means this exercise."""
        number = [] if self.kimore is None else [f"{prefix}{self.kimore}" for prefix in ("", "es", "ex")]
        return _plain(label) in [_plain(self.name), *number]


@cache
def shipped() -> tuple[Exercise, ...]:
    """KIMORE's five, in its order."""
    folder = files(__package__) / "exercises"
    found = [msgspec.convert(tomllib.loads(file.read_text("utf-8")), Exercise) for file in folder.iterdir()]
    return tuple(sorted(found, key=lambda exercise: exercise.kimore or 0))


def find_shipped(label: str) -> Exercise | None:
    return next((exercise for exercise in shipped() if exercise.is_called(label)), None)


def _plain(label: str) -> str:
    return "".join(character for character in label.casefold() if character.isalnum())
