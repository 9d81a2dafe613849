"""The one list of movements, and what a trial's labels say that it tested.

Only what was tested counts: an arm that rested is not a stiff one.
"""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from rig.analyses.analysis import Movement, Task
from rig.analyses.registry import analyses
from rig.anatomy import EVERY_ANGLE
from rig.anatomy.extremities import FINGERS
from rig.errors import InputError
from rig.model.angles import Angle
from rig.model.events import EventSide
from rig.model.summary import Summary, angles_of

EFFORTS = ("active", "passive")
MUCH_REFUSED = 0.2
"""Of the frames. A tested angle that lacks more is pointed out."""

_DIGITS = [angle.name for angle in EVERY_ANGLE if angle.name.partition("_")[0] in FINGERS]
_OF_ANGLES = (
    *(Movement(a.name.replace("_", "-"), (a.name,), both_sides=False) for a in EVERY_ANGLE if a.joints),
    Movement("finger-flexion", tuple(n for n in _DIGITS if not n.startswith("thumb")), both_sides=False),
    Movement("thumb-flexion", tuple(n for n in _DIGITS if n.startswith("thumb")), both_sides=False),
)
_STANDS_IN = {"hip_flexion": "thigh_trunk_flexion"}
"""For a trial that lacks much of the first, as one of someone lying down does."""

_OPPOSITES = {
    "flexion": "extension",
    "abduction": "adduction",
    "dorsiflexion": "plantarflexion",
    "inversion": "eversion",
    "valgus": "varus",
    "pronation": "supination",
    "supination": "pronation",
}
_SENSES = {
    "internal": ("{joint} external {motion}", "{joint} internal {motion}"),
    "rightward": ("{joint} {motion} to the left", "{joint} {motion} to the right"),
    "ulnar": ("{joint} radial deviation", "{joint} ulnar deviation"),
    "right side down": ("{joint} {motion}, left side down", "{joint} {motion}, right side down"),
    "forward": ("{joint} {motion} backward", "{joint} {motion} forward"),
}
_SPELLINGS = {"plantar_flexion": "plantarflexion", "ankle_flexion": "ankle_dorsiflexion"}
_SPELLINGS |= {
    "ankle_extension": "ankle_plantarflexion",
    "int_rot": "internal_rot",
    "ext_rot": "external_rot",
    "cervical": "neck",
    "neck_lateral_flexion": "neck_lateral_bend",
    "neck_side_flexion": "neck_lateral_bend",
    "neck_side_bend": "neck_lateral_bend",
    "wrist_dorsiflexion": "wrist_extension",
    "wrist_palmar_flexion": "wrist_flexion",
    "wrist_deviation": "wrist_ulnar_deviation",
    "forearm_rotation": "forearm_pronation",
}
_JOINT_IMPLIED = {"(pro|supi)nation": "forearm", "(ulnar|radial)_deviation": "wrist"}
_BOTH_WAYS = r"internal_(and_)?external_|external_(and_)?internal_|int_ext(ernal)?_"
_THERE_AND_BACK = {f"{a}_(and_)?{b}|{b}_(and_)?{a}": a for a, b in _OPPOSITES.items()}
_SIDEWAYS = {angle.name for angle in EVERY_ANGLE if angle.positive in ("rightward", "right side down")}
_END_TOWARDS = {"left": "least", "right": "greatest"}
"""Of an angle that has no sides but goes sideways, such as the neck's rotation."""
_SIDE_LABELS: dict[str, EventSide] = {
    "l": "left",
    "left": "left",
    "r": "right",
    "right": "right",
    "both": "both",
    "bilateral": "both",
}
_ONE_SIDED = {"single", "unilateral", "one", "left", "right", "l", "r"}
_NO_MOVEMENT = {*_SIDE_LABELS, *EFFORTS, "trial", "attempt", "take", "rep"}

# The other limb moved at least this many times as far, and further by this much.
_OTHER_SIDE_TIMES, _OTHER_SIDE_DEG = 2.0, 20.0


class OtherSideMovedError(InputError):
    """The label may be wrong, or that side may really be so weak. Only a person can tell."""


def end_names(angle: Angle) -> dict[str, str]:
    """What a clinic calls the `least` and the `greatest` end. The least has no name if it is no direction."""
    joint, _, motion = angle.title.partition(" ")
    stem, _, last = angle.title.rpartition(" ")
    if last in _OPPOSITES:
        least, greatest = f"{stem} {_OPPOSITES[last]}", angle.title
    else:
        least, greatest = (
            n.format(joint=joint, motion=motion) for n in _SENSES.get(angle.positive, ("", ""))
        )
    return {"least": least, "greatest": greatest or angle.title}


