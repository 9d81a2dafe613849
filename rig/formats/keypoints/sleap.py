"""SLEAP's analysis HDF5."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rig.errors import InputError
from rig.formats.isolated import read_isolated, sleap_names
from rig.formats.keypoints.detections import LEAST_CONFIDENCE, Detections, check_crowd, from_dense
from triangulate import Floats

# Compressed, a file can declare far more than it holds.
_MOST_VALUES = 2**29
_AXES = ["track", "xy", "node", "frame"]
_BESIDE = re.compile(r"3d|calibration|reproject|_skeleton$", re.IGNORECASE)
_DAMAGE = (OSError, TypeError, AttributeError, KeyError, ValueError, RuntimeError)


def recognises(path: Path) -> bool:
    """Any H5, so that a damaged one is named; but what lies beside keypoints must show that it holds some."""
    if path.suffix.lower() not in (".h5", ".hdf5") or not path.is_file():
        return False
    if path.stem.endswith(".analysis") or not _BESIDE.search(path.stem):
        return True
    import h5py

    with suppress(*_DAMAGE), h5py.File(path) as file:
        return "node_names" in file and 2 in file["tracks"].shape[1::2]
    return False


def camera_name(path: Path) -> str:
    return path.stem.removesuffix(".analysis")


def files(path: Path) -> list[Path]:
    return [path]


def read(path: Path) -> Detections:
    import h5py

    try:
        with h5py.File(path) as file:
            if "tracks" not in file or "node_names" not in file:
                raise InputError("unknown_hdf5", path=path)
            names, stored, scores = file["node_names"], file["tracks"], file.get("point_scores")
            # Names of any length lie in a heap, and HDF5 can loop for ever on a damaged one.
            in_heap = names.dtype.kind == "O" or "dims" in stored.attrs
            said = read_isolated(sleap_names, path) if in_heap else (tuple(names.asstr("utf-8")), None)
            if said is None:
                raise InputError("sleap_names_damaged", path=path)
            labels, axes = said[0], said[1] or _AXES
            shape = (
                tuple(stored.shape[axes.index(axis)] for axis in _AXES) if stored.ndim == 4 else stored.shape
            )
            if len(shape) != 4 or shape[1:3] != (2, len(labels)) or not 0 < math.prod(shape) <= _MOST_VALUES:
                raise InputError(
                    "sleap_tracks_misshapen",
                    path=path,
                    shape=shape,
                    points=len(labels),
                    most_values=_MOST_VALUES,
                )
            # SLEAP starts a new track whenever it loses someone, so the whole is mostly empty, and huge.
            numbers = np.arange(shape[3])
            tracks = []
            for track in range(shape[0]):
                pixels = _of_track(stored, axes, track)
                # A point that someone placed by hand has no score, and stays.
                if scores is not None and scores.size * 2 == stored.size:
                    pixels[_of_track(scores, [a for a in axes if a != "xy"], track) < LEAST_CONFIDENCE] = (
                        np.nan
                    )
                tracks.append(from_dense(path, labels, numbers, pixels[:, None]))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError("hdf5_cut_short", path=path, cause=error) from error
    frame = np.concatenate([track.frame for track in tracks])
    check_crowd(path, int(np.bincount(frame).max(initial=0)))
    order = np.argsort(frame, kind="stable")
    return Detections(
        labels, numbers, frame[order], np.concatenate([track.pixels for track in tracks])[order]
    )


def _of_track(stored: Any, axes: list[str], track: int) -> Floats:
    """(frame, node), and then x and y if it has them."""
    rest = [axis for axis in axes if axis != "track"]
    values = np.asarray(stored[tuple(track if axis == "track" else slice(None) for axis in axes)], np.float64)
    return values.transpose([rest.index(axis) for axis in ("frame", "node", "xy") if axis in rest])
