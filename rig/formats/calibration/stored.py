"""What every calibration format is read into, and the checks that each field passes on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn
from xml.etree import ElementTree

import cv2
import numpy as np

from capture.limits import MAX_SETTINGS_BYTES, MAX_SIDE_PX
from capture.toml_files import parse_toml
from rig.errors import InputError
from rig.problems import Problem
from rig.units import axis_vector, metres_per
from triangulate import Floats, Lens, Timing

MOST_CAMERAS_IN_A_FILE = 1024


@dataclass(frozen=True, eq=False)
class Entry:
    """One camera of a file. The translation is in the file's unit; a lens-only entry has no pose."""

    name: str
    lens: Lens
    rotation: Floats | None = None
    translation: Floats | None = None
    timing: Timing = field(default_factory=Timing)


@dataclass(frozen=True, eq=False)
class Stored:
    entries: list[Entry]
    unit: str | None = None
    up: str | None = None
    covariance: Floats | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


class File:
    """A calibration file's content, parsed when a format first asks for it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError("calibration_missing", path=path)
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise InputError("calibration_too_large", path=path)
        self.content = path.read_bytes()

    def refuse(self, cause: Problem) -> NoReturn:
        raise InputError("calibration_damaged", path=self.path, cause=cause)

    def check_count(self, cameras: int) -> None:
        if cameras > MOST_CAMERAS_IN_A_FILE:
            raise InputError("too_many_cameras_in_file", path=self.path, most_cameras=MOST_CAMERAS_IN_A_FILE)

    def unit_and_up(self, values: Mapping[str, Any]) -> tuple[str | None, str | None]:
        for key, parse in (("unit", metres_per), ("up", axis_vector)):
            try:
                if key in values:
                    parse(str(values[key]))
            except InputError as error:
                self.refuse(Problem("file_field_unusable", key=key, cause=str(error).rstrip(".")))
        return values.get("unit"), values.get("up")

    @cached_property
    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig").lstrip()
        except UnicodeDecodeError:
            self.refuse(Problem("file_not_text"))

    @cached_property
    def tables(self) -> dict[str, Any]:
        try:
            tables = parse_toml(self.content.decode("utf-8-sig"))
            # Python won't print an integer of thousands of digits, which hexadecimal slips past the parser.
            repr(tables)
            return tables
        except RecursionError:
            self.refuse(Problem("file_nested_deeply"))
        except ValueError as error:
            self.refuse(Problem("file_not_toml", cause=error, place=self._place_in_toml(error)))

    @cached_property
    def xml(self) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self.text)
        except ElementTree.ParseError as error:
            self.refuse(Problem("file_not_xml", cause=error))

    def _place_in_toml(self, error: Exception) -> str:
        line = str(error).partition("(at line ")[2].partition(",")[0]
        before = self.content.decode("utf-8-sig").splitlines()[: int(line) if line else None]
        tables = [text.strip() for text in before if text.startswith("[") and "," not in text]
        keys = [text.partition("=")[0].strip() for text in before if "=" in text]
        return f", at or after `{keys[-1][:40]}` of {tables[-1][:80]}" if tables and keys else ""


@dataclass(frozen=True)
class Fields:
    """One camera's values as a file gave them. A bad one is refused by file, camera and field."""

    file: File
    camera: str
    values: Mapping[str, Any]

    def refuse(self, key: str, cause: Problem) -> NoReturn:
        self.file.refuse(Problem("camera_field_unusable", camera=self.camera, key=key, cause=cause))

    def numbers(self, key: str, *counts: int) -> Floats:
        """The field as a flat array of one of these lengths."""
        if (value := self.values.get(key)) is None:
            self.refuse(key, Problem("field_missing"))
        try:
            numbers = np.array(value.split() if isinstance(value, str) else value, dtype=np.float64).ravel()
        except (TypeError, ValueError, OverflowError):
            self.refuse(key, Problem("field_not_numbers"))
        if len(numbers) not in counts:
            self.refuse(key, Problem("field_count_wrong", count=len(numbers), counts=counts))
        if not (np.abs(numbers) < 1e12).all():
            self.refuse(key, Problem("field_not_finite"))
        return numbers

    def number(self, key: str) -> float:
        return float(self.numbers(key, 1)[0])

    def size(self, key: str) -> tuple[int, int]:
        width, height = self.numbers(key, 2)
        if not (min(width, height) >= 1 and max(width, height) <= MAX_SIDE_PX):
            self.refuse(
                key, Problem("field_size_outside_limits", width=width, height=height, max_side_px=MAX_SIDE_PX)
            )
        return round(width), round(height)

    def lens(self, size: tuple[int, int], matrix_key: str, distortions_key: str) -> Lens:
        matrix = self.numbers(matrix_key, 9).reshape(3, 3)
        if min(matrix[0, 0], matrix[1, 1]) <= 0 or not np.allclose(matrix[2], (0, 0, 1)):
            self.refuse(matrix_key, Problem("field_not_lens_matrix"))
        fisheye = self.values.get("fisheye", False)
        if fisheye not in (True, False):
            self.refuse("fisheye", Problem("field_not_boolean"))
        terms, count = self.numbers(distortions_key, 4, 5, 8, 12, 14), 4 if fisheye else 5
        if terms[count:].any():
            self.refuse(distortions_key, Problem("field_has_more_terms", count=count))
        return Lens(size, matrix, np.append(terms, 0)[:count], bool(fisheye))

    def rotation(self, key: str) -> Floats:
        """From a Rodrigues vector, or from a matrix, which is then made exactly orthonormal."""
        numbers = self.numbers(key, 3, 9)
        if len(numbers) == 3:
            return np.asarray(cv2.Rodrigues(numbers)[0], dtype=np.float64)
        matrix = numbers.reshape(3, 3)
        if not np.allclose(matrix @ matrix.T, np.eye(3), atol=2e-3) or np.linalg.det(matrix) < 0:
            self.refuse(key, Problem("field_not_rotation"))
        left, _, right = np.linalg.svd(matrix)
        return np.asarray(left @ right)

    def entry(self, lens: Lens, rotation_key: str, translation_key: str) -> Entry:
        """With its pose, unless both of the pose's fields are absent."""
        if self.values.get(rotation_key) is None and self.values.get(translation_key) is None:
            return Entry(self.camera, lens)
        return Entry(self.camera, lens, self.rotation(rotation_key), self.numbers(translation_key, 3))


def rotation_vector(rotation: Floats) -> Floats:
    """OpenCV's loses digits near half a turn, where half a surround rig lies; SciPy's last bits, and so a
    calibration's hash, vary with its version.
    """
    skew = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    trace = np.trace(rotation)
    # Four times the outer product of the quaternion with itself: its longest row is the best conditioned.
    outer = np.block([[rotation + rotation.T + (1 - trace) * np.eye(3), skew[:, None]], [skew, 1 + trace]])
    quaternion = outer[outer.diagonal().argmax()]
    axis, w = np.copysign(1, quaternion[3]) * quaternion[:3], abs(quaternion[3])
    sine = np.linalg.norm(axis)
    return np.asarray(axis * (2 * np.arctan2(sine, w) / sine if sine else 0))
