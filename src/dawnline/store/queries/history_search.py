"""Searching a table that grows without end, by conditions and in orders for which the engine keeps no index.

Each index would cost every task time. So a search reads the table in stretches, in the order of time, and stops when
its page is full or its time is up. It then says where it stopped, and the next request goes on from there.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, Double, Table, cast, func, select, tuple_

from dawnline.model.fields import Text
from dawnline.store.schema.statements import read_at_once

STRETCH = 10_000
"""The rows that one statement reads."""
SECONDS = 0.07
"""No further stretch is begun after these."""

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
    """Of the source's time, both included."""
    instances: Collection[int] | None = None
    """A few that are known to hold all that matches."""
    sort: ColumnElement[Any] | None = None
    ascending: bool = False


class Hit(NamedTuple):
    rank: float | None
    """With a sort, the lowest comes first."""
    place: Place


class SearchResult(NamedTuple):
    hits: list[Hit]
    next: Place | None
    reached: float | None = None
    """The time of the row at `next`, if the search stopped for lack of time."""


def find(
    connection: Connection, search: HistorySearch, after: Place | None, limit: int, spent: float = 0
) -> SearchResult:
    """With a sort, the hits are the first of those between `after` and `next`. Without, they are all of those.

    `spent` is the time that the request has taken already. One stretch is read whatever it is.
    """
    hits: list[Hit] = []
    deadline = time.monotonic() + SECONDS - spent
    for query, end in _stretches(connection, search, after):
        hits += (Hit(rank, tuple(place)) for *place, rank in read_at_once(connection, query.limit(limit)))
        if search.sort is not None:
            hits = sorted(hits, key=lambda hit: hit.rank or 0)[:limit]  # Stable, so the newer of two equals is first.
        elif len(hits) >= limit:
            return SearchResult(hits[:limit], hits[limit - 1].place)
        if end is not None and time.monotonic() >= deadline:
            return SearchResult(hits, tuple(end[1:]), end[0])
    return SearchResult(hits, None)


def _stretches(connection: Connection, search: HistorySearch, after: Place | None) -> Iterator[tuple[Any, Any]]:
    """The query of each, with the time and place of its last row, or None for the last stretch."""
    table, order, moment = search.source
    forward = search.ascending and search.sort is None
    rank = cast(None, Double) if search.sort is None else _rank(search.sort, ascending=search.ascending)

    def directed(columns: Sequence[ColumnElement[Any]]) -> list[ColumnElement[Any]]:
        return [each if forward else each.desc() for each in columns]

    def beyond(columns: Sequence[ColumnElement[Any]], place: Place | None) -> list[Condition]:
        if place is None:
            return []
        return [tuple_(*columns) > tuple_(*place) if forward else tuple_(*columns) < tuple_(*place)]

    rank = rank.label("rank")
    matches = select(*order, rank).where(*_between(moment + 0, search.since, search.until), *search.conditions)
    matches = matches if search.sort is None else matches.order_by(rank)
    if moment is order[0]:
        since, until = _between(moment, search.since, None), _between(moment, None, search.until)
        near, far = (since, until) if forward else (until, since)
    else:
        near, far = [], []
    if search.instances is not None and _are_few(connection, table, search.instances):
        apart = [each + 0 for each in order]  # The sums keep the planner off the index of time.
        within = (table.c.instance_id.in_(search.instances), *beyond(apart, after))
        yield matches.where(*within).order_by(*directed(apart)), None
        return
    while True:
        # Given two limits on one side of an index, SQLite may seek by the wider.
        start = beyond(order, after) or near
        last = select(moment, *order).where(*start, *far).order_by(*directed(order)).offset(STRETCH - 1).limit(1)
        if (end := connection.execute(last).first()) is None:
            yield matches.where(*start, *far).order_by(*directed(order)), None
            return
        position, stop = tuple_(*order), tuple_(*(after := tuple(end[1:])))
        yield matches.where(*start, position <= stop if forward else position >= stop).order_by(*directed(order)), end


def _between(moment: ColumnElement[float], since: float | None, until: float | None) -> list[Condition]:
    return ([] if since is None else [moment >= since]) + ([] if until is None else [moment <= until])


def _rank(value: ColumnElement[Any], *, ascending: bool) -> ColumnElement[Any]:
    """What has no value is last either way."""
    number = cast(value, Double)
    return func.coalesce(number if ascending else -number, _LAST, type_=Double)


def _are_few(connection: Connection, table: Table, instances: Collection[int]) -> bool:
    rows = select(table.c.instance_id).where(table.c.instance_id.in_(instances)).limit(STRETCH + 1).subquery()
    return connection.execute(select(func.count()).select_from(rows)).scalar_one() <= STRETCH
