"""Codes in place of names. Each is a keyed hash (HMAC-SHA-256), so without the secret it tells nothing."""

import hmac
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from rig.privacy.vocabulary import TOKEN, is_known, is_known_word

CodeKind = Literal["subject", "visit", "folder", "trial", "text"]

_PREFIXES: dict[CodeKind, str] = {"subject": "S-", "visit": "V-", "folder": "F-", "trial": "T-", "text": "x"}
_SYMBOLS = "2345679bdfgkpqwx"
"""They spell no word that could be taken for a movement or a sensor, and none is mistaken for another."""
_LENGTH = 10
"""In symbols, which is 40 bits. Two of 10,000 trials share a code in one study of 20,000."""


@dataclass(frozen=True, eq=False)
class Codebook:
    secret: bytes = field(repr=False)
    kept: Collection[str] = ()
    """Words and labels that the user vouches for, in lower case."""
    meanings: dict[str, str] = field(default_factory=dict, repr=False)
    """What each code that was given out stands for."""

    def code(self, kind: CodeKind, identity: str, meaning: str | None = None) -> str:
        """The same for the same `identity` and secret. The key says that it stands for `meaning`."""
        digest = self._digest(f"{kind} {identity}")
        code = _PREFIXES[kind] + "".join(_SYMBOLS[byte % len(_SYMBOLS)] for byte in digest[:_LENGTH])
        self.meanings[code] = identity if meaning is None else meaning
        return code

    def subject(self, name: str) -> str:
        """One person has one code, whatever the letter case and the spacing of their name."""
        return self.code("subject", " ".join(unicodedata.normalize("NFKC", name).casefold().split()), name)

    def hash(self, digest: str) -> str:
        """In place of a file's hash, by which whoever has that file could tell whose results these are."""
        return "hmac-sha256:" + self._digest(f"hash {digest}").hex()

    def passes(self, text: str) -> bool:
        return is_known(text) or text.casefold() in self.kept

    def text(self, typed: str) -> str:
        """With a code for each run of words that are not known to name nobody: `EMG x7kq2w3d9b left`."""
        if self.passes(typed):
            return typed
        parts: list[str] = []
        end = 0
        # A number among unknown words may be a part of a date or of a patient's number.
        for known, run in groupby(TOKEN.finditer(typed), lambda word: self._passes_word(word[0])):
            words = list(run)
            for first, last in [(word, word) for word in words] if known else [(words[0], words[-1])]:
                between, span = typed[end : first.start()], typed[first.start() : last.end()]
                parts += [_separator(between)] * bool(parts)
                parts.append(span if known else self.code("text", span))
                end = last.end()
        return "".join(parts) or self.code("text", typed)

    def _passes_word(self, word: str) -> bool:
        return word.casefold() in self.kept or (not word.isdecimal() and is_known_word(word))

    def _digest(self, message: str) -> bytes:
        return hmac.digest(self.secret, message.encode(errors="surrogatepass"), "sha256")


def _separator(typed: str) -> str:
    return typed if re.fullmatch(r"[ _.-]", typed) else " " if " " in typed else "_"
