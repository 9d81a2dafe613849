"""Each trial's labels, from a pattern of its folders' names or from a table."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from rig.analyses.movements import EFFORTS, movement_named
from rig.errors import InputError
from rig.formats.labels_table import LabelRow, read_label_rows
from rig.formats.tables import key
from rig.model.events import SIDE_WORDS
from rig.model.labels import LABELS, folded
from rig.problems import Problem
from rig.store.amendments import read_amendments

log = logging.getLogger(__name__)

Labels = dict[str, str]
"""An empty text says that the trial has no such label."""

_WORDS: dict[str, dict[str, str]] = {
    "side": {**SIDE_WORDS, "both": "both", "bilateral": "both"},
    "effort": {effort: effort for effort in EFFORTS},
}
"""The labels that can only be one of a few words, and our spelling of each."""
_MOST_NAMED = 8
"""Of the rows or trials in one message."""
_MOST_GAPS = 5
"""Of fields and stars in one folder's name. The time that a match can take grows by a power of this."""


def labels_from(source: str | Path, root: Path, trials: Mapping[Path, str]) -> dict[Path, Labels]:
    """`trials` has the name in the study of each trial under `root`. Any that gets no label is named."""
    is_pattern = "{" in str(source) and not Path(source).is_file()
    found = _by_pattern(str(source), root, trials) if is_pattern else _by_table(Path(source), root, trials)
    if unlabelled := [name for path, name in trials.items() if path not in found]:
        shown, more = unlabelled[:_MOST_NAMED], len(unlabelled[_MOST_NAMED:])
        if not found:
            raise InputError("labels_fit_no_trial", source=source, trials=shown, more=more)
        log.warning(Problem("trials_without_labels", source=source, trials=shown, more=more))
    return found


def without_amended(labels: Labels, trial: Path, name: str) -> Labels:
    """A label that was corrected on the trial's own record outranks its folder's name and any table."""
    try:
        amended = read_amendments(trial).labels
    except (InputError, OSError):
        # The replay will name that fault.
        return labels
    for label in sorted(labels.keys() & amended.keys()):
        if labels[label] and folded(labels[label]) != folded(amended[label]):
            log.warning(Problem("label_was_amended", trial=name, label=label, text=amended[label]))
    return {label: text for label, text in labels.items() if label not in amended}


def _parts(path: Path) -> tuple[str, ...]:
    """Of its absolute path. A file's name counts without its ending."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100
    parts = (*whole.parts[:-1], whole.stem if whole.is_file() else whole.name)
    return tuple(normalize("NFC", part.encode(errors="replace").decode()) for part in parts)


def _by_pattern(pattern: str, root: Path, trials: Mapping[Path, str]) -> dict[Path, Labels]:
    """The pattern is matched with the end of each path, folder by folder."""
    folders = [
        [token for token in re.split(r"(\{[^{}]*\}|\*)", folder) if token]
        for folder in re.split(r"[/\\]+", normalize("NFC", pattern).strip("/\\"))
    ]
    _check_pattern(pattern, folders)
    found = {}
    for path, name in trials.items():
        parts = _parts(path)[-len(folders) :]
        matches = [_match(tokens, part, name) for tokens, part in zip(folders, parts, strict=False)]
        if len(parts) == len(folders) and None not in matches:
            found[path] = {
                label: _WORDS.get(label, {}).get(text.casefold(), text)
                for match in matches
                for label, text in (match or {}).items()
            }
    # Beside `trials/P01/walk`, a stray `trials/standing` is not of a subject called `trials`.
    outermost = min(place for place, tokens in enumerate(folders) if "{" in "".join(tokens))
    least_parts = len(_parts(root)) + len(folders) - outermost
    return {path: labels for path, labels in found.items() if len(_parts(path)) >= least_parts} or found


def _is_gap(token: str) -> bool:
    return token == "*" or "{" in token or "}" in token


def _check_pattern(pattern: str, folders: Sequence[Sequence[str]]) -> None:
    fields = [token for tokens in folders for token in tokens if _is_gap(token) and token != "*"]
    known = [f"{{{label}}}" for label in LABELS]
    crowded = any(sum(map(_is_gap, tokens)) > _MOST_GAPS for tokens in folders)
    if crowded or len(set(fields)) < len(fields) or not set(fields) <= set(known):
        raise InputError("label_pattern_unusable", pattern=pattern, known=known, most=_MOST_GAPS)


def _match(tokens: Sequence[str], name: str, trial: str) -> Labels | None:
    """The fields of one folder's name. If it can be divided in two ways, only a known movement decides."""

    def divided(tokens: Sequence[str], greedy: Sequence[str]) -> Labels | None:
        match = re.fullmatch("".join(_regex(token, token in greedy) for token in tokens), name, re.IGNORECASE)
        return match.groupdict() if match else None

    shortest, longest = divided(tokens, ()), divided(tokens, tokens)
    if shortest == longest:
        return shortest
    # In P01_drop_jump the movement is the longest that it can be, and that is a name which we know.
    label = (divided(tokens, ["{movement}"]) or {}).get("movement", "")
    if (known := movement_named(label)) and key(label) in map(key, (known.name, *known.also)):
        settled = [label if token == "{movement}" else token for token in tokens]
        if (rest := divided(settled, ())) == divided(settled, settled):
            return (rest or {}) | {"movement": label}
    one, other = ([f"{label} {text}" for label, text in (way or {}).items()] for way in (shortest, longest))
    raise InputError("label_pattern_ambiguous", trial=trial, one=one, other=other)


