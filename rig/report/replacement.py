"""Two calibrations side by side, for someone who must choose between them."""

import numpy as np

from rig.calibration.merits import ERRORS, Merits
from rig.display import number


def side_by_side(old: Merits, new: Merits) -> list[tuple[str, str, str]]:
    """A heading, then a row for each thing that is known of either."""
    before, after = _facts(old), _facts(new)
    rows = [(name, before[name] or "–", after[name] or "–") for name in before if before[name] or after[name]]
    return [("", "Existing", "This one"), *rows]


def in_brief(merits: Merits) -> str:
    floor = "no floor" if merits.rig.up is None else "floor set"
    return f"From {_source(merits)} · {len(merits.rig)} camera{'s' * (len(merits.rig) > 1)} · {floor}"


def _source(merits: Merits) -> str:
    return "people" if merits.from_people else "a board" if merits.outcome else "another tool"


def _facts(merits: Merits) -> dict[str, str]:
    rig = merits.rig
    heights_m = np.empty(0) if rig.up is None else rig.positions_m @ rig.up
    errors = {name: merits.errors_mm.get(key) for key, name in ERRORS.items()}
    widest_m = float(np.linalg.norm(rig.positions_m[:, None] - rig.positions_m, axis=-1).max())
    return {
        "Made": merits.made[:16].replace("T", " "),
        "Verdict": merits.headline,
        "From": _source(merits),
        "Cameras": ", ".join(rig.names),
        "Furthest apart": number(widest_m, 2, " m") if len(rig) > 1 else "",
        "Above the floor": f"{min(heights_m):.2f} to {max(heights_m):.2f} m"
        if len(heights_m)
        else "no floor",
        **{
            f"{what.capitalize()} known": f"{len(names)} of {len(rig)} cameras" if names else ""
            for what, names in merits.timed.items()
        },
        **{name: "" if error_mm is None else number(error_mm, 2, " mm") for name, error_mm in errors.items()},
    }
