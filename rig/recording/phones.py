"""Phones at the rig: how they are invited, and what is to be said of them."""

import io
from collections.abc import Sequence
from functools import lru_cache
from os.path import expanduser
from pathlib import Path

from capture import Capture, Mode
from capture.channel import CameraStatus
from capture.phones import Phones
from capture.phones.troubles import advice, shortfalls
from capture.take import Take
from rig.errors import InputError, RigError
from rig.problems import Problem
from rig.store.settings import Settings

FOLDER = Path(".phones")
"""It is in the working folder, beside the calibration that knows the phones by their names."""


def invitation(count: int, listen: str | None, settings: Settings) -> Phones:
    if listen is None:
        from capture.phones.addresses import own_addresses

        choices = [f"{address} ({interface})" for address, interface in own_addresses().items()]
        raise InputError("phones_need_address", choices=choices)
    certificate, key = (
        Path(expanduser(path)) if path else None  # noqa: PTH111
        for path in (settings.capture.certificate, settings.capture.key)
    )
    if key and not certificate:
        raise InputError("key_without_certificate")
    return Phones(count, listen, FOLDER, settings.capture.over(Mode()), certificate, key)


def code_as_text(address: str) -> str:
    """The QR code, for light letters on a dark ground."""
    import segno

    text = io.StringIO()
    segno.make_qr(address).terminal(text, compact=True)
    return text.getvalue().rstrip("\n")


@lru_cache(1)
def code_as_image(address: str) -> str:
    """The QR code as a `data:` address."""
    import segno

    return str(segno.make_qr(address).svg_data_uri(light="#fff", omitsize=True))


def falling_behind(cameras: Sequence[CameraStatus]) -> list[Problem]:
    """Of phones that are losing frames, though they still send some."""
    ailing = (camera for camera in cameras if camera.phone and camera.state == "streaming")
    return [Problem("phone_losing_frames", camera=c.name, advice=advice(c)) for c in ailing if advice(c)]


def falling_short(cameras: Sequence[CameraStatus]) -> list[Problem]:
    """Of phones that film smaller or fewer pictures than they were asked for, and give no reason."""
    filming = (c for c in cameras if c.phone and c.state == "streaming" and not advice(c))
    return [Problem.of(text) for camera in filming for text in shortfalls(camera)]


def missing_frames(capture: Capture, trials: Sequence[Take]) -> list[Problem]:
    """Of trials that were closed before a phone had sent all of its frames, while the capture goes on."""
    return [Problem("phone_frames_awaited", lacking=lack) for lack in _lacks(capture, trials)]


def left_on_phones(capture: Capture, trials: Sequence[Take]) -> Problem | None:
    """The same, once the capture has ended."""
    lacks = _lacks(capture, trials)
    return Problem("phone_frames_undelivered", lacking=lacks, phones=capture.phones) if lacks else None


def _lacks(capture: Capture, trials: Sequence[Take]) -> list[Problem]:
    return [
        Problem("phone_frames_lacking", trial=entry.folder.name, camera=entry.camera, span_s=entry.span_s)
        for entry in capture.undelivered()
        if any(take.span.start_ns == entry.start_ns for take in trials)
    ]


def awaited_phones(cameras: Sequence[CameraStatus]) -> list[Problem]:
    """Of phones that have joined, and have since stopped sending pictures."""
    stopped = (c for c in cameras if c.phone and c.state in ("stalled", "camera_lost", "daemon_lost"))
    return [Problem("phone_awaited", camera=camera.name, advice=advice(camera)) for camera in stopped]


def changed_phones(calibration: Path | None, cameras: Sequence[CameraStatus]) -> list[Problem]:
    """Of phones whose lens, size, zoom or orientation is not the one that was calibrated."""
    phones = [camera for camera in cameras if camera.phone]
    try:
        status = calibration.stat() if calibration and phones else None
        calibrated = _calibrated(calibration, (status.st_mtime_ns, status.st_size)) if status else {}
    except (RigError, OSError):
        # The session tells of a calibration that can't be read.
        return []
    changes = []
    for phone in phones:
        now = {**phone.stream.optics, "size": _size_text(phone.stream.shown_size)}
        then = calibrated.get(phone.name, {})
        if differences := [
            Problem("phone_setting_differs", setting=setting, now=now[setting], then=then[setting])
            for setting in now
            if then.get(setting, now[setting]) != now[setting]
        ]:
            changes.append(Problem("phone_changed", camera=phone.name, differences=differences))
    return changes


@lru_cache(1)
def _calibrated(calibration: Path, stamps: tuple[int, ...]) -> dict[str, dict[str, str]]:
    """The screens ask several times a second, so the file is read again only when its `stamps` change."""
    from rig.formats.calibration import read_calibration
    from rig.store.optics import calibrated_optics

    optics = calibrated_optics(calibration)
    return {
        camera.name: {**optics[camera.name], "size": _size_text(camera.lens.picture_size)}
        for camera in read_calibration(calibration)
        if camera.name in optics
    }


def _size_text(size: tuple[int, int]) -> str:
    return "{}×{}".format(*size)
