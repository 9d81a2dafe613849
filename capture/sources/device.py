"""A camera that is plugged into this machine, as each system's module describes it."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Device:
    node: str
    """What FFmpeg opens. It can change at the next boot."""
    model: str
    port: str
    serial: str = ""
    bus: str = ""
    speed_mbps: float = 0.0


class Offer(NamedTuple):
    """One of a camera's modes."""

    format: str
    """As FFmpeg calls it: a codec such as mjpeg, or a pixel format."""
    size: tuple[int, int]
    rates_hz: tuple[float, ...]
