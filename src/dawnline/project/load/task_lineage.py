"""The effects of a workflow's tasks on tables.

sqlglot is slow to import and many projects have no SQL, so what needs it is imported where it is used.
"""

from collections.abc import Iterator, Mapping

from dawnline.model.connections import address_of
from dawnline.model.definitions.script import ScriptFile
from dawnline.model.definitions.space import WAREHOUSE, Space
from dawnline.model.definitions.task import Param, Task
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.model.fields import Keys
from dawnline.sql.lineage.effects import FILES, How, TableEffect, TableRef, Write, name_parts, table_name
from dawnline.sql.lineage.placeholders import fill
from dawnline.tasks.base import Settings
from dawnline.tasks.check import CheckSettings
from dawnline.tasks.param_queries import ParamQueries, ParamQuerySettings
from dawnline.tasks.registry import task_type
from dawnline.tasks.sql import SqlSettings
from dawnline.tasks.sync import SyncSettings, SyncSource, SyncTarget, Transfer
from dawnline.tasks.transform import TransformSettings

Trace = dict[str, list[TableEffect]]
"""By task. Those without effects are left out."""

_DEFAULT_SCHEMAS = {"duckdb": "main", "sqlite": "main", "postgres": "public"}
_OUTPUT = Param(type="date")


def trace(
    space: Space, definition: Definition, blobs: Mapping[str, bytes], given: Mapping[str, Param] | None = None
) -> Trace:
    """`given` is what a caller passes."""
    workflow = definition.workflow
    scripts = {path: blobs[digest] for path, digest in definition.files.items()}
    tracers = {
        name: _Tracer(space, task, _with_outputs(workflow, name, given or {}), scripts)
        for name, task in workflow.tasks.items()
        if has_tables(task)
    }
    return {name: effects for name, tracer in tracers.items() if (effects := list(tracer.effects()))}


def _with_outputs(workflow: Workflow, task: str, given: Mapping[str, Param]) -> dict[str, Param]:
    """An output of an earlier task may differ from date to date, as a date does."""
    return dict.fromkeys(workflow.output_sources(task), _OUTPUT) | with_given(workflow.params_for(task), given)


def with_given(params: Mapping[str, Param], given: Mapping[str, Param]) -> dict[str, Param]:
    return {
        name: param.model_copy(update={"value": given[name].value}) if name in given else param
        for name, param in params.items()
    }


def has_tables(task: Task) -> bool:
    return task.type in ("sql", "sync", "refresh", "transform", "check", ParamQueries.name)


def table_of(space: Space, connection: str, written: str, params: Mapping[str, Param]) -> TableRef:
    filled = fill(written, params)
    parts = [filled.restore(part.lower()) for part in name_parts(filled.text)]
    return TableRef(connection, table_name(parts, _default_schema(space, connection)))


def _default_schema(space: Space, connection: str) -> str:
    """Where the database has none of its own, it is the one that the URL names."""
    url = next((each.url for each in space.variants(connection) if each.url), "")
    return _DEFAULT_SCHEMAS.get(space.dialect(connection)) or address_of(url).database or "default"


class _Tracer:
    def __init__(self, space: Space, task: Task, params: Mapping[str, Param], scripts: Mapping[str, bytes]) -> None:
        self._space = space
        self._task = task
        self._params = params
        self._scripts = scripts
        self._connection = task.connection or WAREHOUSE

    def effects(self) -> Iterator[TableEffect]:
        settings: Settings = task_type(self._task.type).settings.model_validate(self._task.settings)
        match settings:
            case SqlSettings():
                yield from self._sql(("sql",), settings.sql, self._connection, settings.dialect)
            case SyncSettings():
                yield self._transfer((self._task.type,), settings.sync, settings.sync.source.query)
            case TransformSettings():
                for name, transfer in settings.sync.outputs.items():
                    effect = self._transfer(("transform",), transfer, settings.sync.query(name, ""))
                    if effect.is_unknown:  # Its inputs are known all the same.
                        tables = (each.table for each in settings.sync.inputs.values())
                        effect = effect._replace(
                            reads=[self._table(str(transfer.source.connection), each) for each in tables]
                        )
                    yield effect
            case CheckSettings():
                if settings.check.table:
                    yield TableEffect([self._table(self._connection, settings.check.table)], keys=("check", "table"))
                if settings.check.query:
                    yield from self._sql(("check", "query"), settings.check.query, self._connection)
            case ParamQuerySettings():
                for name, each in settings.queries.items():
                    yield from self._sql(("queries", name, "query"), each.query, each.connection)

    def _sql(
        self, keys: Keys, script: str | ScriptFile, connection: str, dialect: str | None = None
    ) -> list[TableEffect]:
        from dawnline.sql.lineage.scripts import script_effects

        text, schema = self._text(script), _default_schema(self._space, connection)
        effects = script_effects(text, dialect or self._space.dialect(connection), self._params, connection, schema)
        return [effect._replace(keys=keys) for effect in effects]

    def _text(self, script: str | ScriptFile) -> str:
        return script if isinstance(script, str) else self._scripts.get(script.file, b"").decode()

    def _transfer(self, keys: Keys, transfer: Transfer, query: str | ScriptFile | None) -> TableEffect:
        source, target = transfer.source, self._end(transfer.target)
        if query is None:
            parts = [TableEffect([self._end(source)])]
        else:
            parts = self._sql(keys, query, source.connection or self._connection, source.dialect)
        reads = list(dict.fromkeys(table for part in parts for table in part.reads))
        how: How = "merge" if transfer.mode == "upsert" or target in reads else "append"
        if transfer.pre_clean or transfer.mode == "replace":
            how = "replace" if transfer.pre_clean else "overwrite"
        is_dated = fill(self._text(query or source.file or source.table or ""), self._params).is_dated
        return TableEffect(reads, [Write(target, how)], keys, None, is_dated, any(part.is_unknown for part in parts))

    def _end(self, end: SyncSource | SyncTarget) -> TableRef:
        if end.file:
            filled = fill(end.file, self._params)
            return TableRef(FILES, filled.restore(filled.text).removeprefix("./"))
        return self._table(end.connection or self._connection, end.table or "")

    def _table(self, connection: str, written: str) -> TableRef:
        return table_of(self._space, connection, written, self._params)
