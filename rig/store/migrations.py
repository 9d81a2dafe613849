"""Earlier releases' files, as today's code takes them. The files themselves are never changed."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rig.anatomy.names import renamed_since_v1
from rig.model.angles import Angle, by_column


def current_summary(stored: dict[str, Any]) -> dict[str, Any]:
    """Faults in a damaged one are `KeyError`s and `TypeError`s."""
    if stored["format_version"] == 1:
        # Version 1 had one set of angles, so it did not state them.
        definitions, stored = definitions_v1(), _with_keys_renamed(stored)
        if cut := stored.get("repetitions"):
            cut["signal"] = " ".join(map(renamed_since_v1, cut["signal"].split(" ")))
        findings = [{"code": "stored", "text": text, "fields": {}} for text in stored["notes"]]
        # Its SDs were the random part alone, and the ends of a range had none.
        unknown = dict.fromkeys(
            f"{end}{part}_sd_deg" for end in ("least", "greatest") for part in ("", "_random")
        )
        stored["angles"] = {
            column: figures | unknown | {"median_random_sd_deg": figures["median_sd_deg"]}
            for column, figures in dict(stored["angles"]).items()
        }
        stored = stored | {"format_version": 2, "definitions": definitions, "findings": findings}
    return stored


def current_columns(columns: Iterable[str]) -> list[str]:
    """Today's names for a table's columns. Only version 1 wrote exactly its set of angles."""
    columns = list(columns)
    renamed = list(map(renamed_since_v1, columns))
    angles_v1 = by_column(Angle(**definition) for definition in definitions_v1())
    return renamed if renamed[1:] == list(angles_v1) else columns


def definitions_v1() -> Any:
    return json.loads(Path(__file__).with_name("angles_v1.json").read_bytes())


def _with_keys_renamed(stored: Any) -> Any:
    if isinstance(stored, dict):
        return {renamed_since_v1(key): _with_keys_renamed(value) for key, value in stored.items()}
    return list(map(_with_keys_renamed, stored)) if isinstance(stored, list) else stored
