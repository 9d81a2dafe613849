"""What is found to be wrong with a trial's videos while they are read, as notes for its results."""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from capture.chapters import chapters_from
from capture.manifest import Manifest
from rig.model.notes import Note


def recording_notes(manifest: Manifest) -> list[Note]:
    notes = [Note("while_recording", warning=text) for text in manifest.warnings]
    if manifest.cameras and manifest.ended != "complete":
        notes.append(Note("cut_short", ended=manifest.ended.replace("_", " ")))
    if lost := {camera.name: camera.frames_lost for camera in manifest.cameras if camera.frames_lost}:
        each = ", ".join(f"{name} {count}" for name, count in lost.items())
        notes.append(Note("frames_lost", frames=lost, each=each))
    return notes


@contextmanager
def damage_to(videos: Collection[Path]) -> Iterator[list[str]]:
    """Collects `capture`'s warnings on these files, from any thread, without saying where they lie."""
    found: list[str] = []
    files = [chapter for video in videos for chapter in chapters_from(video)]

    class Collect(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            for video in files:
                if (folder := f"{video.parent}{os.sep}") + video.name in (message := record.getMessage()):
                    found.append(message.replace(folder, ""))

    logger, handler = logging.getLogger("capture"), Collect(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield found
    finally:
        logger.removeHandler(handler)
