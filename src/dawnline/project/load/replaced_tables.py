"""Finds the tables that each run refills, and so the tasks that are only correct if they run together.

If a task replaces a whole table with one date's rows, the table holds the date that ran last. If a task appends to a
table that an earlier task has cleared, running it alone adds its rows twice.
"""

from collections.abc import Iterator
from typing import NamedTuple

from dawnline.model.definitions.task_graph import ancestors, topological_order
from dawnline.model.definitions.workflow import Workflow
from dawnline.project.load.task_lineage import Trace
from dawnline.sql.lineage.effects import FILES, How, TableEffect, TableRef
from dawnline.tasks.registry import has_lineage

_KEEPS_ROWS: set[How] = {"append", "merge"}


class WholeTable(NamedTuple):
    table: TableRef
    task: str
    statement: int
    """The index of the effect in its task."""
    is_passed_on: bool
    """The workflow fills another table from this table. If no other workflow reads it, it is a staging table.

    A file counts as passed on if the workflow reads it at all, or if a script writes it.
    """


class RefilledTable(NamedTuple):
    """A table that holds one date at a time, or that one task clears for another."""

    table: TableRef
    writers: frozenset[str]
    users: frozenset[str]
    """The tasks that need the rows that an earlier task has left in the table."""
    appenders: frozenset[str]
    """The `users` that would add their rows twice without the earlier task."""
    holds_one_date: bool
    is_passed_on: bool


def whole_tables(workflow: Workflow, trace: Trace) -> list[WholeTable]:
    """Returns the tables and files that hold only one date, and their copies. Skips names that contain the date."""
    found: list[WholeTable] = []
    for task in topological_order(workflow.tasks):
        spec = workflow.tasks[task]
        for index, effect in enumerate(() if spec.latest_only or spec.disabled else trace.get(task, ())):
            is_dated = effect.is_dated or any(each.table in effect.reads for each in found)
            for table, how in effect.writes if is_dated else ():
                if "$" in table.name or not (
                    how == "overwrite"
                    or (how == "append" and "empty" in _earlier_modes(workflow, trace, task, index, table))
                ):
                    continue
                readers = [each for effects in trace.values() for each in effects if table in each.reads]
                if table.connection == FILES:
                    is_passed_on = bool(readers) or not has_lineage(spec)
                else:
                    is_passed_on = any(_passes_on(each, table) for each in readers)
                found.append(WholeTable(table, task, index, is_passed_on))
    return found


def _passes_on(reader: TableEffect, table: TableRef) -> bool:
    """A table that is only counted or exported is a result, not a staging table."""
    return not reader.is_total and any(each != table and each.connection != FILES for each, _ in reader.writes)


def refilled_tables(workflow: Workflow, trace: Trace) -> list[RefilledTable]:
    trace = {task: effects for task, effects in trace.items() if not workflow.tasks[task].disabled}
    whole = {each.table: each for each in whole_tables(workflow, trace)}
    writers: dict[TableRef, set[str]] = {}
    appenders: dict[TableRef, set[str]] = {}
    for task, effects in trace.items():
        for index, effect in enumerate(effects):
            for table, how in effect.writes:
                writers.setdefault(table, set()).add(task)
                is_alone = how == "append" and _write_modes(effects[:index], table) <= _KEEPS_ROWS
                if is_alone and _earlier_modes(workflow, trace, task, index, table) - _KEEPS_ROWS:
                    appenders.setdefault(table, set()).add(task)
    return [
        RefilledTable(
            table,
            frozenset(tasks),
            frozenset(
                task
                for task, effects in trace.items()
                if _needs_rows(effects, table) and tasks & ancestors(workflow.tasks, task)
            ),
            frozenset(appenders.get(table, ())),
            holds_one_date=table in whole,
            is_passed_on=table in whole and whole[table].is_passed_on,
        )
        for table, tasks in writers.items()
        if table in whole or table in appenders
    ]


def _needs_rows(effects: list[TableEffect], table: TableRef) -> bool:
    """Whether a task reads a table or changes its rows, before it has replaced them all."""
    for effect in effects:
        hows = _write_modes([effect], table)
        if hows or table in effect.reads:
            return table in effect.reads or not hows & {"overwrite", "empty"}
    return False


def duplicating_writes(workflow: Workflow, trace: Trace) -> Iterator[tuple[str, int, TableRef]]:
    """Yields the task, the index and the table of each statement that would add duplicate rows in a rerun."""
    for task, effects in trace.items():
        for index, effect in enumerate(() if workflow.tasks[task].disabled else effects):
            for table, how in effect.writes:
                if how == "append" and _earlier_modes(workflow, trace, task, index, table) <= _KEEPS_ROWS:
                    yield task, index, table


def _earlier_modes(workflow: Workflow, trace: Trace, task: str, index: int, table: TableRef) -> set[How]:
    """Returns how a table is written before a statement, by the same task and by its upstream tasks."""
    earlier = [effect for each in ancestors(workflow.tasks, task) for effect in trace.get(each, ())]
    return _write_modes([*earlier, *trace[task][:index]], table)


def _write_modes(effects: list[TableEffect], table: TableRef) -> set[How]:
    return {write.how for effect in effects for write in effect.writes if write.table == table}
