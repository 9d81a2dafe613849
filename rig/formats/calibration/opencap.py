"""OpenCap's pickles, a camera each. Nothing that a pickle names is imported or run."""

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from rig.formats.calibration.stored import Fields, File, Stored

_MOST_STEPS = 5000


def recognises(file: File) -> bool:
    return file.content.startswith(pickle.PROTO)


def read(file: File) -> Stored:
    try:
        _check_steps(file.content)
        stored = _ArraysOnly(io.BytesIO(file.content)).load()
        values = {key: value.numbers() for key, value in stored.items() if isinstance(value, _Array)}
    except Exception as error:  # noqa: BLE001 - `pickle` documents no limit to what damaged input raises
        file.refuse(f"it is not a whole pickle of NumPy arrays ({error})")
    folder = file.path.absolute().parent.name
    fields = Fields(file, folder if re.fullmatch(r"Cam\d+", folder) else file.path.stem, values)
    height, width = fields.size("imageSize")
    lens = fields.lens((width, height), "intrinsicMat", "distortion")
    return Stored([fields.entry(lens, "rotation", "translation")], "mm")


def _check_steps(content: bytes) -> None:
    """The unpickler allocates whatever one damaged index asks for, and deep nesting overflows its stack."""
    for count, (step, argument, _) in enumerate(pickletools.genops(content)):
        if count > _MOST_STEPS or (step.name.endswith("PUT") and int(argument or 0) > _MOST_STEPS):
            raise pickle.UnpicklingError("it holds far more than one camera")


class _Type:
    """Stands in for `numpy.dtype`."""

    def __init__(self, code: str, *flags: bool) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code


class _Array:
    """Stands in for NumPy's array constructors, so that a pickle can't make an array of objects either."""

    def __init__(self, *arguments: Any) -> None:
        if len(arguments) >= 4:
            self.data, self.type, self.shape, self.order = arguments[:4]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, self.shape, self.type, fortran, self.data = state
        self.order = "F" if fortran else "C"

    def numbers(self) -> Any:
        return np.frombuffer(self.data, self.type.code).reshape(self.shape, order=self.order)


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] == "numpy" and name in ("_reconstruct", "_frombuffer", "ndarray", "dtype"):
            return _Type if name == "dtype" else _Array
        raise pickle.UnpicklingError(f"it names {module}.{name}, so it was not run")
