"""Newton's second law for the whole body: its centre's vertical acceleration against the plates' load.

The law holds while the plates bear the whole body. Then the delay between the two series that leaves the
least residual is their offset, and the ratio of the two is the mass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rig.anatomy.segments import GRAVITY_M_S2
from rig.kinetics.body import SIDES, UP, Body
from rig.kinetics.contacts import Footing, footings, judged, on_plates
from rig.kinetics.plates import Load
from rig.model.events import OTHER_SIDE
from rig.signal.correlation import lagged_sums
from rig.signal.sampling import rate_of, resample, runs
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats

SOFT_TISSUE_LAG_S = 0.005
"""The force trails the skeleton's acceleration by this much, perhaps as flesh moves on the bones. It is the
mean of the walks in `benchmarks/kinetics.py`, and another lab's jumps there agree within 2 ms."""
_CUTOFF_HZ = 2.5
"""Both series are smoothed at this. It keeps a walk's step, and takes away most of the points' jitter."""
_GRID_HZ = 200.0
"""The plates are summed at this rate."""
_SEARCH_HZ = 50.0
"""All offsets are first tried at this rate."""
REACH_S = 0.12
"""How far on either side of a first guess the offset is then sought."""
_STEP_S = 0.004
"""The steps of that search, between which a parabola is fitted."""
_SHORTEST_SPAN_S = 0.2
"""Half a cycle at the cut-off. A shorter span has nothing left once it is smoothed."""
_SHORTEST_TIMING_S = 0.6
"""A shorter span, as of one step on a single plate, weighs a person but may misplace the offset by 0.1 s."""
_LEAST_WHOLE_SHARE = 0.15
"""Of the time that the plates are loaded. If they bear the whole body for less, a foot stands beside them."""
_WHOLE_SHARE = 0.9
"""Of the mass that the other steps give. A step on the whole of a plate gives it to about 3%."""
_NEARLY_WHOLE_SHARE = 0.97
"""The same, where the total load has a hole that some step must explain."""
_HOLED_RESIDUAL = 0.5
"""The share of the acceleration that such a load leaves unexplained. Whole steps leave 0.07 to 0.2."""
_HOLED_RESIDUAL_M_S2 = 0.6
"""It also leaves more than this, which is twice the points' own error."""
_LEVEL_THIGH = 0.65
"""The cosine with the vertical below which a thigh may lie on a seat: 40° from level."""
_SEATED_SHARE = 0.5
"""A person with level thighs is seated if the plates bear less than this share of their usual load."""
_LIGHTEST_KG_M2 = 50.0
"""The least mass, over the square of thigh and shank together. It is a body mass index of 12."""
_RISEN_SHARE = 0.9
"""The body is on the plates once they bear this share of their usual load."""


@dataclass(frozen=True, eq=False)
class TotalLoad:
    """The upward force of all the plates, evenly sampled on their own clock. NaN in any plate's gaps."""

    loads: Sequence[Load]
    time_s: Floats
    up_n: Floats

    @cached_property
    def usual_n(self) -> float:
        """While somebody is on the plates. That is near their weight, except in a run or a jump."""
        known_n = np.nan_to_num(self.up_n)
        loaded_n = known_n[known_n > max(known_n.max() / 8, 0)]
        return float(np.median(loaded_n[loaded_n >= np.median(loaded_n) / 2])) if loaded_n.size else np.nan

    @cached_property
    def twice_integrated(self) -> Floats:
        """A series whose second differences give the load exactly."""
        return np.asarray(np.append(0, np.nan_to_num(self.up_n).cumsum().cumsum()[:-1]) / _GRID_HZ**2)

    def at(self, time_s: Floats) -> Floats:
        return np.asarray(np.interp(time_s, self.time_s, self.up_n, left=np.nan, right=np.nan))


