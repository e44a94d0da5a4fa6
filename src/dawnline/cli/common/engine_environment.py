"""Restarts an idle background engine so that it has the user's environment, which its tasks inherit.

Commands that use the engine share a lock on the home's folder, and a restart needs that lock exclusively.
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
def engine_in_use(context: CliContext, *, starts_work: bool = False) -> Iterator[None]:
    """Stops other commands from restarting the engine. After that, the submitted work keeps the engine busy."""
    if context.server or context.is_engine_in_use:
        _check_environment(context, starts_work)
        yield
        return
    context.locate()
    folder = os.open(context.home.root, os.O_RDONLY)
    try:
        if starts_work and _engine_with_other_environment(context):
            with suppress(BlockingIOError):
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _restart_if_idle(context)
        fcntl.flock(folder, fcntl.LOCK_SH)
        _check_environment(context, starts_work)
        if starts_work and _engine_with_other_environment(context):
            warn("Note: tasks get the environment of the busy background engine, not yours; `dawnline stop` ends it.")
        context.is_engine_in_use = True
        yield
    finally:
        context.is_engine_in_use = False
        os.close(folder)


def _check_environment(context: CliContext, starts_work: bool) -> None:
    wanted = os.environ.get("DAWNLINE_ENV")
    if starts_work and wanted and (actual := context.client.get("/server")["environment"]) != wanted:
        has = f'"{actual}"' if actual else "none"
        raise InputError(
            f'DAWNLINE_ENV is "{wanted}", but the engine that would run this has {has}; restart that, or unset it here'
        )


def _engine_with_other_environment(context: CliContext) -> ServerAddress | None:
    address = find_address(context.home)
    return address if address and not address.timer and address.environment != environment_digest() else None


def _restart_if_idle(context: CliContext) -> None:
    status = context.client.get("/server")
    address = _engine_with_other_environment(context)
    if address and address.pid == status["pid"] and status["idle"]:
        # Use a signal, because a stop request might reach a `serve` that has just replaced the engine.
        with suppress(ProcessLookupError):
            os.kill(address.pid, signal.SIGTERM)
        while find_address(context.home) == address:
            time.sleep(0.02)
        context.locate()
