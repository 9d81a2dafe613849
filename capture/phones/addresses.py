"""The addresses at which phones could reach this machine, and the socket that listens at one."""

import ipaddress
import socket
from contextlib import suppress

import psutil

from capture.errors import BadInputError
from capture.listeners import parse_address

USUAL_PORT = 8443
"""A browser keeps a page's permissions and settings by its address and port, so the port should not vary."""


def own_addresses() -> dict[str, str]:
    """The name of the network interface for each IPv4 address that is up. Loopback comes last."""
    up = {name for name, status in psutil.net_if_stats().items() if status.isup}
    found = [
        (each.address, name)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in up and each.family == socket.AF_INET
    ]
    return dict(sorted(found, key=lambda pair: ipaddress.ip_address(pair[0]).is_loopback))


def listen_at(listen: str) -> tuple[str, socket.socket]:
    """The host as it was given, which a lab's certificate may name, and a socket that listens there."""
    host, port = parse_address(listen)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = ipaddress.ip_address(host if ":" in host else socket.gethostbyname(host))
        if address.is_unspecified:
            raise ValueError("it names no one address")
        if not port:
            with suppress(OSError):
                return host, socket.create_server((str(address), USUAL_PORT), family=family)
        return host, socket.create_server((str(address), port), family=family)
    except (OSError, ValueError) as error:
        raise BadInputError(
            f"Can't listen for phones on {listen}: {getattr(error, 'strerror', error)}. Give one of this "
            f"machine's addresses ({', '.join(own_addresses())}), and a port that is free or none."
        ) from error
