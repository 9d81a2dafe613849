"""USB and built-in cameras, named by serial number or port: an index changes between boots."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from capture.camera import CameraSpec, Mode
from capture.errors import BadInputError, CaptureError
from capture.plugins import plugin_names
from capture.sources import PLUGINS, Source
from capture.sources.device import Choice, Device, Offer
from capture.sources.ffmpeg import live_source

if sys.platform == "win32":
    from capture.sources import dshow as system
elif sys.platform == "darwin":
    from capture.sources import avfoundation as system
else:
    from capture.sources import v4l2 as system

_USUAL_PIXELS, _USUAL_HZ = 1920 * 1080, 30.0


def list_cameras() -> dict[str, Device]:
    """By source: `usb:SERIAL`, or `usb:port-…` for cameras that have no serial number or share one."""
    devices = system.list_devices()
    serials = [device.serial for device in devices]
    return {
        f"usb:{d.serial}" if d.serial and serials.count(d.serial) == 1 else f"usb:port-{d.port}": d
        for d in devices
    }


def list_offers(device: Device) -> list[Offer]:
    with _explained(device):
        return system.list_offers(device)


def find_camera(source: str) -> tuple[str, Device]:
    """Takes a lasting source, an index or a device's path; returns the lasting source and the device."""
    cameras = list_cameras()
    nodes = {source, f"/dev/video{source}", str(Path(source).resolve())}
    for place, (lasting, device) in enumerate(cameras.items()):
        if source == f"usb:port-{device.port}":
            return source, device
        if source == lasting or device.node in nodes or (sys.platform == "win32" and source == str(place)):
            return lasting, device
    found = ", ".join(f"{lasting} ({device.model})" for lasting, device in cameras.items()) or "none"
    if source.startswith(("usb:", "/dev/")) or source.isdigit():
        raise CaptureError(f"{source} is not plugged in. Cameras found: {found}.")
    others = "".join(f"{name}:…, " for name in plugin_names(PLUGINS))
    raise BadInputError(
        f"There is no file, folder or camera called {source!r}. A source is a USB camera, an "
        f"rtsp:// or http:// address, basler:SERIAL, sim, {others}a video or a folder of videos.",
        code="source_not_found",
    )


def choose_offer(offers: list[Offer], mode: Mode) -> tuple[Offer, float | None] | None:
    """The mode nearest to the one asked for, and its rate. MJPEG, if it is fast enough, spares the bus."""
    wanted_hz = mode.rate_hz or _USUAL_HZ

    def merit(offer: Offer) -> tuple[bool, float, bool, int]:
        pixels = offer.size[0] * offer.size[1]
        reach = min(max(offer.rates_hz, default=wanted_hz) / wanted_hz, 0.99)
        return pixels <= _USUAL_PIXELS, reach, offer.format == "mjpeg", pixels

    fitting = [offer for offer in offers if mode.size in (None, offer.size)]
    if not fitting:
        return None
    offer = max(fitting, key=merit)
    return offer, min(offer.rates_hz, key=lambda hz: abs(hz - wanted_hz), default=mode.rate_hz)


@contextmanager
def open_usb(camera: CameraSpec) -> Iterator[Source]:
    _, device = find_camera(camera.source)
    offers = list_offers(device)
    chosen = choose_offer(offers, camera.mode)
    if chosen is None and offers and camera.mode.size:
        sizes = ", ".join(f"{width}×{height}" for width, height in sorted({offer.size for offer in offers}))
        width, height = camera.mode.size
        raise BadInputError(f"{device.model} has no {width}×{height}. In rig.toml, choose from {sizes}.")
    choice = Choice(None, camera.mode.size, camera.mode.rate_hz)
    if chosen:
        choice = Choice(chosen[0].format, chosen[0].size, chosen[1])
    granted = {"model": device.model, "usb_port": device.port}
    if device.bus:
        granted |= {"usb_bus": device.bus, "usb_mbps": f"{device.speed_mbps:g}"}
    with ExitStack() as stack:
        with _explained(device):
            # Windows gives a camera to one program at a time; elsewhere, starting one can reset its controls.
            if sys.platform == "win32":
                granted |= system.set_controls(device, camera.mode)
            container = stack.enter_context(system.open_camera(device, choice))
            if sys.platform != "win32":
                granted |= system.set_controls(device, camera.mode)
        # A rate that the camera never offered may not be the one that it runs at.
        set_hz = choice.rate_hz if chosen and chosen[0].rates_hz else None
        yield live_source(container, device.model, granted, set_hz or 0.0)


@contextmanager
def _explained(device: Device) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = str(error.strerror)
        known = (advice for sign, advice in system.ADVICE.items() if sign in cause)
        advice = next(known, f"The system says: {cause}. Plug it in again.")
        raise CaptureError(f"{device.model} at port {device.port} can't be opened. {advice}") from error
