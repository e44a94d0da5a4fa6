"""One end of the socket between the executor and a runner. A message is a JSON array on a line of its own.

To a runner: `["start", attempt, job]`, `["kill", attempt]`, `["query", number, query]` and
`["cancel", number]`. From it: `["waiting", attempt, wait]`, `["ended", attempt, result]`, `["rows", number, rows]` and
`["refused", number, why]`.
"""

import json
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

RunnerMessage = list[Any]

_CHUNK_BYTES = 64 * 1024


class Channel:
    """Any thread may send, and never waits for the other end. One thread receives."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._partial_line = bytearray()
        self._lock = threading.Lock()
        self._backlog: list[bytes] = []

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, messages: Iterable[RunnerMessage]) -> None:
        """Drops the messages if the other end has closed. `receive` then returns None."""
        data = "".join([json.dumps(message) + "\n" for message in messages]).encode()
        with self._lock:
            if self._backlog:
                self._backlog.append(data)
            elif rest := self._send_what_fits(data):
                self._backlog.append(rest)
                threading.Thread(target=self._send_backlog, daemon=True).start()

    def receive(self) -> list[RunnerMessage] | None:
        """Wait for data and return the messages that it completes, or None once the other end has gone."""
        try:
            chunk = self._socket.recv(_CHUNK_BYTES)
        except ConnectionError:
            return None
        if not chunk:
            return None
        self._partial_line += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._partial_line = self._partial_line.split(b"\n")
        return [json.loads(line.decode()) for line in lines]

    def hang_up(self) -> None:
        """Make `receive` return None at both ends."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._lock:
            self._socket.close()

    def _send_what_fits(self, data: bytes) -> bytes:
        try:
            return data[self._socket.send(data, socket.MSG_DONTWAIT) :]
        except BlockingIOError:
            return data
        except OSError:
            return b""

    def _send_backlog(self) -> None:
        while True:
            with suppress(OSError):
                self._socket.sendall(self._backlog[0])
            with self._lock:
                del self._backlog[0]
                if not self._backlog:
                    return
