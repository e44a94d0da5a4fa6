"""`sync`: copies rows from a table, a query or a file into a table or a file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from dawnline.connectors.transfer.names import table_parts
from dawnline.connectors.transfer.plan import (
    OUTPUTS,
    Encoding,
    Filled,
    Format,
    ReadOptions,
    TransferEnd,
    TransferPlan,
    TransferSource,
    WriteOptions,
)
from dawnline.errors import InputError, error_of
from dawnline.messages import Message
from dawnline.model.definitions.task import Script, ScriptFile, Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import AnyCase, Keys, Name, local_path, quote
from dawnline.model.jobs import RoutineJob
from dawnline.model.params.unresolved import jinja_fields
from dawnline.model.yaml_nodes import YamlNode
from dawnline.sql.lineage.effects import How, TableEffect, TableRef, Write
from dawnline.tasks.base import Context, ExcelForm, LineageScope, Scope, Settings, SqlOn, TaskDisplay, TaskType, Use
from dawnline.tasks.common.scope import check_not_a_path, known_dialect, suspects
from dawnline.tasks.common.transfer_routine import run_transfer

if TYPE_CHECKING:
    from dawnline.tasks.common.datasets import DatasetFile, DatasetFinder

_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\$\[[^\]]*\]|\[DYNAMIC_PARAMS\.\w+\]|[:$]\w+")
_STATEMENT = re.compile(r"\s*(delete\s+from|where)\s", re.IGNORECASE)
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
    if not given:
        raise InputError(Message("tasks.end_is_missing", end=name, choices=choices))
    if len(given) > 1:
        raise InputError(Message("tasks.end_has_both", end=name, given=given[:2], choices=choices))
    if end.connection and given[0] in ("file", "dataset"):
        raise InputError(Message("tasks.end_takes_no_connection", key=given[0], end=name))
    if end.file and end.file_format is None and "$" not in end.file.rpartition(".")[2]:
        local_path(end.file)
        end.required_format()
    for key, formats in _FILE_KEYS.items():
        if getattr(end, key, None) not in (None, ()) and not (end.file and end.file_format in (None, *formats)):
            raise InputError(Message("tasks.key_of_other_format", key=key, formats=formats, end=name))


class SyncSource(ReadOptions):
    """Where the rows come from: a file, a table, a query or a dataset."""

    query: Script | None = None
    """One query, or `{file: path}`."""
    dialect: Annotated[str, AnyCase] | None = None
    """The dialect of the query, such as `hive`. The default is the connection's own dialect."""
    dataset: Name | None = None
    """A dataset of the space. It supplies the connection and the table."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_end(self, "from", ("file", "table", "query", "dataset"))
        if self.dialect and self.query is None:
            raise InputError(Message("tasks.dialect_without_query"))
        if self.header == 0 and not self.columns:
            raise InputError(Message("tasks.columns_needed"))
        return self


class SyncTarget(TransferEnd):
    """Where the rows go: a file, a table or a dataset."""

    dataset: Name | None = None
    """A dataset of the space. It supplies the connection, the table and the key."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_end(self, "to", ("file", "table", "dataset"))
        return self


class Transfer(WriteOptions):
    source: SyncSource = Field(alias="from")
    """A file, a table, a query or a dataset."""
    target: SyncTarget = Field(alias="to")
    """A file, a table or a dataset. A missing file or table is created."""
    encoding: Encoding | None = None
    """The encoding of the CSV or JSON Lines source or, if the source is not such a file, of the target."""

    @property
    def ends(self) -> Mapping[str, SyncSource | SyncTarget]:
        return {"from": self.source, "to": self.target}

    @property
    def text_end(self) -> str | None:
        """The source or the target, whichever `encoding` applies to."""
        files = (name for name, end in self.ends.items() if end.file and end.file_format in (None, "csv", "jsonl"))
        return next(files, None)


class UpdateMode(WriteOptions):
    """How rows are written to a dataset."""

    mode: Annotated[Literal["full", "incremental"], AnyCase] = "full"  # type: ignore[assignment]
    """`full` replaces all the dataset's rows. `incremental` adds rows, and updates the rows that have the same key."""
    pre_clean: Filled | None = None
    """A SQL condition for the rows that an incremental load deletes first."""


