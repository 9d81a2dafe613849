"""Whose pages these are. It is no part of a result, and only the pages hold it."""

import hashlib
from dataclasses import astuple, dataclass, field


@dataclass(frozen=True)
class Clinic:
    name: str = ""
    address: str = ""
    logo: str = field(default="", repr=False)
    """A PNG or JPEG picture, as a `data:` address."""

    @property
    def digest(self) -> str:
        """A page carries this, so that one with an earlier letterhead can be told."""
        return hashlib.sha256(repr(astuple(self)).encode()).hexdigest()[:16]