def _regex(token: str, greedy: bool) -> str:
    lazy = "" if greedy else "?"
    if token == "*":
        return f".*{lazy}"
    if not _is_gap(token):
        return re.escape(token)
    label = token[1:-1]
    return f"(?P<{label}>{'|'.join(_WORDS[label]) if label in _WORDS else f'.+{lazy}'})"


def _by_table(table: Path, root: Path, trials: Mapping[Path, str]) -> dict[Path, Labels]:
    """A row names a trial, or a folder for all the trials in it."""
    rows, unused = read_label_rows(table)
    if unused:
        log.info("Columns of %s that are no labels: %s", table.name, ", ".join(unused))
    places, found, strays = _places(root, table.parent, trials), dict[Path, Labels](), []
    lines: dict[tuple[Path, str], int] = {}
    for row in rows:
        if not (named := _named_by(row, places, table)):
            strays.append(f"line {row.line} ({row.trial or 'no trial'})")
            continue
        spelt = _spelt(row, table)
        for path in named:
            labels = found.setdefault(path, dict.fromkeys(spelt, ""))
            for label, text in spelt.items():
                if text and labels[label] and folded(text) != folded(labels[label]):
                    raise InputError(
                        "label_rows_disagree",
                        path=table,
                        trial=trials[path],
                        label=label,
                        lines=[lines[path, label], row.line],
                        texts=[labels[label], text],
                    )
                if text and not labels[label]:
                    labels[label], lines[path, label] = text, row.line
    if strays and found:
        more = len(strays[_MOST_NAMED:])
        log.warning(Problem("label_rows_without_trial", path=table, rows=strays[:_MOST_NAMED], more=more))
    return found


_Spelling = tuple[str, ...]
_Places = dict[_Spelling, dict[_Spelling, list[Path]]]
"""By each way to write a place: every place that can be written so, with the trials at or under it."""


def _spelling(text: str) -> _Spelling:
    parts = re.split(r"[/\\]", normalize("NFC", text).casefold())
    return tuple(part.strip() for part in parts if part.strip() not in ("", "."))


def _places(root: Path, beside: Path, trials: Mapping[Path, str]) -> _Places:
    """A place is written as any ending of its path. Its path from `root` means nothing else.

    A folder above `root` is a place only below the table's own, `beside`, as when one person is replayed.
    """
    places: _Places = {}
    exact: _Places = {}
    depth, outer = len(_parts(root)), _parts(beside)
    top = min(depth, len(outer) + 1) if _parts(root)[: len(outer)] == outer else depth
    for path, name in trials.items():
        parts = _parts(path)
        own = [(parts[:end], parts[:end]) for end in range(min(top, len(parts)), len(parts) + 1)]
        own += [((*parts[:-1], path.name), parts)] if path.is_file() else []
        for written, place in own:
            for start in range(len(written)):
                ways = exact if start == depth else places
                ways.setdefault(_spelling("/".join(written[start:])), {}).setdefault(place, []).append(path)
        places.setdefault(_spelling(name), {}).setdefault(parts, []).append(path)
    return places | exact


def _named_by(row: LabelRow, places: _Places, table: Path) -> list[Path]:
    fitting = places.get(_spelling(row.trial), {}) if _spelling(row.trial) else {}
    if len(fitting) > 1:
        examples = ["/".join(place[-len(_spelling(row.trial)) - 1 :]) for place in list(fitting)[:2]]
        raise InputError("label_row_ambiguous", path=table, line=row.line, trial=row.trial, examples=examples)
    return next(iter(fitting.values()), [])


def _spelt(row: LabelRow, table: Path) -> Labels:
    labels = dict(row.labels)
    for label, words in _WORDS.items():
        if text := labels.get(label):
            if text.casefold() not in words:
                known = sorted(set(words.values()))
                raise InputError("label_cell_unknown", path=table, line=row.line, text=text, known=known)
            labels[label] = words[text.casefold()]
    return labels
