"""`transform`: runs a transform's SQL into datasets. Loading puts that in the task, as a sync for each output."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from dawnline.connectors.base.stage import Done, Stage
from dawnline.connectors.transfer.plan import OUTPUTS, Filled, WriteOptions
from dawnline.errors import InputError
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import AnyCase, Keys, Model, Name, Text
from dawnline.model.jobs import RoutineJob, RowCounts
from dawnline.tasks.base import Context, Scope, Settings, TaskType, Use
from dawnline.tasks.common import templates
from dawnline.tasks.sync import PreparedSync, Sync, Transfer

_WITH = re.compile(r"(?P<comments>(?:\s|--[^\n]*\n|/\*.*?\*/)*+)WITH\b(?P<recursive>\s+RECURSIVE\b)?", re.I | re.DOTALL)


class UpdateMode(WriteOptions):
    """How rows are put in a dataset."""

    mode: Annotated[Literal["full", "incremental"], AnyCase] = "full"  # type: ignore[assignment]
    """`full` replaces all its rows. `incremental` adds to them, and updates those that have the same key."""
    pre_clean: Filled | None = None
    """A SQL condition: the rows to delete as part of an incremental load."""


class InputChange(Model):
    dataset: Name | None = None
    """Read this one instead."""
    where: Filled | None = None
    """A SQL condition: read only these rows. It takes parameters and date macros."""


class OutputChange(UpdateMode):
    dataset: Name | None = None
    """Write this one instead. Its table is created if it is missing."""


def _dataset(value: object) -> object:
    return {"dataset": value} if isinstance(value, str) else value


class TransformCall(Model):
    name: Name
    """That of a file under transforms/."""
    inputs: dict[str, Annotated[InputChange, BeforeValidator(_dataset, json_schema_input_type=InputChange | str)]] = (
        Field(default_factory=dict)
    )
    """What differs from the transform's own, by the input's name: another dataset, or a mapping."""
    outputs: dict[
        str, Annotated[OutputChange, BeforeValidator(_dataset, json_schema_input_type=OutputChange | str)]
    ] = Field(default_factory=dict)
    """What differs from the transform's own, by the output's name: another dataset, or a mapping."""


def _named(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


class TransformInput(Model):
    table: Text
    where: Text | None = None


class Syncs(Model):
    inputs: dict[str, TransformInput] = Field(default_factory=dict)
    outputs: dict[str, Transfer]
    """The query of each is the SQL as it was written."""

    def query(self, output: str, dialect: str) -> str:
        return with_inputs(str(self.outputs[output].source.query), self.inputs, dialect)


def with_inputs(text: str, named: Mapping[str, TransformInput], dialect: str) -> str:
    """A query, after a WITH clause that gives each input's name its meaning."""
    inputs = {
        name: each
        for name, each in named.items()
        if (each.where or each.table != name) and re.search(rf"\b{name}\b", text, re.IGNORECASE)
    }
    if not inputs:
        return text
    # In two steps, as one input's name may be that of another's table, or of its own.
    reading = [f"dawnline_input_{number} AS ({_select(each, dialect)})" for number, each in enumerate(inputs.values())]
    naming = [f"{name} AS (SELECT * FROM dawnline_input_{number})" for number, name in enumerate(inputs)]
    clause = "WITH " + ",\n".join([*reading, *naming])
    own = _WITH.match(text)
    if own is None:
        return f"{clause}\n{text}"
    # One clause cannot have a name twice, and RECURSIVE would make each of its names visible in all of it.
    if own["recursive"] or any(re.search(rf"\b{name}\s+AS\s*\(", text, re.IGNORECASE) for name in inputs):
        return f"{clause}\nSELECT * FROM (\n{text.rstrip().rstrip(';')}\n) AS dawnline_output"
    return f"{own['comments']}{clause},{text[own.end() :]}"


def _select(source: TransformInput, dialect: str) -> str:
    # SQLite sees the later names of a clause too, unless the table's has a schema.
    table = f"main.{source.table}" if dialect == "sqlite" and "." not in source.table else source.table
    return f"SELECT * FROM {table}" + (f" WHERE {source.where}\n" if source.where else "")


