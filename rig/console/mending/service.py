"""What the mending page can ask for. Nothing heavy is imported until it is opened."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rig.console.archive import Archive, State
from rig.errors import InputError

if TYPE_CHECKING:
    from rig.console.mending.desk import Desk

_MOST_DESKS = 2
"""Trials that are open at once. Each may hold its keypoints, its pictures and three decoders a camera."""

_Query = Mapping[str, str]


class Mending:
    def __init__(self, archive: Archive, may_prefetch: Callable[[], bool] = lambda: True) -> None:
        self._archive, self._may_prefetch = archive, may_prefetch
        self._desks: dict[Path, Desk] = {}
        self._lock = threading.Lock()

    def trial(self, query: _Query) -> State:
        from rig.console.mending.answers import describe_trial

        desk = self.desk(query)
        # Taken first, so that results are never called current while the earlier ones are described.
        row = self._archive.row(self._archive.find(query["key"]))
        desk.follow_results()
        with desk.lock:
            return describe_trial(desk.draft, desk.doubts) | {"row": row}

    def instant(self, query: _Query) -> State:
        from rig.console.mending.answers import describe_instant

        desk = self.desk(query)
        with desk.lock:
            _, instants, joints, _ = desk.draft.seen.pixels.shape
            return describe_instant(
                desk.draft, _index(query, "instant", instants), _index(query, "joint", joints)
            )

    def curves(self, query: _Query) -> State:
        from rig.console.mending.answers import describe_curves

        desk = self.desk(query)
        with desk.lock:
            return describe_curves(desk.draft, _index(query, "first", len(desk.draft.seen.time_s)))

    def picture(self, query: _Query) -> bytes | None:
        desk = self.desk(query)
        views, instants, _, _ = desk.draft.seen.pixels.shape
        return desk.jpeg(
            _index(query, "view", views), _index(query, "instant", instants), "if_ready" in query
        )

    def expect(self, query: _Query) -> None:
        desk = self.desk(query)
        desk.expect(_index(query, "instant", len(desk.draft.seen.time_s)))

    def change(self, query: _Query, body: bytes) -> State:
        """Put it on record, and have the whole results follow behind. Returns the trial as it then is."""
        from rig.console.mending.answers import describe_trial
        from rig.console.mending.changes import Request, put_on_record
        from rig.store.sheet_marks import mark_sheets

        archive, desk = self._archive, self.desk(query)
        if not desk.trial.is_dir():
            raise InputError("trial_without_own_folder")
        put_on_record(desk, msgspec.json.decode(body, type=Request))
        archive.process(archive.find(query["key"]), asked=False)
        mark_sheets(desk.trial, [archive.index.root, Path()])
        return describe_trial(desk.follow_mends(), desk.doubts) | {
            "row": archive.row(archive.find(query["key"]))
        }

    def desk(self, query: _Query) -> "Desk":
        from rig.console.mending.desk import Desk

        trial = self._archive.find(query["key"])
        folder = self._archive.folder(trial)
        with self._lock:
            desk = self._desks.pop(folder, None) or Desk(
                folder, self._archive.results(trial), self._may_prefetch
            )
            self._desks[folder] = desk
            if len(self._desks) > _MOST_DESKS:
                self._desks.pop(next(iter(self._desks))).close()
            return desk


def _index(query: _Query, name: str, count: int) -> int:
    if not 0 <= (index := int(query[name])) < count:
        raise InputError("mend_outside_trial")
    return index
