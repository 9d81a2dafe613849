"""A daemon whose camera writes into each JPEG which frame it is and when it was really taken.

`python -m tests.capture.fake_camera` is a coordinator's child; with arguments it is the `rig` command.
The source is `fake://RATE/KILOBYTES`, and a RATE of 0 is flat out. The camera is unplugged while the file
$FAKE_FLAGS/NAME.unplugged exists, and silent while NAME.stalled does. $FAKE_CLOCK="SECONDS PPM" sets the
daemon's clock off. `fake://RATE/raw` sends 1080p YUYV, which has no marks. With $FAKE_BUFFERS, a daemon that
is later than so many frames loses them, as it would with a real driver.
"""

import itertools
import os
import struct
import sys
import time
from contextlib import contextmanager
from pathlib import Path

MODULE = "tests.capture.fake_camera"
ROOT = Path(__file__).parents[2]
_MARK = struct.Struct(">qq")
true_ns = time.perf_counter_ns


def read_marks(video):
    """Each stored frame's own count and true time, read by FFmpeg and not by our reader."""
    import av

    with av.open(str(video)) as container:
        return [_MARK.unpack_from(packet, 6) for packet in container.demux(video=0) if packet.size]


def jpeg_of(kilobytes):
    """A real JPEG, of 1080p from 100 kB up, filled to this length with comments."""
    import av

    encoder = av.CodecContext.create("mjpeg", "w")
    size = encoder.width, encoder.height = (1920, 1080) if kilobytes >= 100 else (64, 48)
    encoder.pix_fmt, encoder.time_base = "yuvj420p", 1
    frame = av.VideoFrame(*size, "yuvj420p")
    for plane in frame.planes:
        plane.update(b"\x80" * plane.buffer_size)
    picture = bytes(encoder.encode(frame)[0])
    filling = b""
    while (room := min(1000 * kilobytes - len(picture) - len(filling), 60_000)) > 4:
        filling += b"\xff\xfe" + struct.pack(">H", room - 2) + os.urandom(room - 4).replace(b"\xff", b"\0")
    return size, filling + picture[2:]


def raw_frame():
    """Gradients with a sensor's noise, which makes a JPEG as large as a real room's."""
    import av
    import numpy as np

    noise = np.random.default_rng(0).standard_normal((1080, 1920, 2), np.float32) * [2, 1]
    picture = noise + np.linspace([40, 110], [200, 140], 1920)
    return av.VideoFrame.from_ndarray(picture.astype(np.uint8), "yuyv422")


@contextmanager
def open_fake(camera):
    from capture import CaptureError
    from capture.sources import Packet, Source
    from capture.wire import Stream

    rate, kilobytes = camera.source.removeprefix("fake://").split("/")
    rate_hz, raw = int(rate), kilobytes == "raw"
    size, rest = jpeg_of(100 if raw else int(kilobytes))
    flags, buffers = os.environ.get("FAKE_FLAGS"), float(os.environ.get("FAKE_BUFFERS", "inf"))
    if raw:
        from capture.sources.jpeg import Compressor

        frame, compress = raw_frame(), Compressor()

    def flagged(state):
        return flags and Path(flags, f"{camera.name}.{state}").exists()

    def check_cable():
        if flagged("unplugged"):
            raise CaptureError("The camera is not plugged in.")

    def marked(count, taken_ns):
        if raw:
            bytes(frame.planes[0])  # The copy out of the driver's buffer.
            return compress(frame)
        return b"\xff\xd8\xff\xfe\x00\x12" + _MARK.pack(count, taken_ns) + rest

    def live(_):
        # Like a real sensor it keeps its own beat, however late this thread wakes.
        for count in itertools.count(true_ns() * rate_hz // 10**9 + 1):
            taken_ns = count * 10**9 // rate_hz
            time.sleep(max(taken_ns - true_ns(), 0) / 1e9)
            check_cable()
            if not flagged("stalled") and true_ns() - taken_ns < buffers * 1e9 / rate_hz:
                yield Packet(_daemon_ns(taken_ns), marked(count, taken_ns))

    def flat_out(_):
        payload = marked(0, 0)
        return (Packet(count * 10**9 // 60, payload) for count in itertools.count())

    check_cable()
    if rate_hz:
        yield Source(
            Stream("mjpeg", size, rate_hz, "driver", granted={"format": "rawvideo"} if raw else {}), live
        )
    else:
        yield Source(Stream("mjpeg", size, 60, "recorded"), flat_out)


_OFFSET_S, _PPM = map(float, os.environ.get("FAKE_CLOCK", "0 0").split())


def _daemon_ns(at_ns):
    return at_ns + round(_OFFSET_S * 1e9 + at_ns * _PPM * 1e-6)


if __name__ == "__main__":
    if _OFFSET_S or _PPM:
        time.perf_counter_ns = lambda: _daemon_ns(true_ns())
    if len(sys.argv) == 1:
        from capture.launch import main

        main(open_fake)
    else:
        from rig.cli import main
        from rig.recording import daemon as recording_daemon
        from rig.recording import record as recording
        from rig.recording import sources as recording_sources

        recording.MODULE, recording_daemon.open_any = MODULE, open_fake
        recording_sources.check_url = lambda url: None
        main()
