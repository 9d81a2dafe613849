"""Jumps and drop jumps: which flights are attempts, and which of those count."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rig.analyses.analysis import Movement, Task
from rig.analyses.jump import figures
from rig.analyses.jump.figures import Jumper
from rig.analyses.jump.flights import Flight, find_flights
from rig.analyses.jump.gravity import Arc, doubtful_gravity, falls_freely, fit_arc, wrong_gravity
from rig.analyses.jump.soles import Touch
from rig.analyses.level_body import level_body
from rig.analyses.outcomes.attempts import Attempt, Measured, NotShownError, OutcomeAnalysis, quantity
from rig.analyses.outcomes.page import Trace
from rig.model.angles import SIDES
from rig.model.events import Event, Events
from rig.model.outcomes import Quantity
from rig.model.result import Result
from rig.signal.sampling import known_median
from rig.signal.swings import turning_points

_DROP_JUMP = "drop-jump"
_UNEVEN_LEGS = 0.06
"""A landing this far above or below the take-off makes the flight time's height wrong by half of that."""
_FLOOR_SLOPE = 0.03
"""A floor, or our idea of the vertical, may be out of level by this much."""
_LONGEST_CONTACT_S = 1.5
"""Someone who stays longer on the ground has landed and jumped anew, and has not rebounded."""
_LONGEST_UNSEEN_S = 0.15
"""Of the feet, within a contact. A longer gap could hide another flight."""
_BOUNCE_LEGS = 0.04
"""A body that rises this far within a contact has bounced, or made a hop too small to find."""
_PLATE_SD_S = 0.002
"""Of an event from a force plate, for the choice of its threshold."""
_ONE_LEG = {"single", "one", "unilateral"}

_OF_ANY_JUMP = {
    "height_m": quantity(
        "Height", "cm", 1, "From the flight time, as a contact mat gives it: g t² / 8.", 100, "greatest"
    ),
    "flight_s": quantity("Flight time", "ms", 0, "", 1000, "greatest"),
    "rise_m": quantity(
        "Rise in flight",
        "cm",
        1,
        "Of the modelled centre of mass, from take-off to its top. It is less than the height where the "
        "person lands more bent than they took off.",
        100,
        "greatest",
    ),
    "rise_from_standing_m": quantity("Rise above standing", "cm", 1, "", 100, "greatest"),
    "depth_m": quantity(
        "Countermovement depth",
        "cm",
        1,
        "How far the centre of mass sank below standing before take-off.",
        100,
    ),
    "distance_m": quantity("Distance", "cm", 0, "Along the floor, from toe to toe.", 100, "greatest"),
}
_OF_A_REBOUND = {
    "rsi": quantity("Reactive strength index", "m/s", 2, "The height over the contact time.", 1, "greatest"),
    "contact_s": quantity("Contact time", "ms", 0, "", 1000),
}
_VALGUS = "Positive with the knee inwards. It can be read only until the knee is bent by 60°."
_OF_THE_KNEES = {
    f"knee_{angle}_{letter}_{moment}_deg": quantity(
        f"{title.format(angle)}, {side}",
        "°",
        0,
        _VALGUS * ((angle, moment, side) == ("valgus", "peak", "left")),
    )
    for angle in ("flexion", "valgus")
    for moment, title in (("contact", "Knee {} at contact"), ("peak", "Peak knee {} in landing"))
    for letter, side in SIDES.items()
}


