"""Following rows from table to table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dawnline.sql.lineage.effects import TableEffect, TableRef


class LineageEdge(NamedTuple):
    """A task's part in one table's rows: it takes them from `source` to `target`, either of which may be none."""

    workflow: str
    task: str
    source: TableRef | None
    target: TableRef | None


def steps_of(workflow: str, task: str, effects: Iterable[TableEffect]) -> Iterator[LineageEdge]:
    for effect in effects:
        targets: list[TableRef | None] = [write.table for write in effect.writes]
        for target in targets or [None]:
            sources: list[TableRef | None] = [table for table in effect.reads if table != target]
            yield from (LineageEdge(workflow, task, source, target) for source in sources or [None] if source or target)


def follow(steps: Iterable[LineageEdge], start: TableRef, *, upstream: bool) -> list[tuple[int, LineageEdge]]:
    """The steps that lead to a table or from it, nearest first, each with its distance from 1."""

    def ends(step: LineageEdge) -> tuple[TableRef | None, TableRef | None]:
        return (step.target, step.source) if upstream else (step.source, step.target)

    by_table: dict[TableRef | None, list[LineageEdge]] = {}
    for step in dict.fromkeys(steps):
        by_table.setdefault(ends(step)[0], []).append(step)
    found: list[tuple[int, LineageEdge]] = []
    seen, tables, depth = {start}, [start], 1
    while tables:
        reached = [step for table in tables for step in _without_loose_ends(by_table.get(table, []))]
        found += ((depth, step) for step in reached)
        tables = list(dict.fromkeys(table for step in reached if (table := ends(step)[1]) and table not in seen))
        seen.update(tables)
        depth += 1
    return found


def _without_loose_ends(steps: list[LineageEdge]) -> list[LineageEdge]:
    """A task that moves a table's rows need not be listed again for clearing or counting them."""
    moving = {step[:2] for step in steps if step.source and step.target}
    return [step for step in steps if (step.source and step.target) or step[:2] not in moving]
