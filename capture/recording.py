"""One camera's stored frames, from a video or a folder of images. Pictures are streamed, never held."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, overload

import av
import numpy as np
from av.video.frame import PictureType
from numpy.typing import NDArray

from capture.containers import open_input
from capture.errors import BadInputError
from capture.lazy_picture import LazyPicture
from capture.limits import check_size
from capture.mp4_boxes import has_speed_edits
from capture.pictures import Colour, Converter, Orientation, Picture
from capture.speed import Speed, read_speed
from capture.start_times import start_by_date, timecode_seconds

log = logging.getLogger(__name__)

Reading = Literal[Colour, "lazy-bgr"]
"""The last gives a `LazyPicture` for a video with square pixels, and otherwise BGR."""

_LONGEST_GROUP = 600
"""Packets after a keyframe. Past this they are decoded rather than held, wanted or not."""
_SQUARE_WITHIN = 0.01
"""Pixels this near to square cost an angle under 0.3°. Such ratios come of rounding a resized picture."""


@dataclass(frozen=True, eq=False)
class Recording(ABC):
    name: str
    path: Path
    time_s: NDArray[np.float64]
    """A time per frame, rising. It is the true time, also where the file plays in slow motion."""
    _: KW_ONLY
    speed: Speed = field(default_factory=Speed)
    started: datetime | None = None
    """The first frame's date by the device's own clock, to about a second. GoPros call local time UTC."""
    timecode_s: float | None = None
    """The first frame's timecode, as seconds since midnight."""

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """Width and height of the pictures that `frames` yields, which are upright and have square pixels."""

    @property
    def unstretched_size(self) -> tuple[int, int]:
        """The size of the upright pictures in the file's own pixels, which may not be square."""
        return self.size

    @property
    def timed(self) -> bool:
        """False for images, whose `time_s` only counts frames at a made-up 30 Hz."""
        return True

    @overload
    def frames(
        self, colour: Colour = ..., only: Iterable[int] | None = ..., threaded: bool = ...
    ) -> Iterator[tuple[int, Picture]]: ...
    @overload
    def frames(
        self, colour: Reading, only: Iterable[int] | None = ..., threaded: bool = ...
    ) -> Iterator[tuple[int, Picture | LazyPicture]]: ...
    def frames(
        self, colour: Reading = "bgr", only: Iterable[int] | None = None, threaded: bool = True
    ) -> Iterator[tuple[int, Picture | LazyPicture]]:
        """Index and picture of every frame, or of those in `only`, in rising order.

        A damaged frame is left out with a warning; the frames after it keep their indices. A caller
        that keeps the cores busy itself saves processor time by not decoding `threaded`.
        """
        wanted = np.full(len(self), only is None)
        if only is not None:
            indices = np.fromiter(only, dtype=np.int64)
            wanted[indices[(indices >= 0) & (indices < len(self))]] = True
        missing = int(wanted.sum())
        if not missing:
            return
        for frame in self._pictures(colour, wanted, threaded):
            yield frame
            missing -= 1
            if not missing:
                return
        log.warning("%s: %d damaged frames could not be decoded and are left out.", self.path, missing)

    def audio(self, rate_hz: int = 16_000, seconds: float | None = None) -> NDArray[np.float32] | None:
        """The sound as mono samples, the first at the first frame's time; None if there is no track."""
        return None

    @abstractmethod
    def _pictures(
        self, colour: Reading, wanted: NDArray[np.bool_], threaded: bool
    ) -> Iterator[tuple[int, Picture | LazyPicture]]: ...


class _Layout(NamedTuple):
    stored_size: tuple[int, int]
    square_width: int
    """The stored picture's width once its pixels are square."""
    orientation: Orientation


