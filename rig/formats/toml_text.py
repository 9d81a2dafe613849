"""The one place that writes TOML."""

import json
import tomllib
from collections.abc import Mapping
from typing import Any

import numpy as np
import toml

from rig.errors import RigError


def toml_text(tables: Mapping[str, Any]) -> str:
    """TOML that reads back equal. NumPy's values become plain ones; a key set to None is left out."""
    plain = _plain(tables)
    encoder = toml.TomlEncoder()
    # The library's own escaping mangles `\x` and no-break spaces; JSON's escapes are valid TOML.
    encoder.dump_funcs[str] = lambda text: json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    text = toml.dumps(plain, encoder)
    # Compared as JSON, in which NaN equals itself.
    if len({json.dumps(one, sort_keys=True, default=str) for one in (tomllib.loads(text), plain)}) > 1:
        raise RigError("These values would not read back from TOML as they are. Use plainer names.")
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        # `toml`, which aniposelib reads with, refuses a list that mixes integers and floats.
        return [float(item) for item in items] if set(map(type, items)) == {int, float} else items
    return str(value) if isinstance(value, str) else value
