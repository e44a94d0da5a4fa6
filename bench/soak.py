"""Measures whether a server that is always busy grows over time."""

import time
from contextlib import suppress
from statistics import median

import psutil

from bench.figures import Figure
from bench.graphs import Workflow
from bench.project import BrokenRunError, Project, serving

_MINUTES = 20
_SAMPLE_SECONDS = 5
_WARM_MINUTES, _WINDOW_MINUTES = 4, 2
_READS = ("/workflows", "/runs", "/attempts", "/attention")
_MOST_GROWTH = {"memory, MiB": 1.1, "open files": 1.1, "threads": 1.1}

_TASKS: dict[str, dict[str, object]] = {
    "shell": {"shell": "echo $bizdate"},
    "sql": {"sql": "CREATE OR REPLACE TABLE beat AS SELECT '${bizdate}' AS day"},
    "failing": {"shell": "exit 1", "retry": 1, "allow_failure": True},
    **{f"noop_{number}": {"noop": True} for number in range(7)},
}


def _workflows() -> dict[str, Workflow]:
    """Each workflow except the first depends on the previous workflow."""
    names, schedule = list(_TASKS), {"interval": "1s", "from": "2026-01-01 00:00"}
    return {
        name: {"schedule": schedule, "wait_limit": "1m", "depends_on": names[:index][-1:], "tasks": {"t": _TASKS[name]}}
        for index, name in enumerate(names)
    }


def soak(_rounds: int) -> list[Figure]:
    with serving(_workflows()) as project:
        samples, begun = [], time.monotonic()
        while (minutes := (time.monotonic() - begun) / 60) < _MINUTES:
            for path in _READS:
                project.api.get(path)
            samples.append((minutes, _sizes(project)))
            time.sleep(_SAMPLE_SECONDS)
        done = sum(1 for _ in project.api.every("/instances", state="success"))
    if done < 0.98 * len(_TASKS) * _MINUTES * 60:
        raise BrokenRunError(f"only {done:,} instances succeeded")
    figures = []
    for index, (name, most) in enumerate(_MOST_GROWTH.items()):
        early, late = (
            median(sizes[index] for minute, sizes in samples if start <= minute < start + _WINDOW_MINUTES)
            for start in (_WARM_MINUTES, _MINUTES - _WINDOW_MINUTES)
        )
        workload = f"{_MINUTES} minutes and {done:,} instances, {name}"
        baseline = f"{early:.0f} after {_WARM_MINUTES} minutes"
        figures.append(Figure(workload, f"{late:.0f}", f"at most {most} ×", late <= most * early, baseline))
    return figures


def _sizes(project: Project) -> list[float]:
    """Measures the server and its runners, without their running tasks."""
    sizes = []
    for process in (project.server, *project.server.children()):
        with suppress(psutil.NoSuchProcess):
            sizes.append((process.memory_info().rss / 2**20, process.num_fds(), process.num_threads()))
    return [sum(column) for column in zip(*sizes, strict=True)]