def _spelt(label: str) -> str:
    return re.sub(r"[\W_]+", "_", label.casefold()).strip("_")


_DIRECTIONS = {
    spelt: (angle.name, end)
    for angle in EVERY_ANGLE
    for end, name in end_names(angle).items()
    if angle.joints and (spelt := _spelt(name)) not in ("", angle.name)
    if angle.positive == "internal" or spelt.count("_") == angle.name.count("_")
} | {f"{digit}_extension": (f"{digit}_flexion", "least") for digit in ("finger", "thumb")}
"""The other names that one end of an angle is tested under."""
MOVEMENTS = (*_OF_ANGLES, *(movement for each in analyses().values() for movement in each.movements))
"""Each angle by itself, and the movements that the analyses serve."""
_MOVEMENTS = {_spelt(name): movement for movement in MOVEMENTS for name in (movement.name, *movement.also)}

MOVEMENT_NAMES = sorted(
    name.replace("_", "-")
    for name in (*(_spelt(movement.name) for movement in MOVEMENTS), *_DIRECTIONS, "single_leg_squat")
    if name.replace("extension", "flexion") not in _DIGITS
)
"""As they are offered to someone who labels a trial. A finger's single joints are understood too."""


@dataclass(frozen=True)
class Tested:
    movement: str
    """The kind of test: `single_leg_squat` is not `squat`, but `knee_extension` is `knee_flexion`."""
    angles: tuple[str, ...]
    sides: tuple[str, ...]
    end: str
    """`least`, `greatest` or `both`, if the label names more than the angle."""
    effort: str = ""
    from_standing: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        sides = {
            c: side for angle in EVERY_ANGLE if angle.name in self.angles for c, side in angle.sides.items()
        }
        return tuple(column for column, side in sides.items() if side in ("", *self.sides))

    def angles_in(self, summary: Summary) -> list[Angle]:
        """As this trial defines them."""
        defined = {angle.name: angle for angle in angles_of(summary)}
        chosen: list[str | None] = []
        for name in self.angles:
            sides = defined[name].sides.items() if name in defined else ()
            shares = [
                summary["angles"][c]["measured_share"] for c, side in sides if side in ("", *self.sides)
            ]
            chosen += [name, _STANDS_IN.get(name)] if min(shares, default=0) < 1 - MUCH_REFUSED else [name]
        return [defined[name] for name in chosen if name and name in defined]

    def aims_at(self, angle: Angle, end: str) -> bool:
        """Whether that end is a result. In a test of one direction, the other is only where it began."""
        if self.end:
            return self.end in (end, "both")
        one_way = len(self.angles) == 1 or "shoulder_elevation" in self.angles or angle.name in _DIGITS
        return end == "greatest" or not (one_way and end_names(angle)["greatest"] == angle.title)

    def stands_at(self, end: str) -> bool:
        """Whether that end is the standing posture, from which the movement goes to its peak."""
        return end == "least" and self.from_standing


def tested(name: str, movement: str, side: str, effort: str = "") -> Tested:
    """Raises if the labels of the trial called `name` don't say enough."""
    words, (known, spelt, end) = _spelt(movement).split("_"), _read(movement)
    if not known:
        raise _unknown(name, movement, side)
    angles = _MOVEMENTS[known].angles
    # In a single-leg squat, the leg that is held up would pass for a stiff one.
    usual = "both" if _MOVEMENTS[known].both_sides and not _ONE_SIDED & set(words) else ""
    which = _SIDE_LABELS.get(side.strip().casefold() or usual, "")
    if not which and any(angle.sided for angle in EVERY_ANGLE if angle.name in angles):
        raise InputError("side_missing", name=name, label=_label(name, movement, "SIDE"))
    if _SIDEWAYS.issuperset(angles):
        towards = {which} if which else {_SIDE_LABELS[word] for word in words if word in _SIDE_LABELS}
        end = _END_TOWARDS.get("".join(towards), "")
    effort = effort.strip().casefold() or next((word for word in words if word in EFFORTS), "")
    if effort not in ("", *EFFORTS):
        raise InputError("effort_unknown", name=name, effort=effort)
    sides = ("left", "right") if which == "both" else (which,)
    return Tested(spelt, angles, sides, end, effort, _MOVEMENTS[known].from_standing)