class TransformSettings(Settings):
    transform: Annotated[TransformCall, BeforeValidator(_named, json_schema_input_type=TransformCall | str)]
    """A transform's name, or a mapping that also changes its inputs and outputs."""
    idempotent: bool = False
    """Running it twice does no harm, so it is retried even if some of its outputs are written."""
    sync: SkipJsonSchema[Syncs]

    @property
    def named_connections(self) -> Mapping[Keys, str]:
        return {
            ("sync", "outputs", output, name, "connection"): end.connection
            for output, transfer in self.sync.outputs.items()
            for name, end in transfer.ends.items()
            if end.connection
        }


@dataclass(frozen=True, slots=True)
class PreparedTransform:
    task: Task
    syncs: Syncs

    def render(self, context: Context) -> str:
        return "\n\n".join(f"output: {name}\n{each.render(context)}" for name, each in self._each(context).items())

    def job(self, context: Context) -> RoutineJob:
        jobs = {name: each.job(context) for name, each in self._each(context).items()}
        return {
            **next(iter(jobs.values())),
            "routine": f"{__name__}:{write_outputs.__name__}",
            "arguments": {"plans": [[name, job["arguments"]] for name, job in jobs.items()]},
            "targets": {name: target for job in jobs.values() for name, target in job["targets"].items()},
        }

    def _each(self, context: Context) -> dict[str, PreparedSync]:
        syncs = {}
        for name, transfer in self.syncs.outputs.items():
            query = self.syncs.query(name, context.dialect(str(transfer.source.connection)))
            source = transfer.source.model_copy(update={"query": query})
            syncs[name] = PreparedSync(self.task, transfer.model_copy(update={"source": source}))
        return syncs


class Transform(TaskType):
    name = "transform"
    settings = TransformSettings

    def prepare(self, task: Task) -> PreparedTransform:
        return PreparedTransform(task, TransformSettings.model_validate(task.settings).sync)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        settings = TransformSettings.model_validate(task.settings)
        syncs = settings.sync
        if not syncs.outputs:
            yield Diagnostic((self.name,), "the transform has no outputs; give it one")
            return
        for name, transfer in syncs.outputs.items():
            alone = task.model_copy(update={"settings": {Sync.name: transfer}})
            for remark in Sync().check(alone, replace(scope, script=str(transfer.source.query))):
                is_of_output = remark.keys[0] == Sync.name
                yield replace(remark, keys=("sync", "outputs", name, *remark.keys[1:])) if is_of_output else remark
        try:
            dialect = templates.known_dialect(transfer.source.dialect)
        except InputError:
            return  # As the sync has said.
        dialect = dialect or scope.dialect(str(transfer.source.connection))
        for name in _unread(settings.transform.inputs, syncs, dialect):
            message = f"this would change nothing, as the SQL has no FROM {name}; make it read the input by that name"
            yield Diagnostic((self.name, "inputs", name), message)
        for name, each in syncs.inputs.items():
            yield from templates.check_table(("sync", "inputs", name, "table"), each.table, scope)
            if each.where:
                yield from templates.check_query(("sync", "inputs", name, "where"), each.where, dialect, scope)


def _unread(names: Collection[str], syncs: Syncs, dialect: str) -> list[str]:
    from dawnline.sql.lineage.scripts import script_effects

    queries = (str(each.source.query) for each in syncs.outputs.values() if names)
    effects = [effect for query in queries for effect in script_effects(query, dialect, {}, "", "")]
    read = {table.name for effect in effects for table in effect.reads}
    return [] if any(effect.is_unknown for effect in effects) else [name for name in names if name.lower() not in read]


def write_outputs(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """One after another, each whole or not at all. The counts are those of all together."""
    from dawnline.connectors.transfer.routine import transfer

    *earlier, (last_name, last_plan) = arguments["plans"]
    results = []
    for name, plan in earlier:
        stage.log(f"Output {name}")
        results.append(transfer(plan, stage, lambda done: None))
    stage.log(f"Output {last_name}")
    return _sum([*results, transfer(last_plan, stage, lambda done: stage.finish_with(_sum([*results, done])))])


def _sum(results: list[Done]) -> Done:
    total = RowCounts(read=0, written=0, dirty=0)
    for rows in (done.rows for done in results if done.rows):
        total["read"] += rows["read"]
        total["written"] += rows["written"]
        total["dirty"] += rows["dirty"]
    wanted = {name for done in results for name in done.outputs}
    return Done(outputs={name: str(total.get(OUTPUTS[name])) for name in sorted(wanted)}, rows=total)