class SyncSettings(Settings):
    sync: Transfer
    """The source, the target, and what happens to the target's existing rows."""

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
    return end.connection or task.sql_connection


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
        return {**context.routine_job(run_transfer, arguments, connections), "can_restart": True}

    def plan(self, context: Context) -> TransferPlan:
        transfer = self.transfer
        source, target = self._filled("from", context), self._filled("to", context)
        rules = {key: getattr(transfer, key) for key in WriteOptions.model_fields}
        if (query := transfer.source.query) is not None:
            source["dialect"] = known_dialect(transfer.source.dialect)
            dialect = source["dialect"] or context.dialect(source["connection"])
            source["query"] = context.fill_sql(context.text(query), dialect)
        if transfer.pre_clean and target.get("connection"):
            rules["pre_clean"] = context.fill_sql(transfer.pre_clean, context.dialect(target["connection"]))
        dialects = [context.dialect(end["connection"]) for end in (source, target) if end["connection"]]
        # The runner validates the plan.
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
            keys["file"] = _fill_path(end.file, context)
        else:
            keys["connection"] = _connection(end, self.task)
        if end.table:
            # The name is split and quoted again for its database, so any dialect works here.
            keys["table"] = context.fill_sql(end.table, "duckdb") if _PLACEHOLDER.search(end.table) else end.table
            table_parts(keys["table"])
        if end.sheet:
            keys["sheet"] = context.fill_text(end.sheet)
        if name == self.transfer.text_end:
            keys["encoding"] = end.encoding or self.transfer.encoding
        return keys


def _fill_path(text: str, context: Context) -> str:
    path = local_path(context.fill_text(text))
    if path.split("/").count("..") > text.split("/").count(".."):
        raise InputError(Message("tasks.path_leaves_folder", path=quote(path)))
    if not path.strip():
        raise InputError(Message("tasks.path_is_empty", path=quote(text)))
    return context.user_home + path[1:] if text.startswith("~/") else path


class Sync(TaskType):
    name = "sync"
    settings: ClassVar[type[SyncSettings]] = SyncSettings
    display = TaskDisplay(
        label={"en": "Sync", "zh": "数据同步"}, icon="swap", initial={"from": {}, "to": {}, "mode": "replace"}
    )
    excel = ExcelForm(
        "etl", "sync,数据同步,数据同步任务", type_with_command="refresh", example_setting="sync.from.table"
    )
    needs_connection = True
    writes_files = True

    def prepare(self, task: Task) -> PreparedSync:
        return PreparedSync(task, self.settings.model_validate(task.settings).sync)

    def expand(self, task: YamlNode, finder: "DatasetFinder") -> dict[str, YamlNode] | None:
        return expand_ends(task.child(self.name), finder)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        return check_transfer(("sync",), self.prepare(task).transfer, task, scope)

    def lineage(self, task: Task, scope: LineageScope) -> Iterator[TableEffect]:
        transfer = self.prepare(task).transfer
        yield transfer_effect(transfer, transfer.source.query, task, scope)

    def rerun_advice(self, how: Literal["append", "overwrite"]) -> str:
        return transfer_advice(how, is_of_dataset=self.refers_to is not None)

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        return transfer_privileges(self.prepare(task).transfer, task)


def expand_ends(sync: YamlNode, finder: "DatasetFinder") -> dict[str, YamlNode] | None:
    """Returns the key `sync`, with each dataset's name replaced by its connection and table."""
    entries = sync.given
    for key in ("from", "to"):
        end = sync.child(key)
        named = end.child("dataset")
        # The sync's own model refuses any other mixture of keys.
        if isinstance(named.value, str) and end.given.keys().isdisjoint(("file", "table", "query", "connection")):
            if (dataset := finder.dataset(named.value, named)) is None:
                return None
            entries[key] = end.holding(end.without([("dataset",)]).entries | dataset.end)
            if key == "to":
                entries = _into(dataset, finder) | entries
    return {Sync.name: sync.holding(sync.entries | entries)} if sync.entries else {}


def update_keys(
    dataset: "DatasetFile", place: YamlNode, written: Mapping[str, YamlNode], finder: "DatasetFinder"
) -> dict[str, YamlNode] | None:
    """Turns the `written` keys of an `UpdateMode` into those of a sync to the dataset."""
    entries = _into(dataset, finder) | {key: node for key, node in written.items() if key in WriteOptions.model_fields}
    mode = "replace"
    if is_incremental(written):
        mode = "upsert" if "key" in entries and entries["key"].value else "append"
    elif "pre_clean" in written:
        finder.report(written["pre_clean"], Message("datasets.pre_clean_of_full_load"))
        return None
    return entries | {"mode": written.get("mode", place).holding(mode)}


def is_incremental(written: Mapping[str, YamlNode]) -> bool:
    return "mode" in written and str(written["mode"].value).strip().lower() == "incremental"


def _into(dataset: "DatasetFile", finder: "DatasetFinder") -> dict[str, YamlNode]:
    finder.updated.append(dataset.name)
    key = {"key": dataset.node.child("key")} if dataset.form.key else {}
    return {"to": dataset.node.holding(dataset.end), **key}


