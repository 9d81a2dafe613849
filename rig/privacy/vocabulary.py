"""Which texts are known to name nobody: those made of the product's own words and the field's."""

import re
from functools import cache
from pathlib import Path

from rig.analyses.movements import MOVEMENT_NAMES, MOVEMENTS
from rig.anatomy import EVERY_ANGLE, built_in_skeletons
from rig.anatomy.landmarks import built_in_marker_sets, not_in_any_set
from rig.anatomy.names import is_joint
from rig.model.reasons import Reason

TOKEN = re.compile(r"[^\W\d_]+|\d+")
"""A word or a number."""

_MOST_DIGITS = 2
"""Of the one number that a known text may hold. That is enough for a channel, and too few for a date."""
_BETWEEN_WORDS = re.compile(r"[ -/:-@\[-`{-~]*")
"""ASCII's space and punctuation."""
_UNIT = r"(?:[mkuµμn]?(?:V|N|m|s|g|W|T|Pa|Hz|Ohm)|cm|Nm|Nmm|deg|rad|°|%|(?:micro|milli)?volts?)[2²]?"
_UNITS = re.compile(rf"{_UNIT}(?:[ .*·/^-]{_UNIT}){{0,2}}(?:\^2)?", re.IGNORECASE)


def is_known(text: str) -> bool:
    """Whether the whole text may leave the lab as it is."""
    if not is_punctuation(TOKEN.sub("", text)):
        return False
    if is_point_label(text):
        return True
    if any(text == file.name for file in built_in_marker_sets()):
        return True
    tokens = TOKEN.findall(text)
    digits = [token for token in tokens if token.isdecimal()]
    few = len(digits) <= 1 and len("".join(digits)) <= _MOST_DIGITS
    return few and all(token.isdecimal() or is_known_word(token) for token in tokens)


def is_point_label(text: str) -> bool:
    """Whether it is a spelling of a joint or a marker that we know, with no `Subject:` before it."""
    if ":" in text or not text.isascii():
        return False
    in_a_set = bool(re.fullmatch("[LR][A-Z]{3}", text)) and not not_in_any_set([text], None)
    return in_a_set or is_joint(text) or _letters(text) in _marker_labels()


def is_known_word(word: str) -> bool:
    return word.casefold() in _words() or _words().issuperset(parts_of(word))


def parts_of(word: str) -> list[str]:
    """In lower case, the words that are run together in camel case, as in `LKneeAngles`."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", word) if word.isascii() else [word]
    return [part.casefold() for part in parts]


def is_punctuation(text: str) -> bool:
    return bool(_BETWEEN_WORDS.fullmatch(text))


def is_unit(text: str) -> bool:
    return bool(_UNITS.fullmatch(text))


@cache
def _words() -> frozenset[str]:
    listed = re.sub(r"#.*", "", Path(__file__).with_name("words.txt").read_text("utf-8"))
    names = [listed, *MOVEMENT_NAMES, *(name for movement in MOVEMENTS for name in movement.also)]
    names += [angle.name for angle in EVERY_ANGLE] + [reason.name for reason in Reason]
    names += [joint for skeleton in built_in_skeletons().values() for joint in skeleton.joints]
    words = set(re.findall("[a-z]+", " ".join(names).casefold()))
    return frozenset(words | {f"{word}s" for word in words if len(word) > 2})


@cache
def _marker_labels() -> frozenset[str]:
    """Those that the marker sets spell out. A wildcard stands for no more than a digit here."""
    patterns = [
        label for file in built_in_marker_sets() for n in file.markers for label in file.marker_labels(n)
    ]
    patterns += ["{S}ASIS", "{S}PSIS", "{Side}ASIS", "{Side}PSIS", "ASIS{S}", "PSIS{S}", "ASIS{Side}"]
    patterns += ["PSIS{Side}", "{S}ASI", "{S}PSI", "SACR", "Sacrum", "Sacral", "VSacral"]
    return frozenset(
        _letters(pattern.replace("{S}", side[0]).replace("{Side}", side).replace("?", digit))
        for pattern in patterns
        for side in ("left", "right")
        for digit in "123456789"
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
