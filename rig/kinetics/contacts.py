"""Which foot stood on each plate, and whether the plate bore that foot's whole force and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rig.kinetics.body import SIDES, UP, Body
from rig.kinetics.plates import RUNNING_CONTACT_N, Load
from rig.model.events import OTHER_SIDE, Side
from rig.model.kinetics import Contact, Refusal
from rig.signal.sampling import runs
from triangulate import Bools, Floats

_FIRM_SHARE = 0.2
"""Of a contact's peak load. Under less, a plate's noise and crosstalk move the centre of pressure."""
_FIRM_N = 60.0
"""The same for a light contact."""
_FEWEST_FRAMES = 3
_HALF_WIDTH_LEGS = 0.075
"""How far from a sole's midline the pressure may lie, in lengths of thigh and shank: 6 cm for an adult. That
is half a foot's width, and a detector's error."""
_ABOVE_PLATE_LEGS = 0.15
"""A foot whose heel and toe are both higher than this above a plate is not on it: 12 cm for an adult."""
STRAY_SHARE = 0.15
"""The share of a contact's impulse that may lie beside its foot, or come while that foot moves."""
_BEHIND_HEEL = -0.08
"""The hindmost that the pressure may lie, along a sole from 0 to 1. In walks it begins at 0.11 ± 0.05."""
_BEYOND_TOES = 1.12
"""The foremost. In walks it ends at 0.82 ± 0.07."""
_HEEL_RAISED = 0.35
"""The sine of a sole's slope, 20°, past which its heel is surely off the ground."""
_FOREFOOT = 0.6
"""Where the ball of the foot begins. With the heel raised, the pressure lies at 0.7 or further."""
_OUTLINE = np.array([0.05, 0.15 + 0.07j, 0.15 - 0.07j, 0.7 + 0.1j, 0.7 - 0.1j, 1.0])
"""Round the part of a sole that bears weight, in its lengths: forward from the heel, and to either side."""
_CORE = np.array([0.1, 0.9])
"""The middle of the heel and of the toes. With either on a plate, a foot surely loads it."""
_STEP_LEGS = 0.15
"""An ankle that moves less than this has only rocked over its foot."""
_STANCE_SLACK = 0.04
"""A foot that rests for this share of its stance before or after its plate's load rests on something else
too. On the whole of a plate, it comes to rest 17 ± 12 ms after the load begins."""
_LONGEST_STANCE_S = 2.0
"""A longer rest is no step, and a seated person's feet may then rest without any load."""


@dataclass(frozen=True, eq=False)
class Footing:
    """A contact, and how well it fits the feet."""

    contact: Contact
    load: Load
    samples: slice
    """The plate's own."""
    frames: slice
    """The body's."""
    grounded_share: float = np.nan
    """Of its impulse, what came while one of its feet was on the ground. NaN if they are out of sight."""
    beside_legs: float = np.nan
    """How far to the outer side of a single foot's midline the pressure lay, on the whole."""


def footings(body: Body, loads: Sequence[Load], offset_s: float) -> list[Footing]:
    """The contacts that lie in the trial, if the plates' time 0 is the body's `offset_s`."""
    found = []
    for load in loads:
        time_s = load.plate.time_s
        for start, stop, landed, lifted in load.spans:
            start_s, end_s = time_s[start] + offset_s, time_s[stop if lifted else stop - 1] + offset_s
            if end_s < body.time_s[0] or start_s > body.time_s[-1]:
                continue
            frames = body.frames(start_s, end_s)
            if frames.stop - frames.start >= _FEWEST_FRAMES:
                firm = start + np.flatnonzero(load.steady_n[start:stop] > RUNNING_CONTACT_N)
                firm_s = time_s[[firm[0], firm[-1] + lifted]] + offset_s
                start_s, end_s, *firm_s = np.round([start_s, end_s, *firm_s], 6).tolist()
                contact = Contact(load.plate.name, start_s, end_s, landed, lifted, (firm_s[0], firm_s[1]), ())
                found.append(_footing(body, Footing(contact, load, slice(start, stop), frames), offset_s))
    return _without_shared_feet(sorted(found, key=lambda footing: footing.contact.start_s))


