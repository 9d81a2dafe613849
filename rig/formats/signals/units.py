"""The units in which plates' and amplifiers' software writes its channels."""

import re
from unicodedata import normalize

_POUND_FORCE_N = 4.4482216
_INCH_M = 0.0254

SECONDS = {
    "s": 1.0,
    "sec": 1.0,
    "secs": 1.0,
    "seconds": 1.0,
    "ms": 1e-3,
    "msec": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
}
LENGTHS_M = {
    "m": 1.0,
    "meters": 1.0,
    "metres": 1.0,
    "cm": 0.01,
    "mm": 0.001,
    "millimeters": 0.001,
    "in": _INCH_M,
}
NEWTONS = {"n": 1.0, "newton": 1.0, "newtons": 1.0, "kn": 1e3, "lb": _POUND_FORCE_N, "lbf": _POUND_FORCE_N}
NEWTON_METRES = {
    spelling: newtons * metres
    for force, newtons in NEWTONS.items()
    for length, metres in LENGTHS_M.items()
    for spelling in (force + length, length + force)
}
VOLTS = {"v": 1.0, "volts": 1.0, "mv": 1e-3, "millivolts": 1e-3, "uv": 1e-6, "microvolts": 1e-6}

KNOWN_UNITS = {*SECONDS, *LENGTHS_M, *NEWTONS, *NEWTON_METRES, *VOLTS}


def unit_key(unit: str) -> str:
    """One spelling for `N·mm`, `N mm` and `(Nmm)`, and for `µV` and `uV`."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", unit).casefold().replace("μ", "u"))


def metres_per_unit_of(side: float) -> float:
    """The unit in which a plate's shorter side is this long. Plates are 0.2 to 2 m wide."""
    return 1.0 if side < 5 else 0.01 if side < 150 else 0.001
