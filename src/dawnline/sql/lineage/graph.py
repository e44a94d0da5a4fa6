"""Following rows from table to table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dawnline.sql.lineage.effects import Effect, Table


class Step(NamedTuple):
    """A task's part in one table's rows: it takes them from `source` to `target`, either of which may be none."""

    workflow: str
    task: str
    source: Table | None
    target: Table | None


def steps_of(workflow: str, task: str, effects: Iterable[Effect]) -> Iterator[Step]:
    for effect in effects:
        targets: list[Table | None] = [write.table for write in effect.writes]
        for target in targets or [None]:
            sources: list[Table | None] = [table for table in effect.reads if table != target]
            yield from (Step(workflow, task, source, target) for source in sources or [None] if source or target)


def follow(steps: Iterable[Step], start: Table, *, upstream: bool) -> list[tuple[int, Step]]:
    """The steps that lead to a table or from it, nearest first, each with its distance from 1."""

    def ends(step: Step) -> tuple[Table | None, Table | None]:
        return (step.target, step.source) if upstream else (step.source, step.target)

    by_table: dict[Table | None, list[Step]] = {}
    for step in dict.fromkeys(steps):
        by_table.setdefault(ends(step)[0], []).append(step)
    found: list[tuple[int, Step]] = []
    seen, tables, depth = {start}, [start], 1
    while tables:
        reached = [step for table in tables for step in _without_loose_ends(by_table.get(table, []))]
        found += ((depth, step) for step in reached)
        tables = list(dict.fromkeys(table for step in reached if (table := ends(step)[1]) and table not in seen))
        seen.update(tables)
        depth += 1
    return found


def _without_loose_ends(steps: list[Step]) -> list[Step]:
    """A task that moves a table's rows need not be listed again for clearing or counting them."""
    moving = {step[:2] for step in steps if step.source and step.target}
    return [step for step in steps if (step.source and step.target) or step[:2] not in moving]
