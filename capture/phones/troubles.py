"""What can go wrong on a phone, in words for whoever is at the computer. The page sends only the reason."""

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


def advice(phone: "CameraStatus") -> str:
    """What is wrong with a phone and what to do about it; empty if nothing is."""
    if phone.problem:
        return phone.problem
    if phone.state in ("daemon_lost", "stalled"):
        return _UNREACHABLE if phone.state == "daemon_lost" else _STALLED
    return _BEHIND if phone.gap == "encoder_behind" else ""
