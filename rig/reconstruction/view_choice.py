"""Which views each point is made from. Two that agree can both be wrong, so the body has a say too."""

from collections.abc import Iterator

import numpy as np

from rig.model.skeleton import Skeleton, body_size
from rig.reconstruction.expectation import expect
from triangulate import Bools, Floats, Rig
from triangulate.intersect import residuals_m

# A view is an outlier when its ray misses by this many times the trial's median residual...
_TOLERANCE = 2.5
# ...but never for less than this share of the body's size, and always for more than this.
_LEAST_TOLERANCE = 0.015
_MOST_TOLERANCE = 0.08
_SAMPLE_FRAMES = 500
# A point with a greater misfit has its views chosen again.
_DOUBTFUL_MISFIT = 0.4
# A view that is used earns 1, and its residual costs that at this many tolerances. So does a misfit of 1.
_WORTHLESS_TOLERANCES = 2.0
# A point that costs more than this is left out.
_GAP_COST = 1.0
# So many views seldom agree by chance. Up to so many are each tried as the wrong one.
_FEW_VIEWS = 3


def choose_views(rig: Rig, pixels: Floats, time_s: Floats, skeleton: Skeleton) -> tuple[Bools, Bools]:
    """The views to use, (camera, frame, joint); and where views agreed only on what no body does."""
    tolerance_m = _tolerance_m(rig, pixels[:, :: max(1, len(time_s) // _SAMPLE_FRAMES)])
    agreeing = rig.agreeing_views(pixels, tolerance_m)
    # Dropping a view of several costs little; dropping a whole point takes a clearer disagreement.
    disputed = ~agreeing.any(axis=0) & np.isfinite(pixels).any(axis=(0, -1))
    agreeing[:, disputed] = rig.agreeing_views(pixels[:, disputed], 2 * tolerance_m)
    used, xyz_m = agreeing.copy(), _placed(rig, pixels, agreeing)
    # A fault that lasts draws the track after it, so lengths go first, and alone; they refuse nothing yet.
    for strict in (False, True, True):
        expected = expect(xyz_m, time_s, skeleton, tolerance_m)
        frame, joint = np.nonzero(np.isfinite(xyz_m[..., 0]))
        doubtful = expected.misfit(xyz_m[frame, joint], frame, joint, jumps=strict) > _DOUBTFUL_MISFIT
        at = frame[doubtful], joint[doubtful]
        doubtful_px = pixels[:, *at]
        rays, count = rig.rays(doubtful_px), agreeing[:, *at].sum(axis=0)
        # A jump alone doesn't overrule several views: a throw is over in a tenth of a second.
        sound = (count >= _FEW_VIEWS) & (expected.misfit(xyz_m[at], *at, jumps=False) < count)
        chosen = agreeing[:, *at] & sound
        least = np.full(doubtful.sum(), _GAP_COST if strict else np.inf)
        for views in _candidates(rig, doubtful_px, agreeing[:, *at], 2 * tolerance_m):
            place_m = _placed(rig, doubtful_px, views)
            residuals = residuals_m(rig.positions_m, rays, place_m) / (_WORTHLESS_TOLERANCES * tolerance_m)
            cost = np.where(views, residuals**2 - 1, 0).sum(axis=0)
            cost += expected.misfit(place_m, *at, jumps=strict)
            better = (cost < least) & np.isfinite(place_m[:, 0])
            least[better], chosen[:, better] = cost[better], views[:, better]
        used[:, *at], xyz_m[at] = chosen, _placed(rig, doubtful_px, chosen)
    return used, np.asarray(agreeing.any(axis=0) & ~used.any(axis=0))


def _candidates(rig: Rig, pixels: Floats, agreeing: Bools, tolerance_m: float) -> Iterator[Bools]:
    """The views that agree closely; those that agree loosely; and the same, without each of the first."""
    yield agreeing
    yield rig.agreeing_views(pixels, tolerance_m)
    for rank in range(1, _FEW_VIEWS + 1) if len(rig) > 2 else ():
        left_out = agreeing & (agreeing.cumsum(axis=0) == rank)
        yield rig.agreeing_views(np.where(left_out[..., None], np.nan, pixels), tolerance_m)


def _placed(rig: Rig, pixels: Floats, used: Bools) -> Floats:
    return rig.triangulate(np.where(used[..., None], pixels, np.nan))


def _tolerance_m(rig: Rig, pixels: Floats) -> float:
    """How far a ray may miss, from the scatter of this trial's own keypoints and the size of its subject."""
    xyz_m = rig.triangulate(pixels)
    if not (placed := np.isfinite(xyz_m).any(axis=(1, 2))).any():
        return 0.0
    xyz_m, rays = xyz_m[placed], rig.rays(pixels[:, placed]).reshape(len(rig), -1, 3)
    residual_m = np.nanmedian(residuals_m(rig.positions_m, rays, xyz_m.reshape(-1, 3)))
    distance_m = np.nanmedian(np.linalg.norm(xyz_m - rig.positions_m[:, None, None], axis=-1))
    size_m = max(body_size(xyz_m), 0.15 * distance_m)
    return float(np.clip(_TOLERANCE * residual_m, _LEAST_TOLERANCE * size_m, _MOST_TOLERANCE * size_m))
