"""The offset between plates and a movement, and whether the two belong together at all.

Each likely offset is held against three things: Newton's law for the whole body, the feet's own strikes and
offs, and the centre of pressure, which must lie under a foot. Only the last tells one step from the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from rig.errors import InputError
from rig.kinetics.body import SIDES, Body
from rig.kinetics.contacts import STRAY_SHARE, Footing, footings
from rig.kinetics.newton import (
    REACH_S,
    NewtonFit,
    TotalLoad,
    likely_offsets_s,
    newton_fit,
    total_load,
    weighed_footings,
)
from rig.kinetics.plates import Load
from rig.model.events import EventKind, Events, times_of
from triangulate import Floats

Loads = tuple[Load, ...]

_MOST_TRIED = 10
"""Offsets examined for each place of the plates. On the test data the true one is among the first 6."""
_FEW_CONTACTS = 6
"""One pass over a walkway's plates has no more than this."""
_NEAR_FOOT_M = 0.3
"""An offset is not worth examining if the pressure is usually further than this from both ankles."""
_NEWTON_SD_S = 0.003
"""How far the force's lag behind the skeleton differs between people, movements and labs."""
_FOOTFALL_SD_S = 0.009
"""Of one strike or off that is read from the feet."""
_FOOTFALLS_SHARED_SD_S = 0.006
"""What all of a person's footfalls err by alike."""
_SAME_FOOTFALL_S = 0.15
"""A footfall that is further than this from a plate's is another one."""
_LOOSEST_SD_S = 0.03
"""An offset that is less sure than this has not been found."""
_MOST_RESIDUAL = 0.35
"""Of the centre's acceleration, what the force may leave unexplained. The right forces leave 0.07 to 0.2."""
_RESIDUAL_FLOOR_M_S2 = 0.25
"""A smaller residual is the points' own error, however little the body accelerates."""
_BRIEF_RESIDUAL_FLOOR_M_S2 = 0.45
"""The same for spans that are too brief to be smoothed well. The right forces leave up to 0.3 there."""
_MOST_BESIDE_SD_LEGS = 0.022
"""How far the pressure's way to the side of the foot may differ between contacts. The right forces give up to
0.017, and another walk's in the same footprints 0.026."""
_MOST_BESIDE_LEGS = 0.05
"""How far to the side it may lie in all of them, as where the toe's point is on the big toe."""
_MOST_STRAY_CONTACTS = 0.2
"""The share of the contacts that may be no foot's, as when somebody else crosses a plate."""
_KNOWN_TRIAL_SLACK = 1.6
"""Those limits are this much wider for forces that are known to be the trial's, to allow for a patient."""
_RIVAL_SLACK = 2.5
"""They are this much wider for an offset that is only to be ruled out."""
_LEAST_OVERLAP = 0.5
"""Of the trial, or else of the time that the plates are loaded, what an offset must bring together."""
_CLEAR_EVIDENCE = 8.0
"""An offset beats another if its log-likelihood is higher by this. A wrong step may gain 4 by chance."""
_SAME_AXES_M = 0.2
"""A pressure that misses the feet by less than this is in the body's axes, and so simply does not fit."""
_SAME_WAY_M = 0.09
"""Between two contacts on a plate, the pressure moves as the foot did, give or take a third of a sole."""
WRONG_OFFSET_S = 0.03
"""An offset that is further than this from the movement's, and three SDs, is wrong."""


@dataclass(frozen=True, eq=False)
class Alignment:
    offset_s: float
    sd_s: float
    """Infinite where the movement tells nothing of the offset."""
    loads: Loads
    footings: list[Footing]
    newton: NewtonFit | None

    @property
    def evidence(self) -> float:
        return self.newton.evidence if self.newton else 0.0

    def obeys_newton(self, slack: float = 1.0) -> bool:
        if (fit := self.newton) is None:
            return True
        floor_m_s2 = _BRIEF_RESIDUAL_FLOOR_M_S2 if fit.brief else _RESIDUAL_FLOOR_M_S2
        return fit.residual_m_s2 <= slack * max(_MOST_RESIDUAL * fit.signal_m_s2, floor_m_s2)


