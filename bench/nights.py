"""Measures the quality of the dispatch order and of the forecast, with generated warehouses on a virtual clock."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import median, quantiles
from unittest.mock import patch

from sqlalchemy import Connection

from bench.figures import Figure
from bench.graphs import Workflow
from bench.project import project_files
from dawnline.core.scheduler import Scheduler
from dawnline.core.simulation.simulator import SimulatedResult, Simulation
from dawnline.core.state.instances import Attempt, InstanceKey
from dawnline.core.state.name_resolution import link
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.workflows import Catalog, Version, WorkflowName
from dawnline.engine.forecasts.models import ForecastRequest
from dawnline.engine.forecasts.simulation import make_forecast
from dawnline.model.dates.wall_clock import DAY
from dawnline.project.checks.checker import check_project
from dawnline.store.database import open_database
from dawnline.store.scheduler import publishing
from dawnline.store.scheduler.history import StoredHistory
from dawnline.tasks.registry import task_type

_GRAPHS = 10
_LAYERS = (60, 50, 40, 30, 20)
_DEADLINES = 5
_WORKERS = 16
_SPREAD = 0.2
_PAST_NIGHTS = 7
_MOST_ERROR = 0.1
_MIDNIGHT = datetime(2026, 3, 2, tzinfo=UTC).timestamp()


class _Warehouse:
    """Layers of workflows, all due at midnight. Each is a task chain with up to three upstreams in earlier layers."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.needs: dict[str, list[str]] = {}
        self.seconds: dict[str, list[float]] = {}
        layers: list[list[str]] = []
        for depth, width in enumerate(_LAYERS):
            layers.append([f"w{depth}_{place}" for place in range(width)])
            for name in layers[-1]:
                earlier = [each for layer in layers[:-1] for each in layer]
                more = self.random.sample(earlier, self.random.randint(0, 2)) if earlier else []
                self.needs[name] = sorted({self.random.choice(layers[-2]), *more}) if earlier else []
                self.seconds[name] = [
                    self.random.lognormvariate(math.log(120), 1) for _ in range(self.random.randint(1, 5))
                ]
        self.urgent = self.random.sample(layers[-1], _DEADLINES)

    def files(self, *, deadlines: bool) -> dict[str, Workflow]:
        names = self.random.sample(list(self.needs), len(self.needs))
        return {
            name: {
                "schedule": "daily 00:00",
                "depends_on": self.needs[name],
                "tasks": {
                    f"t{n}": {"shell": "true", "after": [f"t{n - 1}"] if n else []}
                    for n in range(len(self.seconds[name]))
                },
                **({"deadline": "07:00"} if deadlines and name in self.urgent else {}),
            }
            for name in names
        }

    def simulate_attempt(self, spread: float) -> Callable[[Attempt], SimulatedResult]:
        def simulate_attempt(attempt: Attempt) -> SimulatedResult:
            usual = self.seconds[attempt.task.instance.version.name.name][int(attempt.task.node.name[1:])]
            return SimulatedResult(usual * self.random.lognormvariate(0, spread))

        return simulate_attempt

    def bound(self, goals: list[str]) -> float:
        """Returns a lower bound on the goals' time: their longest path, or their total work per worker if larger."""
        longest: dict[str, float] = {}
        for name, needs in self.needs.items():
            longest[name] = sum(self.seconds[name]) + max((longest[each] for each in needs), default=0)
        needed = set(goals)
        for name in reversed(self.needs):
            needed.update(self.needs[name] if name in needed else ())
        return max(*(longest[name] for name in goals), sum(sum(self.seconds[name]) for name in needed) / _WORKERS)


@contextmanager
def _serving(warehouse: _Warehouse, spread: float, *, deadlines: bool) -> Iterator[tuple[Simulation, Connection]]:
    with project_files(warehouse.files(deadlines=deadlines)) as root:
        loaded, database = check_project(root), open_database(root / "state.db")
        named = {WorkflowName(loaded.space.name, name): each.definition for name, each in loaded.workflows.items()}
        catalog = Catalog()
        versions = link(catalog, named, lambda id_: catalog.by_id[id_].version, task_type)
        with database.begin() as connection:

            def serve(core: Scheduler) -> None:
                publishing.save_space(connection, loaded.space)
                publishing.add_versions(connection, [(version, "") for version in versions], "bench", core.state.now)
                core.configure(loaded.space)
                core.publish(versions, "bench")
                core.put_online(versions, "bench")
                core.start_timer()

            history = StoredHistory(connection, task_type)
            simulation = Simulation(history, warehouse.simulate_attempt(spread), _WORKERS, _MIDNIGHT - 60)
            simulation.do(serve)
            yield simulation, connection
        database.dispose()


