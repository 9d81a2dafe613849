"""C3D: the motion labs' binary file of points, Z up. Vicon keeps its model's angles among the points.

On Windows, ezc3d opens only ASCII paths. So there it is given a plain name, from within the file's folder.
"""

import struct
import sys
from collections.abc import Mapping
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import ezc3d
import numpy as np

from rig.errors import InputError
from rig.formats.c3d_events import marked_events
from rig.formats.c3d_poses import segment_points
from rig.formats.isolated import c3d_content, read_isolated
from rig.formats.markers import NO_VERTICAL, Z_UP, MarkerTable
from rig.formats.signals.c3d import signals_of
from rig.formats.signals.c3d_writing import MOST_CHANNELS, add_signals, analog_count
from rig.model.events import Events
from rig.model.kinetics import Kinetics
from rig.model.motion import Points, given_points, smallest_turn
from rig.model.notes import Note
from rig.model.signals import SignalFile
from rig.signal.sampling import known_median, periods_between, rate_of, resample
from rig.units import METRES, axis_vector
from triangulate import Floats, Ints

MAX_FRAMES = 65_535
"""The header counts frames in 16 bits, and programs disagree on how to go past that."""

_MODEL_OUTPUTS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
_OUR_GROUP = "SURROUND_RIG"
_EVENT_LABELS = {"strike": ("Foot Strike", 1), "off": ("Foot Off", 2)}
"""Vicon's names and icons, which other programs look for."""
_MOST_EVENTS = 255
"""A parameter's length is one byte."""


def read_c3d(path: Path) -> MarkerTable:
    """The points alone, without the angles, forces and the like that pose as points."""
    everything, outputs = _read(path)
    return _only(everything, [label not in outputs for label in everything.labels])


def read_c3d_angles(path: Path) -> MarkerTable:
    """A model's angles, each a triple of degrees under a label such as `LKneeAngles`."""
    everything, _ = _read(path)
    return _only(everything, [label.endswith("Angles") for label in everything.labels])


def read_c3d_signals(path: Path) -> SignalFile:
    """The analog channels, plates and events, whether or not the file has points."""
    return _signals(path, _content(path))


def fits_c3d(points: Points) -> bool:
    return bool(_frame_numbers(_at_one_rate(points))[-1] < MAX_FRAMES)


def c3d_notes(points: Points, events: Events | None = None) -> list[Note]:
    """What `write_c3d` has no room for."""
    if not fits_c3d(points):
        return [Note("too_long_for_c3d", most_frames=MAX_FRAMES)]
    if len(held := _events_during(points, events)) > _MOST_EVENTS:
        last_s = held[_MOST_EVENTS - 1].time_s
        return [Note("too_many_events_for_c3d", last_s=last_s, most_events=_MOST_EVENTS)]
    return []


def c3d_signal_notes(kinetics: Kinetics | None) -> list[Note]:
    too_many = kinetics is not None and analog_count(kinetics) > MOST_CHANNELS
    return [Note("too_many_channels_for_c3d", most_channels=MOST_CHANNELS)] * too_many


def _events_during(points: Points, events: Events | None) -> Events:
    start_s, end_s = points.time_s[[0, -1]]
    return tuple(e for e in (points.events if events is None else events) if start_s <= e.time_s <= end_s)


def _first_frame(points: Points, rate_hz: float) -> int:
    """The source's own number, from 0, so that the lab's other files of the trial still line up."""
    first = points.first_frame + round(points.time_s[0] * rate_hz)
    return int(first) if 0 <= first < MAX_FRAMES - _frame_numbers(points)[-1] - 1 else 0


def _frame_numbers(points: Points) -> Ints:
    """C3D has a rate and no times, so a lost frame must keep its place as a gap."""
    return np.append(0, np.cumsum(periods_between(points.time_s))).astype(int)


def _at_one_rate(points: Points) -> Points:
    """Resampled if their rate changes, as then no numbering keeps each frame within a period of its time."""
    rate_hz, start_s = rate_of(points.time_s), points.time_s[0]
    periods = (points.time_s - start_s) * rate_hz
    if abs(_frame_numbers(points) - periods).max() <= 1:
        return points
    time_s = start_s + np.arange(int(periods[-1]) + 1) / rate_hz
    even = given_points(points.skeleton, time_s, resample(points.xyz_m, points.time_s, time_s), points.up)
    return replace(even, events=points.events, first_frame=points.first_frame)


def write_c3d(
    path: Path, points: Points, events: Events | None = None, kinetics: Kinetics | None = None
) -> None:
    """Write points that `fits_c3d`, in mm, with these events or else those that came with them."""
    points = _at_one_rate(points)
    rate_hz = rate_of(points.time_s) or 1.0
    ticks = _frame_numbers(points)
    data = np.full((3, len(points.joints), ticks[-1] + 1), np.nan)
    data[:, :, ticks] = 1000 * points.stood_up(Z_UP).T
    file = ezc3d.c3d()
    for name, value in (("RATE", [rate_hz]), ("UNITS", ["mm"]), ("LABELS", list(points.joints))):
        file["parameters"]["POINT"][name]["value"] = value
    if points.up is None:
        file.add_parameter(_OUR_GROUP, "NOTE", NO_VERTICAL)
    first = file["header"]["points"]["first_frame"] = _first_frame(points, rate_hz)
    for event in _events_during(points, events)[:_MOST_EVENTS]:
        label, icon = _EVENT_LABELS[event.kind]
        time_s = event.time_s - points.time_s[0] + first / rate_hz
        file.add_event(divmod(time_s, 60), event.side.title(), label, event.source, icon_id=icon)
    file["data"]["points"] = data
    # Other programs know a gap by its negative residual, which ezc3d does not set for NaN.
    file["data"]["meta_points"]["residuals"] = -1.0 * np.isnan(data[:1])
    if kinetics:
        turn = np.eye(3) if points.up is None else smallest_turn(points.up, Z_UP)
        add_signals(file, kinetics, points.time_s[0], data.shape[-1], rate_hz, turn)
    if sys.platform == "win32" and not str(path).isascii():
        with chdir(path.parent):
            file.write(path.name)
    else:
        file.write(str(path))


