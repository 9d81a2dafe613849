"""A camera's latency and readout, as its table in our calibration file has them."""

from collections.abc import Mapping
from typing import Any

from rig.formats.calibration.stored import Fields
from rig.problems import Problem
from triangulate import Timing

_EDGES = {"bottom": (0.0, 1.0), "top": (0.0, -1.0), "right": (1.0, 0.0), "left": (-1.0, 0.0)}
"""The edge of the picture that is exposed last, and the direction of the sweep towards it."""
# No camera stamps later than this, or reads a picture out more slowly. Such a figure is in milliseconds.
_MOST_LATENCY_S, _MOST_READOUT_S = 5.0, 0.5
# Version 0.2.0 and earlier stored a lag without its SD, which was about this.
_STORED_LAG_SD_S = 0.001


def timing_table(timing: Timing) -> dict[str, Any]:
    """Only what has been measured or set."""
    table: dict[str, Any] = {}
    if timing.latency_sd_s is not None or timing.latency_s:
        table |= {"latency_s": timing.latency_s, "latency_sd_s": timing.latency_sd_s}
    if timing.readout_sd_s is not None or timing.readout_s:
        edge = max(
            _EDGES, key=lambda edge: sum(a * b for a, b in zip(_EDGES[edge], timing.sweep_s, strict=True))
        )
        table |= {
            "readout_s": timing.readout_s,
            "readout_sd_s": timing.readout_sd_s,
            "readout_ends_at": edge,
            "readout_rate_hz": timing.rate_hz,
        }
    rounded = {
        key: round(value, 6) + 0.0 if isinstance(value, float) else value for key, value in table.items()
    }
    return {key: value for key, value in rounded.items() if value is not None}


def read_timing(fields: Fields, metadata: Mapping[str, Any]) -> Timing:
    def seconds(key: str, most_s: float, least_s: float = 0.0) -> float | None:
        if key not in fields.values:
            return None
        if not least_s <= (value := fields.number(key)) <= most_s:
            fields.refuse(
                key, Problem("field_seconds_outside_limits", value=value, least_s=least_s, most_s=most_s)
            )
        return value

    latency_s, latency_sd_s = (
        seconds("latency_s", _MOST_LATENCY_S, -_MOST_LATENCY_S),
        seconds("latency_sd_s", _MOST_LATENCY_S),
    )
    if latency_s is None and (lag_s := _stored_lag_s(metadata, fields.camera)) is not None:
        latency_s, latency_sd_s = -lag_s + 0.0, _STORED_LAG_SD_S
    if (edge := str(fields.values.get("readout_ends_at", "bottom")).strip().lower()) not in _EDGES:
        fields.refuse("readout_ends_at", Problem("field_not_an_edge", edges=list(_EDGES)))
    across_s, down_s = ((seconds("readout_s", _MOST_READOUT_S) or 0.0) * part for part in _EDGES[edge])
    rate_hz = abs(fields.number("readout_rate_hz")) if "readout_rate_hz" in fields.values else None
    readout_sd_s = seconds("readout_sd_s", _MOST_READOUT_S)
    return Timing(latency_s or 0.0, latency_sd_s, (across_s, down_s), readout_sd_s, rate_hz)


def _stored_lag_s(metadata: Mapping[str, Any], camera: str) -> float | None:
    """The `lag_s` of 0.2.0 and earlier, unless the videos were started by hand: it is then no latency."""
    tables = metadata.get("cameras")
    cameras = (
        [table for table in tables.values() if isinstance(table, dict)] if isinstance(tables, dict) else []
    )
    lag_s = next((table.get("lag_s") for table in cameras if table.get("name") == camera), None)
    usable = isinstance(lag_s, float) and abs(lag_s) < _MOST_LATENCY_S
    return lag_s if usable and not any(table.get("started_late_s") for table in cameras) else None
