"""Searches a table that keeps growing, by conditions and sort orders that have no index.

Each index would slow down every task. So a search reads the table in chunks, in the order of time, and stops when its
page is full or its time is up. The result says where the search stopped, and the next request continues from there.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, Double, Table, cast, func, select, tuple_

from dawnline.model.fields import Text
from dawnline.store.schema.statements import read_at_once

CHUNK_ROWS = 10_000
"""The rows that one statement reads."""
SECONDS = 0.07
"""No new chunk is started after this time."""

_LAST = 1e18

Fragment = Annotated[Text, Field(max_length=200)]
Condition = ColumnElement[bool]
Place = tuple[Any, ...]
"""A row's values of the columns in `HistoryTable.order`."""


class Filter(BaseModel):
    """Fields that become SQL conditions. An API request inherits them, so their docstrings are shown to users."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class HistoryTable(NamedTuple):
    table: Table
    order: tuple[ColumnElement[Any], ...]
    """Numbers that are indexed, unique together, and rise with time."""
    time: ColumnElement[float]


@dataclass(frozen=True)
class HistorySearch:
    source: HistoryTable
    conditions: Sequence[Condition]
    since: float | None = None
    until: float | None = None
    """Limits on the `time` of the source, both included."""
    instances: Collection[int] | None = None
    """A few instances that are known to contain all matches."""
    sort: ColumnElement[Any] | None = None
    ascending: bool = False


class Hit(NamedTuple):
    rank: float | None
    """With a sort, the lowest rank comes first."""
    place: Place


class SearchResult(NamedTuple):
    hits: list[Hit]
    next: Place | None
    reached: float | None = None
    """The time of the row at `next`, if the search stopped for lack of time."""


def find(
    connection: Connection, search: HistorySearch, after: Place | None, limit: int, spent: float = 0
) -> SearchResult:
    """Returns the matches between `after` and `next`: all of them or, with a sort, the first `limit`.

    `spent` is the time that the request has taken already. At least one chunk is always read.
    """
    hits: list[Hit] = []
    deadline = time.monotonic() + SECONDS - spent
    for query, end in _chunks(connection, search, after):
        hits += (Hit(rank, tuple(place)) for *place, rank in read_at_once(connection, query.limit(limit)))
        if search.sort is not None:
            hits = sorted(hits, key=lambda hit: hit.rank or 0)[:limit]  # Stable, so the newer of two equals is first.
        elif len(hits) >= limit:
            return SearchResult(hits[:limit], hits[limit - 1].place)
        if end is not None and time.monotonic() >= deadline:
            return SearchResult(hits, tuple(end[1:]), end[0])
    return SearchResult(hits, None)


def _chunks(connection: Connection, search: HistorySearch, after: Place | None) -> Iterator[tuple[Any, Any]]:
    """Yields each chunk's query, with the time and position of its last row, or with None for the last chunk."""
    table, order, time_column = search.source
    forward = search.ascending and search.sort is None
    rank = cast(None, Double) if search.sort is None else _rank(search.sort, ascending=search.ascending)

    def directed(columns: Sequence[ColumnElement[Any]]) -> list[ColumnElement[Any]]:
        return [each if forward else each.desc() for each in columns]

    def beyond(columns: Sequence[ColumnElement[Any]], place: Place | None) -> list[Condition]:
        if place is None:
            return []
        return [tuple_(*columns) > tuple_(*place) if forward else tuple_(*columns) < tuple_(*place)]

    rank = rank.label("rank")
    matches = select(*order, rank).where(*_between(time_column + 0, search.since, search.until), *search.conditions)
    matches = matches if search.sort is None else matches.order_by(rank)
    if time_column is order[0]:
        since, until = _between(time_column, search.since, None), _between(time_column, None, search.until)
        near, far = (since, until) if forward else (until, since)
    else:
        near, far = [], []
    if search.instances is not None and _are_few(connection, table, search.instances):
        unindexed = [each + 0 for each in order]  # `+ 0` keeps the planner off the index of time.
        within = (table.c.instance_id.in_(search.instances), *beyond(unindexed, after))
        yield matches.where(*within).order_by(*directed(unindexed)), None
        return
    while True:
        # Given two limits on one side of an index, SQLite may seek by the wider.
        start = beyond(order, after) or near
        last = (
            select(time_column, *order).where(*start, *far).order_by(*directed(order)).offset(CHUNK_ROWS - 1).limit(1)
        )
        if (end := connection.execute(last).first()) is None:
            yield matches.where(*start, *far).order_by(*directed(order)), None
            return
        position, stop = tuple_(*order), tuple_(*(after := tuple(end[1:])))
        yield matches.where(*start, position <= stop if forward else position >= stop).order_by(*directed(order)), end


def _between(time_column: ColumnElement[float], since: float | None, until: float | None) -> list[Condition]:
    return ([] if since is None else [time_column >= since]) + ([] if until is None else [time_column <= until])


def _rank(value: ColumnElement[Any], *, ascending: bool) -> ColumnElement[Any]:
    """Rows without a value come last in both directions."""
    number = cast(value, Double)
    return func.coalesce(number if ascending else -number, _LAST, type_=Double)


def _are_few(connection: Connection, table: Table, instances: Collection[int]) -> bool:
    rows = select(table.c.instance_id).where(table.c.instance_id.in_(instances)).limit(CHUNK_ROWS + 1).subquery()
    return connection.execute(select(func.count()).select_from(rows)).scalar_one() <= CHUNK_ROWS