def transfer_effect(transfer: Transfer, query: str | ScriptFile | None, task: Task, scope: LineageScope) -> TableEffect:
    def table_at(end: TransferEnd) -> TableRef:
        return scope.file(end.file) if end.file else scope.table(_connection(end, task), end.table or "")

    source, target, keys = transfer.source, table_at(transfer.target), (task.type,)
    if query is None:
        parts = [TableEffect([table_at(source)])]
    else:
        parts = scope.sql(keys, query, _connection(source, task), source.dialect)
    reads = list(dict.fromkeys(table for part in parts for table in part.reads))
    how: How = "merge" if transfer.mode == "upsert" or target in reads else "append"
    if transfer.pre_clean or transfer.mode == "replace":
        how = "replace" if transfer.pre_clean else "overwrite"
    is_dated = scope.is_dated(query or source.file or source.table or "")
    return TableEffect(reads, [Write(target, how)], keys, None, is_dated, any(part.is_unknown for part in parts))


def transfer_advice(how: How, *, is_of_dataset: bool) -> str:
    if how == "append":
        return Message("tasks.pre_clean_or_key")
    return Message("tasks.use_incremental" if is_of_dataset else "tasks.pre_clean_that_date")


def transfer_privileges(transfer: Transfer, task: Task) -> Iterator[str | SqlOn]:
    for name, end in transfer.ends.items():
        yield Message(f"tasks.syncs_{name}_file") if end.file else SqlOn(_connection(end, task))


def check_transfer(at: Keys, transfer: Transfer, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
    """`at` is the path to the transfer in the task."""
    for output in task.own_outputs:
        if output not in OUTPUTS:
            yield Diagnostic(("outputs",), Message("tasks.unknown_sync_output", name=quote(output), outputs=[*OUTPUTS]))
    yield from (Diagnostic((*at, *keys), message) for keys, message in _contradictions(transfer))
    for name, end in transfer.ends.items():
        for keys, text in (((*at, name, "file"), end.file), ((*at, name, "sheet"), end.sheet)):
            fields = jinja_fields(text or "", scope.declared)
            yield from suspects(keys, (field.refusal("name", "${%s}") for field in fields))
            yield from scope.check_text(keys, text, provided=())
        yield from scope.check_local_path((*at, name, "file"), end.file)
        if end.table:
            yield from check_table((*at, name, "table"), end.table, scope)
    if transfer.source.query is not None:
        yield from _check_source_query(at, transfer.source, task, scope)
    if transfer.target.table:
        connector = scope.connector(_connection(transfer.target, task))
        if not connector.can_be_sync_target:
            yield Diagnostic((*at, "to"), Message("sync.not_a_target", database=connector.title))
        elif transfer.pre_clean and _STATEMENT.match(transfer.pre_clean):
            yield Diagnostic((*at, "pre_clean"), Message("tasks.pre_clean_is_statement"))
        elif transfer.pre_clean:
            yield from scope.check_sql((*at, "pre_clean"), transfer.pre_clean, connector.dialect, is_one_statement=True)


def check_table(keys: Keys, text: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    if error := error_of(table_parts, _PLACEHOLDER.sub("x", text)):
        yield Diagnostic(keys, error)
    elif _PLACEHOLDER.search(text):
        yield from scope.check_sql(keys, text, "duckdb")


def check_query(keys: Keys, text: str, dialect: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    yield from check_not_a_path(keys, "query", text)
    yield from scope.check_sql(keys, text, dialect, is_one_statement=True)


def _check_source_query(at: Keys, source: SyncSource, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
    try:
        dialect = known_dialect(source.dialect) or scope.dialect(_connection(source, task))
    except InputError as error:
        yield Diagnostic((*at, "from", "dialect"), str(error))
        return
    if isinstance(source.query, str):
        yield from check_query((*at, "from", "query"), source.query, dialect, scope)
    elif scope.script is not None:  # A problem at the type's own key is shown in the script's file.
        yield from check_query((task.type,), scope.script, dialect, scope)


def _contradictions(transfer: Transfer) -> Iterator[tuple[Keys, str]]:
    target, mode = transfer.target, transfer.mode
    if transfer.encoding and transfer.text_end is None:
        yield ("encoding",), Message("tasks.encoding_without_text")
    for name, end in transfer.ends.items():
        if end.format and (error := error_of(end.required_format)):
            yield (name, "file"), error
    if not target.file:
        if mode == "upsert" and not transfer.key and not target.dataset:
            yield ("mode",), Message("tasks.upsert_without_key")
        return
    if transfer.pre_clean:
        yield ("pre_clean",), Message("tasks.pre_clean_of_file")
    if mode == "upsert" or (mode == "append" and (transfer.key or target.file_format in ("parquet", "excel"))):
        yield ("mode",), Message("tasks.mode_of_file")
    if target.file_format == "excel" and target.file.lower().endswith((".xls", ".xlsb", ".xlsm", ".ods")):
        yield ("to", "file"), Message("tasks.workbook_extension")