class Jumps(OutcomeAnalysis):
    name, title, attempt = "jumps", "Jumps", "jump"
    described = (
        "A jump's take-off and landing were found from the motion of the feet. Its height was taken from "
        "the flight time t as g t² / 8 (Bosco et al. 1983), and any reactive strength index is that height "
        "over the contact time."
    )
    movements = tuple(
        Movement(name, ("knee_flexion",), also, from_standing=True)
        for name, also in {
            "jump": ("cmj",),
            "squat-jump": (),
            "hop": (),
            _DROP_JUMP: ("dropjump", "drop-vertical-jump", "depth-jump"),
        }.items()
    )
    event_kinds = ("take_off", "landing")
    note_codes = ("gravity_wrong", "gravity_wrong_rate", "gravity_doubtful")
    reasons: Mapping[str, str] = {
        "unseen": "Its take-off or its landing was not seen.",
        "gravity": "The body did not fall at 9.81 m/s², so the scale or the frame rate is wrong.",
        "not_free": "The body did not fall freely between take-off and landing.",
        "uneven": "It landed higher or lower than it took off, so the flight time gives no height.",
        "no_drop": "It did not rebound from a landing that was seen.",
        "wrong_leg": "It was not made on the one leg that its label names.",
    }

    def quantities(self, task: Task) -> Mapping[str, Quantity]:
        return (_OF_A_REBOUND if task.movement == _DROP_JUMP else {}) | _OF_ANY_JUMP | _OF_THE_KNEES

    def find_events(self, result: Result, task: Task) -> Events:
        jumper = Jumper(result, level_body(result))
        flights = find_flights(jumper.body, jumper.centre, jumper.soles)
        if task.movement == _DROP_JUMP:
            # Getting onto the box and off it are no attempts, but the landing from it begins one.
            steps = [(flight, _step(jumper, flight)) for flight in flights]
            flights = [replace(f, take_off=None) if step else f for f, step in steps if step <= 0]
        if not any(flight.take_off for flight in flights):
            raise NotShownError("no_take_off") if flights else NotShownError("no_flight")
        feet = 2 if _ONE_LEG.isdisjoint(task.kind.split("-")) else 1
        return tuple(_event(result, kind, touch.time_s, feet) for kind, touch in _touches(flights))

    def measure(self, result: Result, task: Task, events: Events) -> Measured:
        jumper = Jumper(result, level_body(result))
        flights = _flights_of(jumper, events)
        arcs = [
            fit_arc(jumper.body, jumper.centre, f.take_off.time_s, f.landing.time_s)
            if f.take_off and f.landing
            else None
            for f in flights
        ]
        fitted = [arc for arc in arcs if arc]
        wrong = wrong_gravity(fitted, jumper.body)
        note = wrong or doubtful_gravity(fitted, jumper.body)
        attempts = [
            _attempt(jumper, task, flights, number, arcs[number], bool(wrong))
            for number, flight in enumerate(flights)
            if flight.take_off or task.movement != _DROP_JUMP
        ]
        if all(attempt.left_out == "no_drop" for attempt in attempts) and attempts:
            raise NotShownError("no_drop")
        return Measured(attempts, curves=_curves(jumper, flights), notes=(note,) if note else ())


def _event(result: Result, kind: str, time_s: float, feet: int) -> Event:
    """Force plates that bore the feet time it better than the cameras do."""
    plates_s = result.kinetics.flight_end_s(kind == "landing", time_s, feet) if result.kinetics else None
    return Event(time_s, "both", kind) if plates_s is None else Event(plates_s, "both", kind, "file")


def _touches(flights: list[Flight]) -> Iterator[tuple[str, Touch]]:
    for flight in flights:
        yield from ((kind, end) for kind, end in vars(flight).items() if end)


def _step(jumper: Jumper, flight: Flight) -> int:
    """1 if it landed on higher ground than it left, -1 if on lower, and otherwise 0."""
    if not (flight.take_off and flight.landing):
        return 0
    higher_m = flight.landing.ground_m - flight.take_off.ground_m
    slope_m = _FLOOR_SLOPE * np.nan_to_num(figures.travel_m(jumper, flight.take_off, flight.landing))
    return int(np.sign(higher_m)) if abs(higher_m) > _UNEVEN_LEGS * jumper.body.leg_m + slope_m else 0


def _flights_of(jumper: Jumper, events: Events) -> list[Flight]:
    """An event that was detected has its own SD. One that a user placed is good to about half a frame."""
    body, flights = jumper.body, list[Flight]()
    detected = sorted(
        _touches(find_flights(body, jumper.centre, jumper.soles)), key=lambda end: end[1].time_s
    )
    detected_s = np.array([touch.time_s for _, touch in detected])
    for event in events:
        near = detected[slice(*detected_s.searchsorted([event.time_s - 1e-3, event.time_s + 1e-3]))]
        same = (touch for kind, touch in near if kind == event.kind)
        stance = body.between(event.time_s, event.time_s + (0.2 if event.kind == "landing" else -0.2))
        sd_s = _PLATE_SD_S if event.source == "file" else 0.5 / body.rate_hz
        placed = Touch(event.time_s, sd_s, known_median(jumper.soles.resting_m[stance]))
        touch = replace(next(same, placed), time_s=event.time_s) if event.source == "detected" else placed
        if event.kind == "take_off":
            flights.append(Flight(touch, None))
        elif flights and not flights[-1].landing:
            flights[-1] = replace(flights[-1], landing=touch)
        else:
            flights.append(Flight(None, touch))
    return flights


