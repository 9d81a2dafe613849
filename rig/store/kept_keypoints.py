"""A pose model's keypoints, kept among the results so that no replay has to find them again."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rig.anatomy import skeleton_of
from rig.model.motion import Keypoints

KEPT_KEYPOINTS = "keypoints.npz"
_KEPT_VERSION = 2


@dataclass(frozen=True)
class Kept:
    keypoints: Keypoints
    damage: str
    guided_by: str
    """A digest of the calibration and the videos that said where to look; empty for none."""


def dump_kept(stored: Mapping[str, Kept]) -> bytes:
    keys = sorted(stored)
    arrays = {"version": np.array(_KEPT_VERSION), "keys": np.array(keys)}
    arrays["damage"] = np.array([stored[key].damage for key in keys], str)
    for i, key in enumerate(keys):
        view = stored[key].keypoints
        arrays |= {
            f"guided_by_{i}": np.array(stored[key].guided_by),
            f"joints_{i}": np.array(view.skeleton.joints),
            f"frame_{i}": view.frame,
            f"pixels_{i}": view.pixels,
            **({} if view.colours is None else {f"colours_{i}": view.colours}),
        }
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def load_kept(path: Path) -> dict[str, Kept]:
    """They can be made again, so a file that is absent, damaged or of another version only costs time."""
    try:
        with np.load(path) as file:
            stored = {}
            for i, key in enumerate(file["keys"].tolist() if file["version"] == _KEPT_VERSION else []):
                skeleton, colours = skeleton_of(file[f"joints_{i}"].tolist()), file.get(f"colours_{i}")
                view = Keypoints(
                    skeleton, np.empty(0), file[f"frame_{i}"], file[f"pixels_{i}"], None, colours
                )
                stored[key] = Kept(view, str(file["damage"][i]), str(file.get(f"guided_by_{i}", "")))
            return stored
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile):
        return {}
