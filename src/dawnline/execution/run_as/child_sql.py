"""The database work of a `run_as` child: a job, a query, or ending the sessions that a dead child left."""

import encodings
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from types import ModuleType
from typing import Any, cast

from dawnline import sql
from dawnline.connectors import transfer
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import settle_commit
from dawnline.connectors.registry import EMBEDDED, connector_named
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import RunningAttempt, read_state, write_result
from dawnline.execution.runner.cleanup import recover_sql
from dawnline.execution.runner.sql_jobs import SqlJobs, answer_query
from dawnline.messages import LOCALES_FOLDER, read_topic
from dawnline.model.jobs import Result, RoutineJob, may_use_much_memory

_LOADED_LATE = ("zoneinfo", "tzdata", "_strptime", "uuid", "decimal", "sysconfig", "concurrent.futures.thread", "pytz")
"""What libraries import only when they first need it."""


class _ChildAttempt(RunningAttempt):
    """The attempt in a process that cannot open the home. The answer file takes the place of the state file."""

    def __init__(self, answer: int, stop: threading.Event) -> None:
        self.stop = stop
        self._state = answer
        self.id = 0
        self._report_wait = lambda id, wait: None  # The runner reads the waits from the answer file.

    def claim(self) -> int:
        return os.dup(sys.stdout.fileno())

    def write(self, text: str) -> None:
        with suppress(OSError):
            sys.stdout.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")
            sys.stdout.buffer.flush()

    def failure(self, message: str) -> Result:
        if message.startswith(("ModuleNotFoundError", "ImportError")):
            message += "; install Python and Dawnline where the space's OS user may read them"
        return {"outcome": "error", "ended": time.time(), "message": message}


def load(job: dict[str, Any]) -> None:
    """Imports what the job needs before switching user, because Python may be installed where only root can read."""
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


def serve(request: dict[str, Any], answer: int) -> None:
    job, stop = request["job"], threading.Event()
    signal.signal(signal.SIGTERM, lambda number, frame: stop.set())
    attempt, warehouses = _ChildAttempt(answer, stop), Warehouses(Path(request["warehouse"] or os.devnull))

    def work() -> None:
        if request["verb"] == "job":
            write_result(answer, SqlJobs(warehouses).execute(attempt, job))
        elif request["verb"] == "query":
            verb, content = answer_query(warehouses, job, stop)
            with os.fdopen(os.dup(answer), "w") as file:
                json.dump({"rows" if verb == "rows" else "message": content}, file)
        else:
            settle = partial(settle_commit, job=job, warehouses=warehouses)
            write_result(answer, recover_sql(attempt, read_state(answer), job, settle))

    # Work on a thread. Otherwise the signal handler would wait for the statement that it must stop.
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    warehouses.close()
