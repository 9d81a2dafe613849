"""The application's daemon: `capture`'s sources, and the simulator as one more."""

import itertools
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from capture.camera import CameraSpec
from capture.launch import main
from capture.sources import Packet, Source, open_source
from capture.wire import Stream
from rig.errors import InputError

MODULE = "rig.recording.daemon"
SIMULATED = re.compile(r"sim(?::(?P<scene>\w+))?(?::(?P<number>\d+)/(?P<count>\d+))?(?::(?P<frames>\d+))?")
"""`sim:board:2/6:120` is 120 frames of the board from the second of six cameras. Any part is optional."""


def open_any(camera: CameraSpec) -> AbstractContextManager[Source]:
    found = SIMULATED.fullmatch(camera.source)
    return _open_simulated(found) if found else open_source(camera)


@contextmanager
def _open_simulated(found: re.Match[str]) -> Iterator[Source]:
    import cv2

    from capture.sources.jpeg import to_jpeg
    from rig.simulate.filming import SimulatedCamera

    number, count = int(found["number"] or 1), int(found["count"] or 6)
    if not 1 <= number <= count:
        raise InputError("simulated_camera_unknown", source=found[0], number=number, count=count)
    # There is a process per camera already.
    cv2.setNumThreads(1)
    camera = SimulatedCamera(found["scene"] or "person", number - 1, count)
    # The first picture takes the longest, and belongs to starting up.
    camera.picture_at(0.0)
    frames = int(found["frames"]) if found["frames"] else None

    def packets(from_ns: int) -> Iterator[Packet]:
        for frame in itertools.islice(itertools.count(), frames):
            if (stamp_ns := round(camera.stamp_s(frame) * 1e9)) >= from_ns:
                yield Packet(stamp_ns, to_jpeg(camera.picture_at(stamp_ns / 1e9)))

    yield Source(Stream("mjpeg", camera.size, camera.rate_hz, "recorded"), packets)


if __name__ == "__main__":
    main(open_any)
