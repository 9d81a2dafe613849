"""A trial while it is recorded: its folder, its manifest and how it ends."""

import errno
import logging
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from capture.camera_files import NEVER_NS, CameraFiles, Span
from capture.channel import Channel
from capture.errors import BadInputError, CaptureError
from capture.grouping import measure_skew
from capture.manifest import FILE_NAME, Manifest, read_manifest, write_manifest
from capture.signals.recorder import Signals
from capture.stamps import read_times_ns
from capture.trial import find_recordings
from capture.undelivered import Undelivered
from capture.wire import now_ns

log = logging.getLogger(__name__)

RESERVE_BYTES = 8 << 20
"""Left free on top of a second of frames, so that the files can be closed in good order."""
# In ticks of a tenth of a second. Time for which the coordinator itself was held up is no daemon's silence.
_WAIT_FOR_LOCAL_TICKS, _WAIT_FOR_REMOTE_TICKS = 50, 600


def check_unused(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BadInputError(f"{folder} is a file. Give a new folder for the trial.")
    ours = (FILE_NAME, "videos", "keypoints")
    if any((folder / name).exists() for name in ours) or find_recordings(folder):
        raise BadInputError(f"{folder} already holds a trial, which is never replaced. Give a new folder.")


def claim_folder(folder: Path, attach: Mapping[str, Path]) -> None:
    check_unused(folder)
    if taken := [name for name in attach if (folder / name).exists()]:
        raise BadInputError(
            f"{folder} already holds a {taken[0]}, which is never replaced. Give a new folder."
        )
    try:
        # Of two captures that race for one folder, this fails for the second.
        (folder / "videos").mkdir(parents=True)
        for name, path in attach.items():
            shutil.copyfile(path, folder / name)
    except OSError as error:
        raise CaptureError(
            f"Can't start a trial in {folder}: {error.strerror}. Check the path and the free space."
        ) from error


class Take:
    """Frames are written by the coordinator's thread. What can wait on the disk has a thread of its own."""

    def __init__(
        self,
        folder: Path,
        labels: Mapping[str, str],
        channels: list[Channel],
        span: Span,
        due_ns: int,
        lock: threading.RLock,
        on_finished: Callable[["Take"], None] | None,
        signals: Signals,
        on_undelivered: Callable[["Take", Undelivered], None] | None = None,
    ) -> None:
        self.folder, self.span = folder, span
        self.failure = ""
        """Why the trial ended early, in words for the user."""
        self._due_ns = due_ns
        """When the stop is reached by the coordinator's clock, which a played source may lag."""
        self._overdue_ticks = 0
        self._on_undelivered = on_undelivered
        self._lock, self._saving, self._on_finished = lock, threading.Lock(), on_finished
        self._files = {
            channel: CameraFiles(folder / "videos", channel.hello.name, channel.hello.stream, span)
            for channel in channels
        }
        streams = [channel.hello.stream for channel in channels]
        self.manifest = Manifest(
            started=datetime.now().astimezone().isoformat(timespec="seconds"),
            started_ns=span.start_ns,
            started_unix_ns=time.time_ns() - now_ns() + span.start_ns,
            shared_clock=all(s.stamps == "recorded" for s in streams) or not any(s.played for s in streams),
            labels=dict(labels),
        )
        self._ended = "complete"
        self._closed, self._finished = threading.Event(), threading.Event()
        try:
            self.signals = signals.begin(folder, span, self.manifest.started)
            self._save()
        except OSError as error:
            raise CaptureError(f"Can't write to {folder}: {error.strerror}. Use another disk.") from error
        for channel, files in self._files.items():
            channel.open_files.append(files)
            channel.shown = files
        threading.Thread(target=self._keep, name=f"take {folder.name}", daemon=True).start()

    @property
    def finished(self) -> bool:
        return self._finished.is_set()

    @property
    def closed(self) -> bool:
        """No more frames go in."""
        return self._closed.is_set()

    def awaited(self) -> list[str]:
        """The cameras whose last frames have not come."""
        return [channel.hello.name for channel, files in self._files.items() if not files.done]

    def wait(self, timeout_s: float | None = None) -> bool:
        """True once everything is on the disk and `manifest` is final."""
        return self._finished.wait(timeout_s)

    def warn(self, warnings: Sequence[str]) -> None:
        """Put on record what is wrong with this trial, in place of what was. It may have ended already."""
        with self._saving:
            if list(warnings) != self.manifest.warnings:
                self.manifest = replace(self.manifest, warnings=list(warnings))
                with suppress(OSError):
                    write_manifest(self.folder, self.manifest)

    def take_up_late_frames(self) -> None:
        """A phone's frames have been added to the finished trial on the disk."""
        with self._saving:
            if self.manifest.ended == "no_frames":
                self.failure = ""
            self.manifest = read_manifest(self.folder) or self.manifest
        if self._on_finished:
            self._on_finished(self)

    def stop(self, stop_ns: int, at_ns: int) -> None:
        self.span.stop_ns, self._due_ns = min(self.span.stop_ns, stop_ns), min(self._due_ns, at_ns)

    def abandon(self, stop_ns: int, reason: str) -> None:
        """End at once, counting what has not arrived as lost."""
        self.span.stop_ns = min(self.span.stop_ns, stop_ns)
        for channel in self._files:
            self._give_up(channel, reason)
        self._closed.set()

    def _give_up(self, channel: Channel, reason: str) -> None:
        files = self._files[channel]
        # A trial that the disk has cut short can't be added to.
        if self._on_undelivered and not self.failure and (lacking := channel.undelivered(files, self.folder)):
            self._on_undelivered(self, lacking)
        channel.abandon(files, self.span.stop_ns, reason)

    def tick(self, at_ns: int, trial_now_ns: int) -> None:
        self._overdue_ticks += at_ns > self._due_ns
        for channel in self._files:
            patience_ticks = _WAIT_FOR_LOCAL_TICKS if channel.local else _WAIT_FOR_REMOTE_TICKS
            if min(self._overdue_ticks, channel.silent_ticks) > patience_ticks:
                self._give_up(channel, "daemon_lost")
        failure = next((files.failure for files in self._files.values() if files.failure), None)
        if failure or (failure := self._disk_failure(at_ns)):
            self._fail(failure)
            self.abandon(trial_now_ns, self._ended)
        if not self.awaited():
            self._closed.set()

    def _disk_failure(self, at_ns: int) -> OSError | None:
        bytes_per_s = sum(channel.status(at_ns).bytes_per_s for channel in self._files)
        try:
            full = shutil.disk_usage(self.folder).free < RESERVE_BYTES + min(bytes_per_s, 256 << 20)
        except FileNotFoundError:
            return None  # The folder was moved, and the open files went with it.
        except OSError as error:
            return error
        return OSError(errno.ENOSPC, "The disk is full") if full and self.awaited() else None

    def _fail(self, error: OSError) -> None:
        if not self.failure:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            self._ended = "disk_full" if full else "write_failed"
            cause = "The disk is full" if full else f"Writing failed ({error.strerror})"
            self.failure = (
                f"{cause}, so {self.folder} ended early. What was recorded until then is intact. "
                "Free some space or use another disk, then record again."
            )

    def _keep(self) -> None:
        try:
            while not self._closed.wait(1):
                self._attempt(self._sync)
                self._attempt(self._save)
            self._attempt(self._sync)
            self.signals.finish()
            self._attempt(self._conclude)
        finally:
            for files in self._files.values():
                if files.writer:
                    files.writer.close()
            try:
                if self._on_finished:
                    self._on_finished(self)
            finally:
                self._finished.set()

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except OSError as error:
            # While frames can still be written they are; the manifest of a second ago serves.
            log.debug("%s: %s", self.folder, error)
            if self.closed:
                self._fail(error)

    def _sync(self) -> None:
        for files in self._files.values():
            if files.writer:
                files.writer.sync()
        self.signals.sync()

    def _save(self, **changes: object) -> None:
        with self._lock:
            cameras = [channel.record(files) for channel, files in self._files.items()]
            stopped_ns = None if self.span.stop_ns == NEVER_NS else self.span.stop_ns
        changes |= {"signals": self.signals.records(), "marks": self.signals.marks}
        with self._saving:
            self.manifest = replace(self.manifest, cameras=cameras, stopped_ns=stopped_ns, **changes)
            write_manifest(self.folder, self.manifest)

    def _conclude(self) -> None:
        times_s = []
        for writer in filter(None, (files.writer for files in self._files.values())):
            times_ns = read_times_ns(writer.table_path)
            within = (times_ns >= self.span.start_ns) & (times_ns < self.span.stop_ns)
            times_s.append(np.unique(times_ns[within] - self.span.start_ns) / 1e9)
        skew = measure_skew(times_s) if self.manifest.shared_clock else None
        if not (self.failure or times_s):
            self._ended = "no_frames"
            self.failure = (
                f"No camera gave a picture, so {self.folder} is empty. Check them, and record again."
            )
        self._save(ended=self._ended, skew=skew)