def on_plates(body: Body, side: Side, loads: Sequence[Load], found: Sequence[Footing]) -> Bools:
    """(frame,): whatever force this foot has, the plates have it. They may show none, if they are not its."""
    corners = [load.plate.corners_m for load in loads if load.placed and load.plate.corners_m is not None]
    on, reach = np.zeros(len(body.time_s), bool), 2 * body.landing_frames
    if has_edges := body.has_feet and len(corners) == len(loads):
        outline_m = _on_sole(body, side, slice(None), _OUTLINE)
        on = np.any([_inside_m(outline_m, corners_m) > 0 for corners_m in corners], axis=0).all(axis=1)
    for footing in found:
        sides, frames = footing.contact.sides, footing.frames
        if len(sides) == 1:
            theirs = sides == (side,) and footing.contact.refusal != "across_edge"
        else:
            # Two feet that share a plate are on it throughout, unless one of them takes a step.
            moved_m = np.nan_to_num(np.ptp(body.at(side, "ankle")[frames, :2], axis=0)).max()
            theirs = not has_edges and moved_m < _STEP_LEGS * body.leg_m
        on[max(frames.start - reach, 0) : frames.stop + reach] |= theirs
    return np.asarray(on)


def _footing(body: Body, footing: Footing, offset_s: float) -> Footing:
    load, frames, own = footing.load, footing.frames, footing.samples
    nearest = own.start + np.searchsorted(load.plate.time_s[own][:-1], body.time_s[frames] - offset_s)
    load_n = load.normal_n[nearest]
    weights = np.where(load_n > max(_FIRM_N, _FIRM_SHARE * load.normal_n[own].max()), load_n, 0)
    weights *= np.all([body.resting[side][frames] | body.moving[side][frames] for side in SIDES], axis=0)
    if np.count_nonzero(weights) < _FEWEST_FRAMES:
        return judged(footing, (), "foot_unseen")
    weights = weights / weights.sum()
    by_place = load.placed and body.has_feet
    if by_place:
        footing = _by_place(body, footing, load.pressure_m[nearest], weights)
    else:
        shares = {side: weights @ body.resting[side][frames] for side in SIDES}
        # Of two feet that both rest throughout, nothing tells which is on the plate.
        best = max(SIDES, key=shares.__getitem__)
        alone = shares[OTHER_SIDE[best]] < 0.6 * shares[best]
        footing = judged(footing, (best,) * bool(alone), "foot_unseen" if load.placed else "plate_unplaced")
    sides = footing.contact.sides
    grounded = np.any([body.grounded[side][frames] for side in sides or SIDES], axis=0)
    footing = replace(footing, grounded_share=float(weights @ grounded))
    # Corners say more about an edge than the times can.
    has_edges = by_place and load.plate.corners_m is not None
    if len(sides) == 1 and not has_edges and _rests_longer(body, sides[0], footing.contact):
        return judged(footing, sides, "across_edge")
    return footing


def _by_place(body: Body, footing: Footing, pressure_m: Floats, weights: Floats) -> Footing:
    frames, corners_m = footing.frames, footing.load.plate.corners_m
    places = {side: _under(body.soles[side][frames], pressure_m) for side in SIDES}
    known = (weights > 0) & np.isfinite([distance_m for distance_m, _, _ in places.values()]).all(axis=0)
    if np.count_nonzero(known) < _FEWEST_FRAMES:
        return judged(footing, (), "foot_unseen")
    weights = weights * known / (weights @ known)
    low = {side: _height_m(body, side, frames, pressure_m) < _ABOVE_PLATE_LEGS * body.leg_m for side in SIDES}
    under = {side: (places[side][0] < _HALF_WIDTH_LEGS * body.leg_m) & low[side] for side in SIDES}
    side = min(SIDES, key=lambda side: weights @ np.nan_to_num(places[side][0]))
    other = OTHER_SIDE[side]
    other_stands = body.resting[other][frames] & low[other]
    on_both = other_stands & (under[other] | (low[side] & _between(body, frames, pressure_m))) & ~under[side]
    if weights @ ~(under[side] | on_both) > STRAY_SHARE:
        return judged(footing, (), "not_under_foot")
    if corners_m is None:
        shared = bool(weights @ on_both > STRAY_SHARE / 3)
    else:
        inside = (_inside_m(_on_sole(body, other, frames, _CORE), corners_m) > 0).any(axis=1)
        shared = bool(np.count_nonzero(inside & other_stands) >= _FEWEST_FRAMES)
    if shared:
        return judged(footing, SIDES, "two_feet")
    _, along, leftward_m = (values[known] for values in places[side])
    beside_legs = float(weights[known] @ leftward_m / body.leg_m) * (1 if side == "left" else -1)
    hindmost, foremost = np.percentile(along, (2, 98))
    if hindmost < _BEHIND_HEEL or foremost > _BEYOND_TOES:
        return judged(footing, (), "not_under_foot")
    footing = replace(footing, beside_legs=beside_legs)
    if corners_m is not None:
        margins_m = _inside_m(_on_sole(body, side, frames, _OUTLINE), corners_m)[known]
        if np.median(margins_m, axis=0).min() < 0:
            return judged(footing, (side,), "across_edge")
    sole_m = np.diff(body.soles[side][frames][known], axis=1)[:, 0]
    on_toes = -sole_m[:, 2] > _HEEL_RAISED * np.linalg.norm(sole_m, axis=1)
    if on_toes.any() and np.median(along[on_toes]) < _FOREFOOT:
        return judged(footing, (), "not_under_foot")
    return judged(footing, (side,), None)


