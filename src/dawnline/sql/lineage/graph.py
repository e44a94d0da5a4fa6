"""Follows lineage from table to table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dawnline.sql.lineage.effects import TableEffect, TableRef


class LineageEdge(NamedTuple):
    """A task moves rows from `source` to `target`. A task that only reads or only writes has None for the other."""

    workflow: str
    task: str
    source: TableRef | None
    target: TableRef | None


def edges_of(workflow: str, task: str, effects: Iterable[TableEffect]) -> Iterator[LineageEdge]:
    for effect in effects:
        targets: list[TableRef | None] = [write.table for write in effect.writes]
        for target in targets or [None]:
            sources: list[TableRef | None] = [table for table in effect.reads if table != target]
            yield from (LineageEdge(workflow, task, source, target) for source in sources or [None] if source or target)


def follow(edges: Iterable[LineageEdge], start: TableRef, *, upstream: bool) -> list[tuple[int, LineageEdge]]:
    """Returns the edges upstream or downstream of a table, nearest first. Each has its distance, starting at 1."""

    def ends(edge: LineageEdge) -> tuple[TableRef | None, TableRef | None]:
        return (edge.target, edge.source) if upstream else (edge.source, edge.target)

    by_table: dict[TableRef | None, list[LineageEdge]] = {}
    for edge in dict.fromkeys(edges):
        by_table.setdefault(ends(edge)[0], []).append(edge)
    found: list[tuple[int, LineageEdge]] = []
    seen, tables, depth = {start}, [start], 1
    while tables:
        reached = [edge for table in tables for edge in _without_partial_edges(by_table.get(table, []))]
        found += ((depth, edge) for edge in reached)
        tables = list(dict.fromkeys(table for edge in reached if (table := ends(edge)[1]) and table not in seen))
        seen.update(tables)
        depth += 1
    return found


def _without_partial_edges(edges: list[LineageEdge]) -> list[LineageEdge]:
    """A task that moves a table's rows need not be listed again for clearing or counting them."""
    moving = {edge[:2] for edge in edges if edge.source and edge.target}
    return [edge for edge in edges if (edge.source and edge.target) or edge[:2] not in moving]
