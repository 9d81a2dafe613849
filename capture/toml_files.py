"""The one writer of TOML, and the reader of our own versioned files."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import toml

from capture.errors import BadInputError, CaptureError
from capture.limits import MAX_SETTINGS_BYTES

# The parser's time and memory grow with the square of a dotted key's length.
_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_KEY}[ \t]*+\.[ \t]*+){{32}}")


def toml_text(tables: Mapping[str, Any]) -> str:
    """TOML that reads back equal. NumPy's values become plain ones; a key set to None is left out."""
    plain = _plain(tables)
    encoder = toml.TomlEncoder()
    # The library's own escaping mangles `\x` and no-break spaces. JSON's is valid TOML but for DEL.
    encoder.dump_funcs[str] = lambda text: json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    text = toml.dumps(plain, encoder)
    # Compared as JSON, in which NaN equals itself.
    if len({json.dumps(one, sort_keys=True, default=str) for one in (tomllib.loads(text), plain)}) > 1:
        raise CaptureError("These values would not read back from TOML as they are. Use plainer names.")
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


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`, or `RecursionError` for what is nested too deeply."""
    if _LONG_KEY.search(text):
        raise RecursionError("a key has too many parts")
    return tomllib.loads(text)


def read_toml(path: Path, version: int) -> dict[str, Any]:
    """The tables of a file whose `version`, if it gives one, is at most this."""
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise BadInputError(f"{path} is past the limit of 16 MiB. Check that it is the right file.")
    try:
        tables = parse_toml(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BadInputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except RecursionError:
        raise BadInputError(f"{path} is nested too deeply. Check that it is the right file.") from None
    except ValueError as error:
        hint = (
            " A path with backslashes goes in 'single quotes'." if re.search("hex|'\\\\'", str(error)) else ""
        )
        raise BadInputError(f"{path} is not valid TOML: {error}. Correct that line.{hint}") from error
    if isinstance(found := tables.get("version"), int) and found > version:
        raise BadInputError(
            f"{path} has format version {min(found, 10**9)}, and this program knows {version}. "
            "Update surround-rig."
        )
    return tables
