"""What is refused at once."""

from capture.errors import BadInputError

MAX_CAMERAS = 64
MAX_SIDE_PX = 8192
MAX_MESSAGE_BYTES = 64 << 20
MAX_SETTINGS_BYTES = 16 << 20


def check_size(what: object, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise BadInputError(
            f"{what} is {width}×{height}, past the limit of {MAX_SIDE_PX} px a side. Use a smaller size."
        )


def check_count(cameras: int) -> None:
    if cameras > MAX_CAMERAS:
        raise BadInputError(f"{cameras} cameras are past the limit of {MAX_CAMERAS} in a rig. Use fewer.")