@dataclass(frozen=True, eq=False)
class Video(Recording):
    frame_of_packet: NDArray[np.int64]
    """For each packet in the file's order, its frame's index; -1 if it only serves to decode others."""
    reordered_blindly: bool = False
    """The file doesn't say when its packets are shown, so frames can only be counted as they come out."""
    stretch: bool = True
    """False leaves pixels that are not square as they are stored."""

    @property
    def orientation(self) -> Orientation:
        return self._layout.orientation

    def picture_of(self, frame: av.VideoFrame, convert: Converter, colour: Colour) -> Picture | None:
        """None for a frame of another size, whose pixels would be taken for those of the calibrated one."""
        width = self._layout.square_width
        return convert(frame, colour, self.orientation, width) if self._fits(frame) else None

    def _fits(self, frame: av.VideoFrame) -> bool:
        return (frame.width, frame.height) == self._layout.stored_size

    @cached_property
    def _layout(self) -> _Layout:
        with open_video(self.path) as container:
            stream = container.streams.video[0]
            width, height = size = stream.codec_context.width, stream.codec_context.height
            aspect = float(stream.sample_aspect_ratio or 1)
            if self.stretch and abs(aspect - 1) > _SQUARE_WITHIN:
                width = max(round(width * aspect), 1)
                check_size(f"{self.path}, in square pixels,", width, height)
            # PyAV tells the display matrix only with a decoded frame.
            frames = (frame for packet in container.demux(stream) for frame in decode_packet(stream, packet))
            return _Layout(size, width, next(map(Orientation.of, frames), Orientation()))

    @property
    def size(self) -> tuple[int, int]:
        return self.orientation.size((self._layout.square_width, self._layout.stored_size[1]))

    @property
    def unstretched_size(self) -> tuple[int, int]:
        return self.orientation.size(self._layout.stored_size)

    def _pictures(
        self, colour: Reading, wanted: NDArray[np.bool_], threaded: bool
    ) -> Iterator[tuple[int, Picture | LazyPicture]]:
        convert, last = Converter(), -1
        for count, frame in enumerate(self._decoded(wanted, threaded)):
            index = count if self.reordered_blindly or frame.pts is None else frame.pts
            if not (last < index < len(self) and wanted[index] and self._fits(frame)):
                continue
            last, width = index, self._layout.square_width
            if colour == "lazy-bgr" and width == frame.width:
                yield index, LazyPicture(frame, convert, self.orientation)
            else:
                yield (
                    index,
                    convert(frame, "bgr" if colour == "lazy-bgr" else colour, self.orientation, width),
                )

    def _decoded(self, wanted: NDArray[np.bool_], threaded: bool) -> Iterator[av.VideoFrame]:
        frames = self._needed(wanted, threaded, skip=True)
        for frame in frames:
            # With intra refresh a "keyframe" renews only a strip of the picture, so nothing may be skipped.
            if not frame and not ((frame := next(frames, None)) and frame.pict_type == PictureType.I):
                yield from filter(None, self._needed(wanted, threaded, skip=False))
                return
            yield frame

    def _needed(
        self, wanted: NDArray[np.bool_], threaded: bool, skip: bool
    ) -> Iterator[av.VideoFrame | None]:
        """The wanted frames and those they rest on. None where decoding starts afresh at a keyframe."""
        with open_video(self.path) as container:
            stream = container.streams.video[0]
            decoder = stream.codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", 0 if threaded else 1

            def decode(packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
                # Only H.264 says for certain that no other frame rests on one. In HEVC a higher layer's may.
                if decoder.name == "h264" and not self.reordered_blindly:
                    unwanted = packet.pts is not None and packet.pts >= 0 and not wanted[packet.pts]
                    decoder.skip_frame = "NONREF" if unwanted else "DEFAULT"
                return decode_packet(stream, packet)

            # Packets that wait, by keyframe, in case a wanted frame rests on them. Two groups, since a frame
            # may rest on the group before its own.
            held: deque[list[av.Packet[av.VideoStream]]] = deque([[]], 2)
            awaited, reached, skipped = -1, -1, False
            for index, packet in zip(self.frame_of_packet.tolist(), video_packets(container), strict=False):
                needed = self.reordered_blindly or (index >= 0 and wanted[index])
                if decoder.codec.intra_only and not needed:
                    continue
                # The decoder hands a packet's pts to its frame, so the index survives reordering and damage.
                packet.pts, awaited = index, max(awaited, index) if needed else awaited
                if skip and packet.is_keyframe:
                    skipped |= len(held) == 2 and bool(held[0])
                    held.append([])
                held[-1].append(packet)
                if needed or reached < awaited or len(held[-1]) > _LONGEST_GROUP:
                    if skipped:
                        decoder.flush_buffers()
                        yield None
                    packets, held, skipped = chain(*held), deque([[]], 2), False
                    for frame in (frame for packet in packets for frame in decode(packet)):
                        reached = max(reached, frame.pts or 0)
                        yield frame
            yield from decode_packet(stream, None)

    def audio(self, rate_hz: int = 16_000, seconds: float | None = None) -> NDArray[np.float32] | None:
        with open_video(self.path) as container:
            if not container.streams.audio:
                return None
            video, track = container.streams.video[0], container.streams.audio[0]
            slowed = _sound_slowed(video, track, self.speed.slowed)
            origin_s = float((video.start_time or 0) * (video.time_base or 0))
            resampler = av.AudioResampler("flt", "mono", rate_hz)
            chunks: list[NDArray[np.generic]] = []
            late_s = None
            try:
                for frame in container.decode(track):
                    at_s = ((frame.time or 0.0) - origin_s) / slowed
                    frame.sample_rate = max(round(frame.sample_rate * slowed), 1)
                    late_s = at_s if late_s is None else late_s
                    if seconds is not None and at_s > seconds:
                        break
                    chunks += [part.to_ndarray()[0] for part in resampler.resample(frame)]
                chunks += [part.to_ndarray()[0] for part in resampler.resample(None)]
            except av.FFmpegError as error:
                log.warning("%s: the sound is damaged (%s); using its start.", self.path, error.strerror)
        if not chunks:
            return None
        late = round((late_s or 0.0) * rate_hz)
        samples = np.concatenate([np.zeros(max(late, 0)), *chunks], dtype=np.float32)
        return samples[max(-late, 0) :][: None if seconds is None else round(seconds * rate_hz)]


def _sound_slowed(video: av.VideoStream, sound: av.AudioStream, slowed: float) -> float:
    """Android slows the sound with the pictures. A track that lasts only the true time was left as it was."""
    video_s, sound_s = (float((track.duration or 0) * (track.time_base or 0)) for track in (video, sound))
    return 1.0 if video_s and abs(sound_s - video_s / slowed) < abs(sound_s - video_s) else slowed


@dataclass(frozen=True, eq=False)
class Images(Recording):
    files: tuple[Path, ...]

    @property
    def timed(self) -> bool:
        return False

    @cached_property
    def size(self) -> tuple[int, int]:
        for _, picture in self.frames("grey"):
            return picture.shape[1], picture.shape[0]
        raise BadInputError(f"None of the images in {self.path} can be read. Check that they open.")

    def _pictures(
        self, colour: Reading, wanted: NDArray[np.bool_], threaded: bool
    ) -> Iterator[tuple[int, Picture | LazyPicture]]:
        import cv2

        flag = {"grey": cv2.IMREAD_GRAYSCALE, "rgb": cv2.IMREAD_COLOR_RGB}.get(colour, cv2.IMREAD_COLOR)
        for index in np.flatnonzero(wanted).tolist():
            # cv2.imread can't open every path on Windows.
            encoded = np.fromfile(self.files[index], np.uint8)
            picture = cv2.imdecode(encoded, flag) if encoded.size else None
            if picture is not None:
                check_size(self.files[index], picture.shape[1], picture.shape[0])
                yield index, np.asarray(picture, np.uint8)


def open_video(path: Path) -> av.container.InputContainer:
    try:
        # FFmpeg plays a slowed edit at full speed, and so repeats frames. The track's own times are true.
        options = {"ignore_editlist": "1"} if has_speed_edits(path) else {}
        # Absolute, so that FFmpeg never takes a name with a colon for a protocol.
        container = open_input(str(path.absolute()), container_options=options)
    except (av.FFmpegError, OSError) as error:
        raise BadInputError(
            f"{path} can't be read as a video ({error.strerror}). Copy it again, or move it out of the trial."
        ) from error
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise BadInputError(f"{path} holds no video that can be decoded. Move it out of the trial.")
    return container


def video_packets(container: av.container.InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    """The packets up to the file's end, or up to where it is cut."""
    try:
        yield from (packet for packet in container.demux(container.streams.video[0]) if packet.size)
    except av.FFmpegError as error:
        log.warning("%s is damaged (%s); reading up to there.", container.name, error.strerror)


def decode_packet(stream: av.VideoStream, packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
    try:
        return stream.codec_context.decode(packet)
    except av.FFmpegError:
        return []


class Packets(NamedTuple):
    """What a video says of its packets, in the file's order."""

    time_s: NDArray[np.float64]
    """NaN where the file doesn't tell."""
    hidden: NDArray[np.bool_]
    tick_s: float
    rate_hz: float
    duration_s: float
    tags: dict[str, str]
    """They may say where the video was filmed, so they must reach no output."""
    sound_hz: int
    """0 without a sound track."""


def scan_packets(path: Path) -> Packets:
    with open_video(path) as container:
        stream = container.streams.video[0]
        check_size(path, stream.codec_context.width, stream.codec_context.height)
        tick_s, rate_hz = float(stream.time_base or 0), float(stream.guessed_rate or 30)
        # AVI keeps only the order of decoding.
        blind = container.format.name == "avi" and bool(stream.codec_context.has_b_frames)
        listed = (
            (np.nan if blind or p.pts is None else p.pts, p.is_discard) for p in video_packets(container)
        )
        pts, hidden = np.fromiter(listed, (np.float64, 2)).T
        duration_s = (container.duration or np.inf) / av.time_base
        if hidden.all():
            raise BadInputError(f"{path} holds no frames. Copy it again, or move it out of the trial.")
        tags, sound_hz = tags_of(container), sound_rate_hz(container)
        return Packets(pts * tick_s, hidden != 0, tick_s, rate_hz, duration_s, tags, sound_hz)


def sound_rate_hz(container: av.container.InputContainer) -> int:
    # A track in a codec that FFmpeg lacks, as an iPhone's spatial sound, has no context.
    codecs = (track.codec_context for track in container.streams.audio)
    return max((codec.sample_rate for codec in codecs if codec), default=0)


def tags_of(container: av.container.InputContainer) -> dict[str, str]:
    """The file's tags, and those of its video track. Matroska spells in capitals those that MP4 doesn't."""
    tags = container.streams.video[0].metadata | container.metadata
    return {name.lower(): value for name, value in tags.items()}


def scan_video(name: str, path: Path) -> Video:
    """Index a video without decoding it. Times are its own from 0, less any slow motion that it declares."""
    packets = scan_packets(path)
    order = np.flatnonzero(~packets.hidden)
    blind = bool(np.isnan(packets.time_s[order]).any())
    time_s, first = np.unique(packets.time_s[order], return_index=True)
    # A time that is given twice costs one frame. Where many are, the times mean nothing.
    timed = not blind and len(first) > 0.9 * len(order)
    if not blind:
        order = order[first if timed else np.argsort(packets.time_s[order], kind="stable")]
    frame_of_packet = np.full(len(packets.hidden), -1)
    frame_of_packet[order] = np.arange(len(order))
    time_s, even_s = time_s - time_s[0], np.arange(len(order)) / packets.rate_hz
    # Matroska rounds to milliseconds, which would put jitter on a steady 60 Hz.
    if not timed or np.abs(time_s - even_s).max() <= min(packets.tick_s, 1e-3):
        time_s = even_s
    speed = read_speed(path, packets.tags, time_s, packets.tick_s, packets.sound_hz)
    time_s = time_s / speed.slowed
    started = start_by_date(packets.tags, float(time_s[-1]))
    timecode_s = timecode_seconds(packets.tags.get("timecode", ""), packets.rate_hz)
    return Video(
        name, path, time_s, frame_of_packet, blind, speed=speed, started=started, timecode_s=timecode_s
    )