def _key(version: Version, midnight: float) -> InstanceKey:
    return InstanceKey(version.workflow_id, version.timetable.due(midnight).key)


def _ends(state: SchedulerState, midnight: float) -> dict[str, float]:
    instances = (state.find(_key(version, midnight)) for version in state.catalog.online_versions())
    return {each.version.name.name: (each.run.ended or math.inf) - midnight for each in instances if each}


def _night(warehouse: _Warehouse, *, deadlines: bool) -> dict[str, float]:
    with _serving(warehouse, 0, deadlines=deadlines) as (simulation, _):
        simulation.run_until(_MIDNIGHT + DAY - 1)
        return _ends(simulation.core.state, _MIDNIGHT)


def order(_: int) -> list[Figure]:
    ratios: dict[str, list[tuple[float, float]]] = {}
    for warehouse in map(_Warehouse, range(_GRAPHS)):
        # If all tasks have the same rank, the queue keeps the order in which they became ready.
        with (
            patch.object(SchedulerState, "order", return_value=()),
            patch("dawnline.core.state.queues.InheritedPriorities.tail", return_value=0),
        ):
            in_turn = _night(warehouse, deadlines=False)
        plain, pressed, every = _night(warehouse, deadlines=False), _night(warehouse, deadlines=True), list(in_turn)
        for title, ends, goals in (
            (f"The end of a night of {sum(_LAYERS)} workflows on {_WORKERS} workers", plain, every),
            (f"The same with a deadline on {_DEADLINES} of them, the end of those", pressed, warehouse.urgent),
            ("The same, the end of all", pressed, every),
        ):
            ours, theirs = (max(each[name] for name in goals) / warehouse.bound(goals) for each in (ends, in_turn))
            ratios.setdefault(title, []).append((ours, theirs))
    figures = []
    for title, pairs in ratios.items():
        ours, theirs = (median(each) for each in zip(*pairs, strict=True))
        figures.append(
            Figure(title, f"{ours:.2f} × the lower bound", baseline=f"{theirs:.2f} ×, first come first served")
        )
    return figures


def forecast(_: int) -> list[Figure]:
    errors = [error for warehouse in map(_Warehouse, range(_GRAPHS)) for error in _errors(warehouse)]
    return [
        Figure(
            f"The forecast's error for each instance, with durations varying by {_SPREAD:.0%}",
            f"median {median(errors):.1%} of the time remaining; 90% under {quantiles(errors, n=10)[-1]:.1%}",
            target=f"median under {_MOST_ERROR:.0%}",
            met=median(errors) < _MOST_ERROR,
        )
    ]


def _errors(warehouse: _Warehouse) -> Iterator[float]:
    """Yields the forecast error of each unfinished instance, at the start of a night and at three later points."""
    midnight, span = _MIDNIGHT + _PAST_NIGHTS * DAY, warehouse.bound(list(warehouse.needs))
    with _serving(warehouse, _SPREAD, deadlines=True) as (simulation, connection):
        state, forecasts = simulation.core.state, []
        keys = {version: _key(version, midnight) for version in state.catalog.online_versions()}
        subjects = {key: version.timetable.due(midnight) for version, key in keys.items()}
        for share in (0, 0.25, 0.5, 0.75):
            simulation.run_until(midnight + share * span)
            question = ForecastRequest(subjects, state.workers, state.default_queue, state.timer_since, None)
            forecasts.append(make_forecast(connection, question, simulation.now))
        simulation.run_until(midnight + DAY - 1)
        ends = _ends(state, midnight)
    for each in forecasts:
        for version, key in keys.items():
            if (ended := midnight + ends[version.name.name]) > each.made:
                yield abs((each.instances[key].ended or math.inf) - ended) / (ended - each.made)
