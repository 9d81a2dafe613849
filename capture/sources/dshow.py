"""Windows cameras, through DirectShow."""

import math
import re

from capture.camera import Mode
from capture.sources.device import Device, Offer
from capture.sources.ffmpeg import logged_by_opening

FORMAT = "dshow"
# A mode gives only its slowest and fastest rate, and takes any between.
_USUAL_RATES_HZ = (10.0, 15.0, 20.0, 24.0, 25.0, 30.0, 50.0, 60.0, 90.0, 100.0, 120.0)


def list_devices() -> list[Device]:
    """From FFmpeg's log, since its own list is an error on a machine with no microphone or no camera."""
    return devices_from(logged_by_opening("dummy", FORMAT, {"list_devices": "true"}))


def devices_from(log: str) -> list[Device]:
    listed = re.findall(r'"(.*)"\s*\([^()]*video[^()]*\)\s*Alternative name "(.*)"', log)
    return [_device(path, model) for model, path in listed]


def _device(path: str, model: str) -> Device:
    """The third part of a device path is the serial number, or else Windows' own name for the port."""
    parts = path.split("#")
    instance = parts[2] if len(parts) > 2 else model
    return Device(path, model, re.sub(r"\W+", ".", instance), "" if "&" in instance else instance)


def list_offers(device: Device) -> list[Offer]:
    return offers_from(logged_by_opening(f"video={device.node}", FORMAT, {"list_options": "true"}))


def offers_from(log: str) -> list[Offer]:
    pattern = r"(?:vcodec|pixel_format)=(\w+)\s+min s=\S+ fps=([\d.]+) max s=(\d+)x(\d+) fps=([\d.]+)"
    rates_hz: dict[tuple[str, tuple[int, int]], set[float]] = {}
    for name, least, width, height, most in re.findall(pattern, log):
        low, high = float(least), float(most)
        between = (hz for hz in _USUAL_RATES_HZ if low + 1 < hz < high - 1)
        rates_hz.setdefault((name, (int(width), int(height))), set()).update((low, high), between)
    return [Offer(name, size, tuple(sorted(rates))) for (name, size), rates in rates_hz.items()]


def open_arguments(device: Device, format: str | None) -> tuple[str, dict[str, str]]:
    # FFmpeg's default buffer is smaller than one raw frame of 1080p.
    options = {"rtbufsize": "64M"}
    # The codec can't be chosen through options. Left open, FFmpeg takes a mode with the size and rate.
    if format and format not in ("mjpeg", "h264"):
        options["pixel_format"] = format
    return f"video={device.node}", options


def set_controls(device: Device, mode: Mode) -> dict[str, str]:
    """FFmpeg has no way to these. OpenCV has, and counts the devices in the same order."""
    import cv2

    camera = cv2.VideoCapture(list_devices().index(device), cv2.CAP_DSHOW)
    try:
        focus = "auto" if mode.focus == "auto" else "unknown"
        if camera.set(cv2.CAP_PROP_AUTOFOCUS, int(mode.focus == "auto")) and mode.focus != "auto":
            if isinstance(mode.focus, int):
                camera.set(cv2.CAP_PROP_FOCUS, mode.focus)
            focus = f"{camera.get(cv2.CAP_PROP_FOCUS):g}"
        exposure_ms = "unknown"
        if mode.exposure_ms == "auto":
            exposure_ms = "auto" if camera.set(cv2.CAP_PROP_AUTO_EXPOSURE, 1) else exposure_ms
        # DirectShow counts exposure in powers of two of a second.
        elif mode.exposure_ms and camera.set(
            cv2.CAP_PROP_EXPOSURE, round(math.log2(mode.exposure_ms / 1000))
        ):
            exposure_ms = f"{1000 * 2 ** camera.get(cv2.CAP_PROP_EXPOSURE):g}"
        return {"focus": focus, "exposure_ms": exposure_ms}
    finally:
        camera.release()
