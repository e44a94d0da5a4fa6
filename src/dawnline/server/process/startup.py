"""Takes the home's lock, which is the right to run its engine, and opens the API's socket."""

import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.server.process.address import ServerAddress, find_address

_TAKE_OVER_SECONDS = 60
LOOPBACK = "127.0.0.1"

_LOOPBACK_OF_ANY = {"0.0.0.0": LOOPBACK, "::": "::1"}


def refuse_second_server(address: ServerAddress | None) -> None:
    if address and address.timer:
        raise InputError(
            f"a server is already running for this home, at {address.url}; `dawnline stop` ends it, "
            "and another needs a DAWNLINE_HOME of its own"
        )


@contextmanager
def take_over(home: Home) -> Iterator[None]:
    """Takes the home's lock. An engine that a command started in the background is told to stop first."""
    lock = FileLock(home.lock)
    deadline, asked = time.monotonic() + _TAKE_OVER_SECONDS, None
    while not lock.is_locked:
        address = find_address(home)
        refuse_second_server(address)
        if address and address != asked:
            asked = address
            with suppress(ProcessLookupError):
                os.kill(address.pid, signal.SIGTERM)  # The engine holds the address's lock, so the pid is its own.
        if time.monotonic() > deadline:
            raise InputError(f"another process holds {home.lock} and does not let go")
        with suppress(Timeout):
            lock.acquire(timeout=0.1, poll_interval=0.005)
    try:
        yield
    finally:
        lock.release()


def listen(host: str, port: int) -> socket.socket:
    """Port 0 chooses any free port."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(
            f"cannot listen on {host} port {port}: {error}; choose another with --host or --port"
        ) from None
    # Connections inherit this. Without it, a reply whose headers and body are sent separately waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def own_url(listener: socket.socket) -> str:
    """The URL for commands on this machine."""
    host, port = listener.getsockname()[:2]
    return _url(_LOOPBACK_OF_ANY.get(host, host), port)


def advertised_url(listener: socket.socket) -> str:
    """The URL for other servers."""
    host, port = listener.getsockname()[:2]
    return _url(socket.gethostname() if host in _LOOPBACK_OF_ANY else host, port)


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