@dataclass(frozen=True)
class NewtonFit:
    offset_s: float
    sd_s: float
    """From the residual alone. Infinite if no offset within reach is better than its neighbours."""
    mass_kg: float
    weighed: bool
    """The plates bore the whole body, so that `mass_kg` is its mass and not a share of it."""
    span_s: float
    """How long the law was tested for."""
    residual_m_s2: float
    """The root mean square of the acceleration that the force does not explain."""
    signal_m_s2: float
    """That of the acceleration about its mean."""
    brief: bool
    """Every span was too short to tell the offset, as where the plates bear only single steps."""

    @property
    def evidence(self) -> float:
        """The log-likelihood of this fit against none, counting two samples to a cycle of the cut-off."""
        return float(2 * _CUTOFF_HZ * self.span_s * np.log(self.signal_m_s2 / self.residual_m_s2))


def total_load(loads: Sequence[Load]) -> TotalLoad:
    """Of the plates that anybody stepped on. The others only add noise."""
    used = [load for load in loads if load.spans] or loads
    first_s, last_s = min(x.plate.time_s[0] for x in used), max(x.plate.time_s[-1] for x in used)
    time_s = np.arange(first_s, last_s + 1e-6, 1 / _GRID_HZ)
    up_n = np.zeros(len(time_s))
    for load in used:
        own_n = load.plate.force_n @ UP if load.placed else load.normal_n
        own_n = smooth(own_n, rate_of(load.plate.time_s), _GRID_HZ / 4)
        up_n += resample(own_n, load.plate.time_s, time_s)
    return TotalLoad(used, time_s, up_n)


