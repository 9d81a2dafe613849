"""The net moments and powers at the ankle, knee and hip, by Newton and Euler's equations from the foot up.

For each joint, the moment is what the segments below it need for their weight and their acceleration, less
what the ground gives them (Winter, Biomechanics and Motor Control of Human Movement, chapters 5 and 7).
Keypoints don't show a segment's spin about its own length, which is left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rig.anatomy.segments import GRAVITY_M_S2, SEGMENTS
from rig.kinetics.body import SIDES, UP, Body
from rig.kinetics.contacts import Footing
from rig.model.events import Side
from rig.model.kinetics import MOMENTS, POWERS, Curves
from rig.signal.sampling import rate_of, resample, runs
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats

_CHAIN = {"ankle": "foot", "knee": "shank", "hip": "thigh"}
"""Each joint, and the segment that hangs from it."""
_MARKER_SD_M = {"ankle": 0.004, "knee": 0.008, "hip": 0.015}
"""How far a marker lab's joint centre lies from the true one, on each axis, with the plate's own error."""
_DETECTOR_SD_M = {"ankle": 0.012, "knee": 0.015, "hip": 0.02}
"""The same for a pose network's. These are assumed: no real network has been held against plates here."""
_INERTIA_SD = 0.3
"""Of the part of a moment that moves the leg: the table's masses are nobody's own, and smoothing flattens."""
_IMPACT_S = {"ankle": 0.003, "knee": 0.006, "hip": 0.015}
"""Smoothed points miss how the leg takes up an impact. That costs a moment as much as this error in time."""
_AXIS_SD_RAD = 0.12
"""Of a joint's axis. It lets that share of the moment about the other axes in."""
_RATE_SD_RAD_S = 0.3
"""Of a joint's angular velocity."""
_RATE_SD_SHARE = 0.25
"""A further share of it, for smoothing flattens its peaks and a foot bends where we take it as rigid."""
_STRAIGHT_KNEE = 0.3
"""The weight of the hips' line in the knee's axis, against the square of the sine of the knee's bend."""
_LONGEST_SWING_S = 1.0
"""A foot that moves for longer may be resting on something that moves with it, such as a pedal."""


@dataclass(frozen=True)
class Doubts:
    """The SDs of what all the moments rest on."""

    offset_s: float
    mass_share: float


def joint_kinetics(
    body: Body, found: Sequence[Footing], mass_kg: float, seated: Bools, doubts: Doubts
) -> tuple[Curves, Curves]:
    """Moments and powers at the body's frames, for each kilogram. The plates are on the body's clock.

    They are NaN except in a contact that was measured whole, and in the swings on either side of one.
    """
    series: dict[str, Floats] = {}
    for side in SIDES:
        own = [x for x in found if x.contact.sides == (side,) and x.contact.refusal is None]
        measured = _measured(body, side, own)
        for name, values in _of_leg(body, side, own, mass_kg, doubts):
            # A seat's force on the thigh is not measured, and bears on the hip alone.
            given = measured & ~(seated & name.startswith("hip"))
            series[f"{name}_{side[0]}"] = np.where(given, values, np.nan)
    return _curves(series, MOMENTS), _curves(series, POWERS)


def _curves(series: dict[str, Floats], names: Sequence[str]) -> Curves:
    columns = tuple(f"{name}_{side[0]}" for side in SIDES for name in names)
    values, sd = np.stack([series[column] for column in columns], axis=-1)
    known = np.isfinite(values + sd)
    return Curves(columns, np.where(known, values, np.nan), np.where(known, sd, np.nan))


def _measured(body: Body, side: Side, own: Sequence[Footing]) -> Bools:
    """(frame,): the foot's whole force is known, from a plate or because it is in the air."""
    on_plate = np.zeros(len(body.time_s), bool)
    for footing in own:
        on_plate[footing.frames] = True
    measured, reach = on_plate.copy(), body.landing_frames
    for start, stop in runs(body.moving[side] & ~on_plate).tolist():
        before, after = slice(max(start - reach, 0), start), slice(stop, stop + reach)
        if (
            on_plate[before].any() or on_plate[after].any()
        ) and stop - start < _LONGEST_SWING_S * body.rate_hz:
            # Towards a contact that was not measured, the foot may be down a little before it rests.
            first = before.start if on_plate[before].any() else start + reach
            measured[first : after.stop if on_plate[after].any() else max(stop - reach, 0)] = True
    return measured


def _ground(body: Body, own: Sequence[Footing], mass_kg: float) -> tuple[Floats, Floats]:
    """(frame, 3): the force on one foot, and its moment about the origin, for each kilogram."""
    wrench = np.zeros((len(body.time_s), 6))
    for footing in own:
        plate, samples = footing.load.plate, footing.samples
        rate_hz = rate_of(plate.time_s[samples])
        series = np.hstack([plate.force_n[samples], plate.moment_nm[samples]])
        # The filter spreads a contact a little, into the time in which the plate is empty.
        spread = round(rate_hz / body.cutoff_hz)
        before, after = spread * footing.contact.landed, spread * footing.contact.lifted
        series = smooth(np.pad(series, [(before, after), (0, 0)]), rate_hz, body.cutoff_hz)
        first_s, last_s = plate.time_s[samples][[0, -1]]
        time_s = np.concatenate(
            [
                first_s + np.arange(-before, 0) / rate_hz,
                plate.time_s[samples],
                last_s + np.arange(1, after + 1) / rate_hz,
            ]
        )
        frames = body.frames(time_s[0], time_s[-1])
        wrench[frames] += resample(series, time_s, body.time_s[frames], longest_step_s=np.inf)
    return wrench[:, :3] / mass_kg, wrench[:, 3:] / mass_kg


