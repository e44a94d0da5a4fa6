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

from dawnline.execution.attempts.attempt import AttemptFiles
from dawnline.execution.runner.attempt_registry import AttemptRegistry, JobHandler, Recover, in_background
from dawnline.execution.runner.channel import Channel
from dawnline.execution.runner.cleanup import recover
from dawnline.execution.runner.launcher import IGNORED_BY_PYTHON
from dawnline.execution.runner.process_jobs import ProcessJobs
from dawnline.home import Home
from dawnline.model.jobs import SqlQuery

Answer = Callable[[SqlQuery, threading.Event], tuple[str, object]]
"""Returns "rows" with the rows, or "refused" with the reason. The event cancels the query."""
_WATCH_SECONDS = 0.1


class _RunningQueries:
    """Each query runs on a thread. Unlike a job, it leaves nothing on disk and is useless once the engine has gone."""

    def __init__(self, answer: Answer, channel: Channel) -> None:
        self._answer = answer
        self._channel = channel
        self.stops: dict[int, threading.Event] = {}

    def start(self, number: int, query: SqlQuery) -> None:
        self.stops[number] = threading.Event()
        in_background(lambda: self._reply(number, query))

    def cancel(self, number: int) -> None:
        if stop := self.stops.get(number):
            stop.set()

    def _reply(self, number: int, query: SqlQuery) -> None:
        verb, content = self._answer(query, self.stops[number])
        del self.stops[number]
        self._channel.send([[verb, number, content]])


def main(kind: str, home: str, grace_seconds: str) -> None:
    threading.excepthook = _crash
    _reset_signals()
    channel = Channel(socket.socket(fileno=os.dup(0)))
    with Path(os.devnull).open("rb") as nothing:  # Tasks inherit this as their standard input.
        os.dup2(nothing.fileno(), 0)
    files, grace = AttemptFiles(Home(Path(home))), float(grace_seconds)

    def registry(handler: JobHandler[Any], recover: Recover) -> AttemptRegistry[Any]:
        def send(verb: str, attempt: int, content: object) -> None:
            channel.send([[verb, attempt, content]])

        return AttemptRegistry(files, handler, recover, grace, partial(send, "ended"), partial(send, "waiting"))

    # The other kinds import their modules here, to keep the process runner small and quick to start.
    if kind == "process":
        scripts = ProcessJobs(grace)
        _serve_processes(channel, registry(scripts, recover), scripts)
    elif kind == "sql":
        from dawnline.connectors.duckdb.warehouse import Warehouses
        from dawnline.execution.runner.sql_jobs import SqlJobs, answer_query

        sql_jobs = SqlJobs(warehouses := Warehouses(files.home.warehouse))
        _serve_threads(channel, registry(sql_jobs, sql_jobs.recover), partial(answer_query, warehouses))
        warehouses.close()
    else:
        from dawnline.execution.run_as.jobs import RunAsJobs, answer_query_as_user, recover_as_user

        answer = partial(answer_query_as_user, files.home, grace)
        _serve_threads(channel, registry(RunAsJobs(grace), recover_as_user), answer)


def _serve_processes(channel: Channel, registry: AttemptRegistry[Any], scripts: ProcessJobs) -> None:
    handlers: dict[str, Callable[..., None]] = {"start": registry.start, "kill": registry.kill}
    exits, wakeup = os.pipe()  # Becomes readable when a child exits.
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    poller = select.poll()
    poller.register(exits, select.POLLIN)
    poller.register(channel, select.POLLIN)
    connected = True
    while connected or not registry.is_idle():
        must_poll = not connected or (registry.has_lease and not registry.is_idle())
        seconds = scripts.hand_over_pipes() or (_WATCH_SECONDS if must_poll else None)
        for descriptor, _ in poller.poll(seconds and seconds * 1000):
            if descriptor == exits:
                os.read(exits, 256)
                scripts.reap()
            elif not (connected := _handle_messages(channel, handlers)):
                poller.unregister(channel)
        if not connected:
            registry.check_kill_marks()
        registry.check_lease()


def _serve_threads(channel: Channel, registry: AttemptRegistry[Any], answer: Answer) -> None:
    queries = _RunningQueries(answer, channel)
    handlers: dict[str, Callable[..., None]] = {"start": registry.start, "kill": registry.kill}
    handlers |= {"query": queries.start, "cancel": queries.cancel}
    poller = select.poll()
    poller.register(channel, select.POLLIN)
    while not poller.poll(_WATCH_SECONDS * 1000 if registry.has_lease else None) or _handle_messages(channel, handlers):
        registry.check_lease()
    for number in list(queries.stops):
        queries.cancel(number)
    while queries.stops or not registry.is_idle():
        registry.check_kill_marks()
        registry.check_lease()
        time.sleep(_WATCH_SECONDS)


def _handle_messages(channel: Channel, handlers: Mapping[str, Callable[..., None]]) -> bool:
    """Returns False once the engine has gone."""
    messages = channel.receive()
    for verb, *arguments in messages or ():
        handlers[verb](*arguments)
    return messages is not None


def _reset_signals() -> None:
    """Otherwise tasks would inherit the engine's ignored signals, from `nohup` for example."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in signal.valid_signals() - set(IGNORED_BY_PYTHON):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def _crash(fault: threading.ExceptHookArgs) -> None:
    """Exits the runner, so that the executor recovers. A dead thread would hold its attempt for ever."""
    try:
        traceback.print_exception(fault.exc_value)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
