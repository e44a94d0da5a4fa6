"""What a deputy does on databases: a job, a query, or the ending of the sessions that another deputy has left."""

import encodings
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from types import ModuleType
from typing import Any, cast

from dawnline import sql
from dawnline.connectors import transfer
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import settle_commit
from dawnline.connectors.jobs.orphan_sessions import end_sessions
from dawnline.connectors.registry import EMBEDDED, connector_named
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import WAIT_NOTE, RunningAttempt
from dawnline.execution.attempts.commit_results import COMMITS_NOTE, commit_log, with_commits
from dawnline.execution.attempts.state_file import AttemptState, read_state, write_note, write_result, write_trace
from dawnline.execution.runner.job_traits import may_use_much_memory
from dawnline.execution.runner.sql_jobs import SqlJobs, answer_query
from dawnline.messages import LOCALES_FOLDER, read_topic
from dawnline.model.jobs import LockWait, Result, RoutineJob, SessionRef

_LOADED_LATE = ("zoneinfo", "tzdata", "_strptime", "uuid", "decimal", "sysconfig", "concurrent.futures.thread", "pytz")
"""What libraries import only when they first need it."""


class _Proxy(RunningAttempt):
    """The attempt, for a process that has none of the home's files but the two that it was handed."""

    def __init__(self, answer: int, stop: threading.Event) -> None:
        self.stop = stop
        self._answer = answer

    def claim(self) -> int:
        return os.dup(sys.stdout.fileno())

    def record(self, trace: SessionRef) -> None:
        write_trace(self._answer, trace)

    def note(self, name: str, value: object) -> None:
        write_note(self._answer, name, value)

    def report_wait(self, wait: LockWait) -> None:
        with suppress(OSError):
            self.note(WAIT_NOTE, wait)

    def write(self, text: str) -> None:
        with suppress(OSError):
            sys.stdout.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")
            sys.stdout.buffer.flush()

    def failure(self, message: str) -> Result:
        if message.startswith(("ModuleNotFoundError", "ImportError")):
            message += "; install Python and Dawnline where the space's OS user may read them"
        return {"outcome": "error", "ended": time.time(), "message": message}


def load(job: dict[str, Any]) -> None:
    """Import what the job needs while that is allowed: Python may be installed where only root can read."""
    is_transfer = job.get("kind") == "routine" and may_use_much_memory(cast("RoutineJob", job))
    for kind in {each["kind"] for each in job.get("targets", {}).values()} or {EMBEDDED.name}:
        with suppress(ImportError, InputError):  # The job will say what to install.
            connector_named(kind).preload(for_transfer=is_transfer)
    for catalog in LOCALES_FOLDER.glob("*.toml"):
        read_topic(catalog.stem)
    for name in _modules(job, [encodings, sql, transfer] if is_transfer else [encodings]):
        with suppress(ImportError, InputError):  # If it is needed, the job says what to install.
            import_module(name)
    import zoneinfo

    zoneinfo.ZoneInfo(job["timezone"])
    routine_module = sys.modules.get(job.get("routine", "").partition(":")[0])
    if preload := getattr(routine_module, "preload", None):
        preload()


def _modules(job: dict[str, Any], packages: list[ModuleType]) -> Iterator[str]:
    yield from _LOADED_LATE
    yield from ("importlib.readers", "importlib.resources._adapters")
    yield from (f"sqlglot.dialects.{each}" for each in {"duckdb", job.get("dialect")} if each)
    if routine := job.get("routine"):
        yield routine.partition(":")[0]
    for package in packages:
        yield from (each.name for each in walk_packages(package.__path__, f"{package.__name__}."))


def _clear(attempt: RunningAttempt, state: AttemptState, job: Any, warehouses: Warehouses) -> Result:
    """End the sessions of a deputy that died, and find out what it committed."""
    if doubt := end_sessions(state.traces, job.get("targets", {}), attempt.write):
        return Result(outcome="lost", ended=0, message=doubt, may_be_running=True)
    commits = commit_log(attempt, state.notes.get(COMMITS_NOTE))
    settle_commit(commits, job, warehouses)
    return with_commits(Result(outcome="lost", ended=0), commits.state, attempt.write)


def serve(order: dict[str, Any], answer: int) -> None:
    job, stop = order["job"], threading.Event()
    signal.signal(signal.SIGTERM, lambda number, frame: stop.set())
    attempt, warehouses = _Proxy(answer, stop), Warehouses(Path(order["warehouse"] or os.devnull))

    def work() -> None:
        if order["verb"] == "job":
            write_result(answer, SqlJobs(warehouses).execute(attempt, job))
        elif order["verb"] == "query":
            verb, content = answer_query(warehouses, job, stop)
            with os.fdopen(os.dup(answer), "w") as file:
                json.dump({"rows" if verb == "rows" else "message": content}, file)
        else:
            write_result(answer, _clear(attempt, read_state(answer), job, warehouses))

    # On a thread, as a signal's handler would otherwise wait for the statement that it is to stop.
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    warehouses.close()
