"""What would spoil a recording, found before it starts."""

import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from capture.channel import CameraStatus
from capture.phones.troubles import advice, shortfalls
from capture.take import RESERVE_BYTES

# USB reserves at most this share of a bus for cameras' isochronous transfers.
_USABLE_SHARE = 0.8
# Compressing is not all: the frames must also be sent and stored, and the console drawn.
_ENCODING_SHARE = 0.6
_BUSIEST_THREAD = 0.9
_SHORTEST_S, _COMFORTABLE_S = 3.0, 600.0


class Finding(NamedTuple):
    level: Literal["ok", "warning", "fault"]
    text: str


def check_cameras(cameras: Sequence[CameraStatus]) -> list[Finding]:
    """After the cameras have run for a second or two."""
    each = [finding for camera in cameras for finding in _check_camera(camera)]
    return each + _check_buses(cameras) + _check_encoding(cameras)


def _is_slow(camera: CameraStatus) -> bool:
    # A frame either way over so short a time is no evidence.
    return not camera.stream.played and camera.rate_hz + 1 < 0.85 * camera.stream.rate_hz


def _check_camera(camera: CameraStatus) -> list[Finding]:
    name, stream = camera.name, camera.stream
    if camera.state == "stalled" and stream.granted.get("trigger", "off") != "off":
        return [Finding("warning", f"{name} is waiting for its trigger on {stream.granted['trigger']}.")]
    if camera.state in ("stalled", "camera_lost", "daemon_lost"):
        cause = advice(camera) if camera.phone else camera.problem
        cause = cause or "Check its cable and its network, and plug it in again."
        return [Finding("fault", f"{name} has stalled and sends no frames. {cause}")]
    warnings = shortfalls(camera) if camera.phone else _departures(camera)
    if "focus" not in camera.asked and stream.granted.get("focus") in ("auto", "unknown"):
        warnings.append(
            f"{name}'s focus could not be locked. Refocusing changes the lens that was calibrated."
        )
    width, height = stream.size
    rate_hz = stream.rate_hz if stream.played else camera.rate_hz
    return [Finding("warning", text) for text in warnings] or [
        Finding("ok", f"{name}: {width}×{height} {stream.codec} at {rate_hz:.0f} frames a second.")
    ]


def _departures(camera: CameraStatus) -> list[str]:
    """How a camera that is not a phone differs from what was asked for."""
    name, stream, warnings = camera.name, camera.stream, []
    if _is_slow(camera):
        warnings.append(
            f"{name} delivers {camera.rate_hz:.0f} of its {stream.rate_hz:g} frames a second. "
            "Add light or shorten exposure_ms, and check its cable."
        )
    granted = {**stream.granted, "rate_hz": f"{stream.rate_hz:g}", "size": "{}x{}".format(*stream.size)}
    for setting, asked in camera.asked.items():
        if not stream.played and setting in granted and not _agree(asked, granted[setting]):
            warnings.append(f"{name} was asked for {setting} {asked} and gave {granted[setting]}.")
    return warnings


def _agree(asked: str, granted: str) -> bool:
    try:
        return abs(float(asked) - float(granted)) <= 0.05 * float(asked)
    except ValueError:
        return asked == granted


def _check_buses(cameras: Sequence[CameraStatus]) -> list[Finding]:
    buses = defaultdict(list)
    for camera in cameras:
        if "usb_bus" in camera.stream.granted:
            buses[camera.host, camera.stream.granted["usb_bus"]].append(camera)
    findings = []
    for (host, bus), sharing in buses.items():
        speeds = [camera.stream.granted.get("usb_mbps", "") for camera in sharing]
        speed_mbps = max((int(speed) for speed in speeds if re.fullmatch("[0-9]{1,6}", speed)), default=480)
        needed_mbps = sum(map(_bus_bytes_per_s, sharing)) * 8e-6
        ailing = sum(_is_slow(camera) or camera.state == "stalled" for camera in sharing)
        if needed_mbps > _USABLE_SHARE * speed_mbps or (len(sharing) > 1 and ailing):
            text = (
                f"USB bus {bus} of {host} looks full: {', '.join(camera.name for camera in sharing)} need "
                f"{needed_mbps:.0f} of its {speed_mbps} Mbit/s, and cameras reserve more than they use. "
                "Move one to another controller, or lower the size or rate."
            )
            findings.append(Finding("warning", text))
    return findings


