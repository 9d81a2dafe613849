"""A result's channels and plates among the analog data of a C3D."""

from typing import Any

import numpy as np

from rig.formats.signals.c3d import DRAWN_ROUND
from rig.model.kinetics import Kinetics
from rig.model.signals import Plate, SignalChannel, plate_axes
from rig.signal.sampling import rate_of, resample
from triangulate import Floats

MOST_CHANNELS = 255
"""A parameter's length is one byte."""
_MOST_SAMPLES_A_FRAME = 65_535
"""Of all the channels together. The header counts them in 16 bits."""
_PLATE_CHANNELS = tuple(
    (f"{kind}{axis}", unit) for kind, unit in (("F", "N"), ("M", "Nmm")) for axis in "xyz"
)
_MARGIN_M = 0.15
"""A plate whose corners are unknown is drawn this far round its centres of pressure."""
_PRESSING_N = 100.0
"""Under a lighter load, the centre of pressure is too unsure to draw a plate by."""


def analog_count(kinetics: Kinetics) -> int:
    return len(_PLATE_CHANNELS) * len(_placed(kinetics)) + sum(
        len(each.channels) for each in kinetics.streams
    )


def add_signals(
    file: Any, kinetics: Kinetics, start_s: float, frames: int, rate_hz: float, turn: Floats
) -> None:
    """To an ezc3d file whose points are in mm, after `turn`. The plates come first, each as type 2.

    C3D has one analog rate, a multiple of the points', so the channels are interpolated to one.
    """
    plates = [plate.moved(turn, np.zeros(3)) for plate in _placed(kinetics)][: MOST_CHANNELS // 6]
    corners_m = [_outline_m(plate) if plate.corners_m is None else plate.corners_m for plate in plates]
    channels = [
        SignalChannel(f"FP{number}.{label}", unit, DRAWN_ROUND if plate.corners_m is None else "")
        for number, plate in enumerate(plates, start=1)
        for label, unit in _PLATE_CHANNELS
    ]
    series = [(plate.time_s, _own_axes(plate, at_m)) for plate, at_m in zip(plates, corners_m, strict=True)]
    for stream in kinetics.streams:
        room = MOST_CHANNELS - len(channels)
        channels += stream.channels[:room]
        series += [(stream.time_s, stream.values[:, :room])] * (room > 0)
    if not channels:
        return
    fastest_hz = max(rate_of(time_s) for time_s, _ in series)
    ratio = int(np.clip(np.ceil(fastest_hz / rate_hz - 0.01), 1, _MOST_SAMPLES_A_FRAME // len(channels)))
    at_s = start_s + np.arange(frames * ratio) / (ratio * rate_hz)
    # Readers divide the two rates as 32-bit floats and round down, so the ratio must be exact in those.
    step_hz = float(np.spacing(np.float32(ratio * rate_hz)))
    rate_hz, analog = round(rate_hz / step_hz) * step_hz, file["parameters"]["ANALOG"]
    file["parameters"]["POINT"]["RATE"]["value"] = [rate_hz]
    analog["RATE"]["value"] = [ratio * rate_hz]
    for key, part in (("LABELS", "label"), ("UNITS", "unit"), ("DESCRIPTIONS", "description")):
        texts = (getattr(channel, part).replace("µ", "u").replace("μ", "u") for channel in channels)
        analog[key]["value"] = [text.encode("ascii", "replace").decode()[:64] for text in texts]
    file["data"]["analogs"] = np.hstack([resample(values, time_s, at_s) for time_s, values in series]).T[None]
    if plates:
        group = {
            "USED": np.array([len(plates)]),
            "TYPE": np.full(len(plates), 2),
            "CORNERS": 1000 * np.transpose(corners_m),
            "ORIGIN": np.zeros((3, len(plates))),
            "CHANNEL": np.arange(1, 6 * len(plates) + 1).reshape(-1, 6).T,
        }
        for key, value in group.items():
            file["parameters"]["FORCE_PLATFORM"][key]["value"] = value


def _placed(kinetics: Kinetics) -> list[Plate]:
    return [plate for plate in kinetics.plates if np.isfinite(plate.moment_nm).any() and _has_outline(plate)]


def _has_outline(plate: Plate) -> bool:
    return plate.corners_m is not None or bool((np.linalg.norm(plate.force_n, axis=1) > _PRESSING_N).any())


def _outline_m(plate: Plate) -> Floats:
    """A level rectangle round the centres of pressure, for a plate whose file gave no corners."""
    pressing = np.linalg.norm(plate.force_n, axis=1) > _PRESSING_N
    pressure_m = plate.centre_of_pressure_m(np.eye(3)[2])[pressing]
    west, south, _ = np.nanmin(pressure_m, axis=0) - _MARGIN_M
    east, north, _ = np.nanmax(pressure_m, axis=0) + _MARGIN_M
    height_m = np.nanmedian(pressure_m[:, 2])
    return np.array(
        [[x, y, height_m] for x, y in ((east, south), (west, south), (west, north), (east, north))]
    )


def _own_axes(plate: Plate, corners_m: Floats) -> Floats:
    """(sample, 6) in N and N·mm, about the middle of its surface."""
    own_from_lab = plate_axes(corners_m).T
    own = plate.moved(own_from_lab, -own_from_lab @ corners_m.mean(axis=0))
    return np.hstack([own.force_n, 1000 * own.moment_nm])
