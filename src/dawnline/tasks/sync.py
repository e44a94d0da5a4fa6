"""`sync`: rows from a table, a query or a file into a table or a file.

sqlglot is slow to import and most commands only load a project, so what needs it is imported where it is used.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dawnline.connectors.transfer.plan import (
    OUTPUTS,
    Encoding,
    Format,
    ReadOptions,
    TransferEnd,
    TransferPlan,
    TransferSource,
    WriteOptions,
)
from dawnline.errors import InputError
from dawnline.model.definitions.script import Script, ScriptFile
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import AnyCase, Keys, Name, local_path, quote
from dawnline.model.jobs import RoutineJob
from dawnline.tasks.base import Context, Scope, Settings, TaskType, Use
from dawnline.tasks.common import templates
from dawnline.tasks.common.process import check_local_path
from dawnline.tasks.common.routines import routine_job

_FILE_KEYS: dict[str, tuple[Format, ...]] = {
    "format": ("csv", "parquet", "excel", "jsonl"),
    "encoding": ("csv", "jsonl"),
    "separator": ("csv",),
    "quotes": ("csv",),
    "sheet": ("excel",),
    "header": ("csv", "excel"),
    "footer": ("csv", "excel"),
    "columns": ("csv", "excel"),
    "decimal": ("csv", "excel", "jsonl"),
    "int96": ("parquet",),
}


def _check_end(end: TransferEnd, name: str, choices: tuple[str, ...]) -> None:
    given = [key for key in choices if getattr(end, key) is not None]
    if len(given) != 1:
        found = f"has both {given[0]} and {given[1]}" if given else "does not say where the rows are"
        raise InputError(f'"{name}" {found}; give it one of {", ".join(choices)}')
    if end.connection and given[0] in ("file", "dataset"):
        raise InputError(f'a {given[0]} takes no "connection"; remove that from "{name}"')
    if end.file and end.file_format is None and "$" not in end.file.rpartition(".")[2]:
        local_path(end.file)
        end.required_format()
    for key, formats in _FILE_KEYS.items():
        if getattr(end, key, None) not in (None, ()) and not (end.file and end.file_format in (None, *formats)):
            raise InputError(f'"{key}" is only for {" and ".join(formats)} files; remove it from "{name}"')


class SyncSource(ReadOptions):
    """Where the rows come from: a file, a table, a query or a dataset."""

    query: Script | None = None
    """One query, or `{file: path}`."""
    dialect: Annotated[str, AnyCase] | None = None
    """What the query is written in, such as `hive`, where that is not the connection's own."""
    dataset: Name | None = None
    """A dataset of the space, which stands for its connection and table."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_end(self, "from", ("file", "table", "query", "dataset"))
        if self.dialect and self.query is None:
            raise InputError('"dialect" is that of a "query"; remove it')
        if self.header == 0 and not self.columns:
            raise InputError('a file without a header needs "columns", such as [id, name]; add that')
        return self


class SyncTarget(TransferEnd):
    """Where the rows go: a file, a table or a dataset."""

    dataset: Name | None = None
    """A dataset of the space, which stands for its connection, table and key."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_end(self, "to", ("file", "table", "dataset"))
        return self


class Transfer(WriteOptions):
    source: SyncSource = Field(alias="from")
    """A file, a table, a query or a dataset."""
    target: SyncTarget = Field(alias="to")
    """A file, a table or a dataset. One that is missing is created."""
    encoding: Encoding | None = None
    """That of the CSV or JSON Lines file that is read, or else of the one that is written."""

    @property
    def ends(self) -> Mapping[str, SyncSource | SyncTarget]:
        return {"from": self.source, "to": self.target}

    @property
    def text_end(self) -> str | None:
        """The end that `encoding` is for."""
        files = (name for name, end in self.ends.items() if end.file and end.file_format in (None, "csv", "jsonl"))
        return next(files, None)


class SyncSettings(Settings):
    sync: Transfer
    """What to copy, where to, and what becomes of the rows that are there."""

    @property
    def script(self) -> str | ScriptFile | None:
        return self.sync.source.query

    @property
    def named_connections(self) -> Mapping[Keys, str]:
        return {("sync", name, "connection"): end.connection for name, end in self.sync.ends.items() if end.connection}

    @property
    def needs_connection(self) -> bool:
        return any(not (end.file or end.connection or end.dataset) for end in self.sync.ends.values())


def _connection(end: TransferEnd, task: Task) -> str:
    return end.connection or task.connection or WAREHOUSE


