"""A person's points from the cameras that can be trusted, unless they make no body."""

from dataclasses import replace

import numpy as np

from rig.errors import InputError, RigError
from rig.model.motion import Points, Views
from rig.model.notes import Note
from rig.model.skeleton import Skeleton, lengths
from rig.reconstruction.cameras import Inspection
from rig.reconstruction.points import triangulate_body
from rig.signal.sampling import known_median, row_medians
from triangulate import Floats

_THIGH_M = 0.08, 0.75
"""A thigh's length, from a newborn's to past the tallest person's. A wrong unit misses it tenfold."""
_MOST_WOBBLE = 0.08
"""The limbs' median departure from their lengths, as a share. Two poorly placed cameras give half this."""
_LEAST_SERVED = 0.8
"""A camera that served in a smaller share of the frames is named. A passer-by hides it for less."""


def reconstruct_body(
    cameras: Inspection,
    pixels: Floats,
    time_s: Floats,
    skeleton: Skeleton,
    cutoff_hz: float | None = None,
    filmed_hz: float = np.inf,
) -> Points:
    """(camera, frame, joint, 2) at evenly spaced instants, NaN = unseen -> smoothed points, with notes."""
    kept = cameras.sound_cameras()
    rig = cameras.rig.select(cameras.rig.names[i] for i in kept)
    points = triangulate_body(rig, pixels[kept], time_s, skeleton, cutoff_hz, filmed_hz)
    _check_body(points)
    assert points.views
    return replace(points, notes=(*cameras.notes, *_seldom_seen(points.views), *_not_rigid(points)))


def check_unit(xyz_m: Floats, skeleton: Skeleton) -> None:
    """Raise if a person's (frame, joint, 3) points have a thigh that only a wrong unit could give."""
    thigh_m = known_median(lengths(xyz_m, skeleton.thighs)) if skeleton.human else np.nan
    if thigh_m < _THIGH_M[0] or thigh_m > _THIGH_M[1]:
        raise InputError("thigh_impossible", thigh_m=thigh_m)


def limb_scatter_mm(points: Points) -> float:
    """The mean over the rigid segments of their length's SD. A bone's would be 0."""
    limbs_m = lengths(points.xyz_m, points.skeleton.rigid).T
    scatters_m = [np.nanstd(limb_m) for limb_m in limbs_m if np.isfinite(limb_m).sum() > 1]
    return 1e3 * float(np.mean(scatters_m)) if scatters_m else np.nan


def _seldom_seen(views: Views) -> list[Note]:
    """A video that is cut short or damaged, or a view that is mostly blocked, must not pass as whole."""
    used = np.asarray(np.isfinite(views.pixels).any(axis=(2, 3)))
    shares = zip(views.rig.names, used[:, used.any(axis=0)].mean(axis=1).tolist(), strict=True)
    seldom = {name: round(share, 4) for name, share in shares if share < _LEAST_SERVED}
    each = [f"{name} {share:.0%}" for name, share in seldom.items()]
    return [Note("seldom_seen", each=each, shares=seldom)] if seldom else []


def _not_rigid(points: Points) -> list[Note]:
    """A person's would be a fault. In a body of the user's own, the segment may really be soft."""
    wobbles = zip(points.skeleton.rigid, _wobbles(points).round(4).tolist(), strict=True)
    soft = {f"{points.joints[a]} to {points.joints[b]}": w for (a, b), w in wobbles if w > _MOST_WOBBLE}
    each = [f"{name} by {wobble:.0%}" for name, wobble in soft.items()]
    own_body = points.skeleton.file and not points.skeleton.human
    return [Note("not_rigid", each=each, wobbles=soft)] if soft and own_body else []


def _wobbles(points: Points) -> Floats:
    """(rigid segment,): the median departure from its median length, as a share of it. NaN if never seen."""
    lengths_m = lengths(points.xyz_m, points.skeleton.rigid).T
    return row_medians(abs(lengths_m / row_medians(lengths_m).clip(1e-12)[:, None] - 1))


def _check_body(points: Points) -> None:
    if not np.isfinite(points.xyz_m).any():
        raise RigError("no_point_placed")
    if not points.skeleton.human:
        return
    wobbles = _wobbles(points)
    if np.isfinite(wobbles).any() and (wobble := np.nanmean(wobbles)) > _MOST_WOBBLE:
        raise RigError("limbs_not_rigid", wobble=wobble)
    check_unit(points.xyz_m, points.skeleton)
