"""One trial that is open for mending: its draft, kept up with the disk, and its videos."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from rig.console.mending.draft import Draft
from rig.console.mending.pictures import PictureCache
from rig.errors import InputError
from rig.mending.applying import with_sides_found
from rig.mending.doubts import DoubtfulSpan
from rig.store.amendments import read_amendments
from rig.store.sightings import SIGHTINGS, read_sightings
from rig.store.trials import only_trial
from rig.store.videos import open_recordings

_PICTURE_BYTES = 256 * 2**20
"""For all of a trial's cameras together. A picture of 1920 by 1080 takes about a thousandth of it."""
_DOUBTS_AHEAD = 6
"""The later doubtful spans whose first pictures are kept ready. Each costs decoding from a keyframe."""
_DOUBTS_BEHIND = 2
"""The same for earlier ones. Those that have been visited are mostly still in memory."""


def jump_targets(doubts: Sequence[DoubtfulSpan], instant: int, instants: int) -> list[int]:
    """The instants that the page's keys can jump to from this one, the likeliest first."""
    firsts = sorted({doubt.first for doubt in doubts})
    later = [first for first in firsts if first > instant][:_DOUBTS_AHEAD]
    earlier = [first for first in reversed(firsts) if first < instant][:_DOUBTS_BEHIND]
    own_ends = [doubt.last for doubt in doubts if doubt.first <= instant < doubt.last][-1:]
    return [*later[:1], *own_ends, *later[1:2], *earlier, *later[2:], 0, instants - 1]


class Desk:
    """Safe from any thread. Whoever uses a draft's `degrees` or `used` holds `lock`."""

    def __init__(self, trial: Path, results: Path, may_prefetch: Callable[[], bool]) -> None:
        self.trial, self._results, self._may_prefetch = trial, results, may_prefetch
        self.lock, self._loading, self._opening = threading.RLock(), threading.Lock(), threading.Lock()
        self._caches: dict[str, PictureCache] = {}
        self._stamp = self._results_stamp()
        stored = read_sightings(results)
        self.draft = Draft(stored, with_sides_found(stored.seen), stored.mends)
        self.doubts: list[DoubtfulSpan] = self.draft.doubts
        self.follow_mends()

    def follow_mends(self) -> Draft:
        """Take up the mends that are on record now."""
        with self.lock:
            if (mends := read_amendments(self.trial).mends) != self.draft.mends:
                self.draft = Draft(self.draft.stored, self.draft.seen, mends)
            return self.draft

    def follow_results(self) -> Draft:
        """Take up any new results too. The old ones are served until those are ready."""
        with self._loading:
            if (stamp := self._results_stamp()) and stamp != self._stamp:
                stored, old = read_sightings(self._results), self.draft
                seen = old.seen if stored.key == old.stored.key else with_sides_found(stored.seen)
                draft = Draft(stored, seen, stored.mends)
                doubts = draft.doubts
                with self.lock:
                    self.draft, self.doubts, self._stamp = draft, doubts, stamp
                    return self.follow_mends()
        return self.follow_mends()

    def jpeg(self, view: int, instant: int, if_ready: bool = False) -> bytes | None:
        """None where the view has no picture of that instant, or with `if_ready` has not decoded it yet."""
        film = self.draft.seen.films[view]
        if film.pictures is None or film.pictures[instant] < 0:
            return None
        if if_ready:
            return self.pictures(film.video).ready_jpeg(int(film.pictures[instant]))
        likely = film.pictures[jump_targets(self.doubts, instant, len(film.pictures))]
        return self.pictures(film.video).jpeg(int(film.pictures[instant]), likely[likely >= 0].tolist())

    def expect(self, instant: int) -> None:
        """Begin to decode the pictures of an instant that the pointer rests on."""
        for film in self.draft.seen.films:
            if film.pictures is not None and film.pictures[instant] >= 0:
                self.pictures(film.video).expect(int(film.pictures[instant]))

    def pictures(self, video: str) -> PictureCache:
        with self._opening:
            if video not in self._caches:
                files = only_trial(self.trial)
                if video not in files.videos:
                    raise InputError("no_video_of_camera", name=files.name, camera=video)
                recording = next(iter(open_recordings(files, [video]).recordings.values()))
                most_bytes = _PICTURE_BYTES // len(self.draft.seen.films)
                self._caches[video] = PictureCache(recording, most_bytes, self._may_prefetch)
            return self._caches[video]

    def close(self) -> None:
        with self._opening:
            for cache in self._caches.values():
                cache.close()

    def _results_stamp(self) -> tuple[int, int] | None:
        try:
            status = (self._results / SIGHTINGS).stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_ino