def likely_offsets_s(body: Body, total: TotalLoad) -> Floats:
    """Each offset at which the load follows the acceleration better than at its neighbours, the best first.

    The measure is the log-likelihood of a load in proportion to g + a, against a steady one.
    """
    body_s = np.arange(body.time_s[0], body.time_s[-1], 1 / _SEARCH_HZ)
    plate_s = np.arange(total.time_s[0], total.time_s[-1], 1 / _SEARCH_HZ)
    if min(len(body_s), len(plate_s)) < 3 or not total.usual_n > 0:
        return np.empty(0)
    needed = np.interp(body_s, body.time_s, _needed_m_s2(body, 1.5 * _CUTOFF_HZ))
    load = np.interp(plate_s, total.time_s, smooth(total.up_n, _GRID_HZ, 1.5 * _CUTOFF_HZ)) / total.usual_n
    # While the load comes on and goes off, another foot or a seat has the rest of the body.
    borne = np.zeros(len(load), bool)
    for start, stop in runs(load > _SEATED_SHARE / 2):
        if (full := start + np.flatnonzero(load[start:stop] > _RISEN_SHARE)).size:
            borne[max(full[0] - 2, start) : min(full[-1] + 3, stop)] = True
    seen, needed, load = np.isfinite(needed), np.nan_to_num(needed), np.where(borne, load, 0)
    lags = np.arange(1 - len(load), len(needed))
    of_body = np.column_stack([seen, seen, seen, needed, needed**2])
    of_plates = np.column_stack([borne, load, load**2, load, borne])
    count, loads, load_squares, products, squares = lagged_sums(of_body, of_plates, lags, np.multiply).T
    with np.errstate(all="ignore"):
        unexplained = np.maximum(load_squares - products**2 / squares, 1e-4 * count)
        evidence = count * np.log(np.maximum(load_squares - loads**2 / count, 1e-4 * count) / unexplained)
    evidence = np.where(
        (count > _SHORTEST_SPAN_S * _SEARCH_HZ / 2) & np.isfinite(evidence), evidence, -np.inf
    )
    padded = np.pad(evidence, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((evidence > padded[:-2]) & (evidence >= padded[2:]))
    return np.asarray(body_s[0] - plate_s[0] + lags[peaks[np.argsort(-evidence[peaks])]] / _SEARCH_HZ)


def weighed_footings(body: Body, total: TotalLoad, offset_s: float) -> list[Footing]:
    """The contacts, with those refused in which the plates weigh less than in the others.

    Where no corners tell, that is how a foot shows which has its side over a plate's edge.
    """
    found = footings(body, total.loads, offset_s)
    doubted = [x for x in found if x.contact.refusal is None and x.load.plate.corners_m is None]
    if len(doubted) < 2:
        return found
    needed, load_n = _needed_m_s2(body, 2 * _CUTOFF_HZ), total.at(body.time_s - offset_s)
    known = _borne_whole(body, total, found) & np.isfinite(needed + load_n)
    masses_kg = {}
    for footing in doubted:
        # While the other foot is in the air, this one's plate must bear the whole body.
        frames, other = footing.frames, OTHER_SIDE[footing.contact.sides[0]]
        alone = known[frames] & ~body.grounded[other][frames]
        if alone.sum() >= _SHORTEST_SPAN_S * body.rate_hz:
            masses_kg[footing] = load_n[frames][alone].sum() / needed[frames][alone].sum()
    least_kg = _WHOLE_SHARE * np.percentile([*masses_kg.values()] or [0], 75)
    light = {footing for footing, mass_kg in masses_kg.items() if mass_kg < least_kg}
    if len(masses_kg) > 2 and not light:
        # A heel over the edge costs little of a step's impulse, but leaves a hole in the total load.
        lightest, fit = min(masses_kg, key=masses_kg.__getitem__), newton_fit(body, total, found, offset_s)
        holed = fit and fit.residual_m_s2 > max(_HOLED_RESIDUAL * fit.signal_m_s2, _HOLED_RESIDUAL_M_S2)
        if holed and masses_kg[lightest] < _NEARLY_WHOLE_SHARE * np.median([*masses_kg.values()]):
            light.add(lightest)
    return [judged(x, x.contact.sides, "across_edge") if x in light else x for x in found]


def newton_fit(body: Body, total: TotalLoad, found: Sequence[Footing], near_s: float) -> NewtonFit | None:
    """The best offset near a guess, at which the contacts were `found`. None if they bore too little."""
    known = np.isfinite(body.height_m) & ~seated(body, total, near_s)
    for shift_s in (-REACH_S, 0, REACH_S):
        known &= np.isfinite(total.at(body.time_s - near_s + shift_s))
    whole = _borne_whole(body, total, found)
    loaded = np.zeros(len(known), bool)
    for footing in found:
        loaded[footing.frames] = True
    frames = _long_runs(known & whole, body.rate_hz)
    if weighed := bool((frames & loaded).sum() > _LEAST_WHOLE_SHARE * (known & loaded).sum()):
        return _fit(body, total, frames, near_s, weighed)
    # With one foot off the plates throughout, as in a jump from a single plate, they bear a part of the body.
    either = np.any([on_plates(body, side, total.loads, found) for side in SIDES], axis=0)
    frames = _long_runs(known & (whole | either | loaded), body.rate_hz)
    return _fit(body, total, frames, near_s, weighed) if (frames & loaded).any() else None


def seated(body: Body, total: TotalLoad, offset_s: float, mass_kg: float | None = None) -> Bools:
    """(frame,): a thigh is near level and the plates bear too little, so a seat may bear the rest."""
    thighs = np.array([body.at(side, "hip") - body.at(side, "knee") for side in SIDES])
    level = (abs(thighs[..., 2]) < _LEVEL_THIGH * np.linalg.norm(thighs, axis=-1)).any(axis=0)
    needed = np.nan_to_num(_needed_m_s2(body, _CUTOFF_HZ), nan=GRAVITY_M_S2) / GRAVITY_M_S2
    # For someone who never rises, the usual load is only that of the legs.
    standing_n = np.fmax(total.usual_n, _LIGHTEST_KG_M2 * body.leg_m**2 * GRAVITY_M_S2)
    # The usual load is only near the weight, so without the mass more frames count as seated.
    standing_n, risen = (mass_kg * GRAVITY_M_S2, _RISEN_SHARE) if mass_kg else (standing_n, 1)
    load = np.nan_to_num(total.at(body.time_s - offset_s)) / standing_n
    share, sitting = load / needed.clip(1e-3), np.zeros(len(level), bool)
    resting = body.resting["left"] | body.resting["right"]
    for start, stop in runs((share < risen) & level & resting):
        # In a deep landing the load is usual or more, whatever the acceleration.
        sitting[start:stop] = np.maximum(share, load)[start:stop].min() < _SEATED_SHARE
    return sitting


def _borne_whole(body: Body, total: TotalLoad, found: Sequence[Footing]) -> Bools:
    """(frame,): each foot is in the air or on the plates."""
    feet = [~body.grounded[side] | on_plates(body, side, total.loads, found) for side in SIDES]
    return np.asarray(np.all(feet, axis=0))


def _needed_m_s2(body: Body, cutoff_hz: float) -> Floats:
    """(frame,): the upward force on each kilogram."""
    changes_m = np.diff(smooth(body.height_m, body.rate_hz, cutoff_hz), 2)
    return np.asarray(GRAVITY_M_S2 + np.pad(changes_m, 1, constant_values=np.nan) * body.rate_hz**2)


def _long_runs(frames: Bools, rate_hz: float) -> Bools:
    kept = np.zeros(len(frames), bool)
    for start, stop in runs(frames):
        kept[start:stop] = stop - start >= max(_SHORTEST_SPAN_S * rate_hz, 5)
    return kept


def _fit(body: Body, total: TotalLoad, frames: Bools, near_s: float, weighed: bool) -> NewtonFit:
    """The load is integrated twice, so that both series pass through the very same differences and filter."""
    offsets_s = near_s + np.arange(-REACH_S, REACH_S + _STEP_S / 2, _STEP_S)
    accelerations = []
    for start, stop in runs(frames):
        time_s = body.time_s[start:stop]
        # With gravity's parabola, the height is what the force alone has done.
        raised_m = body.height_m[start:stop] + GRAVITY_M_S2 * (time_s - time_s.mean()) ** 2 / 2
        plate_s = time_s[:, None] - offsets_s + SOFT_TISSUE_LAG_S
        series = np.column_stack([raised_m, np.interp(plate_s, total.time_s, total.twice_integrated)])
        # The filter would straighten the ends of a parabola, so the mean acceleration goes round it.
        powers = np.vander(time_s - time_s.mean(), 3)
        trend = np.linalg.lstsq(powers, series, rcond=None)[0]
        changes = np.diff(smooth(series - powers @ trend, body.rate_hz, _CUTOFF_HZ), 2, axis=0)
        accelerations.append(changes * body.rate_hz**2 + 2 * trend[0])
    both = np.concatenate(accelerations)
    needed_m_s2, load_n = both[:, 0], both[:, 1:]
    per_kg = (needed_m_s2 @ load_n) / (load_n**2).sum(axis=0).clip(1e-9)
    variances = ((needed_m_s2[:, None] - per_kg * load_n) ** 2).mean(axis=0) + 1e-4
    best = int(variances.argmin())
    span_s, offset_s, sd_s = len(needed_m_s2) / body.rate_hz, offsets_s[best], np.inf
    if brief := max(map(len, accelerations)) < _SHORTEST_TIMING_S * body.rate_hz:
        best, offset_s = len(offsets_s) // 2, near_s
    elif 0 < best < len(offsets_s) - 1:
        before, least, after = variances[best - 1 : best + 2]
        if (curvature := before + after - 2 * least) > 0:
            offset_s += _STEP_S * (before - after) / (2 * curvature)
            sd_s = _STEP_S * np.sqrt(2 * least / (curvature * 2 * _CUTOFF_HZ * span_s))
    # By the impulse, which the errors of quick accelerations leave alone.
    mass_kg = float(load_n[:, best].mean() / max(needed_m_s2.mean(), 1e-3))
    residual, signal = float(np.sqrt(variances[best])), float(np.sqrt(needed_m_s2.var() + 1e-4))
    return NewtonFit(float(offset_s), float(sd_s), mass_kg, weighed, span_s, residual, signal, brief)
