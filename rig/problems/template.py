"""Filling a template with fields: `str.format`, with lists, plurals and optional parts.

Only the template is parsed, so braces, bars and backticks in a user's text stay as they are.
"""

import re
from collections.abc import Callable, Mapping
from string import Formatter
from typing import Any

_FORMATTER = Formatter()
_JOINS = {"and": " and ", "or": " or ", "semicolons": "; ", "sentences": " ", "lines": "\n"}
"""How a list is joined, by its format. Any other format is its items', and commas join them."""

Nested = Callable[[Mapping[str, Any]], str]
"""Words a problem that is a field of another."""


def filled(template: str, fields: Mapping[str, Any], nested: Nested) -> str:
    text = ""
    for literal, name, spec, conversion in _FORMATTER.parse(template):
        text += literal
        if name is None:
            continue
        value, spec = _FORMATTER.get_field(name, (), fields)[0], spec or ""
        if spec.startswith("?"):
            present, absent = _alternatives(spec[1:])
            text += filled(present if value else absent, fields, nested)
        elif "|" in spec:
            one, several = _alternatives(spec)
            count = len(value) if isinstance(value, list | dict) else value
            text += filled(one if count == 1 else several, fields, nested)
        else:
            text += repr(value) if conversion else _shown(value, spec, nested)
    return text


def names_in(template: str) -> set[str]:
    """The fields that a template needs."""
    names = set()
    for _, name, spec, _ in _FORMATTER.parse(template):
        if name is not None:
            names |= {name.partition("[")[0], *names_in(spec or "")}
    return names


def _alternatives(spec: str) -> tuple[str, str]:
    """The templates before and after the bar that is outside all braces."""
    for bar in re.finditer(r"\|", spec):
        before = spec[: bar.start()]
        if before.count("{") == before.count("}"):
            return before, spec[bar.end() :]
    return spec, ""


def _shown(value: Any, spec: str, nested: Nested) -> str:
    if isinstance(value, dict) and value.keys() == {"code", "fields"}:
        return nested(value)
    if not isinstance(value, list | dict):
        return "" if value is None else format(value, spec)
    items = [_shown(item, "" if spec in _JOINS else spec, nested) for item in value]
    if spec in ("and", "or") and len(items) > 2:
        items = [", ".join(items[:-1]), items[-1]]
    return _JOINS.get(spec, ", ").join(items)
