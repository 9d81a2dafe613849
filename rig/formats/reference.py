"""Other tools' angles, under our names: from CSV or Excel, OpenSim's MOT, or a Plug-in Gait C3D."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from rig.anatomy import EVERY_ANGLE
from rig.errors import InputError
from rig.formats.c3d import read_c3d_angles
from rig.formats.mot import read_mot
from rig.formats.series_csv import read_series
from rig.formats.tables import key, numbers, rows_in
from rig.limits import check_fps, check_times
from rig.model.angles import by_column
from rig.model.bias import MARK
from rig.problems import Problem
from rig.signal.vectors import atan2_deg, wrapped_deg
from triangulate import Floats

_SAME = {
    "knee_angle": "knee_flexion",
    "ankle_angle": "ankle_dorsiflexion",
    "subtalar_angle": "ankle_inversion",
    "elbow_flex": "elbow_flexion",
    "arm_flex": "shoulder_flexion",
    "arm_rot": "shoulder_rotation",
}
# Only a name that says so turns a sign round. `knee_angle` is negative in some of OpenSim's models and
# positive in others, so it is left as it is.
_OPPOSITE = {
    "hip_adduction": "hip_abduction",
    "arm_add": "shoulder_abduction",
    "shoulder_adduction": "shoulder_abduction",
    "ankle_plantarflexion": "ankle_dorsiflexion",
    "knee_varus": "knee_valgus",
    "wrist_extension": "wrist_flexion",
    "wrist_radial_deviation": "wrist_ulnar_deviation",
    "forearm_supination": "forearm_pronation",
}
_PLUG_IN_GAIT = {
    "Hip": ("hip_flexion", "hip_adduction", "hip_rotation"),
    "Knee": ("knee_flexion",),
    "Ankle": ("ankle_dorsiflexion",),
    "Shoulder": ("shoulder_flexion", "shoulder_abduction", "shoulder_rotation"),
    "Elbow": ("elbow_flexion",),
}
_CORRECTION = re.compile(rf"(?:{MARK}|Degrees taken off by )([\w-]+)")
"""How our `angles.csv` and `angles.mot` name a lab's correction."""
_HEADER_ROWS = 50
"""A table's header, and whatever stands above it, lies within so many rows."""


def read_angles(
    path: Path, fps: float | None = None, upgrade: Callable[[list[str]], list[str]] = list
) -> tuple[pd.DataFrame, list[Problem]]:
    """`time_s` and whichever of our angles the file has, perhaps none; and notes on what they mean.

    `upgrade` renames a table's columns, time first, in case an earlier release of ours wrote it.
    """
    check_fps(fps)
    notes = []
    if path.suffix.lower() == ".c3d":
        table = _plug_in_gait(path)
    elif path.suffix.lower() in (".mot", ".sto"):
        table = read_mot(path)
        table = table.set_axis(upgrade(list(table.columns)), axis="columns")
        if any(table.columns.str.startswith("hip_flexion")) and "thigh_trunk_flexion_l" not in table:
            notes.append(Problem("opensim_hip", name=path.name))
        # OpenSim's pelvis angles share our names, but are Euler angles about the laboratory's axes.
        table = table.filter(regex="^(?!pelvis)") if "pelvis_list" in table else table
    else:
        time_s, cells = read_series(path, fps)
        others = [name for name in cells.columns if name != "time_s"]
        cells = cells[others].set_axis(upgrade(["time_s", *others])[1:], axis="columns")
        known = list(_our_names(list(cells.columns), path))
        table = pd.DataFrame(numbers(cells[known], path), columns=known).assign(time_s=time_s)
    check_times({str(path): table["time_s"].to_numpy()})
    names = _our_names(list(table.columns), path)
    angles = {"time_s": table["time_s"]} | {ours: sign * table[name] for name, (ours, sign) in names.items()}
    turned = ", ".join(name for name, (_, sign) in names.items() if sign < 0)
    notes += [Problem("angles_negated", name=path.name, columns=turned)] if turned else []
    return pd.DataFrame(angles), notes


def correction_named_in(path: Path) -> str:
    """The lab's correction that a table of angles has had, wherever it was copied to; empty for none."""
    cells = (cell for _, row in islice(rows_in(path), _HEADER_ROWS) for cell in row)
    return next((found[1] for cell in cells if (found := _CORRECTION.search(cell))), "")


def _our_names(names: Sequence[str], path: Path) -> dict[str, tuple[str, float]]:
    """Each name that we know -> our column, and the sign between them."""
    found: dict[str, tuple[str, float]] = {}
    for name in names:
        words = [word for word in key(name).split("_") if word not in ("deg", "degrees")]
        side = "".join(f"_{word[0]}" for word in words if word in ("l", "r", "left", "right"))
        bare = "_".join(word for word in words if word not in ("l", "r", "left", "right"))
        column = (_SAME | _OPPOSITE).get(bare, bare) + side
        if column in (ours for ours, _ in found.values()):
            raise InputError("angle_column_twice", path=path, name=name, column=column)
        if column in by_column(EVERY_ANGLE):
            found[name] = column, -1.0 if bare in _OPPOSITE else 1.0
    return found


def _plug_in_gait(path: Path) -> pd.DataFrame:
    angles = read_c3d_angles(path)
    columns = {"time_s": angles.time_s - angles.time_s[0]}
    for index, label in enumerate(angles.labels):
        if found := re.fullmatch(r"(?:.*:)?([LR])(\w+)Angles", label):
            for axis, name in enumerate(_PLUG_IN_GAIT.get(found[2], ())):
                if (column := f"{name}_{found[1].lower()}") in columns:
                    raise InputError("two_peoples_angles", path=path)
                columns[column] = angles.xyz[:, index, axis]
        if found and found.groups() == ("L", "Pelvis"):
            # Its obliquity is positive with the left side up. Its rotation counts from the laboratory's axes.
            columns["pelvis_tilt"], columns["pelvis_obliquity"] = angles.xyz[:, index, :2].T
        if found and found.groups() == ("L", "Neck"):
            names = "neck_flexion", "neck_lateral_bend", "neck_rotation"
            columns |= zip(names, (angles.xyz[:, index] * (1, -1, -1)).T, strict=True)
        if found and found[2] == "Wrist":
            columns |= {
                f"{name}_{found[1].lower()}": deg for name, deg in _wrist(angles.xyz[:, index]).items()
            }
    return pd.DataFrame(columns)


def _wrist(plug_in_gait_deg: Floats) -> dict[str, Floats]:
    """Its wrist bends about the elbow's axes, while ours turn with the forearm. Thumb up is its 90°."""
    sideways, extension, pronation = np.radians(plug_in_gait_deg - (0, 0, 90)).T
    bend = np.sin(extension) * np.cos(sideways) + 1j * np.sin(sideways)
    bend *= -np.exp(-1j * pronation)
    return {
        "forearm_pronation": wrapped_deg(np.degrees(pronation)),
        "wrist_flexion": atan2_deg(bend.real, np.cos(sideways) * np.cos(extension)),
        "wrist_ulnar_deviation": np.degrees(np.arcsin(bend.imag.clip(-1, 1))),
    }
