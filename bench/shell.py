"""Measures shell tasks that each record the time, and compares them with `xargs` running the same commands."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.figures import Figure
from bench.graphs import DIAMOND, Graph, chain_of, daily, fan_of
from bench.project import BrokenRunError, postgresql, running, service, serving

_MARK = "date +%s%N >> $MARKS"
_WORKERS = 8
"""The server's default."""
_MOST_GAP_RATIO = 2.5
_LEAST_RATE_SHARE = 0.6


class _Run(NamedTuple):
    """Times are in seconds since the epoch."""

    start: float
    marks: list[float]


def chain(rounds: int) -> list[Figure]:
    ours, baseline = _compare(chain_of(200), _median_gap, rounds, width=1)
    figure = Figure(
        "Chain of 200 tasks, from one to the next",
        measured=f"{ours * 1000:.2f} ms ({ours / baseline:.2f} ×)",
        baseline=f"{baseline * 1000:.2f} ms",
        target=f"at most {_MOST_GAP_RATIO} ×",
        met=ours / baseline <= _MOST_GAP_RATIO,
    )
    return [figure]


def chain_on_postgresql(rounds: int) -> list[Figure]:
    with postgresql() as settings:
        return [_hop("with state in PostgreSQL", rounds, settings)]


def chain_through(broker: str, variable: str, rounds: int) -> list[Figure]:
    return [_hop(f"on a worker, through Celery and {broker}", rounds, {"DAWNLINE_BROKER_URL": service(variable)})]


def _hop(how: str, rounds: int, settings: Mapping[str, str]) -> Figure:
    ours, baseline = _compare(chain_of(200), _median_gap, rounds, width=1, settings=settings)
    measured = f"{ours * 1000:.1f} ms ({ours / baseline:.1f} ×)"
    return Figure(f"Chain of 200 tasks {how}", measured, baseline=f"{baseline * 1000:.2f} ms")


def fan(rounds: int) -> list[Figure]:
    return [_throughput("Fan of 1,000 tasks", *_compare(fan_of(1000), _rate, rounds, width=_WORKERS))]


def diamond(rounds: int) -> list[Figure]:
    return [_throughput("5-task diamond × 200 days", *_compare(DIAMOND, _rate, rounds, width=_WORKERS, days=200))]


def _throughput(workload: str, ours: float, baseline: float) -> Figure:
    return Figure(
        workload,
        measured=f"{ours:,.0f} tasks/s ({ours / baseline:.1%})",
        baseline=f"{baseline:,.0f} tasks/s",
        target=f"at least {_LEAST_RATE_SHARE:.0%}",
        met=ours / baseline >= _LEAST_RATE_SHARE,
    )


def _median_gap(run: _Run) -> float:
    return median(later - earlier for earlier, later in pairwise(run.marks))


def _rate(run: _Run) -> float:
    return len(run.marks) / (run.marks[-1] - run.start)


def _compare(
    graph: Graph,
    score: Callable[[_Run], float],
    rounds: int,
    *,
    width: int,
    days: int = 1,
    settings: Mapping[str, str] = {},
) -> tuple[float, float]:
    """Returns the median scores of Dawnline and `xargs`. They alternate, so that a change in load affects both."""
    tasks = len(graph) * days
    queue = {"queue": "default"} if "DAWNLINE_BROKER_URL" in settings else {}
    workflows = {f"round_{number}": daily(graph, shell=_MARK, **queue) for number in range(rounds)}
    ours, baseline = [], []
    with serving(workflows, settings) as project, running(project.root, settings, "worker") if queue else nullcontext():
        for name in workflows:
            baseline.append(score(_xargs(project.marks, tasks, width)))
            operation = project.backfill(name, days, "--parallel", str(width))
            accepted = datetime.fromisoformat(operation["created"]).timestamp()
            ours.append(score(_Run(accepted, _take_marks(project.marks, tasks))))
    return median(ours), median(baseline)


def _xargs(marks: Path, tasks: int, width: int) -> _Run:
    command = ["xargs", f"-P{width}", "-n1", "bash", "-c", _MARK]
    start = time.time()
    subprocess.run(command, input=b"task\n" * tasks, env={**os.environ, "MARKS": str(marks)}, check=True)
    return _Run(start, _take_marks(marks, tasks))


def _take_marks(path: Path, tasks: int) -> list[float]:
    """Returns the recorded times in order, and empties the file for the next run."""
    marks = sorted(int(line) / 1e9 for line in path.read_text().splitlines())
    path.write_text("")
    if len(marks) != tasks:
        raise BrokenRunError(f"{tasks:,} tasks left {len(marks):,} marks")
    return marks
