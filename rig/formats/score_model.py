"""A score model on disk: a zip of `model.json` and NumPy arrays. Nothing in it is ever unpickled."""

import io
import zipfile
from pathlib import Path

import msgspec
import numpy as np

from capture.atomic import atomic_write
from rig.errors import InputError
from rig.scoring.learners import NAMES
from rig.scoring.likeness import Likeness
from rig.scoring.model import ModelCard, ScoreModel

VERSION = 2
LARGEST_BYTES = 2**30
_CARD = "model.json"


def check_model_path(path: Path) -> None:
    """Raise unless a model may be written here. Call it before training, so as to fail at once."""
    if path.exists() and not (zipfile.is_zipfile(path) and zipfile.Path(path, _CARD).is_file()):
        raise InputError("not_a_score_model_to_replace", path=path)
    path.parent.mkdir(parents=True, exist_ok=True)


def write_model(model: ScoreModel, path: Path) -> None:
    check_model_path(path)
    card = {"format_version": VERSION, **msgspec.to_builtins(model.card)}
    arrays = model.parameters | {
        f"likeness/{name}": np.asarray(value) for name, value in vars(model.likeness).items()
    }
    with atomic_write(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A ZipInfo carries no clock time, so the same training gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_CARD), msgspec.json.format(msgspec.json.encode(card)))
        for name, array in arrays.items():
            np.save(stream := io.BytesIO(), array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), stream.getvalue(), zipfile.ZIP_DEFLATED)


def read_model(path: Path) -> ScoreModel:
    if not path.is_file():
        raise InputError("score_model_missing", path=path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
                raise ValueError("it unpacks to over the limit of 1 GiB")
            table = msgspec.json.decode(archive.read(_CARD))
            if table["format_version"] > VERSION:
                raise InputError("score_model_newer", path=path)
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        if not all(array.dtype.kind in "fu" and np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("an array holds something other than numbers")
        card = msgspec.convert(table, ModelCard)
        if table["format_version"] == 1:
            card = msgspec.structs.replace(card, exercise=card.exercise.upgraded_from_v1())
        if card.model not in NAMES:
            raise ValueError(f"it is of an unknown kind, {card.model}")
        centre, precision, limit = (
            arrays.pop(f"likeness/{name}") for name in ("centre", "precision", "limit")
        )
        return ScoreModel(card, arrays, Likeness(centre, precision, float(limit)))
    except InputError:
        raise
    except Exception as error:  # noqa: BLE001 - zip, JSON and NumPy headers each fail in ways of their own
        raise InputError("score_model_unreadable", path=path, cause=error) from None
