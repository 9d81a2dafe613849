"""Which phone has which name, from day to day. A calibration knows a camera by its name alone."""

import hashlib
import itertools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import msgspec

from capture.errors import BadInputError
from capture.phones.private_files import write_private

VERSION = 1
NAME = r"phone[1-9][0-9]{0,3}"


class _Stored(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(le=VERSION)]
    devices: dict[Annotated[str, msgspec.Meta(pattern=rf"\A{NAME}\Z")], str]
    """For each name, the SHA-256 of the random word that its phone keeps. The word itself lets a phone in."""


class Names:
    def __init__(self, path: Path, reserved: Collection[str]) -> None:
        """`reserved` are the names of other cameras."""
        self._path, self._reserved = path, {name.casefold() for name in reserved}
        try:
            self._devices = msgspec.json.decode(path.read_bytes(), type=_Stored).devices
        except FileNotFoundError:
            self._devices = {}
        except ValueError as error:
            raise BadInputError(
                f"{path} can't be read ({error}). Delete it, and check each phone's name when it joins."
            ) from error

    @property
    def known(self) -> list[str]:
        return sorted(self._devices.keys() - self._reserved, key=lambda name: (len(name), name))

    def of(self, device: str) -> str | None:
        """The name that this device was last given, unless another has taken it since."""
        digest = _digest(device)
        return next((name for name in self.known if self._devices[name] == digest), None)

    def unused(self, wished: str = "") -> str:
        """A name that no phone has had. A newcomer must not fall heir to another lens's calibration."""
        numbered = (f"phone{number}" for number in itertools.count(1))
        candidates = itertools.chain([wished] if re.fullmatch(NAME, wished) else [], numbered)
        return next(name for name in candidates if name not in self._devices and name not in self._reserved)

    def give(self, name: str, device: str) -> None:
        digest = _digest(device)
        if self._devices.get(name) != digest:
            # The device's earlier name stays on record, so that no newcomer is given it.
            self._devices = {each: "" if held == digest else held for each, held in self._devices.items()}
            self._devices[name] = digest
            write_private(
                self._path, msgspec.json.format(msgspec.json.encode(_Stored(VERSION, self._devices)))
            )


def _digest(device: str) -> str:
    return hashlib.sha256(device.encode()).hexdigest()