def find_offset(
    name: str, body: Body, unplaced: Loads, places: Sequence[Loads], footfalls: Events
) -> Alignment:
    """The one offset at which plates of an unknown trial fit the movement, or else a refusal."""
    likely_s = likely_offsets_s(body, total_load(unplaced))
    if not any(load.spans for load in unplaced):
        raise InputError("plates_unloaded", file=name)

    def fitting(loads: Loads, slack: float) -> list[Alignment]:
        tried = _tried(body, loads, likely_s, footfalls)
        return [each for each in tried if _is_found(each, slack) and _overlaps(body, each)]

    if fits := _best([each for loads in places for each in fitting(loads, 1.0)]):
        if len(fits) > 1:
            raise InputError("offset_ambiguous", file=name, offsets_s=sorted(x.offset_s for x in fits))
        return fits[0]
    # Without the feet's places, a step that nearly fits is a rival too. Else one would win by chance.
    fits = _best(fitting(unplaced, _RIVAL_SLACK))
    offsets_s = sorted(each.offset_s for each in fits)
    if not (fits and fits[0].obeys_newton()):
        raise InputError("forces_misfit", file=name)
    if places:
        # If the pressure lies near the feet at another step, then that step is the true one.
        all_s = np.concatenate([offsets_s, likely_s, _by_footfalls(unplaced, footfalls)])
        shares_axes = any((_miss_m(body, loads, all_s) < _SAME_AXES_M).any() for loads in places)
        if len(fits) > 1 or shares_axes or not _moves_as_feet(body, fits[0]):
            raise InputError("pressure_misfit", file=name, offsets_s=offsets_s)
    if len(fits) > 1:
        raise InputError("offset_ambiguous", file=name, offsets_s=offsets_s)
    return fits[0]


def refine_offset(
    body: Body, unplaced: Loads, places: Sequence[Loads], footfalls: Events, between_s: tuple[float, float]
) -> Alignment | None:
    """For plates that are known to be the trial's: the best offset in a range, if the movement tells one."""
    likely_s = likely_offsets_s(body, total_load(unplaced))
    likely_s = likely_s[(likely_s > between_s[0] - REACH_S) & (likely_s < between_s[1] + REACH_S)]
    likely_s = np.append(likely_s, np.mean(between_s))
    for options in (places, [unplaced]):
        tried = (each for loads in options for each in _tried(body, loads, likely_s, footfalls))
        within = (each for each in tried if between_s[0] <= each.offset_s <= between_s[1])
        if fits := _best([each for each in within if _is_found(each, _KNOWN_TRIAL_SLACK)]):
            return fits[0]
    return None


def at_offset(
    body: Body, unplaced: Loads, places: Sequence[Loads], footfalls: Events, offset_s: float, sd_s: float
) -> tuple[Alignment, Alignment]:
    """The plates at a known offset, wherever that puts them under the feet; and at the best offset nearby."""
    fitting = (x for x in places if _under_feet(footings(body, x, offset_s), _KNOWN_TRIAL_SLACK))
    loads = next(fitting, unplaced)
    nearby = _aligned(body, loads, total := total_load(loads), offset_s, footfalls)
    return replace(
        nearby, offset_s=offset_s, sd_s=sd_s, footings=weighed_footings(body, total, offset_s)
    ), nearby


def contradicts(known: Alignment, nearby: Alignment, other_support: bool) -> bool:
    """Whether the movement belies a known offset. With `other_support`, a stick or a rail may bear weight."""
    off_s = abs(nearby.offset_s - known.offset_s)
    lawless = not (other_support or known.obeys_newton(_KNOWN_TRIAL_SLACK))
    mistimed = known.obeys_newton(_KNOWN_TRIAL_SLACK) and off_s > max(
        WRONG_OFFSET_S, 3 * np.hypot(nearby.sd_s, known.sd_s)
    )
    return bool(lawless or mistimed) or not _on_ground(known.footings)


