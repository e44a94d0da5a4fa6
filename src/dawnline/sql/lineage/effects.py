"""The effects of tasks on tables, and the lineage between tables. It is plain data, so the parse cache can store it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from dawnline.messages import Message
from dawnline.model.fields import Keys

FILES = ""
"""Stands for the connection of a file that a sync reads or writes."""

How = Literal["append", "merge", "replace", "overwrite", "delete", "empty"]
"""`append` adds rows, and adds them again on a rerun. `merge` depends on the existing rows. `replace` replaces some
rows, and `overwrite` replaces all. `delete` only removes some rows, and `empty` removes all."""

_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|((?:\$\{[^}]*\}|\$\[[^]]*\]|\[DYNAMIC_PARAMS\.\w+\]|[^."`])+)')


class TableRef(NamedTuple):
    connection: str
    name: str
    """In the form that `table_name` returns."""

    def __str__(self) -> str:
        return Message("plans.the_file" if self.connection == FILES else "plans.the_table", name=self.name)


class Write(NamedTuple):
    table: TableRef
    how: How

    @property
    def fills(self) -> bool:
        return self.how not in ("delete", "empty")


class TableEffect(NamedTuple):
    """The effect of one statement, or of one load."""

    reads: Sequence[TableRef] = ()
    writes: Sequence[Write] = ()
    keys: Keys = ()
    """The YAML keys of the statement's text, within its task."""
    offset: int | None = None
    """The statement's offset in that text."""
    is_dated: bool = False
    """The task's result depends on the business date."""
    is_unknown: bool = False
    """The statement could not be parsed."""
    is_total: bool = False
    """The statement aggregates everything that it reads to one row, as `count(*)` does."""


def table_name(parts: Sequence[str], default_schema: str) -> str:
    """Returns a table's standard name: in lower case, without its catalog, and without the default schema."""
    *schema, name = (part if "$" in part else part.lower() for part in parts[-2:])
    return name if schema in ([], [default_schema.lower()]) else f"{schema[0]}.{name}"


def name_parts(written: str) -> list[str]:
    """Splits a SQL name into its parts. A dot inside a placeholder does not split it."""
    parts = ["".join(groups).replace('""', '"').strip() for groups in _PART.findall(written)]
    return [part for part in parts if part] or [written]


class LineageEdge(NamedTuple):
    """A task moves rows from `source` to `target`. One end is None if the task only reads or only writes."""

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
    """Drops a task's edges that have only one end, such as a count, if the task also has an edge with both ends."""
    moving = {edge[:2] for edge in edges if edge.source and edge.target}
    return [edge for edge in edges if (edge.source and edge.target) or edge[:2] not in moving]
