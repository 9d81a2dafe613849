"""OpenCap's pickles, a camera each."""

import pickle
import re

from rig.formats.calibration.stored import Fields, File, Stored
from rig.formats.pickles import PickledArray, load_plain
from rig.problems import Problem

_MOST_STEPS = 5000


def recognises(file: File) -> bool:
    return file.content.startswith(pickle.PROTO)


def read(file: File) -> Stored:
    try:
        stored = load_plain(file.content, _MOST_STEPS)
        values = {key: value.numbers() for key, value in stored.items() if isinstance(value, PickledArray)}
    except Exception as error:  # noqa: BLE001 - `pickle` documents no limit to what damaged input raises
        file.refuse(Problem("file_not_pickle", cause=error))
    folder = file.path.absolute().parent.name
    fields = Fields(file, folder if re.fullmatch(r"Cam\d+", folder) else file.path.stem, values)
    height, width = fields.size("imageSize")
    lens = fields.lens((width, height), "intrinsicMat", "distortion")
    return Stored([fields.entry(lens, "rotation", "translation")], "mm")