def _tried(body: Body, loads: Loads, likely_s: Floats, footfalls: Events) -> Iterator[Alignment]:
    total = total_load(loads)
    # A long file holds many trials that are alike, and the work grows with its length.
    lengths = max(np.ptp(total.time_s) / np.ptp(body.time_s), 1)
    guesses_s: list[float] = []
    for offsets_s in (likely_s, _by_footfalls(loads, footfalls)):
        near_s = offsets_s[~(_miss_m(body, loads, offsets_s) > _NEAR_FOOT_M)].tolist()
        earlier_s = np.array(guesses_s)
        new_s = (x for x in near_s if (abs(x - earlier_s) > WRONG_OFFSET_S).all())
        guesses_s += list(islice(new_s, round(_MOST_TRIED * lengths)))
    for offset_s in guesses_s:
        first = _aligned(body, loads, total, offset_s, footfalls)
        # The spans in which the plates bear the whole body were judged at the guess, which may be poor.
        moved = abs(first.offset_s - offset_s) > WRONG_OFFSET_S
        yield _aligned(body, loads, total, first.offset_s, footfalls) if moved else first


def _by_footfalls(loads: Loads, footfalls: Events) -> Floats:
    """A few steps, of which one may lie across an edge, have too little shape to be found by.

    So each strike in turn is tried for the contact with the greatest impulse, which is the likeliest whole.
    """
    contacts = [
        (load.normal_n[start:stop].mean() * np.ptp(load.plate.time_s[start:stop]), load.plate.time_s[start])
        for load in loads
        for start, stop, landed, _ in load.spans
        if landed
    ]
    strikes_s = np.array([event.time_s for event in footfalls if event.kind == "strike"])
    return np.asarray(strikes_s - max(contacts)[1]) if 0 < len(contacts) <= _FEW_CONTACTS else np.empty(0)


def _aligned(body: Body, loads: Loads, total: TotalLoad, near_s: float, footfalls: Events) -> Alignment:
    """The mean of Newton's offset and the footfalls', each weighted by the inverse of its variance."""
    found = weighed_footings(body, total, near_s)
    newton = newton_fit(body, total, found, near_s)
    estimates = [(newton.offset_s, np.hypot(newton.sd_s, _NEWTON_SD_S))] if newton else []
    late_s: dict[EventKind, list[float]] = {"strike": [], "off": []}
    seen_s: dict[tuple[str, str], Floats] = {
        (side, kind): np.array(times_of(footfalls, side, kind)) for side in SIDES for kind in late_s
    }
    for event in (event for footing in found for event in footing.contact.footfalls()):
        gaps_s = seen_s[event.side, event.kind] - event.time_s
        late_s[event.kind] += gaps_s[abs(gaps_s) < _SAME_FOOTFALL_S].tolist()
    # A plate's threshold moves its strikes one way and its offs the other, so only the two together count.
    if all(late_s.values()):
        count = sum(map(len, late_s.values()))
        sd_s = np.hypot(_FOOTFALLS_SHARED_SD_S, _FOOTFALL_SD_S / np.sqrt(count))
        estimates.append((near_s + float(np.mean([np.mean(each) for each in late_s.values()])), sd_s))
    offsets_s, sds_s = np.reshape([each for each in estimates if np.isfinite(each[1])], (-1, 2)).T
    if not len(offsets_s):
        return Alignment(near_s, np.inf, loads, found, newton)
    if len(offsets_s) > 1 and np.ptp(offsets_s) > 2 * np.hypot(*sds_s) and sds_s[0] < _LOOSEST_SD_S / 2:
        # The footfalls' rules were fitted to usual walks, and the law holds for any movement.
        offsets_s, sds_s = offsets_s[:1], sds_s[:1]
    weights = sds_s**-2
    offset_s = float(weights @ offsets_s / weights.sum())
    # Where the two disagree by more than their SDs, the result's SD grows with that (Birge's ratio).
    sd_s = float(np.sqrt(max(weights @ (offsets_s - offset_s) ** 2, 1) / weights.sum()))
    now = weighed_footings(body, total, offset_s)
    # A contact that is whole only at the new offset must obey the law too, since it will give moments.
    if [x.contact.refusal for x in now] != [x.contact.refusal for x in found]:
        newton = newton_fit(body, total, now, offset_s)
    return Alignment(offset_s, sd_s, loads, now, newton)


def _is_found(alignment: Alignment, slack: float) -> bool:
    sure = alignment.sd_s < _LOOSEST_SD_S and alignment.obeys_newton(slack)
    return sure and _on_ground(alignment.footings) and _under_feet(alignment.footings, slack)


