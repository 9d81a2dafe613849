from types import SimpleNamespace

import av

from capture import open_trial, wire
from capture.camera_files import CameraFiles, Span
from capture.channel import Channel
from capture.manifest import CameraRecord, Manifest, write_manifest
from tests.capture.tools import number_in, write_video


def test_a_trial_that_begins_just_before_an_open_keyframe_has_all_its_pictures(tmp_path):
    with av.open(str(write_video(tmp_path / "source.mp4", 24, "libx265", rate=10))) as source:
        extradata = source.streams.video[0].codec_context.extradata
        packets = [
            (round(p.pts * p.time_base * 10**9), round((p.pts - p.dts) * p.time_base * 10**9), p)
            for p in source.demux()
            if p.size
        ]
    # The keyframe is picture 8, and picture 7 comes after it in the stream.
    order = [stamp_ns // 10**8 for stamp_ns, _, _ in packets]
    assert order.index(7) > order.index(8) and packets[order.index(8)][2].is_keyframe
    stream, videos = wire.Stream("hevc", (128, 96), 10, "recorded", extradata), tmp_path / "trial/videos"
    videos.mkdir(parents=True)
    write_manifest(videos.parent, Manifest(started_ns=7 * 10**8, cameras=[CameraRecord("a")]))
    channel = Channel(
        wire.Hello(1, "a", "run", stream), SimpleNamespace(listener=SimpleNamespace(kind="local")), 0
    )
    channel.open_files = [files := CameraFiles(videos, "a", stream, Span(7 * 10**8))]
    for sequence, (stamp_ns, lead_ns, packet) in enumerate(packets):
        channel.on_frame(wire.Frame(sequence, stamp_ns, packet.is_keyframe, lead_ns), bytes(packet), 0)
    files.finish()
    files.writer.close()
    recording = open_trial(videos.parent).recordings["a"]
    assert [number_in(picture) for _, picture in recording.frames()] == list(range(7, 24))
