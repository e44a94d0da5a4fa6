"""Measures the API calls of the console's list pages, on a server that has a large history."""

import time
from statistics import quantiles
from typing import Any

from bench.figures import Figure
from bench.project import Project

_CALLS_EACH = 20
_MOST_MS = 200
_SLOWEST_SHOWN = 3


def _calls(workflow: str, date: str) -> list[tuple[str, dict[str, Any]]]:
    """Includes searches that find nothing, because those read the most rows."""
    one, page = {"workflow": workflow}, {"limit": 50, "with_latest": True}
    return [
        ("/workflows", page),
        *(("/workflows", page | each) for each in ({"search": "none", "search_tasks": True}, {"mine": True})),
        *(("/workflows", page | each) for each in ({"changed_today": True}, {"type": "sql"}, {"frozen": True})),
        ("/workflows/facets", {}),
        *((f"/workflows/{each}", one) for each in ("detail", "grid")),
        *((each, one) for each in ("/schedule", "/events", "/versions", "/reports/tasks")),
        ("/instance/overview", one | {"date": date}),
        ("/graph", {"date": date}),
        ("/graph", one | {"up": 6, "down": 6, "date": date}),
        *(("/runs", each) for each in ({}, {"counts": True}, {"state": "failed"}, {"sort": "duration"}, one)),
        *(("/attempts", each) for each in ({}, {"state": "failed"}, {"error": "none"}, {"sort": "duration"})),
        *((each, {}) for each in ("/operations", "/audit", "/workers")),
        ("/attention", {"limit": 8}),
        ("/reports/totals", {}),
        ("/reports/results", {"latest": True}),
        ("/reports/calendar", {"days": 35}),
        *((each, {"space": "default"}) for each in ("/alerts", "/datasets", "/transforms")),
    ]


def measure(project: Project, database: str, workflow: str, date: str) -> list[Figure]:
    """Measures the 95th percentile of each call, and reports the slowest calls."""
    found = []
    for path, query in _calls(workflow, date):
        times = []
        for _ in range(_CALLS_EACH):
            begun = time.perf_counter()
            project.api.get(path, **query)
            times.append((time.perf_counter() - begun) * 1000)
        found.append((quantiles(times, n=20, method="inclusive")[-1], f"{path} {' '.join(query)}".strip()))
    found.sort(reverse=True)
    shown = [each for place, each in enumerate(found) if place < _SLOWEST_SHOWN or each[0] >= _MOST_MS]
    title = f"{database}: of the console's {len(found)} list calls, at the 95th percentile"
    return [Figure(f"{title}, `{call}`", f"{ms:.0f} ms", f"under {_MOST_MS} ms", ms < _MOST_MS) for ms, call in shown]
