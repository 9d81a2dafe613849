import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture.backlog import Backlog
from capture.numbering import Numbering
from capture.sources import Packet
from capture.wire import Frame, Stream


def payload_of(sequence):
    return bytes([sequence % 256]) * (10 + sequence % 7)


@given(st.lists(st.sampled_from(["put", "put", "send", "arrive", "ack", "break"]), max_size=120))
def test_every_frame_arrives_once_and_in_order_however_the_link_breaks(tmp_path_factory, steps):
    backlog = Backlog(tmp_path_factory.getbasetemp(), memory_bytes=40)
    link, arrived = [], []
    for step in [*steps, "break", *["send", "arrive"] * len(steps), "ack"]:
        if step == "put":
            assert backlog.put(Frame(backlog.next_sequence, 0), payload_of(backlog.next_sequence))
        elif step == "send" and (taken := backlog.take()):
            link.append(taken)
        elif step == "arrive" and link:
            arrived.append(link.pop(0)[1])
        elif step == "ack":
            backlog.acknowledge(len(arrived), max(len(arrived) - 1, 0))
        elif step == "break":
            link.clear()
            backlog.rewind(len(arrived))
    assert arrived == [payload_of(sequence) for sequence in range(steps.count("put"))]
    assert [payload for _, payload in backlog.drain()] == arrived[-1:]


def test_a_frame_is_refused_when_there_is_nowhere_to_spill_it(tmp_path):
    backlog = Backlog(tmp_path / "gone", memory_bytes=15)
    assert [backlog.put(Frame(n, 0), bytes(10)) for n in range(2)] == [True, False]


def numbered(stamps, beats, numbering=None):
    numbering = numbering or Numbering(Stream("mjpeg", (2, 2), 30, stamps))
    return [numbering.number(Packet(round(beat * 1e9 / 30), b"")) for beat in beats]


@pytest.mark.parametrize(
    ("stamps", "beat", "sequence", "gap"),
    [
        ("driver", 11, 11, "camera_dropped"),
        ("driver", 10.4, 10, ""),
        ("arrival", 12, 10, ""),
        ("arrival", 40, 40, "camera_stalled"),
        ("recorded", 40, 10, ""),
    ],
)
def test_a_hole_in_the_stamps_is_a_loss_where_the_stamps_can_prove_it(stamps, beat, sequence, gap):
    last = numbered(stamps, [*range(10), beat])[-1]
    assert (last.sequence, last.gap) == (sequence, gap)


def test_a_camera_that_is_steadily_slower_than_it_claims_loses_nothing():
    assert numbered("driver", range(0, 60, 2))[-1].sequence == 29


def test_frames_that_depend_on_a_lost_one_are_lost_with_it():
    numbering = Numbering(Stream("h264", (2, 2), 30, "camera"))
    numbering.lose(numbering.number(Packet(0, b"")), "daemon_disk_full")
    frames = [numbering.number(Packet(n * 33_333_333, b"", keyframe=n == 3)) for n in (1, 2, 3)]
    assert frames == [None, None, Frame(3, 99_999_999, gap="daemon_disk_full")]
