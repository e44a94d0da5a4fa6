"""`wait`: polls for a file, a query's result or a command's success. Between polls the task holds no worker."""

import glob
import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from dawnline.connectors.base.stage import Done, Stage
from dawnline.core.state.workflows import Polling
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Model, Seconds, Text, local_path
from dawnline.model.jobs import RoutineJob
from dawnline.tasks.base import Context, ExcelForm, Prepared, Scope, Settings, SqlOn, TaskDisplay, TaskType, Use
from dawnline.tasks.common.context import reading_job
from dawnline.tasks.shell import Shell

_FALSE = (None, False, 0, "", "0", "f", "false")


class WaitCondition(Model):
    file: Text | None = Field(default=None, min_length=1)
    """A file, folder or `*` pattern, relative to the space's `workdir`. It must exist, and have stopped changing."""
    query: Text | None = Field(default=None, min_length=1)
    """A query that must return a row whose first cell is not 0, false or NULL."""
    command: Text | None = Field(default=None, min_length=1)
    """A shell command that must exit with 0."""
    every: Seconds = Field(default=10.0, ge=0.1)
    """The time between polls. The task's `timeout` limits the whole wait, by default to a day."""
    stable: Seconds | None = Field(default=None, ge=0)
    """How long a file must stay unchanged; by default from one poll to the next. With 0, the file only has to exist."""

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if [self.file, self.query, self.command].count(None) != 2:
            raise InputError(Message("tasks.wait_for_one"))
        if self.stable is not None and self.file is None:
            raise InputError(Message("tasks.stable_without_file"))
        return self


class WaitSettings(Settings):
    wait: WaitCondition
    """The file, query or command to wait for."""

    @property
    def needs_connection(self) -> bool:
        return self.wait.query is not None


@dataclass(frozen=True, slots=True)
class _ForFile:
    written: str
    stable: float

    def render(self, context: Context) -> str:
        return context.from_workdir(context.fill_text(self.written))

    def job(self, context: Context) -> RoutineJob:
        local_path(context.fill_text(self.written))
        # Only a star in the written text is a wildcard, not a star in a value or in the working directory.
        first, *rest = map(context.fill_text, self.written.split("*"))
        pieces = [context.from_workdir(first), *rest]
        arguments = {"path": "*".join(pieces), "pattern": "*".join(map(glob.escape, pieces)), "stable": self.stable}
        return reading_job(context.routine_job(look_for_file, arguments | {"memo": context.memo}))


@dataclass(frozen=True, slots=True)
class _ForQuery:
    connection: str
    query: str

    def render(self, context: Context) -> str:
        return context.fill_sql(self.query, context.dialect(self.connection))

    def job(self, context: Context) -> RoutineJob:
        arguments = {"connection": self.connection, "sql": self.render(context)}
        return reading_job(context.routine_job(try_query, arguments, [self.connection]))


def look_for_file(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """The poll state is a hash of the files' sizes and times, and the time when that hash was first seen."""
    path, now = arguments["path"], time.time()
    matches = [Path(each) for each in sorted(glob.glob(arguments["pattern"]))]  # noqa: PTH207 - it is absolute
    try:
        files = {each: each.stat() for match in matches for each in (match, *sorted(match.rglob("*")))}
    except FileNotFoundError:  # A broken link, or a file that was renamed just now.
        files = {}
    if not files:
        return _not_yet(stage, f"{path} does not exist")
    state = hashlib.sha256(repr([(each, stat.st_size, stat.st_mtime_ns) for each, stat in files.items()]).encode())
    before, _, since = arguments["memo"].partition(" ")
    since = since if before == state.hexdigest() else repr(now)
    size = sum(stat.st_size for stat in files.values())
    if now - float(since) < arguments["stable"]:
        return _not_yet(stage, f"{path} has {size:,} bytes, and may still be growing", f"{state.hexdigest()} {since}")
    stage.log(f"{path} is there, with {size:,} bytes.")
    return Done()


def try_query(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """An error means "not yet", because the task may be waiting for the table to be created."""
    try:
        rows = stage.query(arguments["connection"], arguments["sql"], 1)["rows"]
    except InputError as error:
        return _not_yet(stage, str(error))
    if not rows or rows[0][0] in _FALSE:
        return _not_yet(stage, f"the query gave {repr(rows[0][0]) if rows else 'no row'}")
    stage.log("The query has succeeded.")
    return Done()


def _not_yet(stage: Stage, reason: str, poll_state: str = "") -> Done:
    stage.log(f"Not yet: {reason}")
    return Done(not_yet=reason, memo=poll_state)


class Wait(TaskType):
    name = "wait"
    settings = WaitSettings
    display = TaskDisplay(label={"en": "Wait", "zh": "等待"}, icon="clock", initial={})
    excel = ExcelForm(example_setting="wait.file")
    only_reads = True
    awaits_event = True
    needs_connection = True

    def prepare(self, task: Task) -> Prepared:
        wanted = WaitSettings.model_validate(task.settings).wait
        if wanted.file is not None:
            return _ForFile(wanted.file, wanted.every / 2 if wanted.stable is None else wanted.stable)
        if wanted.query is not None:
            return _ForQuery(task.sql_connection, wanted.query)
        return Shell().prepare(task.model_copy(update={"settings": {Shell.name: wanted.command}}))

    def polling(self, task: Task) -> Polling:
        wanted = WaitSettings.model_validate(task.settings).wait
        return Polling(wanted.every, until_success=wanted.command is not None)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        wanted = WaitSettings.model_validate(task.settings).wait
        yield from scope.check_text((self.name, "file"), wanted.file)
        yield from scope.check_local_path((self.name, "file"), wanted.file)
        yield from scope.check_script((self.name, "command"), wanted.command)
        yield from scope.check_shell((self.name, "command"), wanted.command)
        if wanted.query is not None:
            yield from scope.check_sql((self.name, "query"), wanted.query, scope.dialect(task.sql_connection))
        if task.own_outputs and wanted.command is None:
            yield Diagnostic(("outputs",), Message("tasks.wait_has_no_outputs"))

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        wanted = WaitSettings.model_validate(task.settings).wait
        if wanted.query is not None:
            yield SqlOn(task.sql_connection)
        else:
            yield Message("tasks.runs_command" if wanted.file is None else "tasks.looks_for_file")