def judged(footing: Footing, sides: tuple[Side, ...], refusal: Refusal | None) -> Footing:
    return replace(footing, contact=replace(footing.contact, sides=sides, refusal=refusal))


def _under(line_m: Floats, pressure_m: Floats) -> tuple[Floats, Floats, Floats]:
    """Seen from above: the distance from a (..., 2, 3) line, the share along it, and the way to its left."""
    start_m = line_m[..., 0, :]
    along_m, to_m = (line_m[..., 1, :] - start_m) @ (1, 1j, 0), (pressure_m - start_m) @ (1, 1j, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        share = to_m / along_m
    return abs(to_m - share.real.clip(0, 1) * along_m), share.real, share.imag * abs(along_m)


def _height_m(body: Body, side: Side, frames: slice, pressure_m: Floats) -> Floats:
    """Of the foot's lowest point above the plate, or below it."""
    return np.asarray(abs(body.soles[side][frames, :, 2].min(axis=1) - pressure_m[:, 2]))


def _between(body: Body, frames: slice, pressure_m: Floats) -> Bools:
    """Whether the pressure lies in the base of support: near a line from one sole to the other."""
    shares = np.linspace(0, 1, 4)[:, None, None]
    left_m, right_m = (
        (1 - shares) * sole_m[frames, 0] + shares * sole_m[frames, 1] for sole_m in body.soles.values()
    )
    lines_m = np.stack(np.broadcast_arrays(left_m[:, None], right_m), axis=-2)
    return np.asarray((_under(lines_m, pressure_m)[0] < _HALF_WIDTH_LEGS * body.leg_m).any(axis=(0, 1)))


def _on_sole(body: Body, side: Side, frames: slice, places: NDArray[np.number]) -> Floats:
    """(frame, place, 3)"""
    heel_m, toes_m = body.soles[side][frames, :, None].swapaxes(0, 1)
    along_m = toes_m - heel_m
    return np.asarray(heel_m + places.real[:, None] * along_m + places.imag[:, None] * np.cross(UP, along_m))


def _inside_m(xyz_m: Floats, corners_m: Floats) -> Floats:
    """How far inside a rectangle's nearest edge each point lies, seen square on."""
    inward = np.roll(corners_m, -1, axis=0) - corners_m
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    return np.asarray(((xyz_m[..., None, :] - corners_m) * inward).sum(axis=-1).min(axis=-1))


def _rests_longer(body: Body, side: Side, contact: Contact) -> bool:
    """Whether a step's stance begins before its plate's load, or outlasts it."""
    around = body.frames(contact.start_s - _LONGEST_STANCE_S, contact.end_s + _LONGEST_STANCE_S)
    time_s, middle_s = body.time_s[around], (contact.start_s + contact.end_s) / 2
    for start, stop in runs(body.resting[side][around]):
        start_s, end_s = time_s[start], time_s[stop - 1]
        if start_s <= middle_s <= end_s and end_s - start_s < _LONGEST_STANCE_S:
            slack_s = _STANCE_SLACK * (end_s - start_s)
            early = contact.landed and contact.start_s - start_s > slack_s
            return bool(early or (contact.lifted and end_s - contact.end_s > slack_s))
    return False


def _without_shared_feet(found: list[Footing]) -> list[Footing]:
    """A foot that loads two plates at once lies across the edge between them."""
    latest: dict[Side, int] = {}
    for place, footing in enumerate(found):
        for side in footing.contact.sides:
            earlier = latest.get(side)
            if earlier is not None and found[earlier].contact.end_s > footing.contact.start_s:
                for each in (earlier, place):
                    if len(found[each].contact.sides) == 1:
                        found[each] = judged(found[each], (side,), "across_edge")
            if earlier is None or footing.contact.end_s > found[earlier].contact.end_s:
                latest[side] = place
    return found
