"""Measures 10,000 workflows that are all due at once: publishing them, running them, and a restart with history."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from sqlalchemy import Connection, Date, Text, cast, func, select

from bench import lists
from bench.figures import Figure
from bench.graphs import Workflow, chain_of
from bench.project import BrokenRunError, Project, postgresql, project_files, server_of
from dawnline.home import Home
from dawnline.store.copy import count_rows
from dawnline.store.database import connect, is_postgresql, postgresql_url
from dawnline.store.schema import tables as t

_LAYERS = 10
_WIDTH = 1000
_TASKS_EACH = 10
_WORKFLOWS = _LAYERS * _WIDTH
_TASKS = _WORKFLOWS * _TASKS_EACH
_DAYS_OF_HISTORY = 10
_MARKING_EVERY = 100
"""In the first layer, one of this many workflows begins with a shell task that records the time."""

_LEAD_SECONDS = 90
_PATIENCE_SECONDS = 600
_READ_PAUSE_SECONDS = 0.1
_DAY = 86400


def on_sqlite(_rounds: int) -> list[Figure]:
    return _measure("SQLite", {}, least_rate=2000)


def on_postgresql(_rounds: int) -> list[Figure]:
    with postgresql() as settings:
        return _measure("PostgreSQL", settings, least_rate=1000)


def _measure(database: str, settings: Mapping[str, str], least_rate: int) -> list[Figure]:
    """Runs only one round, because it takes minutes."""
    slot = datetime.fromtimestamp(math.ceil(time.time()) + _LEAD_SECONDS, UTC)
    with project_files(_workflows(slot)) as root:
        with server_of(root, settings) as project, _peak_memory(project) as peak:
            first_apply = _timed(project.run, "apply")
            with (root / "workflows" / f"{_name(5, 0)}.yaml").open("a") as file:
                file.write("description: changed\n")
            second_apply = _timed(project.run, "apply")
            if time.time() > slot.timestamp():
                raise BrokenRunError(f"`apply` took {first_apply:.0f} s and {second_apply:.0f} s, and passed the slot")
            time.sleep(slot.timestamp() - time.time())
            slowest_read = _read_until_done(project, slot)
            rate = _TASKS / (time.time() - slot.timestamp())
            first_task = min(map(int, project.marks.read_text().split())) / 1e9 - slot.timestamp()
        _repeat_history(root, settings)
        begun = time.perf_counter()
        with server_of(root, settings) as project:
            project.api.get("/workers")  # The engine itself must answer this request.
            restart = time.perf_counter() - begun
            read_with_history = max(_read_once(project, slot))
            of_console = lists.measure(project, database, _name(5, 0), str(slot.date() - timedelta(days=1)))
            forecast = _timed(project.api.get, "/forecast", tomorrow=True)

    def figure(what: str, value: float, limit: float, unit: str, digits: int = 1) -> Figure:
        return Figure(f"{database}: {what}", f"{value:,.{digits}f} {unit}", f"under {limit:,} {unit}", value < limit)

    return [
        figure(f"first `apply` of {_WORKFLOWS:,} workflows × {_TASKS_EACH} tasks", first_apply, 60, "s"),
        figure("`apply` of a change to one of them", second_apply, 3, "s"),
        figure("all due at once, from the slot to the first task", first_task, 2, "s", 2),
        Figure(
            f"{database}: the same, from the slot to the last of {_TASKS:,} tasks",
            f"{rate:,.0f} tasks/s",
            f"at least {least_rate:,} tasks/s",
            rate >= least_rate,
        ),
        figure("the slowest API read meanwhile", slowest_read * 1000, 500, "ms", 0),
        figure("peak memory of server and runners, through all that", max(peak), 1024, "MiB", 0),
        figure(f"restart with {_TASKS * _DAYS_OF_HISTORY:,} finished tasks", restart, 10, "s"),
        figure("the slowest API read with that history", read_with_history * 1000, 500, "ms", 0),
        Figure(f"{database}: a forecast of the next night", f"{forecast:.1f} s"),
        *of_console,
    ]


def _name(layer: int, place: int) -> str:
    return f"w{layer}_{place:04}"


def _workflows(slot: datetime) -> dict[str, Workflow]:
    """Each workflow after the first layer depends on two in the previous layer. The last layer has deadlines."""
    random, workflows = Random(0), {}
    for layer in range(_LAYERS):
        for place in range(_WIDTH):
            tasks: dict[str, object] = {
                name: {"noop": True, "after": list(after)} for name, after in chain_of(_TASKS_EACH).items()
            }
            if not layer and not place % _MARKING_EVERY:
                tasks["t0"] = {"shell": "date +%s%N >> $MARKS"}
            needs = [_name(layer - 1, each) for each in random.sample(range(_WIDTH), 2 if layer else 0)]
            workflows[_name(layer, place)] = {"schedule": f"daily {slot:%H:%M:%S}", "depends_on": needs, "tasks": tasks}
            if layer == _LAYERS - 1:
                workflows[_name(layer, place)] |= {"deadline": "6h"}
    return dict(workflows)


def _timed(call: Callable[..., object], *arguments: str, **options: object) -> float:
    begun = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - begun


@contextmanager
def _peak_memory(project: Project) -> Iterator[list[float]]:
    """Yields a list that collects memory samples in MiB."""
    samples: list[float] = []
    processes, is_over = project.processes(), threading.Event()

    def watch() -> None:
        while not is_over.wait(0.1):
            samples.append(sum(each.memory_info().rss for each in processes) / 2**20)

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield samples
        finally:
            is_over.set()
        watching.result()


def _read_once(project: Project, slot: datetime) -> Iterator[float]:
    last, date = _name(_LAYERS - 1, 0), str(slot.date() - timedelta(days=1))
    reads: list[tuple[str, dict[str, object]]] = [
        ("/workflows", {"limit": 100}),
        ("/instances", {"newest_first": True}),
        ("/instances", {"state": "running"}),
        ("/instances", {"state": "failed"}),
        ("/instances", {"from": date, "to": date}),
        ("/instances", {"workflow": last}),
        ("/schedule", {"workflow": last}),
        ("/why", {"workflow": last, "date": date}),
        ("/operations", {}),
    ]
    for path, query in reads:
        yield _timed(project.api.get, path, **query)
        time.sleep(_READ_PAUSE_SECONDS)


def _read_until_done(project: Project, slot: datetime) -> float:
    """Reads until all instances have succeeded, and returns the time of the slowest read."""
    slowest, database = 0.0, _database(project.root, project.settings)
    active = select(t.instance.c.id).where(~t.instance.c.over).limit(1)
    while time.time() < slot.timestamp() + _PATIENCE_SECONDS:
        for seconds in _read_once(project, slot):
            slowest = max(slowest, seconds)
            with database.begin() as connection:
                if connection.scalar(select(t.engine_state.c.instance)) < _WORKFLOWS or connection.scalar(active):
                    continue
                succeeded = select(func.count()).where(t.instance.c.state == "success")
                if (count := connection.scalar(succeeded)) != _WORKFLOWS:
                    raise BrokenRunError(f"{count:,} instances succeeded, not {_WORKFLOWS:,}")
            database.dispose()
            return slowest
    raise BrokenRunError(f"the instances did not end within {_PATIENCE_SECONDS} s")


def _database(root: Path, settings: Mapping[str, str]) -> Any:
    url = settings.get("DAWNLINE_DATABASE_URL")
    return connect(postgresql_url(url) if url else Home(root / ".dawnline").database)


def _repeat_history(root: Path, settings: Mapping[str, str]) -> None:
    """Copies the night's rows to earlier nights. That is ten times faster than running those nights."""
    database = _database(root, settings)
    with database.begin() as connection:
        for days in range(1, _DAYS_OF_HISTORY):
            _copy_night(connection, days)
        counters = {"instance": _WORKFLOWS * _DAYS_OF_HISTORY, "attempt": _TASKS * _DAYS_OF_HISTORY}
        connection.execute(t.engine_state.update().values(counters))
        if count_rows(connection, t.task_state) != _TASKS * _DAYS_OF_HISTORY:
            raise BrokenRunError("the history is not as long as it should be")
    database.dispose()


def _copy_night(connection: Connection, days: int) -> None:
    times = ("period", "upstream_period", "slot", "data_start", "data_end", "created", "queued", "started", "ended")
    for table in (t.instance, t.run, t.task_state, t.attempt, t.input_):
        columns: dict[str, Any] = dict(table.c.items())
        shifts = dict.fromkeys(times, -days * _DAY) | {"instance_id": days * _WORKFLOWS}
        shifts["id"] = days * (_TASKS if table is t.attempt else _WORKFLOWS)
        values = {name: column + shifts[name] if name in shifts else column for name, column in columns.items()}
        if table is t.instance:
            date = table.c.bizdate
            values["bizdate"] = (
                cast(cast(date, Date) - days, Text) if is_postgresql(connection) else func.date(date, f"-{days} days")
            )
        that_night = columns["id" if table is t.instance else "instance_id"] <= _WORKFLOWS
        connection.execute(table.insert().from_select(list(values), select(*values.values()).where(that_night)))
