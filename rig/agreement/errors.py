"""How far one set of angles or points lies from another."""

from dataclasses import dataclass

import numpy as np

from rig.signal.sampling import resample
from triangulate import Floats
from triangulate.rigid import fit_motion, transform_points

LONGEST_LAG_S = 2.0
STRONGLY_NEGATIVE_R = -0.7
"""Under this correlation, the reference probably counts the angle the other way round."""


@dataclass(frozen=True)
class Agreement:
    """Of measured minus reference, in degrees. A figure that too few pairs can't give is NaN."""

    n: int
    coverage: float
    """The share of the reference's readings that have a measured one beside them."""
    mae: float
    rmse: float
    bias: float
    loa_low: float
    loa_high: float
    """Bland and Altman's 95% limits of agreement."""
    r: float


def agreement(measured: Floats, reference: Floats) -> Agreement:
    """Of two series at the same instants, NaN where either has no reading."""
    both = np.isfinite(measured) & np.isfinite(reference)
    errors = difference_deg(measured[both], reference[both])
    coverage = float(both.sum() / max(np.isfinite(reference).sum(), 1))
    if len(errors) == 0:
        return Agreement(0, coverage, *[np.nan] * 6)
    bias = float(errors.mean())
    reach = 1.96 * float(errors.std(ddof=1)) if len(errors) > 1 else np.nan
    mae, rmse = float(abs(errors).mean()), float(np.sqrt((errors**2).mean()))
    r = correlation(measured, reference)
    return Agreement(len(errors), coverage, mae, rmse, bias, bias - reach, bias + reach, r)


def difference_deg(measured: Floats, reference: Floats) -> Floats:
    """The short way round, since another tool may write 190° as -170°."""
    return (measured - reference + 180) % 360 - 180


def correlation(a: Floats, b: Floats) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 3 or min(np.ptp(a[both]), np.ptp(b[both])) < 1e-9:
        return np.nan
    return float(np.corrcoef(a[both], b[both])[0, 1])


def best_lag_s(measured: Floats, measured_s: Floats, reference: Floats, reference_s: Floats) -> float:
    """How late the (frame, angle) measurements run: the shift at which they agree best.

    Each angle's own offset is set aside, and the two must still overlap by half. A lag just past
    `LONGEST_LAG_S` means that they agreed ever better to the end of the search.
    """
    from scipy.optimize import minimize_scalar

    thinning = max(len(measured_s) // 3000, 1)
    measured, measured_s = measured[::thinning], measured_s[::thinning]

    def errors_at(lag_s: float) -> np.ma.MaskedArray:
        shifted = resample(reference, reference_s, measured_s - lag_s, period=360)
        return np.ma.MaskedArray(errors := difference_deg(measured, shifted), np.isnan(errors))

    lags_s = np.linspace(-LONGEST_LAG_S, LONGEST_LAG_S, 201)
    enough = max(errors_at(lag_s).count() for lag_s in lags_s[::10]) / 2

    def cost(lag_s: float) -> float:
        errors = errors_at(lag_s)
        # The last term settles a tie, as in a cyclic movement, for the smaller lag.
        return float(errors.var(axis=0).mean()) + 1e-3 * abs(lag_s) if errors.count() > enough else 1e12

    coarse_s = min(lags_s, key=cost)
    return float(minimize_scalar(cost, bounds=(coarse_s - 0.02, coarse_s + 0.02), method="bounded").x)


def point_errors(measured: Floats, reference: Floats) -> tuple[Floats, Floats, Floats]:
    """(frame, joint, 3) twice -> (frame, joint) distances, three ways.

    As they lie (MPJPE); after one rigid fit of the whole trial; and after fitting each frame's position,
    turn and scale (PA-MPJPE).
    """
    whole = _fitted(measured.reshape(1, -1, 3), reference.reshape(1, -1, 3), scaled=False)
    raw, rigid, procrustes = (
        np.linalg.norm(points - reference, axis=-1)
        for points in (measured, whole.reshape(measured.shape), _fitted(measured, reference, scaled=True))
    )
    return raw, rigid, procrustes


def _fitted(points: Floats, targets: Floats, scaled: bool) -> Floats:
    """Each (point, 3) set brought onto its target, never as a mirror image; NaN with under four pairs."""
    both = np.isfinite(points + targets).all(axis=-1, keepdims=True)
    count = both.sum(axis=1, keepdims=True)
    fitted = transform_points(fit_motion(points, targets), points)
    if scaled:
        # Umeyama's scale: the best turn is the same whatever it is.
        centre = np.where(both, targets, 0).sum(axis=1, keepdims=True) / count.clip(1)
        a, b = np.where(both, fitted - centre, 0), np.where(both, targets - centre, 0)
        scale = (a * b).sum(axis=(1, 2)) / (a * a).sum(axis=(1, 2)).clip(1e-30)
        fitted = centre + scale[:, None, None] * a
    return np.where(both & (count >= 4), fitted, np.nan)
