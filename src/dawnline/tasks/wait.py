"""`wait`: looks for a file, or tries a query or a command, again and again. Between looks it holds no worker."""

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
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Model, Seconds, Text, local_path
from dawnline.model.jobs import RoutineJob
from dawnline.model.params.script_binding import environment, fill_argument
from dawnline.tasks.base import Context, Prepared, Scope, Settings, TaskType, Use
from dawnline.tasks.common.process import check_argument, check_local_path, check_script, check_shell, from_workdir
from dawnline.tasks.common.routines import routine_job
from dawnline.tasks.common.templates import check_sql, fill_sql
from dawnline.tasks.shell.task import Shell

_FALSE = (None, False, 0, "", "0", "f", "false")


class WaitCondition(Model):
    file: Text | None = Field(default=None, min_length=1)
    """A file, folder or pattern with `*`, from the space's `workdir`. It must exist, and have stopped changing."""
    query: Text | None = Field(default=None, min_length=1)
    """SQL that must give a row whose first cell is not 0, false or NULL."""
    command: Text | None = Field(default=None, min_length=1)
    """Shell that must exit with 0."""
    every: Seconds = Field(default=10.0, ge=0.1)
    """The time between looks. The task's `timeout` limits the whole wait, by default to a day."""
    stable: Seconds | None = Field(default=None, ge=0)
    """How long a file must stay as it is; by default from one look to the next. With 0, that it exists is enough."""

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if [self.file, self.query, self.command].count(None) != 2:
            raise InputError('it waits for one thing; give "file", "query" or "command"')
        if self.stable is not None and self.file is None:
            raise InputError('"stable" is for a "file"; remove it')
        return self


class WaitSettings(Settings):
    wait: WaitCondition
    """What to wait for."""

    @property
    def needs_connection(self) -> bool:
        return self.wait.query is not None


@dataclass(frozen=True, slots=True)
class _ForFile:
    written: str
    stable: float

    def render(self, context: Context) -> str:
        return from_workdir(context, self._filled(self.written, context))

    def job(self, context: Context) -> RoutineJob:
        local_path(self._filled(self.written, context))
        # Only a star that was written is a pattern, and none in a value or in the folder's name.
        first, *rest = self.written.split("*")
        pieces = [from_workdir(context, self._filled(first, context)), *(self._filled(each, context) for each in rest)]
        arguments = {"path": "*".join(pieces), "pattern": "*".join(map(glob.escape, pieces)), "stable": self.stable}
        return routine_job(f"{__name__}:look_for_file", arguments | {"memo": context.memo}, context)

    @staticmethod
    def _filled(text: str, context: Context) -> str:
        return fill_argument(text, environment(context.values, context.slot, context.now), context.slot, context.now)


@dataclass(frozen=True, slots=True)
class _ForQuery:
    connection: str
    query: str

    def render(self, context: Context) -> str:
        return fill_sql(self.query, context.dialect(self.connection), context)

    def job(self, context: Context) -> RoutineJob:
        arguments = {"connection": self.connection, "sql": self.render(context)}
        return routine_job(f"{__name__}:try_query", arguments, context, [self.connection])


def look_for_file(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """The memo has what the files were like, and since when."""
    path, now = arguments["path"], time.time()
    matches = [Path(each) for each in sorted(glob.glob(arguments["pattern"]))]  # noqa: PTH207 - it is absolute
    try:
        files = {each: each.stat() for match in matches for each in (match, *sorted(match.rglob("*")))}
    except FileNotFoundError:  # A broken link, or one that was renamed just now.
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
    """An error counts as not yet, since the table may be what is awaited."""
    try:
        rows = stage.query(arguments["connection"], arguments["sql"], 1)["rows"]
    except InputError as error:
        return _not_yet(stage, str(error))
    if not rows or rows[0][0] in _FALSE:
        return _not_yet(stage, f"the query gave {repr(rows[0][0]) if rows else 'no row'}")
    stage.log("The query has succeeded.")
    return Done()


def _not_yet(stage: Stage, reason: str, memo: str = "") -> Done:
    stage.log(f"Not yet: {reason}")
    return Done(not_yet=reason, memo=memo)


class Wait(TaskType):
    name = "wait"
    only_reads = True
    settings = WaitSettings
    needs_connection = True

    def prepare(self, task: Task) -> Prepared:
        wanted = WaitSettings.model_validate(task.settings).wait
        if wanted.file is not None:
            return _ForFile(wanted.file, wanted.every / 2 if wanted.stable is None else wanted.stable)
        if wanted.query is not None:
            return _ForQuery(task.connection or WAREHOUSE, wanted.query)
        return Shell().prepare(task.model_copy(update={"settings": {Shell.name: wanted.command}}))

    def polling(self, task: Task) -> Polling:
        wanted = WaitSettings.model_validate(task.settings).wait
        return Polling(wanted.every, until_success=wanted.command is not None)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        wanted = WaitSettings.model_validate(task.settings).wait
        yield from check_argument((self.name, "file"), wanted.file or "", scope)
        yield from check_local_path((self.name, "file"), wanted.file or "", scope)
        yield from check_script((self.name, "command"), wanted.command or "", scope)
        yield from check_shell((self.name, "command"), wanted.command or "", scope.declared)
        if wanted.query is not None:
            yield from check_sql((self.name, "query"), wanted.query, scope.dialect(task.connection or WAREHOUSE), scope)
        if task.own_outputs and wanted.command is None:
            yield Diagnostic(("outputs",), "only a wait for a command has outputs; use a task that follows this one")
