"""What looks at the pictures while a capture runs. It takes the latest when it is free, and never queues."""

import logging
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from capture import Capture, CaptureError
from capture.pictures import Picture
from rig.errors import RigError
from rig.pipeline.recording_jobs import yield_to_recording

log = logging.getLogger(__name__)

_SETTLE_S = 0.5
_LIVE_PERIOD_S = 0.1
# A limb moves a hand's breadth in this time, so an older picture would give a wrong angle.
_STALE_NS = 50_000_000


class Watch:
    def __init__(self, capture: Capture, live: bool) -> None:
        self._capture = capture
        self._ending = threading.Event()
        self.angles: Mapping[str, float | str] | None = {} if live else None
        """The latest: degrees, or the reason for a refusal. None if there will be none."""
        self.notices: list[str] = []
        """Warnings that hold for the rest of the capture."""

    def run(self, calibration: Path, model: str | None, device: str | None) -> None:
        if sys.platform == "linux":
            yield_to_recording(threading.get_native_id())
        try:
            self._compare_views(calibration)
        except (RigError, CaptureError) as error:
            self._notice(f"The cameras can't be checked against {calibration}. {error}")
        try:
            if self.angles is not None:
                self._measure(calibration, model, device)
        except (RigError, CaptureError) as error:
            self._notice(f"No live angles; the recording goes on. {error}")
        finally:
            # The last reading must not stay on the screen as if it were still true.
            self.angles = None

    def end(self) -> None:
        self._ending.set()

    def _notice(self, text: str) -> None:
        log.warning("%s", text)
        self.notices = [*self.notices, text]

    def _compare_views(self, calibration: Path) -> None:
        pictures: dict[str, Picture] = {}
        waits = 0
        while len(pictures) < self._capture.count and waits < 6 and not self._ending.wait(_SETTLE_S):
            pictures |= {name: view.picture for name, view in self._capture.views("grey").items() if view}
            waits += bool(pictures)
        if pictures:
            from rig.pipeline.check import changed_views

            for change in changed_views(calibration, pictures):
                self._notice(change.message)

    def _measure(self, calibration: Path, model: str | None, device: str | None) -> None:
        from rig.pipeline.live import LiveAngles

        cameras = self._capture.status()
        sizes = [camera.stream.shown_size for camera in cameras]
        live = LiveAngles(calibration, [camera.name for camera in cameras], sizes, model, device or "auto")
        due_s = 0.0
        while not self._ending.wait(max(due_s - time.monotonic(), 0)):
            due_s = time.monotonic() + _LIVE_PERIOD_S
            views = list(self._capture.views().values())
            times_ns = sorted(view.time_ns for view in views if view)
            middle_ns = times_ns[len(times_ns) // 2] if times_ns else 0
            self.angles = live.measure(
                [
                    view.picture if view and abs(view.time_ns - middle_ns) < _STALE_NS else None
                    for view in views
                ]
            )


@contextmanager
def watching(
    capture: Capture,
    calibration: Path | None,
    live: bool,
    model: str | None = None,
    device: str | None = None,
) -> Iterator[Watch]:
    """Warn of cameras that have moved since `calibration`, then, if `live`, keep measuring angles."""
    watch = Watch(capture, live)
    thread = threading.Thread(target=watch.run, args=(calibration, model, device), name="watch", daemon=True)
    if calibration:
        thread.start()
    try:
        yield watch
    finally:
        watch.end()
        if calibration:
            thread.join(30)
