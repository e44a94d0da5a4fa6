"""The shapes of the workflows that are measured."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta

Graph = Mapping[str, Sequence[str]]
"""Maps each task to its upstream tasks."""
Workflow = Mapping[str, object]

LAST_DAY = date(2025, 12, 31)

DIAMOND: Graph = {"top": [], "left": ["top"], "middle": ["top"], "right": ["top"], "end": ["left", "middle", "right"]}


def chain_of(length: int) -> Graph:
    return {f"t{number}": [f"t{number - 1}"] if number else [] for number in range(length)}


def fan_of(width: int) -> Graph:
    return {f"t{number}": [] for number in range(width)}


def daily(graph: Graph, minutes_later: int = 0, /, **task: object) -> Workflow:
    """Returns a workflow whose timer is on. Its next slot is half a day away, so nothing fires during a measurement."""
    return {
        "schedule": f"daily {datetime.now(UTC) + timedelta(hours=12, minutes=minutes_later):%H:%M}",
        "tasks": {name: {**task, "after": list(after)} for name, after in graph.items()},
    }


def first_of(days: int) -> date:
    """Returns the first day of a range that has `days` days and ends on `LAST_DAY`."""
    return LAST_DAY - timedelta(days=days - 1)
