"""Measures the CPU and memory of a server and its runners while many workflows are online and none is due."""

import time

from bench.figures import Figure
from bench.graphs import DIAMOND, Workflow, daily, fan_of
from bench.project import BrokenRunError, Project, serving

WORKFLOWS = 1000
QUERY = "query"

_SETTLE_SECONDS = 12
"""Long enough for the SQL runner to exit."""
_WATCH_SECONDS = 20
_MOST_MIB = 200
_MOST_CPU_SHARE = 0.01


def many_workflows(count: int) -> dict[str, Workflow]:
    """`QUERY` has one SQL task. The others have five shell tasks each, and no two have the same script."""
    diamonds = {f"diamond_{number}": daily(DIAMOND, shell=f"echo {number}") for number in range(count - 1)}
    return {QUERY: daily(fan_of(1), sql="CREATE OR REPLACE TABLE answer AS SELECT 42 AS value"), **diamonds}


def idle_server(_rounds: int) -> list[Figure]:
    """Runs only one round, because it is slow and other load hardly changes the result."""
    with serving(many_workflows(WORKFLOWS)) as project:
        applied = _memory(project, "after `apply`")
        project.backfill(QUERY, 1)
        figures = [applied, _memory(project, "after one SQL task"), _processor(project)]
        if (online := sum(each["state"] == "online" for each in project.api.every("/workflows", 500))) != WORKFLOWS:
            raise BrokenRunError(f"{online:,} workflows are online, not {WORKFLOWS:,}")
    return figures


def _memory(project: Project, when: str) -> Figure:
    time.sleep(_SETTLE_SECONDS)
    sizes = [process.memory_info().rss / 2**20 for process in project.processes()]
    return Figure(
        f"Idle with {WORKFLOWS:,} workflows, memory {when}",
        measured=f"{sum(sizes):.0f} MiB (server {sizes[0]:.0f}, runners {sum(sizes[1:]):.0f})",
        target=f"under {_MOST_MIB} MiB",
        met=sum(sizes) < _MOST_MIB,
    )


def _processor(project: Project) -> Figure:
    before = _processor_seconds(project)
    time.sleep(_WATCH_SECONDS)
    share = (_processor_seconds(project) - before) / _WATCH_SECONDS
    return Figure(
        f"Idle with {WORKFLOWS:,} workflows, CPU over {_WATCH_SECONDS} s",
        measured=f"{share:.2%} of a core",
        target=f"under {_MOST_CPU_SHARE:.0%}",
        met=share < _MOST_CPU_SHARE,
    )


def _processor_seconds(project: Project) -> float:
    """Includes the runners that have exited, whose time is counted in their parent's `children_*` fields."""
    times = [process.cpu_times() for process in project.processes()]
    return sum(each.user + each.system + each.children_user + each.children_system for each in times)
