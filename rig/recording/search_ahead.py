"""Searching the videos for the board while they are recorded, so that little is left for afterwards.

It reads what is on the disk, in a process of its own at low priority. So it can't hold up a camera, and
whatever it has not reached, by slowness or by a crash, is searched after the recording.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from queue import SimpleQueue

from calib_boards import Board
from capture import Capture
from capture.growing import frames_as_stored
from capture.take import Take
from rig.pipeline.board_search import Searched, Sightings, search_growing, workers
from rig.pipeline.threads import one_thread_each
from rig.recording.replay_queue import yield_to_recording


class SearchAhead:
    def __init__(self, capture: Capture, take: Take) -> None:
        self._capture, self._take = capture, take
        self._process: BaseProcess | None = None
        self.searched: Searched | None = None

    def keep_up(self, board: Board) -> None:
        """Start searching for this board, or take in what has been found since the last call."""
        if self.searched is None:
            self.searched = Searched(board)
            with suppress(OSError):
                self._start(board)
        self._collect()

    def stop(self) -> None:
        self._collect()
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None

    def _start(self, board: Board) -> None:
        spawning = multiprocessing.get_context("spawn")
        self._pipe, theirs = spawning.Pipe(duplex=False)
        sizes = {camera.name: camera.stream.size for camera in self._capture.status()}
        arguments = theirs, self._take.folder / "videos", self._take.span.start_ns, sizes, board
        with theirs, _interrupts_held():
            process = spawning.Process(target=_search, args=arguments, daemon=True)
            process.start()
        self._process = process
        assert process.pid
        yield_to_recording(process.pid)

    def _collect(self) -> None:
        with suppress(EOFError, OSError):
            while self._process and self.searched and self._pipe.poll():
                name, sightings = self._pipe.recv()
                self.searched.cameras.setdefault(name, {}).update(sightings)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started meanwhile inherits this, so Ctrl-C can't break into its imports with a traceback."""
    if sys.platform == "win32":
        yield
        return
    # Its first start would let them through again.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _search(
    pipe: Connection, videos: Path, started_ns: int, sizes: Mapping[str, tuple[int, int]], board: Board
) -> None:
    # Ctrl-C reaches the terminal's whole group, and is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent, sending = multiprocessing.parent_process(), threading.Lock()
    assert parent
    turns: SimpleQueue[tuple[str, Iterator[Sightings]]] = SimpleQueue()
    for name in sizes:
        frames = frames_as_stored(videos / f"{name}.mkv", started_ns, parent.is_alive)
        turns.put((name, search_growing(frames, board)))

    def work() -> None:
        while True:
            name, batches = turns.get()
            # The search afterwards meets the same fault, and is the one to tell of it.
            with suppress(Exception):
                sightings = next(batches)
                with sending:
                    pipe.send((name, sightings))
                turns.put((name, batches))

    with one_thread_each():
        for _ in range(workers(os.cpu_count() or 1, sizes.values())):
            threading.Thread(target=work, daemon=True).start()
        parent.join()
        os._exit(0)
