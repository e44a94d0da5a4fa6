"""Measures backfills of `noop` tasks: the cost of planning, deciding and recording, and how it grows with size."""

import time
from datetime import datetime
from itertools import chain
from statistics import median

from bench.figures import Figure
from bench.graphs import LAST_DAY, chain_of, daily, first_of
from bench.project import Project, serving

_TASKS = 20_000
_SCALE = 10
_LEAST_RATE = 2000
_MOST_TIME_RATIO = 12


def wide(rounds: int) -> list[Figure]:
    return _measure(10, rounds)


def long(rounds: int) -> list[Figure]:
    return _measure(1, rounds)


def _measure(tasks_a_day: int, rounds: int) -> list[Figure]:
    days = _TASKS // tasks_a_day
    # Each backfill has its own workflow, because a rerun of a date does different work than its first run.
    pairs = [(f"tenth_{number}", f"whole_{number}") for number in range(rounds)]
    # Each also has its own schedule. Otherwise a small backfill would reuse the slots cached by the previous one.
    names, graph = chain.from_iterable(pairs), chain_of(tasks_a_day)
    with serving({name: daily(graph, minutes, noop=True) for minutes, name in enumerate(names)}) as project:
        times = [(_time(project, small, days // _SCALE), _time(project, large, days)) for small, large in pairs]
    tenth, whole = map(median, zip(*times, strict=True))
    rate = Figure(
        f"{_TASKS:,} `noop` tasks, as {days:,} days × {tasks_a_day}",
        measured=f"{_TASKS / whole:,.0f} tasks/s",
        target=f"at least {_LEAST_RATE:,} tasks/s",
        met=_TASKS / whole >= _LEAST_RATE,
    )
    growth = Figure(
        f"The same, against {days // _SCALE:,} days",
        measured=f"{whole:.2f} s ({whole / tenth:.1f} ×)",
        baseline=f"{tenth:.2f} s",
        target=f"at most {_MOST_TIME_RATIO} ×",
        met=whole / tenth <= _MOST_TIME_RATIO,
    )
    return [rate, growth]


def _time(project: Project, workflow: str, days: int) -> float:
    """Returns the time from sending the request to the end of the backfill.

    It calls the CLI's API client directly, because a command's start-up time would make the ratio look better.
    """
    request = {"workflows": [workflow], "from": str(first_of(days)), "to": str(LAST_DAY)}
    sent = time.time()
    operation = project.succeeded(project.api.post("/backfills", request)["operation"], days)
    return datetime.fromisoformat(operation["ended"]).timestamp() - sent
