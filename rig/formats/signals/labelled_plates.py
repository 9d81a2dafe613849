"""Force plates among a stream's channels, known by their labels: `Fz1`, `FP2.CopX`, `ground_force_r_vy`."""

import re
from collections.abc import Mapping

import numpy as np

from rig.formats.signals.units import KNOWN_UNITS, LENGTHS_M, NEWTON_METRES, NEWTONS, VOLTS, unit_key
from rig.formats.tables import key
from rig.model.notes import Note
from rig.model.signals import Plate, SignalChannel, SignalStream
from triangulate import Floats

_Parts = dict[str, int]
"""The column of each of one plate's components: `f`, `m` or `p` for force, moment or point, and an axis."""

_QUANTITIES = {
    **dict.fromkeys(("force", "for", "grf", "f", "v"), "f"),
    **dict.fromkeys(("moment", "mom", "torque", "m", "t"), "m"),
    **dict.fromkeys(("cop", "c", "p", "a"), "p"),
}
_COMPONENT = re.compile(rf"(?<![a-z])({'|'.join(_QUANTITIES)})_?(\d*|[lr]_)_?([xyz])(?![a-z])")
_NUMBERED_COMPONENT = re.compile(r"([fmp])(\d+)_([123])")
"""OpenSim's C3D adapter writes the x of the second plate's force as `f2_1`."""
_VERTICAL_ALONE = re.compile(r"(?<![a-z])(vertical|vgrf)(?![a-z])")
_NO_PART_OF_A_NAME = {"force", "moment", "torque", "cop", "ground", "reaction", "plate", "fp", *KNOWN_UNITS}
_LOADED_SHARE = 0.3
"""A sample counts as loaded, for telling a unit, above this share of the greatest force."""
_FARTHEST_M = 15.0
"""No centre of pressure lies further from a lab's origin, so a larger figure is in millimetres."""


def plates_in(
    stream: SignalStream, corners_m: Floats | None = None
) -> tuple[tuple[Plate, ...], tuple[Note, ...]]:
    """The plates, with a note on any that is not in newtons. `corners_m` serve for an only plate."""
    plates, notes = [], []
    groups = [(name, parts) for name, parts in _groups(stream.channels) if {"fy", "fz"} & set(parts)]
    for number, (name, parts) in enumerate(groups, start=1):
        name = name if name and [other for other, _ in groups].count(name) == 1 else str(number)
        units = {_unit_of(stream.channels[column]) for part, column in parts.items() if part[0] == "f"}
        if units <= {"", *NEWTONS}:
            plates.append(_plate(name, stream, parts, corners_m if len(groups) == 1 else None))
        elif units & set(VOLTS):
            notes.append(Note("plate_in_volts", file=stream.name, plate=name))
    return tuple(plates), tuple(notes)


def names_a_force(label: str) -> bool:
    return (component := _component(label)) is not None and component[0][0] == "f"


def _groups(channels: tuple[SignalChannel, ...]) -> list[tuple[str, _Parts]]:
    """A component that comes again under the same name begins another plate, as in Kistler's files."""
    groups: list[tuple[str, _Parts]] = []
    for column, channel in enumerate(channels):
        if component := _component(channel.label):
            part, name = component
            parts = next((parts for other, parts in groups[::-1] if other == name), None)
            if parts is None or (part in parts and part[0] == "f"):
                groups.append((name, parts := {}))
            parts.setdefault(part, column)
    return groups


def _component(label: str) -> tuple[str, str] | None:
    """Which component a label names, and of which plate."""
    text = re.sub(r"(?<![a-z])c_?o_p(?![a-z])", "cop", key(label))
    if found := _NUMBERED_COMPONENT.fullmatch(text):
        return found[1] + "xyz"[int(found[3]) - 1], found[2]
    if matches := list(_COMPONENT.finditer(text)):
        found = matches[-1]
        # A marker's velocity and an accelerometer's axes are spelt as OpenSim's forces and Kistler's points.
        if (found[1] == "v" and "force" not in text) or found[0] == "az":
            return None
        part, rest = (
            _QUANTITIES[found[1]] + found[3],
            f"{text[: found.start()]}_{found[2]}_{text[found.end() :]}",
        )
    elif _VERTICAL_ALONE.search(text):
        part, rest = "fz", _VERTICAL_ALONE.sub("", text)
    else:
        return None
    words = re.findall(r"\d+|[^\W\d_]+", rest)
    return part, " ".join(word for word in words if word not in _NO_PART_OF_A_NAME)


def _unit_of(channel: SignalChannel) -> str:
    """The unit that the file gives, or else the one that ends the label, as in `fz_n`."""
    last = key(channel.label).rpartition("_")[2]
    return unit_key(channel.unit) or (last if last in KNOWN_UNITS else "")


def _plate(name: str, stream: SignalStream, parts: _Parts, corners_m: Floats | None) -> Plate:
    def vector(quantity: str, scales: Mapping[str, float]) -> tuple[Floats, bool]:
        """(sample, 3) with 0 for an axis that is not given, and whether the file states its unit."""
        values, stated = np.zeros((len(stream.time_s), 3)), False
        for axis, letter in enumerate("xyz"):
            if (column := parts.get(quantity + letter)) is not None:
                unit = _unit_of(stream.channels[column])
                values[:, axis], stated = stream.values[:, column] * scales.get(unit, 1), unit in scales
        return values, stated

    force_n, _ = vector("f", NEWTONS)
    moment, moment_stated = vector("m", NEWTON_METRES)
    point, point_stated = vector("p", LENGTHS_M)
    size_n = np.nan_to_num(np.linalg.norm(force_n, axis=1))
    loaded = size_n > _LOADED_SHARE * size_n.max()
    normal = np.eye(3)[abs(force_n[loaded]).sum(axis=0).argmax()]

    def usual(sizes: Floats) -> float:
        return float(np.median(sizes[np.isfinite(sizes)])) if np.isfinite(sizes).any() else 0.0

    in_mm = usual(np.linalg.norm(point[loaded], axis=1)) > _FARTHEST_M
    point_m = point / 1000 if in_mm and not point_stated else point
    arm = usual(np.linalg.norm(moment[loaded], axis=1) / size_n[loaded])
    # A free moment has an arm of millimetres, so its size tells no unit, and it follows the point's.
    moment_nm = moment / 1000 if not moment_stated and (arm > _FARTHEST_M or (in_mm and arm > 1)) else moment
    given = "".join(sorted(part[0] for part in parts))
    if given.startswith("fff") and given.endswith("pp"):
        # Exporters leave the point empty, or at 0, while the plate is.
        point_m = np.where(loaded[:, None], point_m, np.nan_to_num(point_m))
        # A wrench's moment along its force is the same about any point, whichever the exporter chose.
        load_n = np.where(force_n @ normal == 0, np.inf, force_n @ normal)
        twist_nm = np.nan_to_num((moment_nm * force_n).sum(axis=1) / load_n) * (given.count("m") == 3)
        moment_nm = np.cross(point_m, force_n) + np.outer(twist_nm, normal)
        return Plate(name, stream.time_s, force_n, moment_nm, point_m, corners_m)
    if not (given.startswith("fff") and given.count("m") >= 2):
        moment_nm = np.full_like(force_n, np.nan)
    return Plate(name, stream.time_s, force_n, moment_nm, np.zeros_like(force_n), corners_m)
