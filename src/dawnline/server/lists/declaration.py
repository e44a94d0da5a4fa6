"""The type of a list's declaration, and the cell formats that several tables share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from dawnline.model.dates.parsing import format_duration

Query = TypeVar("Query")
Row = TypeVar("Row")

Columns = Sequence[tuple[str, Callable[[Row], object]]]
"""The title of each column, and the function that gives its cell.

A row comes from JSON. It has the fields of its type but not the methods, and its dates and enums are strings.
"""


@dataclass(frozen=True)
class ListRoute(Generic[Query, Row]):
    """A list's route, query type, row type and table. `Query` is None if the route takes no parameters."""

    path: str
    operation_id: str
    description: str
    columns: Columns[Row]
    page_size: int | None = None
    """How many rows to ask for in one request. None if the route returns all rows at once."""
    method: Literal["GET", "POST"] = "GET"


class NameInSpace(NamedTuple):
    """A cell with the name of a workflow or stream. The table leaves out the space if it is the project's."""

    space: str
    name: str


def short_time(time: str | None) -> str:
    return time[:19].replace("T", " ") if time else ""


def elapsed(started: str | None, ended: str | None) -> str:
    if not (started and ended):
        return ""
    seconds = (datetime.fromisoformat(ended) - datetime.fromisoformat(started)).total_seconds()
    return format_duration(round(seconds, 3 if seconds < 1 else 0))


def state_counts(counts: Mapping[Any, int]) -> str:
    """For example "3 success, 1 not run"."""
    return ", ".join(f"{number:,} {state.replace('_', ' ')}" for state, number in counts.items())


def join_notes(*notes: object) -> str:
    """Joins the notes, and skips those that are empty, None or False."""
    return "; ".join(str(note) for note in notes if note)