def _of_leg(
    body: Body, side: Side, own: Sequence[Footing], mass_kg: float, doubts: Doubts
) -> Iterator[tuple[str, Floats]]:
    """Each moment's and power's name, and its (2, frame) values and SDs."""
    ground_n, ground_nm = _ground(body, own, mass_kg)
    leg_n, leg_nm = np.zeros_like(ground_n), np.zeros_like(ground_n)
    step_s, axes, spins = 1 / body.rate_hz, _axes(body, side), _spins(body, side)
    for joint, name in _CHAIN.items():
        segment, at_m = SEGMENTS[name], body.at(side, joint)
        start_m = body.at(side, segment.proximal)
        along_m = body.at(side, segment.distal) - start_m
        centre_m = start_m + segment.centre * along_m
        needed_n = segment.mass * (_acceleration(centre_m, step_s) + GRAVITY_M_S2 * UP)
        turning_nm = segment.mass * segment.gyration**2 * np.cross(along_m, _acceleration(along_m, step_s))
        leg_n, leg_nm = leg_n + needed_n, leg_nm + np.cross(centre_m, needed_n) + turning_nm
        of_leg_nm = leg_nm - np.cross(at_m, leg_n)
        net_nm = of_leg_nm - (ground_nm - np.cross(at_m, ground_n))
        centre_sd_m = (_MARKER_SD_M if body.from_markers else _DETECTOR_SD_M)[joint]
        for moment in (moment for moment in MOMENTS if moment.startswith(joint)):
            axis = axes[moment]
            value = _dot(net_nm, axis)
            errors = (
                centre_sd_m * np.linalg.norm(np.cross(leg_n - ground_n, axis), axis=1),
                _INERTIA_SD * _dot(of_leg_nm, axis),
                _AXIS_SD_RAD * np.linalg.norm(np.cross(net_nm, axis), axis=1),
                doubts.mass_share * value,
                np.hypot(doubts.offset_s, _IMPACT_S[joint])
                * _dot(_rate(ground_nm, step_s) - np.cross(at_m, _rate(ground_n, step_s)), axis),
            )
            sd = np.linalg.norm(errors, axis=0)
            yield moment, np.array([value, sd])
            if not moment.endswith("abduction"):
                rate = _dot(spins[joint], axis)
                rate_sd = np.hypot(_RATE_SD_RAD_S, _RATE_SD_SHARE * rate)
                yield f"{joint}_power", np.array([value * rate, np.hypot(sd * rate, value * rate_sd)])


def _axes(body: Body, side: Side) -> dict[str, Floats]:
    """(frame, 3): the axis about which each moment, on the segment below its joint, is positive.

    The hip's are those of the joint coordinate system (Grood and Suntay), as OpenSim's coordinates are.
    """
    right = _unit(body.at("right", "hip") - body.at("left", "hip"))
    thigh, shank, foot = _directions(body, side)
    # A straight knee shows no plane of its own, and is taken to face as the pelvis does.
    bend = np.cross(shank, thigh)
    bend *= (np.linalg.norm(bend, axis=1) * np.sign(_dot(bend, right)))[:, None]
    knee = bend + _STRAIGHT_KNEE * right
    knee = _unit(knee - _dot(knee, shank)[:, None] * shank)
    outward = 1 if side == "right" else -1
    return {
        "ankle_plantarflexion": _unit(np.cross(foot, shank)),
        "knee_extension": knee,
        "hip_extension": -right,
        "hip_abduction": outward * _unit(np.cross(thigh, right)),
        "knee_abduction": outward * np.cross(shank, knee),
    }


def _directions(body: Body, side: Side) -> tuple[Floats, Floats, Floats]:
    """Down the thigh, down the shank, and forward along the foot."""
    hip, knee, ankle, heel, toe = (
        body.at(side, part) for part in ("hip", "knee", "ankle", "heel", "big_toe")
    )
    return _unit(knee - hip), _unit(ankle - knee), _unit(toe - heel)


def _spins(body: Body, side: Side) -> dict[str, Floats]:
    """(frame, 3): each joint's angular velocity. The pelvis turns with the trunk, if there is one."""
    trunk = _unit(np.sum([body.at(each, "shoulder") - body.at(each, "hip") for each in SIDES], axis=0))
    lines = (trunk if np.isfinite(trunk).any() else np.zeros_like(trunk), *_directions(body, side))
    pelvis, thigh, shank, foot = (np.cross(line, _rate(line, 1 / body.rate_hz)) for line in lines)
    return {"hip": thigh - pelvis, "knee": shank - thigh, "ankle": foot - shank}


def _rate(series: Floats, step_s: float) -> Floats:
    return np.asarray(np.gradient(series, step_s, axis=0))


def _acceleration(series: Floats, step_s: float) -> Floats:
    return np.pad(np.diff(series, 2, axis=0), [(1, 1), (0, 0)], constant_values=np.nan) / step_s**2


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray((a * b).sum(axis=-1))


def _unit(vectors: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