def task_of(labels: Mapping[str, str]) -> Task:
    """What chooses a trial's analyses. Unlike a sheet, that needs no side and no known movement."""
    label = labels.get("movement", "")
    known, spelt, _ = _read(label)
    if not known:
        return Task()
    name = _MOVEMENTS[known].name
    named = (_SIDE_LABELS.get(word) for word in (_spelt(labels.get("side", "")), *_spelt(label).split("_")))
    return Task(name, spelt.replace(known, name).replace("_", "-"), next(filter(None, named), "both"))


def movement_named(label: str) -> Movement | None:
    return _MOVEMENTS.get(_read(label)[0])


def starts_high(label: str) -> bool:
    """Whether its angle falls from rest, as the knee's flexion does in `knee-extension`."""
    known, _, end = _read(label)
    return end == "least" or bool(known and _MOVEMENTS[known].seated)


def _read(label: str) -> tuple[str, str, str]:
    """The key of `_MOVEMENTS` in a label, if any; the label in our spelling; and the end that it names."""
    words = _spelt(label).split("_")
    spelt, end = "_".join(w for w in words if w not in _NO_MOVEMENT and not w.isdecimal()), ""
    for pair, motion in _THERE_AND_BACK.items():
        spelt, found = re.subn(pair, motion, spelt)
        end = "both" if found else end
    for other, usual in _SPELLINGS.items():
        spelt = spelt.replace(other, usual)
    spelt = re.sub(_BOTH_WAYS, "", spelt)
    for motion, joint in _JOINT_IMPLIED.items():
        spelt = re.sub(f"^(?={motion})", f"{joint}_", spelt)
    if direction := max((name for name in _DIRECTIONS if name in spelt), key=len, default=""):
        angle, end = _DIRECTIONS[direction]
        spelt = spelt.replace(direction, angle)
    # A name must begin or end a word, or "trunk" would be a run. A very short one must begin it, or
    # "twists" would be an STS.
    held = [name for name in _MOVEMENTS if re.search(rf"(?<![a-z]){name}", spelt)]
    held += [name for name in _MOVEMENTS if len(name) > 3 and re.search(rf"{name}(?![a-z])", spelt)]
    if not (known := max(held, key=len, default="")):
        return "", spelt, end
    # "Squats" and "walking" are a squat and a walk.
    return known, re.sub(rf"{known}(s|[nt]?ing|\d+)(?![a-z])", known, spelt), end


def other_side_moved(test: Tested, summary: Summary) -> str | None:
    """In plain words, if every angle that was tested on or to one side moved far more on the other."""
    if len(test.sides) != 1:
        return None
    evidence = []
    for angle in test.angles_in(summary):
        if test.sides[0] not in (moved_deg := _moved_deg(angle, summary)):
            continue
        labelled, (other, further) = moved_deg.pop(test.sides[0]), moved_deg.popitem()
        if labelled is None or further is None:
            continue
        if further < max(_OTHER_SIDE_TIMES * labelled, labelled + _OTHER_SIDE_DEG):
            return None
        what = f"the {other} side moved" if angle.sided else f"it went to the {other}"
        evidence.append(
            f"It is labelled {test.sides[0]}, but {what}: {further:.0f}° of "
            f"{angle.title.lower()}, against {labelled:.0f}°."
        )
    return evidence[0] if evidence else None


def _moved_deg(angle: Angle, summary: Summary) -> dict[str, float | None]:
    """Each side's range, or how far an angle went towards each side."""
    if angle.sided:
        return {side: summary["angles"][column]["range_deg"] for column, side in angle.sides.items()}
    least, greatest = (
        summary["angles"][angle.name]["least_deg"],
        summary["angles"][angle.name]["greatest_deg"],
    )
    if angle.name not in _SIDEWAYS or least is None or greatest is None:
        return {}
    return {"left": max(-least, 0), "right": max(greatest, 0)}


def _unknown(name: str, movement: str, side: str) -> InputError:
    """A slip of the keyboard gets its correction. Another joint is no correction."""
    words, offered = _spelt(movement).split("_"), [name.split("-") for name in MOVEMENT_NAMES]
    likely = [
        "-".join(name) for name in offered if all(get_close_matches(word, name, 1, 0.75) for word in words)
    ]
    if movement and not likely:
        return InputError(
            "movement_not_measured",
            name=name,
            movement=movement,
            no_label=shlex.quote(f"{name}="),
            label=_label(name, "MOVEMENT", "SIDE"),
        )
    best = next(iter(get_close_matches(movement.casefold(), likely, 1, 0)), None)
    label = _label(name, best or "MOVEMENT", side or "SIDE")
    return InputError("movement_unknown", name=name, movement=movement, likely=best, label=label)


def _label(name: str, movement: str, side: str) -> str:
    return shlex.quote(f"{name}={movement}:{side}")
