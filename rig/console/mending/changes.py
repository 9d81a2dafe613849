"""What the page can do to a trial's keypoints."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from capture.limits import MAX_SIDE_PX
from rig.console.mending.desk import Desk
from rig.console.mending.draft import Draft
from rig.errors import InputError
from rig.mending.making import exchanging, leaving_out, placing
from rig.model.mends import Mend
from rig.store.mends import add_mend, undo_mends

_Index = Annotated[int, msgspec.Meta(ge=0)]
_Pixel = Annotated[float, msgspec.Meta(ge=-MAX_SIDE_PX, le=2 * MAX_SIDE_PX)]


class _Change(msgspec.Struct, kw_only=True):
    basis: str
    """Of the keypoints that the page showed. Its instants, views and joints count in those."""
    instant: _Index
    span: tuple[_Index, _Index] | None = None
    views: Annotated[list[_Index], msgspec.Meta(min_length=1)]
    joint: _Index


class _Place(_Change, tag="place"):
    pixel: tuple[_Pixel, _Pixel]


class _LeaveOut(_Change, tag="leave_out"):
    whole_view: bool = False


class _Exchange(_Change, tag="exchange"):
    part: Literal["joint", "group", "body"] = "group"


class _Undo(msgspec.Struct, tag="undo"):
    ids: list[str]
    """Those that the page showed, so that one which was made elsewhere meanwhile stays."""


Request = _Place | _LeaveOut | _Exchange | _Undo


def put_on_record(desk: Desk, request: Request) -> None:
    if isinstance(request, _Undo):
        undo_mends(desk.trial, request.ids)
    else:
        add_mend(desk.trial, _mend(desk.follow_mends(), request))


def _mend(draft: Draft, change: _Place | _LeaveOut | _Exchange) -> Mend:
    seen, (first, last) = draft.seen, sorted(change.span or (change.instant, change.instant))
    if change.basis != draft.stored.key:
        raise InputError("measured_anew_meanwhile")
    asked = max(change.views), max(last, change.instant), change.joint
    if any(index >= count for index, count in zip(asked, seen.pixels.shape, strict=False)):
        raise InputError("mend_outside_trial")
    joint, span = seen.skeleton.joints[change.joint], np.arange(first, last + 1)
    match change:
        case _Place():
            view = change.views[0]
            return placing(
                seen, draft.mends, view, joint, change.instant, change.pixel, span if change.span else None
            )
        case _LeaveOut():
            return leaving_out(seen, change.views, "" if change.whole_view else joint, span)
        case _Exchange():
            return exchanging(seen, draft.mends, change.views, joint, change.part, span)
