import queue
import time
import tracemalloc

import numpy as np
import pytest

from capture.camera_files import NEVER_NS, Span
from capture.signals.recorder import Signals, StreamFile
from capture.signals.source import Layout, Samples, StreamLostError
from capture.wire import now_ns
from rig.formats.signals import read_signals
from rig.recording.signals import signal_problems
from tests.capture.tools import until

LAYOUT = Layout("../emg", "EMG", 1000, "float32", (("TA", "mV", "EMG"), ("SOL", "mV", "EMG")))


class Scripted:
    layout, played = LAYOUT, False

    def __init__(self):
        self.script, self.lost = queue.Queue(), False

    def send(self, zero_ns, from_s, to_s):
        time_s = np.arange(round(1000 * from_s), round(1000 * to_s)) / 1000
        self.script.put(Samples(zero_ns + np.rint(1e9 * time_s).astype(int), np.outer(time_s, (1, -1))))

    def pull(self, timeout_s):
        if not self.script.empty():
            return self.script.get()
        if self.lost:
            raise StreamLostError
        return time.sleep(0.005)

    def close(self):
        pass


def test_a_file_that_was_never_closed_holds_what_came_and_its_gaps_are_on_record(tmp_path):
    source, span = Scripted(), Span(now_ns(), NEVER_NS)
    signals = Signals([lambda _: source], lambda: None, None)
    source.send(span.start_ns, -3, 0)
    take = signals.begin(tmp_path, span, "today")
    source.send(span.start_ns, 0, 1)
    source.send(span.start_ns, 1.5, 2)
    until(lambda: take.records()[0].samples_stored == 2500)
    (record,) = take.records()
    path = tmp_path / "signals" / record.file
    (stream,) = read_signals(path).streams
    assert stream.time_s[[0, -1]] == pytest.approx((-1, 1.999))
    assert stream.values[:, 0] == pytest.approx(stream.time_s, abs=1e-6)
    assert [(g.from_s, g.to_s, g.frames) for g in record.gaps] == [(0.999, 1.5, 500)]
    (tmp_path / "cut.xdf").write_bytes(path.read_bytes()[:-7])
    assert read_signals(tmp_path / "cut.xdf").streams[0].time_s[-1] >= 0.999
    take.finish()
    signals.close()


def test_a_capture_tells_of_a_dead_stream_and_keeps_marks(fakes, tmp_path):
    source, published = Scripted(), []
    capture = fakes("a", signals=[lambda _: source], publish=lambda text, _: published.append(text))
    assert capture.mark() is None
    take = capture.start_trial(tmp_path / "t")
    source.send(take.span.start_ns, 0, 0.1)
    source.lost = True
    until(lambda: [problem.code for problem in signal_problems(capture)] == ["stream_lost"])
    until(lambda: capture.elapsed_s(take) > 0.3)
    mark = capture.mark()
    capture.stop_trial()
    assert take.wait(60)
    (gap,), (start, marked, stop) = take.manifest.signals[0].gaps, take.manifest.marks
    assert (gap.from_s, gap.reason) == (0.099, "stream_lost") and gap.to_s == pytest.approx(
        stop.time_s, abs=1e-3
    )
    assert marked == mark and start.time_s < 0.3 < mark.time_s <= stop.time_s
    assert [text.split(" of ")[0] for text in published] == ["start", "mark 1", "stop"]


def test_memory_does_not_grow_with_what_is_recorded(tmp_path):
    file = StreamFile(tmp_path / "a.xdf", LAYOUT, Span(0, NEVER_NS))
    tracemalloc.start()
    for pull in range(2000):
        file.write(Samples((50 * pull + np.arange(50)) * 1_000_000, np.zeros((50, 2))), wrong_clock=False)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    file.finish()
    assert peak_bytes < (tmp_path / "a.xdf").stat().st_size / 20 and not file.record().gaps
