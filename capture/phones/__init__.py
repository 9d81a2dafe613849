"""Phones as cameras. The page in `page/` is the daemon, and this package carries its messages over HTTPS."""

from dataclasses import dataclass, field
from pathlib import Path

from capture.camera import Mode


@dataclass(frozen=True)
class Phones:
    """Which phones a capture waits for, and where."""

    count: int
    listen: str
    """One of this machine's addresses, as HOST or HOST:PORT."""
    folder: Path
    """Where the certificate and the phones' names are kept from day to day."""
    mode: Mode = field(default_factory=Mode)
    """The size and the rate that a phone's page offers first."""
    certificate: Path | None = None
    """The lab's own, as PEM. Without one, a self-signed one is made."""
    key: Path | None = None
    """The certificate's private key, unless it is in the same file."""
