"""Starts a runner. The arguments are `process|sql|run_as HOME GRACE`, and standard input is its socket."""

import os
import select
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from dawnline.execution.attempts.attempt import Report, ReportWait
from dawnline.execution.attempts.state_file import AttemptFiles
from dawnline.execution.runner.attempt_registry import AttemptRegistry
from dawnline.execution.runner.channel import Channel
from dawnline.execution.runner.cleanup import recover
from dawnline.execution.runner.launcher import IGNORED_BY_PYTHON
from dawnline.execution.runner.process_jobs import ProcessJobs
from dawnline.execution.runner.queries import RunningQueries
from dawnline.home import Home

_WATCH_SECONDS = 0.1


def main(kind: str, home: str, grace: str) -> None:
    threading.excepthook = _crash
    _reset_signals()
    serve = {"process": _serve_processes, "sql": _serve_sql, "run_as": _serve_deputies}[kind]
    serve(_take_channel(), AttemptFiles(Home(Path(home))), float(grace))


def _serve_processes(channel: Channel, files: AttemptFiles, grace: float) -> None:
    worker = ProcessJobs(grace)
    roster = AttemptRegistry(files, worker, recover, _reporter(channel), grace, _wait_reporter(channel))
    handlers: dict[str, Callable[..., None]] = {"start": roster.start, "kill": roster.kill}
    exits = _watch_exits()
    poller = select.poll()
    poller.register(exits, select.POLLIN)
    poller.register(channel, select.POLLIN)
    connected = True
    while connected or not roster.is_idle():
        is_on_watch = not connected or (roster.is_tethered and not roster.is_idle())
        seconds = worker.hand_over_relays() or (_WATCH_SECONDS if is_on_watch else None)
        for descriptor, _ in poller.poll(seconds and seconds * 1000):
            if descriptor == exits:
                os.read(exits, 256)
                worker.reap()
            elif not (connected := _obey(channel, handlers)):
                poller.unregister(channel)
        if not connected:
            roster.heed_kill_marks()
        roster.heed_tether()


def _serve_sql(channel: Channel, files: AttemptFiles, grace: float) -> None:
    # Imported here, to keep the process runner small and quick to start.
    from dawnline.connectors.duckdb.warehouse import Warehouses
    from dawnline.execution.runner.sql_jobs import SqlJobs, answer_query

    warehouses = Warehouses(files.home.warehouse)
    worker = SqlJobs(warehouses)
    roster = AttemptRegistry(files, worker, worker.recover, _reporter(channel), grace, _wait_reporter(channel))
    _serve_threads(channel, roster, RunningQueries(partial(answer_query, warehouses), channel))
    warehouses.close()


def _serve_deputies(channel: Channel, files: AttemptFiles, grace: float) -> None:
    from dawnline.execution.run_as import jobs
    from dawnline.execution.run_as import queries as deputy_queries

    roster = AttemptRegistry(
        files, jobs.RunAsJobs(grace), jobs.recover, _reporter(channel), grace, _wait_reporter(channel)
    )
    _serve_threads(channel, roster, RunningQueries(partial(deputy_queries.answer_query, files.home, grace), channel))


def _serve_threads(channel: Channel, roster: AttemptRegistry[Any], queries: RunningQueries) -> None:
    handlers: dict[str, Callable[..., None]] = {"start": roster.start, "kill": roster.kill}
    handlers |= {"query": queries.start, "cancel": queries.cancel}
    poller = select.poll()
    poller.register(channel, select.POLLIN)
    while not poller.poll(_WATCH_SECONDS * 1000 if roster.is_tethered else None) or _obey(channel, handlers):
        roster.heed_tether()
    queries.cancel_all()
    while not (roster.is_idle() and queries.is_idle()):
        roster.heed_kill_marks()
        roster.heed_tether()
        time.sleep(_WATCH_SECONDS)


def _obey(channel: Channel, handlers: Mapping[str, Callable[..., None]]) -> bool:
    """Act on the next messages. False once the engine has gone."""
    messages = channel.receive()
    for verb, *arguments in messages or ():
        handlers[verb](*arguments)
    return messages is not None


def _reporter(channel: Channel) -> Report:
    return lambda attempt, result: channel.send([["ended", attempt, result]])


def _wait_reporter(channel: Channel) -> ReportWait:
    return lambda attempt, wait: channel.send([["waiting", attempt, wait]])


def _take_channel() -> Channel:
    """Leaves /dev/null as standard input, for tasks to inherit."""
    end = socket.socket(fileno=os.dup(0))
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return Channel(end)


def _watch_exits() -> int:
    """A descriptor that becomes readable when a child exits."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    return reading


def _reset_signals() -> None:
    """Tasks would inherit what the engine was started with, by `nohup` for example."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in signal.valid_signals() - set(IGNORED_BY_PYTHON):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def _crash(fault: threading.ExceptHookArgs) -> None:
    """A thread that died would hold its attempt for ever. From a runner that dies, the executor recovers."""
    try:
        traceback.print_exception(fault.exc_value)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
