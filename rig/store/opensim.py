"""What `rig opensim` is given: one trial's results or a study's, and each person's mass."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from rig.errors import InputError
from rig.store.amendments import read_amendments
from rig.store.current import shown_path
from rig.store.results import find_results
from rig.store.staging import our_files
from rig.store.trial_names import named_apart

log = logging.getLogger(__name__)

REPORT = "opensim.json"
MASS_KG = 5.0, 400.0
"""Outside these it is a slip, such as grams, or a height."""


def results_under(path: Path) -> dict[Path, Path]:
    """Each results folder, by where its model goes within the output. One trial's goes to the top."""
    if folder := find_results(path):
        return {Path(): folder}
    found = {}
    for folder in (file.parent for file in sorted(path.rglob("summary.json"))):
        parts = folder.relative_to(path).parts
        if any(part.startswith(".") for part in parts) or not (our_files(folder) or our_files(folder.parent)):
            continue
        if any(read_amendments(trial).void for trial in folder.parents[:2]):
            log.info("%s is marked as void, so it is left out.", folder)
            continue
        short = Path(*(part for part in parts if part != "results"))
        found[folder] = shown_path(folder, short.as_posix())
    if not found:
        raise InputError("no_results_to_model", path=path)
    return dict(zip(map(Path, named_apart(list(found.values()))), found, strict=True))


def parse_masses(texts: Sequence[str]) -> dict[str, float]:
    """Each `70` or `SUBJECT=70`. The mass for everyone else stands under the empty name."""
    masses = {}
    for text in texts:
        subject, _, number = text.rpartition("=")
        try:
            mass_kg = float(number.replace(",", "."))
        except ValueError:
            mass_kg = 0.0
        if not MASS_KG[0] <= mass_kg <= MASS_KG[1] or subject.strip().casefold() in masses:
            raise InputError("mass_unusable", text=text, least_kg=MASS_KG[0], most_kg=MASS_KG[1])
        masses[subject.strip().casefold()] = mass_kg
    return masses


def mass_of(subject: str, masses: Mapping[str, float], own_kg: float | None) -> float:
    """`own_kg` is the one that the trial's moments have."""
    if mass_kg := masses.get(subject.strip().casefold(), masses.get("", own_kg)):
        return mass_kg
    raise InputError("mass_missing", subject=subject)
