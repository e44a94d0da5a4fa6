"""Getting a home's lock, which is the right to run its engine."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.server.process.address import ServerAddress, find_address

_PATIENCE = 60


def refuse_second_server(address: ServerAddress | None) -> None:
    if address and address.timer:
        raise InputError(
            f"a server is already running for this home, at {address.url}; `dawnline stop` ends it, "
            "and another needs a DAWNLINE_HOME of its own"
        )


@contextmanager
def take_over(home: Home) -> Iterator[None]:
    """For `serve`: an engine that a command started in the background is asked to make way."""
    lock = FileLock(home.lock)
    deadline, asked = time.monotonic() + _PATIENCE, None
    while not lock.is_locked:
        address = find_address(home)
        refuse_second_server(address)
        if address and address != asked:
            asked = address
            with suppress(ProcessLookupError):
                os.kill(address.pid, signal.SIGTERM)  # It holds the address's lock, so the id is still its own.
        if time.monotonic() > deadline:
            raise InputError(f"another process holds {home.lock} and does not let go")
        with suppress(Timeout):
            lock.acquire(timeout=0.1, poll_interval=0.005)
    try:
        yield
    finally:
        lock.release()
