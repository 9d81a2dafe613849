"""A recording's pictures from any frame on, without reading the file up to there."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import av
import numpy as np
from av.video.frame import PictureType
from numpy.typing import NDArray

from capture.chapters import ChapteredVideo
from capture.pictures import Converter, Picture
from capture.recording import Recording, Video, decode_packet, open_video, video_packets

Pictures = Generator[tuple[int, Picture | None]]
"""Rising indices, each with its BGR picture. That is None before the first, and for one of another size."""


@dataclass(frozen=True, eq=False)
class _Keyframes:
    frames: NDArray[np.int64]
    """The index of each, rising."""
    pts: list[int]
    packet_of: dict[int, int]
    """By a packet's own timestamp, its place in the file's order."""


def pictures_from(recording: Recording, first: int) -> Pictures:
    """The same pictures as `Recording.frames` gives. The decoder stays open until the generator is closed."""
    if isinstance(recording, ChapteredVideo):
        start = 0
        for chapter in recording.chapters:
            if first < start + len(chapter):
                yield from ((start + n, p) for n, p in pictures_from(chapter, max(first - start, 0)))
            start += len(chapter)
        return
    if isinstance(recording, Video) and (keyframes := _keyframes(recording)):
        with suppress(_NotSeekableError):
            yield from _sought(recording, keyframes, first)
            return
    yield from recording.frames("bgr", range(first, len(recording)), threaded=False)


class _NotSeekableError(Exception):
    """The file can't be decoded from that keyframe, so it must be read from its start."""


@lru_cache(64)
def _keyframes(video: Video) -> _Keyframes | None:
    """None for a file whose packets can't be told apart by their timestamps."""
    with open_video(video.path) as container:
        packets = [(packet.pts, packet.is_keyframe) for packet in video_packets(container)]
    packet_of = {pts: place for place, (pts, _) in enumerate(packets) if pts is not None}
    if video.reordered_blindly or len(packet_of) < len(packets):
        return None
    listed = zip(video.frame_of_packet.tolist(), packets, strict=False)
    keys = sorted(
        (frame, pts) for frame, (pts, is_key) in listed if is_key and frame >= 0 and pts is not None
    )
    return _Keyframes(np.array([frame for frame, _ in keys], np.int64), [pts for _, pts in keys], packet_of)


def _sought(video: Video, keyframes: _Keyframes, first: int) -> Pictures:
    convert, last = Converter(), -1
    key = int(np.searchsorted(keyframes.frames, first, "right")) - 1
    start = int(keyframes.frames[key]) if key >= 0 else 0
    for frame in _decoded(video, keyframes, key if start else None, first):
        index = -1 if frame.pts is None else frame.pts
        if index <= max(last, start - 1):
            continue
        # With intra refresh a "keyframe" renews only a strip of the picture.
        if last < 0 and start and (index, frame.pict_type) != (start, PictureType.I):
            raise _NotSeekableError
        last = index
        yield index, video.picture_of(frame, convert, "bgr") if index >= first else None
    if last < 0 and start:
        raise _NotSeekableError


def _decoded(video: Video, keyframes: _Keyframes, key: int | None, first: int) -> Iterator[av.VideoFrame]:
    """From that keyframe, or from the start. Each frame's `pts` is its index."""
    with open_video(video.path) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        if key:
            try:
                # A transport stream is sought by the time of decoding, and so overshoots a little.
                container.seek(keyframes.pts[key - 1], stream=stream)
            except av.FFmpegError:
                raise _NotSeekableError from None
        for packet in video_packets(container):
            place = keyframes.packet_of.get(
                -1 if packet.pts is None else packet.pts, len(video.frame_of_packet)
            )
            if key is not None and place < keyframes.packet_of[keyframes.pts[key]]:
                continue
            packet.pts = index = (
                int(video.frame_of_packet[place]) if place < len(video.frame_of_packet) else -1
            )
            # On the way to the first picture, those that no other rests on need not be decoded.
            stream.codec_context.skip_frame = "NONREF" if index < first else "DEFAULT"
            yield from decode_packet(stream, packet)
        yield from decode_packet(stream, None)
