"""Tasks inherit the environment of the engine, so a background one should have that of whoever starts the work.

Commands that use the engine share a lock on the home's folder, and only one that has it alone restarts the engine.
"""

import fcntl
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import warn
from dawnline.errors import InputError
from dawnline.server.process.address import ServerAddress, environment_digest, find_address


@contextmanager
def engine_in_use(site: CliContext, *, starts_work: bool = False) -> Iterator[None]:
    """No other command restarts the engine meanwhile. Work that has been submitted then keeps it from being idle."""
    if site.server or site.is_engine_in_use:
        _check_environment(site, starts_work)
        yield
        return
    site.locate()
    folder = os.open(site.home.root, os.O_RDONLY)
    try:
        if starts_work and _foreign_engine(site):
            with suppress(BlockingIOError):
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _restart_if_idle(site)
        fcntl.flock(folder, fcntl.LOCK_SH)
        _check_environment(site, starts_work)
        if starts_work and _foreign_engine(site):
            warn("Note: tasks get the environment of the busy background engine, not yours; `dawnline stop` ends it.")
        site.is_engine_in_use = True
        yield
    finally:
        site.is_engine_in_use = False
        os.close(folder)


def _check_environment(site: CliContext, starts_work: bool) -> None:
    wanted = os.environ.get("DAWNLINE_ENV")
    if starts_work and wanted and (actual := site.client.get("/server")["environment"]) != wanted:
        has = f'"{actual}"' if actual else "none"
        raise InputError(
            f'DAWNLINE_ENV is "{wanted}", but the engine that would run this has {has}; restart that, or unset it here'
        )


def _foreign_engine(site: CliContext) -> ServerAddress | None:
    address = find_address(site.home)
    return address if address and not address.timer and address.environment != environment_digest() else None


def _restart_if_idle(site: CliContext) -> None:
    status = site.client.get("/server")
    address = _foreign_engine(site)
    if address and address.pid == status["pid"] and status["idle"]:
        # A request to stop might reach a `serve` that has just taken over.
        with suppress(ProcessLookupError):
            os.kill(address.pid, signal.SIGTERM)
        while find_address(site.home) == address:
            time.sleep(0.02)
        site.locate()
