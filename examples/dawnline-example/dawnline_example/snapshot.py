"""`snapshot`: keeps a copy of a table for each business date, in a history table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from dawnline.tasks.base import (
    Context,
    Done,
    Job,
    LineageScope,
    Settings,
    SqlOn,
    Stage,
    TableEffect,
    Task,
    TaskDisplay,
    TaskType,
    Write,
)

TableName = Annotated[str, Field(pattern=r"^\w+(\.\w+)?$")]


class SnapshotSettings(Settings):
    snapshot: TableName
    """The table to copy."""
    into: TableName
    """The history table. It is created if it is missing, with the extra column snapshot_date."""


@dataclass(frozen=True)
class PreparedSnapshot:
    connection: str
    settings: SnapshotSettings

    def render(self, context: Context) -> str:
        history, date = self.settings.into, context.slot.bizdate
        rows = f"SELECT '{date}' AS snapshot_date, t.* FROM {self.settings.snapshot} t"
        return (
            f"CREATE TABLE IF NOT EXISTS {history} AS {rows} WHERE 1 = 0;\n"
            f"DELETE FROM {history} WHERE snapshot_date = '{date}';\n"
            f"INSERT INTO {history} {rows};"
        )

    def job(self, context: Context) -> Job:
        arguments = {"connection": self.connection, "sql": self.render(context)}
        return context.routine_job(take_snapshot, arguments, [self.connection])


def take_snapshot(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """Runs in a runner process, not in the server."""
    stage.query(arguments["connection"], arguments["sql"], 1)
    stage.log("The snapshot is stored.")
    return Done()


class Snapshot(TaskType):
    name = "snapshot"
    settings = SnapshotSettings
    display = TaskDisplay(label={"en": "Snapshot", "zh": "每日快照"}, icon="clock", language="sql")
    needs_connection = True

    def prepare(self, task: Task) -> PreparedSnapshot:
        return PreparedSnapshot(task.sql_connection, SnapshotSettings.model_validate(task.settings))

    def lineage(self, task: Task, scope: LineageScope) -> Iterator[TableEffect]:
        settings = self.prepare(task).settings
        source, history = (scope.table(task.sql_connection, name) for name in (settings.snapshot, settings.into))
        # "replace" says that a rerun replaces the rows of its own date, so the task is safe to repeat.
        yield TableEffect(reads=[source], writes=[Write(history, "replace")], is_dated=True)

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        yield SqlOn(task.sql_connection)
