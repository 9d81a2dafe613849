"""One video's pictures round a cursor and where it may jump to, decoded ahead and kept in bounded memory."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from capture import CaptureError, Recording
from capture.pictures import Picture
from capture.seeking import Pictures, pictures_from

log = logging.getLogger(__name__)

_AHEAD = 12
"""Frames that are kept ready after the cursor, which covers one long step."""
_BEHIND = 24
"""The same before it. It is more, since going back means decoding from a keyframe."""
_LONGEST_STEP = 10
"""The cursor has jumped if it moves by more frames than this."""
_AFTER_JUMP = 3
"""Frames that are kept ready after the target of a jump, for the steps until its decoder has caught up."""
_SOON_JUMPS = 2
"""After a jump, this many further ones are made ready before the rest of the frames round the cursor."""
_POINTER_REACH = 3
"""Frames that are kept ready on either side of a resting pointer, since it moves a little in a click."""
_BATCH = 48
"""Earlier frames that are kept from each such run, so that it need not be repeated for every step."""
_LONGEST_SKIP = 30
"""Up to this many frames, decoding on is quicker than seeking."""
_LONGEST_SIDE_PX = 1920
_JPEG_QUALITY = 85
_IDLE_S = 60.0
"""With no request for this long, the file is closed and the thread ends."""
_PATIENCE_S = 60.0


@dataclass
class _Run:
    """An open decoder."""

    pictures: Pictures
    next: int
    """The first frame that it will give a picture of."""


class PictureCache:
    """One thread decodes, always for the most urgent picture that is lacking. Safe from any thread."""

    def __init__(self, video: Recording, most_bytes: int, may_prefetch: Callable[[], bool]) -> None:
        self._video, self._most_bytes, self._may_prefetch = video, most_bytes, may_prefetch
        self._changed = threading.Condition()
        self._jpegs: dict[int, bytes] = {}
        """A frame that can't be decoded has an empty one."""
        self._cursor, self._backwards = 0, False
        self._landed = 0
        """Where the last jump went."""
        self._likely: Sequence[int] = ()
        self._pointed: Sequence[int] = ()
        self._asked: list[int] = []
        self._working = self._resting = self._closed = False
        self._largest_bytes = 1

    def jpeg(self, frame: int, likely: Sequence[int] = ()) -> bytes | None:
        """`likely` are the frames that a key may jump to next, the likeliest first."""
        with self._changed:
            if step := frame - self._cursor:
                self._landed = frame if abs(step) > _LONGEST_STEP else self._landed
                self._backwards = -_LONGEST_STEP <= step < 0
            self._cursor, self._likely, self._pointed = frame, likely, ()
            self._asked.append(frame)
            self._wake()
            self._changed.wait_for(lambda: frame in self._jpegs or not self._working, _PATIENCE_S)
            self._asked.remove(frame)
            return self._jpegs.get(frame) or None

    def ready_jpeg(self, frame: int) -> bytes | None:
        """Only if it is decoded already. It neither waits nor moves the cursor."""
        with self._changed:
            return self._jpegs.get(frame) or None

    def expect(self, frame: int) -> None:
        """The pointer rests where a click would go to this frame. It returns at once."""
        with self._changed:
            self._pointed = range(frame - _POINTER_REACH, frame + _POINTER_REACH + 1)
            self._wake()

    def wait_until_ready(self) -> None:
        """Until everything round the cursor is decoded."""
        with self._changed:
            self._changed.wait_for(lambda: self._resting or not self._working)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def held_bytes(self) -> int:
        with self._changed:
            return sum(map(len, self._jpegs.values()))

    def _wake(self) -> None:
        self._resting = False
        if not self._working:
            self._working = True
            threading.Thread(target=self._work, name="pictures", daemon=True).start()
        self._changed.notify_all()

    def _work(self) -> None:
        runs: list[_Run] = []
        try:
            while (wanted := self._next_wanted()) is not None:
                run = next((r for r in runs if r.next <= wanted <= r.next + self._reach(wanted)), None)
                if run is None:
                    first = max(wanted - _BATCH, 0) if self._is_behind(wanted) else wanted
                    run = _Run(pictures_from(self._video, first), first)
                # One decoder each for going on, going back, and a likely jump.
                runs = [run, *(other for other in runs if other is not run)]
                for spent in runs[3:]:
                    spent.pictures.close()
                del runs[3:]
                self._advance(run, wanted)
        except (CaptureError, OSError) as error:
            log.warning(error)
            with self._changed:
                self._working = False
                self._changed.notify_all()
        finally:
            for run in runs:
                run.pictures.close()

    def _is_behind(self, frame: int) -> bool:
        """Whether it is only being prefetched for steps back, so that nobody waits for it yet."""
        return self._cursor - _BEHIND <= frame < self._cursor

    def _reach(self, frame: int) -> int:
        return _BATCH if frame <= self._cursor else _LONGEST_SKIP

    def _next_wanted(self) -> int | None:
        """Waits for a picture to be lacking. None ends the thread."""
        with self._changed:
            while not self._closed:
                if (frame := next((f for f in self._by_urgency() if f not in self._jpegs), None)) is not None:
                    return frame
                self._resting = True
                self._changed.notify_all()
                if not self._changed.wait_for(lambda: self._closed or not self._resting, _IDLE_S):
                    break
            self._working = False
            self._changed.notify_all()
            return None

    def _by_urgency(self) -> Iterator[int]:
        yield from self._asked
        if self._may_prefetch():
            ahead = range(self._cursor + 1, self._cursor + _AHEAD + 1)
            behind = range(self._cursor - 1, self._cursor - _BEHIND - 1, -1)
            near = [*behind, *ahead] if self._backwards else [*ahead, *behind]
            far = [frame + after for frame in self._likely for after in range(_AFTER_JUMP + 1)]
            # Whoever has just jumped is likely to jump again. The page asks for the frame after it unbidden.
            urgent = _AFTER_JUMP if self._cursor - self._landed in (0, 1) else len(near)
            soon = _SOON_JUMPS * (_AFTER_JUMP + 1)
            wanted = [*self._pointed, *near[:urgent], *far[:soon], *near[urgent:], *far[soon:]]
            # What would not fit must not be wanted, or it would be decoded and dropped for ever.
            fitting = wanted[: max(self._most_bytes // self._largest_bytes - 2, 0)]
            yield from (frame for frame in fitting if 0 <= frame < len(self._video))

    def _advance(self, run: _Run, wanted: int) -> None:
        """By one frame, so that a more urgent picture never waits for a whole group of them."""
        index, picture = next(run.pictures, (len(self._video), None))
        if picture is None and index < run.next:
            return
        jpeg = _jpeg_of(picture) if picture is not None and index not in self._jpegs else None
        run.next = index + 1
        with self._changed:
            if index > wanted:
                self._jpegs.setdefault(wanted, b"")
            if jpeg:
                self._jpegs[index], self._largest_bytes = jpeg, max(self._largest_bytes, len(jpeg))
                self._trim()
            self._changed.notify_all()

    def _trim(self) -> None:
        """Drop the pictures farthest from the cursor, but none that is wanted."""
        if (over := sum(map(len, self._jpegs.values())) - self._most_bytes) > 0:
            spare = self._jpegs.keys() - set(self._by_urgency())
            for frame in sorted(spare, key=lambda frame: -abs(frame - self._cursor)):
                if over > 0:
                    over -= len(self._jpegs.pop(frame))


def _jpeg_of(picture: Picture) -> bytes:
    import cv2

    scale = _LONGEST_SIDE_PX / max(picture.shape[:2])
    shown = (
        cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else picture
    )
    return cv2.imencode(".jpg", shown, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