def _on_ground(found: Sequence[Footing]) -> bool:
    """Whether the plates were loaded only while the feet were down. Each contact counts by its length."""
    judged = [footing for footing in found if np.isfinite(footing.grounded_share)]
    lengths = np.array([footing.frames.stop - footing.frames.start for footing in judged])
    return bool(lengths @ [1 - footing.grounded_share for footing in judged] <= STRAY_SHARE * lengths.sum())


def _under_feet(found: Sequence[Footing], slack: float) -> bool:
    refusals = [footing.contact.refusal for footing in found if footing.contact.refusal != "foot_unseen"]
    if refusals.count("not_under_foot") > _MOST_STRAY_CONTACTS * len(refusals):
        return False
    beside = np.array([footing.beside_legs for footing in found if footing.contact.refusal is None] or [0])
    return bool(beside.std() <= slack * _MOST_BESIDE_SD_LEGS and abs(beside.mean()) <= _MOST_BESIDE_LEGS)


def _overlaps(body: Body, alignment: Alignment) -> bool:
    """The end of one recording always fits the start of some other."""
    loads, trial_s = alignment.loads, body.time_s[[0, -1]]
    loaded_s = sum(np.ptp(x.plate.time_s[[start, stop - 1]]) for x in loads for start, stop, _, _ in x.spans)
    used_s = sum(footing.frames.stop - footing.frames.start for footing in alignment.footings) / body.rate_hz
    covered_s = np.ptp((loads[0].plate.time_s[[0, -1]] + alignment.offset_s).clip(*trial_s))
    whole_trial = covered_s > (1 + _LEAST_OVERLAP) / 2 * np.ptp(trial_s)
    return bool(used_s > _LEAST_OVERLAP * loaded_s or (used_s > 0 and whole_trial))


def _best(fits: Sequence[Alignment]) -> list[Alignment]:
    """The best, and each other offset that is not clearly worse."""
    kept: list[Alignment] = []
    for fit in sorted(fits, key=lambda each: -each.evidence):
        distinct = all(abs(fit.offset_s - other.offset_s) > REACH_S for other in kept)
        if distinct and (not kept or fit.evidence > kept[0].evidence - _CLEAR_EVIDENCE):
            kept.append(fit)
    return kept


def _miss_m(body: Body, loads: Loads, offsets_s: Floats) -> Floats:
    """(offset,): the usual distance from the pressure in mid-contact to the nearer foot. NaN if unplaced."""
    middles = [(x, (start + stop) // 2) for x in loads if x.placed for start, stop, _, _ in x.spans]
    plate_s = np.array([load.plate.time_s[sample] for load, sample in middles])
    pressure_m = np.reshape([load.pressure_m[sample, :2] for load, sample in middles], (-1, 2))
    ankles_m = np.array([body.at(side, "ankle")[:, :2] for side in SIDES])
    misses_m = np.full(len(offsets_s), np.nan)
    for place, offset_s in enumerate(offsets_s):
        inside = abs(plate_s + offset_s - body.time_s[[0, -1]].mean()) < np.ptp(body.time_s[[0, -1]]) / 2
        frames = np.searchsorted(body.time_s, plate_s[inside] + offset_s)
        nearest_m = np.fmin.reduce(np.linalg.norm(ankles_m[:, frames] - pressure_m[inside], axis=-1))
        if np.isfinite(nearest_m).any():
            misses_m[place] = np.nanmedian(nearest_m)
    return misses_m


def _moves_as_feet(body: Body, alignment: Alignment) -> bool:
    """Whether a plate's contacts lie as far apart as those of a foot, or of both. That holds in any axes."""
    for load in alignment.loads:
        own = [footing for footing in alignment.footings if footing.load is load]
        if len(own) < 2 or not np.isfinite(load.plate.moment_nm).any():
            continue
        weights = [load.normal_n[footing.samples] for footing in own]
        pressure_m = np.array(
            [w @ load.pressure_m[x.samples] / w.sum() for w, x in zip(weights, own, strict=True)]
        )
        feet_m = np.array(
            [[np.median(body.at(side, "ankle")[x.frames, :2], axis=0) for x in own] for side in SIDES]
        )
        misses_m = [
            abs(
                np.linalg.norm(places_m - places_m[0], axis=1)
                - np.linalg.norm(pressure_m - pressure_m[0], axis=1)
            ).max()
            for places_m in (*feet_m, feet_m.mean(axis=0))
        ]
        if min(misses_m) > _SAME_WAY_M:
            return False
    return True
