"""macOS cameras. AVFoundation hands over raw frames only, and has no control of focus or exposure."""

import json
import re
import subprocess

import av

from capture.camera import Mode
from capture.sources.device import Device, Offer
from capture.sources.ffmpeg import logged_by_opening

FORMAT = "avfoundation"


def list_devices() -> list[Device]:
    found = [info for info in av.enumerate_input_devices(FORMAT) if "video" in info.media_types]
    profile = subprocess.run(
        ["system_profiler", "SPCameraDataType", "-json"], capture_output=True, check=False
    )
    return devices_from({info.name: info.description for info in found}, profile.stdout or b"{}")


def devices_from(models: dict[str, str], profile: bytes) -> list[Device]:
    """FFmpeg gives indices and models, and the profile each model's unique IDs, which encode the port.

    Screens, which FFmpeg lists as well, are not in the profile.
    """
    unique_ids: dict[str, list[str]] = {}
    for camera in json.loads(profile).get("SPCameraDataType", []):
        unique_ids.setdefault(camera["_name"], []).append(camera.get("spcamera_unique-id", camera["_name"]))
    return [
        Device(index, model, unique_ids[model].pop(0))
        for index, model in models.items()
        if unique_ids.get(model)
    ]


def list_offers(device: Device) -> list[Offer]:
    # FFmpeg lists the modes only when it is asked for one that doesn't exist.
    return offers_from(logged_by_opening(f"{device.node}:none", FORMAT, {"video_size": "2x2"}))


def offers_from(log: str) -> list[Offer]:
    rates_hz: dict[tuple[int, int], set[float]] = {}
    for width, height, most in re.findall(r"(\d+)x(\d+)@\[[\d.]+ ([\d.]+)\]fps", log):
        rates_hz.setdefault((int(width), int(height)), set()).add(round(float(most), 3))
    return [Offer("uyvy422", size, tuple(sorted(rates))) for size, rates in rates_hz.items()]


def open_arguments(device: Device, format: str | None) -> tuple[str, dict[str, str]]:
    return f"{device.node}:none", {"pixel_format": format or "uyvy422"}


def set_controls(device: Device, mode: Mode) -> dict[str, str]:
    return {"focus": "unknown", "exposure_ms": "unknown"}
