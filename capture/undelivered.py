"""The end of a trial that a phone filmed and has not delivered, and adding it to the trial when it comes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

import av
import msgspec
import numpy as np
from av.bitstream import BitStreamFilterContext
from msgspec.structs import replace

from capture import wire
from capture.camera_files import CameraFiles, Span
from capture.errors import CaptureError
from capture.manifest import ClockRecord, Gap, Manifest, read_manifest, write_manifest
from capture.recording import open_video, video_packets
from capture.video_writer import ZERO_TAG, StampedFrame, VideoWriter

# The frames since a keyframe are held in memory up to this many bytes. A phone sends a keyframe each second.
_MOST_LEAD_IN_BYTES = 32 << 20


class Undelivered(msgspec.Struct, frozen=True, kw_only=True):
    """Everything that is needed to go on with one phone's video, even after the computer has restarted."""

    trial: bytes
    """The absolute path of its folder, which need not be valid text."""
    camera: str
    run: str
    stream: wire.Stream
    start_ns: int
    stop_ns: int
    last_ns: int
    """The time of the last frame that came. All three are on the clock of the capture that recorded it."""
    period_ns: int
    keyframe: int
    """The phone's number of the last keyframe that came. It keeps the frames from there on."""
    received: int
    """Its number of the first frame that did not come."""
    base: int
    """What is added to the phone's numbers to give the trial's."""
    fit: ClockRecord
    earlier_fits: dict[int, ClockRecord]
    """By the number of each earlier clock of the phone."""
    stored: int
    lost: int
    gaps: list[Gap]
    """These three are as they stood before the missing end was put on record."""
    filming: bool
    """False if its last word was that it had stopped filming and had sent everything."""

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.trial))

    @property
    def span_s(self) -> tuple[float, float]:
        """What is missing, in seconds from the trial's start."""
        return max(self.last_ns - self.start_ns, 0) / 1e9, (self.stop_ns - self.start_ns) / 1e9


class Completion:
    """Writes a new video with the trial's own packets and then the late ones. Nothing is encoded again.

    It takes the old one's place only when it is whole. If the trial has been moved or its video changed, the
    late frames go into a new folder in `home`.
    """

    def __init__(self, lacking: Undelivered, home: Path) -> None:
        self.lacking, self._home = lacking, home
        self._span = Span(lacking.start_ns, lacking.stop_ns)
        self._next, self._last_ns = lacking.received, lacking.last_ns
        self._lead_in: list[StampedFrame] = []
        self._in_trial = True
        self._begin(lacking.folder)
        try:
            self._copy_stored()
        except (OSError, ValueError, CaptureError, av.FFmpegError):
            self.discard()
            self._in_trial = False
            self._begin(home)
            self._draft.mkdir()

    @property
    def is_whole(self) -> bool:
        return self._files.done

    def add(self, header: wire.Frame, payload: bytes) -> None:
        """The phone's frames in order, from `Undelivered.keyframe` or earlier."""
        lacking, files = self.lacking, self._files
        time_ns = lacking.earlier_fits.get(header.clock, lacking.fit).coordinator_ns(header.stamp_ns)
        frame = StampedFrame(
            lacking.base + header.sequence, time_ns, header.stamp_ns, header.keyframe, payload
        )
        if frame.keyframe or sum(len(each.payload) for each in self._lead_in) > _MOST_LEAD_IN_BYTES:
            self._lead_in = []
        if frame.keyframe or self._lead_in:
            self._lead_in.append(frame)
        if files.done or header.sequence < self._next:
            return
        if missing := header.sequence - self._next:
            files.note_gap(self._last_ns, time_ns, missing, header.gap or "unknown")
        if time_ns >= lacking.stop_ns:
            files.finish()
            return
        try:
            files.write(frame, lambda: self._lead_in)
        except (av.FFmpegError, ValueError):
            self.cut_short("bad_frame")
        self._next, self._last_ns = header.sequence + 1, max(time_ns, self._last_ns)

    def cut_short(self, reason: str) -> None:
        """The phone has no more of this trial."""
        self._files.cut_short(self._last_ns, self._span.stop_ns, self.lacking.period_ns, reason)

    def keep(self) -> Path | None:
        """Returns the folder that has gained frames, if any came."""
        files = self._files
        if files.failure:
            raise files.failure
        if not files.writer or files.stored <= self.lacking.stored * self._in_trial:
            return None
        files.writer.sync()
        files.writer.close()
        if not self._in_trial:
            name = f"rescued-{self.lacking.camera}-{datetime.now():%Y-%m-%d-%H%M%S-%f}"
            return self._draft.rename(self._home / name)
        folder, manifest = self.lacking.folder, self._manifest()
        # The times go first, so that no picture is ever without its own.
        for name in f"{self.lacking.camera}.csv", f"{self.lacking.camera}.mkv":
            (self._draft / name).replace(folder / "videos" / name)
        cameras = [
            replace(camera, frames_stored=files.stored, frames_lost=files.lost, gaps=files.gaps)
            if camera.name == self.lacking.camera
            else camera
            for camera in manifest.cameras
        ]
        ended = "complete" if manifest.ended == "no_frames" else manifest.ended
        write_manifest(folder, replace(manifest, cameras=cameras, ended=ended))
        return folder

    def discard(self) -> None:
        """Remove the draft, unless it has been kept."""
        self._files.finish()
        if self._files.writer:
            self._files.writer.close()
        shutil.rmtree(self._draft, ignore_errors=True)

    def _begin(self, parent: Path) -> None:
        lacking = self.lacking
        self._draft = parent / f".late-{lacking.camera}-{lacking.start_ns}"
        # A crash may have left one. The phone still has all its frames.
        with suppress(OSError):
            shutil.rmtree(self._draft)
        self._files = CameraFiles(self._draft, lacking.camera, lacking.stream, self._span)
        self._files.gaps, self._files.lost = list(lacking.gaps), lacking.lost

    def _manifest(self) -> Manifest:
        manifest = read_manifest(self.lacking.folder)
        if manifest is None or manifest.started_ns != self.lacking.start_ns:
            raise FileNotFoundError(f"{self.lacking.folder} no longer holds that trial")
        return manifest

    def _copy_stored(self) -> None:
        lacking, files = self.lacking, self._files
        self._manifest()
        self._draft.mkdir()
        video = lacking.folder / "videos" / f"{lacking.camera}.mkv"
        for frame in _stored_frames(video, lacking.stored) if lacking.stored else ():
            files.writer = files.writer or VideoWriter(
                self._draft, lacking.camera, lacking.stream, frame.time_ns
            )
            files.writer.write(frame)


def _stored_frames(video: Path, count: int) -> Iterator[StampedFrame]:
    """The first frames of one of our videos, as the phone sent them. Raises if either file was edited."""
    rows = np.loadtxt(video.with_suffix(".csv"), np.int64, delimiter=",", skiprows=1, ndmin=2)[:count]
    with open_video(video) as container:
        stream = container.streams.video[0]
        if len(rows) < count or container.metadata.get(ZERO_TAG) != str(rows[0, 1]):
            raise ValueError(f"{video} is not as it was recorded")
        # Matroska puts a length before each unit of H.264, where a phone sends a start code.
        as_sent = BitStreamFilterContext(
            "h264_mp4toannexb" if stream.codec_context.name == "h264" else "null", stream
        )
        packets = (sent for packet in video_packets(container) for sent in as_sent.filter(packet))
        for (sequence, time_ns, stamp_ns), packet in zip(rows.tolist(), islice(packets, count), strict=True):
            yield StampedFrame(sequence, time_ns, stamp_ns, packet.is_keyframe, bytes(packet))