def _content(path: Path) -> Any:
    _check_whole(path)
    if (content := read_isolated(c3d_content, path)) is None:
        raise InputError("c3d_damaged", path=path)
    return content


def _signals(path: Path, content: Any) -> SignalFile:
    """On the file's own clock, by which its first frame need not be at 0."""
    _, first_frame, rate_hz, _, groups, (analogs, analog_hz), _ = content
    if not 0 < analog_hz < np.inf:
        analogs, analog_hz = analogs[:0], 1.0
    start_s = first_frame / rate_hz if rate_hz > 0 else 0.0
    return signals_of(path.stem, groups, analogs, start_s + np.arange(analogs.shape[1]) / analog_hz)


def _read(path: Path) -> tuple[MarkerTable, set[str]]:
    content = _content(path)
    xyz, first_frame, rate_hz, texts, groups, _, poses = content
    labels = [label for name in sorted(texts) if name.startswith("LABELS") for label in texts[name]]
    unit = "".join(texts.get("UNITS", [])[:1]).strip().casefold() or None
    if xyz.size == 0 and poses.size:
        _check_whole_poses(path, groups["ROTATION"], len(poses))
        names, per_m = groups["ROTATION"].get("LABELS", ()), 1 / METRES.get(unit or "", METRES["mm"])
        joints = segment_points(names, poses, groups.get("THEIA3D", {}), per_m)
        labels, xyz = list(joints), np.reshape(list(joints.values()), (-1, len(poses), 3)).swapaxes(0, 1)
        ratio = len(poses) / max(content[0].shape[0], 1)
        first_frame, rate_hz = first_frame * ratio, rate_hz * ratio
    if xyz.size == 0 or len(labels) < xyz.shape[1] or not 0 < rate_hz < np.inf:
        raise InputError("c3d_without_points", path=path)
    markers = MarkerTable(
        tuple(labels[: xyz.shape[1]]),
        (first_frame + np.arange(len(xyz))) / rate_hz,
        xyz,
        unit,
        None if _OUR_GROUP in groups else Z_UP,
        marked_events(groups.get("EVENT", {}), first_frame / rate_hz),
        _stated_up(groups.get("FORCE_PLATFORM", {}), "".join(texts.get("Y_SCREEN", [])[:1]), xyz),
        _signals(path, content),
    )
    return markers, {label for name in _MODEL_OUTPUTS for label in texts.get(name, [])}


def _stated_up(plates: Mapping[str, Any], screen_up: str, xyz: Floats) -> Floats | None:
    """The axis that is square to the force plates and points to the markers; or else `POINT:Y_SCREEN`."""
    with suppress(KeyError, ValueError, TypeError):
        corners = np.reshape(plates["CORNERS"], (3, 4, -1)).T
        normals = abs(np.cross(corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0])).sum(axis=0)
        if normals.max() > 0:
            axis = int(normals.argmax())
            return np.asarray(np.eye(3)[axis] * np.sign(known_median(xyz[..., axis]) - corners[0, 0, axis]))
    with suppress(InputError):
        return axis_vector(screen_up)
    return None


def _check_whole_poses(path: Path, rotation: Mapping[str, Any], frames: int) -> None:
    """The header counts no poses. They follow the points, each as 17 floats."""
    block, count = (int(np.ravel(rotation.get(name, 1))[0]) for name in ("DATA_START", "USED"))
    if path.stat().st_size < 512 * (block - 1) + frames * count * 17 * 4:
        raise InputError("c3d_cut_short", path=path)


def _check_whole(path: Path) -> None:
    """ezc3d takes a cut or overlong file for a shorter trial, or never returns from it."""
    if not path.is_file():
        raise InputError("not_a_file", path=path)
    with path.open("rb") as file:
        header = file.read(512)
        if len(header) < 512 or header[1] != 0x50:
            raise InputError("not_c3d", path=path)
        file.seek(512 * max(header[0] - 1, 0) + 3)
        processor = file.read(1)
    order = ">" if processor == b"\x56" else "<"
    points, analogs, first, last, _, scale, block = struct.unpack_from(f"{order}5HfH", header, 2)
    # Only Intel's floats can be read here; for the others, assume the smaller, integer samples.
    sample = 4 if processor == b"\x54" and scale < 0 else 2
    spare = path.stat().st_size - 512 * (block - 1) - (last - first + 1) * (4 * points + analogs) * sample
    if spare < 0:
        raise InputError("c3d_cut_short", path=path)
    if last == MAX_FRAMES and spare > 512:
        raise InputError("c3d_too_long", path=path, most_frames=MAX_FRAMES)


def _only(markers: MarkerTable, keep: list[bool]) -> MarkerTable:
    labels = tuple(label for label, kept in zip(markers.labels, keep, strict=True) if kept)
    return replace(markers, labels=labels, xyz=markers.xyz[:, np.flatnonzero(keep)])
