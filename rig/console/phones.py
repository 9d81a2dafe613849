"""What the page shows of phones: the code to scan, and what each has yet to send."""

from collections.abc import Sequence

from capture.channel import CameraStatus
from capture.phones.troubles import advice
from rig.console.archive import State
from rig.recording.phones import code_as_image
from rig.recording.session import Session

# A camera is always a few frames behind. From this many seconds on, that is worth showing.
_BEHIND_S = 1.5


def describe_invitation(session: Session, cameras: Sequence[CameraStatus]) -> State | None:
    """None while no phone could need the code, which is a secret."""
    address, phones = session.capture.phone_address, [camera for camera in cameras if camera.phone]
    if not address or not (session.joining or any(phone.state == "daemon_lost" for phone in phones)):
        return None
    return {
        "address": address,
        "code": code_as_image(address),
        "joining": session.joining,
        "joined": len(phones),
        "wanted": session.capture.phones,
    }


def describe_delivery(camera: CameraStatus) -> State:
    """For any camera's tile. A phone's trouble has a name of its own, and its own next step."""
    delivery: State = {"to_come_s": camera.to_come_s if camera.to_come_s >= _BEHIND_S else 0}
    if camera.phone:
        named = camera.gap.replace("_", " ").capitalize() if camera.problem else None
        delivery |= {"fault": named, "problem": advice(camera)}
    return delivery
