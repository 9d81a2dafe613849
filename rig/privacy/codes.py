"""Codes in place of names. Each is a keyed hash (HMAC-SHA-256), so without the secret it tells nothing."""

import hmac
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal

from rig.model.labels import folded
from rig.privacy.vocabulary import TOKEN, is_known, is_known_word, is_punctuation, parts_of

CodeKind = Literal["subject", "visit", "folder", "trial", "text"]

_PREFIXES: dict[CodeKind, str] = {"subject": "S-", "visit": "V-", "folder": "F-", "trial": "T-", "text": "x"}
_SYMBOLS = "2345679bdfgkpqwx"
"""They spell no word that could be taken for a movement or a sensor, and none is mistaken for another."""
_LENGTH = 10
"""In symbols, which is 40 bits. Two of 10,000 trials share a code in one study of 20,000."""
_DIGITS = "2345679"
"""Of a code that must read as a number. With no 0 or 1, it is not taken for a date."""
_NUMBER_LENGTH = 14
"""In those digits, which is 39 bits."""
_SEPARATORS = " _.-"


@dataclass(frozen=True, eq=False)
class Codebook:
    secret: bytes = field(repr=False)
    kept: Collection[str] = ()
    """Words and labels that the user vouches for, in lower case."""
    names: Collection[str] = ()
    """The words in the names of the study's people, as `name_words` gives them."""
    meanings: dict[str, str] = field(default_factory=dict, repr=False)
    """What each code that was given out stands for."""

    def code(self, kind: CodeKind, identity: str, meaning: str | None = None) -> str:
        """The same for the same `identity` and secret. The key says that it stands for `meaning`."""
        digest = self._digest(f"{kind} {unicodedata.normalize('NFC', identity)}")
        code = _PREFIXES[kind] + "".join(_SYMBOLS[byte % len(_SYMBOLS)] for byte in digest[:_LENGTH])
        self.meanings[code] = identity if meaning is None else meaning
        return code

    def number(self, identity: str) -> str:
        """A code of digits alone."""
        digest = self._digest(f"number {identity}")
        code = "".join(_DIGITS[byte % len(_DIGITS)] for byte in digest[:_NUMBER_LENGTH])
        self.meanings[code] = identity
        return code

    def subject(self, name: str) -> str:
        """One person has one code, whatever the letter case and the spacing of their name."""
        return self.code("subject", folded(name), name)

    def hash(self, digest: str) -> str:
        """In place of a file's hash, by which whoever has that file could tell whose results these are."""
        return "hmac-sha256:" + self._digest(f"hash {digest}").hex()

    def passes(self, text: str, names: Collection[str] = ()) -> bool:
        """Whether it may go as it was typed, given that it must hold none of `names`."""
        named = any(self._is_among(word, names) for word in TOKEN.findall(text)) if names else False
        return text.casefold() in self.kept or (is_known(text) and not named)

    def text(self, typed: str) -> str:
        """With a code for all that lies between the words that name nobody: `EMG x7kq2w3d9b left`.

        Nothing is dropped, so texts that differ, such as `ACL+` and `ACL-`, still do.
        """
        return self._coded(typed, ())

    def label(self, typed: str) -> str:
        """The same for what may be about a person. `Hand` is then coded if someone is called that."""
        return self._coded(typed, self.names)

    def _coded(self, typed: str, names: Collection[str]) -> str:
        if self.passes(typed, names):
            return typed
        typed, coded, end = unicodedata.normalize("NFC", typed), "", 0
        for word in TOKEN.finditer(typed):
            if self._passes_word(word[0]) and not self._is_among(word[0], names):
                coded += self._between(typed[end : word.start()], end > 0, True) + word[0]
                end = word.end()
        return coded + self._between(typed[end:], end > 0, False)

    def _between(self, span: str, after_word: bool, before_word: bool) -> str:
        if is_punctuation(span):
            return span
        left = right = ""
        if after_word:
            left, span = (span[0], span[1:]) if span[0] in _SEPARATORS else ("_", span)
        if before_word:
            span, right = (span[:-1], span[-1]) if span[-1] in _SEPARATORS else (span, "_")
        return left + self.code("text", span) + right

    def _is_among(self, word: str, names: Collection[str]) -> bool:
        return any(part in names and part not in self.kept for part in (word.casefold(), *parts_of(word)))

    def _passes_word(self, word: str) -> bool:
        """A number among unknown words may be a part of a date or of a patient's number."""
        return word.casefold() in self.kept or (not word.isdecimal() and is_known_word(word))

    def _digest(self, message: str) -> bytes:
        return hmac.digest(self.secret, message.encode(errors="surrogatepass"), "sha256")


def name_words(people: Iterable[str]) -> frozenset[str]:
    """In lower case. A lab's own code, such as `Control 03`, has none, and an initial is no word."""
    named = (person for person in people if not re.fullmatch(r"[^\W\d_]+[ _-]?\d+", person.strip()))
    words = (word for person in named for word in TOKEN.findall(person) if word.isalpha())
    return frozenset(part for word in words for part in (word.casefold(), *parts_of(word)) if len(part) > 1)
