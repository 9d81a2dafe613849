"""The spans of a trial that are worth a look: where a joint has no place, or one that no body would take."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rig.model.angles import by_column
from rig.model.mends import Mended, PersonViews
from rig.model.skeleton import Skeleton, body_size, lengths
from rig.signal.sampling import rate_of, row_medians, running_median, runs
from triangulate import Bools, Floats
from triangulate.intersect import residuals_m

Sign = Literal["gap", "stretch", "jump", "misfit"]

_UNUSUAL = 6.0
"""Times the median of a departure. For a limb's length with Gaussian noise, that is four SDs."""
_LEAST_DEPARTURE = 0.008
"""In body sizes: about 1 cm, below which no departure is worth a look."""
_PLAIN_STRETCH = 0.03
"""In body sizes: 5 cm, which is worth a look however much a limb's length usually varies."""
_LEAST_JUMP = 0.04
"""A point's distance from its running median, in body sizes."""
_TRACK_REACH_S = 0.06
"""Of that median, on either side. It is short enough to follow a foot at the end of its swing."""
_JOINED_WITHIN_S = 0.1
"""Two spans of one joint that are this near are one."""
_SELDOM = 0.2
"""A joint with a place in less than this share of the frames is out of sight, and no mend would help."""


@dataclass(frozen=True)
class DoubtfulSpan:
    first: int
    last: int
    """Both are instants."""
    joint: int
    sign: Sign
    view: int
    """The one that is likeliest to be wrong."""


def doubtful_spans(
    seen: PersonViews, mended: Mended, used: Bools, tested: Collection[str] = ()
) -> list[DoubtfulSpan]:
    """In order of time. `used` is (camera, instant, joint), and `tested` names the main angles."""
    skeleton, rate_hz = seen.skeleton, rate_of(seen.time_s) or 1.0
    kept_px = np.where(used[..., None], mended.pixels, np.nan)
    rig = seen.rig if len(seen.films) > 1 else None
    places = rig.triangulate(kept_px) if rig else kept_px[0]
    size, known = body_size(places[:: len(places) // 200 + 1]), np.isfinite(places[..., 0])
    joints = [joint for joint in _worth_a_look(skeleton, tested) if known[:, joint].mean() >= _SELDOM]
    misfits = known & ((np.isfinite(mended.pixels[..., 0]) & ~used).sum(axis=0) >= used.sum(axis=0))
    if rig:
        for joint in joints:
            apart_m = residuals_m(rig.positions_m, rig.rays(kept_px[:, :, joint]), places[:, joint])
            misfits[:, joint] |= _is_unusual(np.fmax.reduce(apart_m), size)
    # One picture foreshortens a limb, so its length says nothing there.
    stretched = _stretched(places, skeleton.rigid if rig else (), size, misfits)
    # What the user left out is no longer in doubt.
    settled = np.asarray(mended.changed.any(axis=0) & np.isnan(mended.pixels[..., 0]).all(axis=0))
    spans = []
    for joint in joints:
        track = running_median(places[:, joint], max(round(_TRACK_REACH_S * rate_hz), 2))
        signs: dict[Sign, Bools] = {
            "gap": ~known[:, joint] & known.any(axis=1) & ~settled[:, joint],
            "stretch": stretched[:, joint],
            "jump": np.linalg.norm(places[:, joint] - track, axis=-1) > _LEAST_JUMP * size,
            "misfit": misfits[:, joint],
        }
        for first, stop in _joined(np.any(list(signs.values()), axis=0), round(_JOINED_WITHIN_S * rate_hz)):
            counts = {sign: int(shown[first:stop].sum()) for sign, shown in signs.items()}
            view = _least_steady(mended.pixels[:, :, joint], first, stop)
            spans.append(DoubtfulSpan(first, stop - 1, joint, max(counts, key=counts.__getitem__), view))
    return sorted(spans, key=lambda span: (span.first, span.joint))


def _worth_a_look(skeleton: Skeleton, tested: Collection[str]) -> list[int]:
    """The limbs' joints that angles need. A face is often turned away, so it counts only if tested."""
    joints = {
        joint
        for column, angle in by_column(skeleton.angles).items()
        for joint in skeleton.needed(angle, angle.sides[column]) or ()
        if joint in skeleton.drawn or angle.name in tested
    }
    return sorted(joints or range(len(skeleton.joints)))


def _is_unusual(departures: Floats, size: float) -> Bools:
    """(..., instant), each series against its own usual departure."""
    limits = np.maximum(_UNUSUAL * row_medians(departures), _LEAST_DEPARTURE * size)
    return np.asarray(departures > limits[..., None])


def _stretched(xyz_m: Floats, segments: tuple[tuple[int, int], ...], size_m: float, misfits: Bools) -> Bools:
    """(instant, joint): the far end of each stretched segment, unless more speaks against its near end."""
    spans_m = lengths(xyz_m, segments)
    stretch_m = abs(spans_m - row_medians(spans_m.T))
    wrong = _is_unusual(stretch_m.T, size_m).T | (stretch_m > _PLAIN_STRETCH * size_m)
    counts, blamed = misfits.astype(int), np.zeros(xyz_m.shape[:2], bool)
    for ends, when in zip(segments, wrong.T, strict=True):
        counts[:, list(ends)] += when[:, None]
    for (near, far), when in zip(segments, wrong.T, strict=True):
        blamed[:, near] |= when & (counts[:, near] > counts[:, far])
        blamed[:, far] |= when & (counts[:, near] <= counts[:, far])
    return blamed


def _joined(flagged: Bools, within: int) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for start, stop in runs(flagged).tolist():
        spans.append((spans.pop()[0] if spans and start - spans[-1][1] <= within else start, stop))
    return spans


def _least_steady(pixels: Floats, first: int, stop: int) -> int:
    """Of (camera, instant, 2): the view that loses sight in or beside a span, or else steps farthest."""
    near = pixels[:, max(first - 2, 0) : stop + 2]
    steps_px = np.nan_to_num(np.linalg.norm(np.diff(near, axis=1), axis=-1)).max(axis=1, initial=0)
    seen = np.isfinite(near[..., 0])
    return int(np.where(seen.any(axis=1) & ~seen.all(axis=1), np.inf, steps_px).argmax())