def _attempt(
    jumper: Jumper, task: Task, flights: list[Flight], number: int, arc: Arc | None, misscaled: bool
) -> Attempt:
    flight, body = flights[number], jumper.body
    take_off, landing = flight.take_off, flight.landing
    times_s = [touch.time_s for _, touch in _touches([flight])]
    if misscaled or not (take_off and landing):
        return Attempt(times_s[0], times_s[-1], {}, "gravity" if misscaled else "unseen")
    if not (arc and falls_freely(arc, body)):
        return Attempt(take_off.time_s, landing.time_s, {}, "not_free")
    contact = flights[number - 1].landing if number else None
    next_s = next((touch.time_s for _, touch in _touches(flights[number + 1 : number + 2])), np.inf)
    found = dict(
        figures.centre_figures(jumper, arc, take_off, landing, contact.time_s if contact else -np.inf)
    )
    if _step(jumper, flight):
        return Attempt(take_off.time_s, landing.time_s, found, "uneven")
    found |= figures.flight_figures(take_off, landing)
    left_out = "" if _on_the_right_leg(jumper, task, take_off, landing) else "wrong_leg"
    if task.movement != _DROP_JUMP:
        found |= figures.knee_figures(jumper, landing, next_s)
        return Attempt(take_off.time_s, landing.time_s, found, left_out)
    if not (contact and _rebounds(jumper, contact, take_off)):
        return Attempt(take_off.time_s, landing.time_s, found, "no_drop")
    # A drop jump's knees are judged in the landing from the box, as in the Landing Error Scoring System.
    found |= figures.rebound_figures(contact, take_off, landing)
    found |= figures.knee_figures(jumper, contact, take_off.time_s)
    return Attempt(contact.time_s, landing.time_s, found, left_out)


def _rebounds(jumper: Jumper, contact: Touch, take_off: Touch) -> bool:
    """Whether the body went down once and came straight up again."""
    unseen_s = jumper.body.longest_gap_s(np.isfinite(jumper.soles.resting_m), contact.time_s, take_off.time_s)
    stays_s = take_off.time_s - contact.time_s
    if not (0 < stays_s < _LONGEST_CONTACT_S and unseen_s < max(_LONGEST_UNSEEN_S, stays_s / 2)):
        return False
    height_m = jumper.height_m[jumper.body.between(contact.time_s, take_off.time_s)]
    return len(turning_points(height_m, _BOUNCE_LEGS * jumper.body.leg_m)) <= 3


def _on_the_right_leg(jumper: Jumper, task: Task, take_off: Touch, landing: Touch) -> bool:
    """Only a label such as `single-leg-jump` asks for one. From the side, left can't be told from right."""
    if _ONE_LEG.isdisjoint(task.kind.split("-")):
        return True
    feet = jumper.feet_down(take_off)
    return len(feet) == 1 and (task.side in ("both", *feet) or not jumper.body.in_3d)


def _curves(jumper: Jumper, flights: list[Flight]) -> list[Trace]:
    body, result = jumper.body, jumper.result
    floor_m = min((touch.ground_m for _, touch in _touches(flights)), default=0.0)
    per_m, unit = (100, "cm") if body.in_3d else (100 / body.leg_m, "% of the leg")
    heights_m = {
        "Height of the centre of mass (modelled)": body.centre_m[0][:, 2],
        "Height of the lower foot": jumper.soles.height_m.clip(min=floor_m - 0.01),
    }
    return [
        Trace(title, unit, body.on_frames_of(result, per_m * (height_m - floor_m)))
        for title, height_m in heights_m.items()
        if np.isfinite(height_m).any()
    ]


ANALYSIS = Jumps()
