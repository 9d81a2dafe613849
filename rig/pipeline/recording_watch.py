"""What looks at the pictures while a capture runs. It takes the latest when it is free, and never queues."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from capture import Capture

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, live: bool) -> None:
        self.angles: Mapping[str, float | str] | None = {} if live else None
        """The latest: degrees, or the reason for a refusal."""
        self.notices: list[str] = []
        """Warnings that stay true for the whole capture."""


@contextmanager
def watching(capture: Capture, calibration: Path | None, live: bool, model: str | None) -> Iterator[Watch]:
    yield Watch(live)
