"""What the files of 3D points have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.model.events import Events
from rig.model.signals import SignalFile
from triangulate import Floats

Y_UP, Z_UP = np.eye(3)[1:]
NO_VERTICAL = "vertical unknown"
"""Stands in a file whose format implies a vertical that we did not know, so that reading it assumes none."""


@dataclass(frozen=True, eq=False)
class MarkerTable:
    """Points as a file holds them, under its own labels, unit and clock."""

    labels: tuple[str, ...]
    time_s: Floats
    xyz: Floats
    """(frame, label, 3), NaN in gaps."""
    unit: str | None
    up: Floats | None
    events: Mapping[str, Events] = field(default_factory=dict)
    """By their subject's name, if any. Their times count from the first row."""
    stated_up: Floats | None = None
    """The vertical by the file's own account, where `up` is only its format's usual one."""
    signals: SignalFile | None = None


def seen_labels(labels: tuple[str, ...], xyz: Floats) -> list[str]:
    """Those that have a place in some frame. Labs keep the labels of markers that they have taken off."""
    placed = (np.isfinite(xyz[..., 0]) & (xyz != 0).any(axis=-1)).any(axis=0)
    return [label for label, is_placed in zip(labels, placed, strict=True) if is_placed]


def checked_times(time_s: Floats, lines: list[int], path: Path) -> Floats:
    """The times of a file's rows, which must all be there and rise."""
    bad = np.isnan(time_s) | (np.diff(time_s, prepend=-np.inf) <= 0)
    if bad.any():
        raise InputError("time_not_rising", path=path, line=lines[int(bad.argmax())])
    return time_s