def _bus_bytes_per_s(camera: CameraStatus) -> float:
    if camera.stream.granted.get("format") != "rawvideo":
        return camera.bytes_per_s
    return 2 * camera.stream.size[0] * camera.stream.size[1] * camera.stream.rate_hz


def _cores_needed(camera: CameraStatus) -> float:
    """At the rate that it should have, which a machine that can't keep up doesn't reach."""
    return camera.frame_cpu_s * (camera.stream.rate_hz or camera.rate_hz)


def _check_encoding(cameras: Sequence[CameraStatus]) -> list[Finding]:
    hosts = defaultdict(list)
    for camera in cameras:
        if camera.stream.raw and camera.host_cores and _cores_needed(camera):
            hosts[camera.host].append(camera)
    findings = []
    for host, raw in hosts.items():
        needed, cores = sum(map(_cores_needed, raw)), max(camera.host_cores for camera in raw)
        most = int(_ENCODING_SHARE * cores * len(raw) / needed)
        load = (
            f"Compressing the raw frames of {', '.join(camera.name for camera in raw)} takes {needed:.1f} of "
            f"the {cores} cores of {host}, which holds {most} such camera{'s' * (most != 1)}."
        )
        # A camera's frames are compressed one after another, so more cores don't help it.
        warnings = [
            f"{camera.name} will lose frames: compressing one takes {1e3 * camera.frame_cpu_s:.0f} ms on "
            f"{host}. Lower its size, or its rate to {_BUSIEST_THREAD / camera.frame_cpu_s:.0f} or less."
            for camera in raw
            if _cores_needed(camera) > _BUSIEST_THREAD
        ]
        if len(raw) > most:
            remedy = "Lower the size or rate, use an MJPEG mode, or move cameras to another machine."
            warnings.append(f"Frames may be lost. {load} {remedy}")
        findings += [Finding("warning", text) for text in warnings] or [Finding("ok", load)]
    return findings


def existing_parent(folder: Path) -> Path:
    return next(parent for parent in (folder.absolute(), *folder.absolute().parents) if parent.is_dir())


def seconds_left(folder: Path, bytes_per_s: float) -> float:
    free_bytes = shutil.disk_usage(existing_parent(folder)).free - RESERVE_BYTES - bytes_per_s
    return max(free_bytes, 0) / max(bytes_per_s, 1)


def check_disk(folder: Path, bytes_per_s: float, seconds: float | None = None) -> list[Finding]:
    """For a trial of `seconds`, or of unknown length."""
    where, left_s = existing_parent(folder), seconds_left(folder, bytes_per_s)
    free_bytes = shutil.disk_usage(where).free
    room = f"{where} has {free_bytes / 1e6:,.0f} MB free"
    if left_s < (seconds or _SHORTEST_S):
        text = f"The disk is too small: {room}, enough for {left_s:.0f} s. Free some space or use another."
        return [Finding("fault", text)]
    findings = []
    if seconds is None and left_s < _COMFORTABLE_S:
        findings.append(Finding("warning", f"The disk is nearly full: {room}, enough for {left_s:.0f} s."))
    if not bytes_per_s:
        return findings or [Finding("ok", f"{room}.")]
    try:
        speed = write_speed(where, int(min(max(bytes_per_s / 2, 4e6), 64e6, free_bytes / 4)))
    except OSError as error:
        return [Finding("fault", f"Can't write to {where}: {error.strerror}. Record to another folder.")]
    rates = f"writes {speed / 1e6:.0f} MB/s, and the cameras make {bytes_per_s / 1e6:.1f}"
    if speed < 1.3 * bytes_per_s:
        text = f"The disk is too slow: {where} {rates}. Frames will pile up in the daemons. Use a faster one."
        findings.append(Finding("warning", text))
    return findings or [Finding("ok", f"{room}, for {left_s / 60:,.0f} minutes. It {rates}.")]


def write_speed(folder: Path, size_bytes: int) -> float:
    """Bytes a second, all the way to the disk."""
    # Random, since some file systems compress.
    block = os.urandom(1 << 20)
    blocks = max(size_bytes >> 20, 1)
    with tempfile.TemporaryFile(dir=folder) as file:
        start_s = time.perf_counter()
        for _ in range(blocks):
            file.write(block)
        file.flush()
        os.fsync(file.fileno())
        return blocks * len(block) / (time.perf_counter() - start_s)
