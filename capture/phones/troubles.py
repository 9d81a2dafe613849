"""What can go wrong on a phone, in words for whoever is at the computer. The page sends only the reason."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from capture.channel import CameraStatus

STOPPAGES = {
    "page_hidden": "Its screen is locked, or its page is hidden or closed. Unlock it, and show the page.",
    "camera_interrupted": "A call or another app has taken its camera. End that, and show the page.",
    "camera_lost": "Its camera can't be opened. Look at its screen, and allow the camera.",
    "camera_changed": "It was turned, or its lens, size or zoom changed, during a trial. Put that back.",
    "phone_full": "It has no room to keep frames. Free some space on it, and check its Wi-Fi.",
    "encoder_failed": "Its browser can't compress the pictures. Reload the page, or choose a smaller size.",
    "page_reloaded": "Its page was reloaded, and is opening the camera. Allow that, if it asks.",
    "phone_left": "Someone pressed Leave on it. Press Join.",
}
"""By the reason that a trial records. While one lasts, the phone keeps no frames."""

_BEHIND = (
    "It can't compress frames as fast as it films. Choose a smaller size or 30 Hz on it, and let it cool."
)
_UNREACHABLE = (
    "Check its Wi-Fi, and that its page is open. It keeps what it films, and sends that on its return."
)
_STALLED = "No frames are arriving. If that lasts more than a few seconds, look at its screen and its Wi-Fi."

# A picture with less than this share of the pixels that were asked for is small. 720p has 0.44 of 1080p's.
_LEAST_PIXELS = 0.75
# A rate below this share of the one that was asked for is slow. 25 Hz is 0.83 of 30 Hz.
_LEAST_RATE = 0.8


def shortfalls(phone: "CameraStatus") -> list[str]:
    """How its pictures fall well short of what was asked for. A browser gives what it can without a word."""
    (width, height), claimed_hz, found = phone.stream.size, phone.stream.rate_hz, []
    # An upright phone gives the two sides the other way round, so only their product is compared.
    size = re.fullmatch("([0-9]{1,5})x([0-9]{1,5})", phone.asked.get("size", ""))
    if size and width * height < _LEAST_PIXELS * int(size[1]) * int(size[2]):
        found.append(
            f"{phone.name} films at {width}×{height}, and was asked for {size[1]}×{size[2]}. "
            "Joints will be placed less precisely. Choose another size or lens in its Settings."
        )
    rate = re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", phone.asked.get("rate_hz", ""))
    asked_hz, rate_hz = float(rate[0]) if rate else claimed_hz, min(phone.rate_hz or claimed_hz, claimed_hz)
    if rate_hz < _LEAST_RATE * asked_hz:
        found.append(
            f"{phone.name} films {rate_hz:.0f} frames a second, and was asked for {asked_hz:g}. "
            "Add light, turn off its low-power mode, or choose another size or rate in its Settings."
        )
    return found


def advice(phone: "CameraStatus") -> str:
    """What is wrong with a phone and what to do about it; empty if nothing is."""
    if phone.problem:
        return phone.problem
    if phone.state in ("daemon_lost", "stalled"):
        return _UNREACHABLE if phone.state == "daemon_lost" else _STALLED
    return _BEHIND if phone.gap == "encoder_behind" else ""