@dataclass(frozen=True, slots=True)
class PreparedSync:
    task: Task
    transfer: Transfer

    def render(self, context: Context) -> str:
        plan = self.plan(context)
        lines = [f"from: {plan.source}", f"to: {plan.target}", f"mode: {plan.mode}"]
        if plan.pre_clean:
            lines.append(f"pre_clean: {plan.pre_clean}")
        if plan.source.query:
            lines += ("", plan.source.query)
        return "\n".join(lines)

    def job(self, context: Context) -> RoutineJob:
        plan = self.plan(context)
        arguments = plan.model_dump(mode="json", exclude_defaults=True)
        connections = filter(None, (plan.source.connection, plan.target.connection))
        return routine_job("dawnline.connectors.transfer.routine:transfer", arguments, context, connections)

    def plan(self, context: Context) -> TransferPlan:
        transfer = self.transfer
        source, target = self._filled("from", context), self._filled("to", context)
        rules = {key: getattr(transfer, key) for key in WriteOptions.model_fields}
        if (query := transfer.source.query) is not None:
            source["dialect"] = templates.known_dialect(transfer.source.dialect)
            dialect = source["dialect"] or context.dialect(source["connection"])
            source["query"] = templates.fill_sql(context.text(query), dialect, context)
        if transfer.pre_clean and target.get("connection"):
            rules["pre_clean"] = templates.fill_sql(transfer.pre_clean, context.dialect(target["connection"]), context)
        dialects = [context.dialect(end["connection"]) for end in (source, target) if end["connection"]]
        # The runner validates it.
        return TransferPlan.model_construct(
            source=TransferSource.model_construct(**source),
            target=TransferEnd.model_construct(**target),
            is_same_kind=len(dialects) == 2 and dialects[0] == dialects[1],
            outputs=tuple(self.task.own_outputs),
            **rules,
        )

    def _filled(self, name: str, context: Context) -> dict[str, Any]:
        end = self.transfer.ends[name]
        keys = end.model_dump(exclude={"dataset", "query"})
        if end.file:
            keys["file"] = templates.fill_path(end.file, context)
        else:
            keys["connection"] = _connection(end, self.task)
        if end.table:
            keys["table"] = templates.fill_table(end.table, context)
        if end.sheet:
            keys["sheet"] = templates.fill_text(end.sheet, context)
        if name == self.transfer.text_end:
            keys["encoding"] = end.encoding or self.transfer.encoding
        return keys


class Sync(TaskType):
    name = "sync"
    settings = SyncSettings
    needs_connection = True

    def prepare(self, task: Task) -> PreparedSync:
        return PreparedSync(task, SyncSettings.model_validate(task.settings).sync)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        transfer = self.prepare(task).transfer
        for output in task.own_outputs:
            if output not in OUTPUTS:
                yield Diagnostic(("outputs",), f"a sync has no output {quote(output)}; it gives {', '.join(OUTPUTS)}")
        yield from (Diagnostic(("sync", *keys), message) for keys, message in _contradictions(transfer))
        for name, end in transfer.ends.items():
            yield from templates.check_text(("sync", name, "file"), end.file or "", scope)
            yield from check_local_path(("sync", name, "file"), end.file or "", scope)
            yield from templates.check_text(("sync", name, "sheet"), end.sheet or "", scope)
            if end.table:
                yield from templates.check_table(("sync", name, "table"), end.table, scope)
        if transfer.source.query is not None:
            yield from self._check_query(transfer.source, _connection(transfer.source, task), scope)
        if transfer.target.table:
            dialect = scope.dialect(_connection(transfer.target, task))
            if dialect == "hive":
                yield Diagnostic(
                    ("sync", "to"),
                    "a sync cannot write through HiveServer2, which has neither transactions nor a bulk load; sync to "
                    "a Parquet file that the cluster can read, and take that in with a sql task",
                )
            elif transfer.pre_clean:
                yield from templates.check_condition(("sync", "pre_clean"), transfer.pre_clean, dialect, scope)

    def _check_query(self, source: SyncSource, connection: str, scope: Scope) -> Iterator[Diagnostic | Use]:
        try:
            dialect = templates.known_dialect(source.dialect) or scope.dialect(connection)
        except InputError as error:
            yield Diagnostic(("sync", "from", "dialect"), str(error))
            return
        # What is found under the type's own key is shown in the script's file.
        keys = ("sync",) if isinstance(source.query, ScriptFile) else ("sync", "from", "query")
        if scope.script is not None:
            yield from templates.check_query(keys, scope.script, dialect, scope)


def _contradictions(transfer: Transfer) -> Iterator[tuple[Keys, str]]:
    target, mode = transfer.target, transfer.mode
    if transfer.encoding and transfer.text_end is None:
        yield ("encoding",), '"encoding" is for a CSV or JSON Lines file, and this sync has none; remove it'
    for name, end in transfer.ends.items():
        try:
            if end.format:
                end.required_format()
        except InputError as error:
            yield (name, "file"), str(error)
    if not target.file:
        if mode == "upsert" and not transfer.key and not target.dataset:
            yield ("mode",), 'an upsert needs the columns that identify a row; add them, such as "key: [id]"'
        return
    if transfer.pre_clean:
        yield ("pre_clean",), '"pre_clean" deletes from a table; for a file, remove it and put the date in the name'
    if mode == "upsert" or (mode == "append" and (transfer.key or target.file_format in ("parquet", "excel"))):
        yield (
            ("mode",),
            'a file can be replaced, and a CSV or JSON Lines file appended to without a key; use "mode: replace", or '
            "keep the rows in a table and sync that to the file",
        )
    if target.file_format == "excel" and target.file.lower().endswith((".xls", ".xlsb", ".xlsm", ".ods")):
        yield ("to", "file"), "a workbook is written as .xlsx; give the file that extension"
