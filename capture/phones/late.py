"""Frames that come after their trial was closed, in the same capture or in a later one."""

import asyncio
import logging
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import msgspec

from capture import wire
from capture.errors import BadInputError, CaptureError
from capture.phones.private_files import write_private
from capture.take import Take
from capture.undelivered import Completion, Undelivered

log = logging.getLogger(__name__)

VERSION = 1


class _Stored(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(le=VERSION)]
    undelivered: list[Undelivered]


class LateFrames:
    """The list of what phones have yet to deliver, which outlasts the capture. It is safe from any thread."""

    def __init__(self, folder: Path) -> None:
        self.home = folder.absolute().parent
        """Where the frames go whose trial is no longer to be found."""
        self._path, self._lock = folder.absolute() / "undelivered.json", threading.Lock()
        self._takes: dict[int, Take] = {}
        """Those of this capture, by their start."""
        try:
            self._entries = msgspec.json.decode(self._path.read_bytes(), type=_Stored).undelivered
        except (FileNotFoundError, NotADirectoryError):
            self._entries = []
        except (OSError, ValueError) as error:
            raise BadInputError(
                f"{self._path} can't be read ({error}). Delete it, which gives up the frames that it lists."
            ) from error

    def of_phone(self, name: str) -> list[Undelivered]:
        return [entry for entry in self._entries if entry.camera == name]

    def of_this_capture(self) -> list[Undelivered]:
        return [entry for entry in self._entries if self.take_of(entry)]

    def take_of(self, entry: Undelivered) -> Take | None:
        return self._takes.get(entry.start_ns)

    def add(self, take: Take, entry: Undelivered) -> None:
        with self._lock:
            self._takes[entry.start_ns] = take
            self._save([*self._entries, entry])

    def remove(self, entry: Undelivered) -> None:
        with self._lock:
            self._save([other for other in self._entries if other is not entry])

    def give_up_other_runs(self, hello: wire.Hello) -> None:
        """A phone keeps the frames of one run only."""
        for entry in self.of_phone(hello.name):
            if entry.run != hello.run:
                if entry.filming:
                    log.warning("%s no longer has the frames that %s lacks.", entry.camera, entry.folder)
                self.remove(entry)

    def _save(self, entries: list[Undelivered]) -> None:
        self._entries = entries
        try:
            write_private(self._path, msgspec.json.encode(_Stored(VERSION, entries)))
        except OSError as error:
            log.warning("A phone's late frames can be taken only until this capture ends: %s.", error)


class Delivery:
    """One phone's late frames on their way into their trials. A thread of its own does the writing.

    The phone is told to forget none of them, so a delivery that is broken off begins again later.
    """

    def __init__(self, late: LateFrames, entries: list[Undelivered]) -> None:
        self._late, self._entries = late, entries
        self.run = entries[0].run
        self.received = min(entry.keyframe for entry in entries)
        self.ended = False
        self._completions: list[Completion] = []
        self._worker = ThreadPoolExecutor(1, "late frames")
        self._worker.submit(self._attempt, None)

    async def take(self, message: wire.FromDaemon, *picture: bytes) -> None:
        """A frame is waited for, which holds the phone back. An echo is answered at once."""
        if not self.ended:
            written = self._worker.submit(self._attempt, message, *picture)
            if picture:
                await asyncio.wrap_future(written)

    def close(self) -> None:
        self.ended = True
        self._worker.shutdown()
        self._discard()

    def _attempt(self, message: wire.FromDaemon | None, *picture: bytes) -> None:
        if self.ended:
            return
        try:
            if message is None:
                self._begin()
            else:
                self._write(message, *picture)
        except (OSError, CaptureError) as error:
            log.warning("Can't store %s's late frames, so it keeps them: %s.", self._entries[0].camera, error)
            self._discard()
        self.ended = not self._completions

    def _begin(self) -> None:
        for entry in self._entries:
            if take := self._late.take_of(entry):
                take.wait()
            log.info("%s is sending the frames that %s lacks.", entry.camera, entry.folder)
            self._completions.append(Completion(entry, self._late.home))

    def _write(self, message: wire.FromDaemon, *picture: bytes) -> None:
        if isinstance(message, wire.Frame) and message.sequence >= self.received:
            for completion in self._completions:
                completion.add(message, *picture)
            self.received = message.sequence + 1
        elif isinstance(message, wire.Echo) and message.next_sequence <= self.received:
            for completion in self._completions:
                completion.cut_short(message.gap or "camera_stalled")
        for completion in [each for each in self._completions if each.is_whole]:
            self._keep(completion)

    def _keep(self, completion: Completion) -> None:
        entry, folder = completion.lacking, completion.keep()
        completion.discard()
        self._completions.remove(completion)
        if folder is None:
            log.warning("%s had filmed no more of %s.", entry.camera, entry.folder)
        elif folder != entry.folder:
            log.warning(
                "%s was moved or changed, so %s's frames are in %s.", entry.folder, entry.camera, folder
            )
        else:
            log.info(
                "%s now has %s's late frames. Any earlier results are out of date.", folder, entry.camera
            )
            if take := self._late.take_of(entry):
                take.take_up_late_frames()
        self._late.remove(entry)

    def _discard(self) -> None:
        while self._completions:
            self._completions.pop().discard()


class LateLink:
    """Takes the place of a `PhoneLink` during a delivery, so the page sends late frames as it does any."""

    refusal = ""

    def __init__(self, delivery: Delivery, hello: wire.Hello, device: str) -> None:
        self.delivery, self.hello, self.device = delivery, hello, device
        self.token = secrets.token_urlsafe(12)
        self.heard_ns = wire.now_ns()
        self.welcome = wire.Welcome(delivery.received)
        self.collect()

    @property
    def silent_s(self) -> float:
        return (wire.now_ns() - self.heard_ns) / 1e9

    async def send(self, message: wire.FromDaemon, *picture: bytes) -> None:
        self.heard_ns = wire.now_ns()
        await self.delivery.take(message, *picture)

    def collect(self) -> None:
        self.ack = wire.Ack(self.delivery.received, stored=0, recording=False)

    def close(self) -> None:
        """The delivery stays, and goes on if the phone says hello again."""
