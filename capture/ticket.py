"""One word that tells a daemon where the coordinator is, and lets it in."""

import base64
import struct
import zlib
from dataclasses import dataclass, field
from ipaddress import ip_address

from capture.errors import BadInputError

_PREFIX = "rig1-"
_FIXED = struct.Struct(">32s32sH")


@dataclass(frozen=True)
class Ticket:
    host: str
    port: int
    secret: bytes = field(repr=False)
    """The daemons' CURVE secret key, or the password of the loopback listener."""
    server_key: bytes | None = None
    """The coordinator's CURVE public key. None only for the coordinator's own daemons, over loopback."""

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def to_text(self) -> str:
        body = _FIXED.pack(self.server_key, self.secret, self.port) + self.host.encode()
        return _PREFIX + base64.urlsafe_b64encode(body + _checksum(body)).decode().rstrip("=")

    @classmethod
    def from_text(cls, text: str) -> "Ticket":
        # A terminal wraps so long a word, and the break comes along when it is copied.
        word = "".join(text.split())
        try:
            whole = base64.urlsafe_b64decode(word.removeprefix(_PREFIX) + "==")
            body = whole[:-4]
            if not word.startswith(_PREFIX) or whole[-4:] != _checksum(body):
                raise ValueError
            server_key, secret, port = _FIXED.unpack_from(body)
            return cls(str(ip_address(body[_FIXED.size :].decode())), port, secret, server_key)
        except (ValueError, struct.error):
            raise BadInputError(
                "That is not a whole ticket. Copy it again.", code="ticket_incomplete"
            ) from None


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)
