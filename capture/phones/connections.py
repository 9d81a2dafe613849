"""A limit to the open connections. Without one, strangers could use up the files that a trial has to open."""

import socket
from contextlib import suppress
from typing import Any


class Connections(socket.socket):
    """A listening socket that makes room for each new connection by ending the oldest, strangers' first."""

    def __init__(self, listening: socket.socket, most: int) -> None:
        super().__init__(fileno=listening.detach())
        self._most = most
        self._open: dict[tuple[str, int], socket.socket] = {}
        self._trusted: set[tuple[str, int]] = set()

    def trust(self, client: tuple[str, int]) -> None:
        self._trusted.add(client)

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        self._open = {client: each for client, each in self._open.items() if each.fileno() >= 0}
        self._trusted &= self._open.keys()
        if len(self._open) >= self._most:
            self._end(min(self._open, key=self._trusted.__contains__))
        self._open[address[:2]] = connection
        return connection, address

    def end_all(self) -> None:
        for client in list(self._open):
            self._end(client)

    def _end(self, client: tuple[str, int]) -> None:
        """The event loop sees the end of the stream, and closes the socket itself."""
        with suppress(OSError):
            self._open.pop(client).shutdown(socket.SHUT_RDWR)
