"""`transform`: runs a transform's SQL into datasets. The transform is copied into the task, as one sync per output."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from dawnline.connectors.base.stage import Done, Stage
from dawnline.connectors.transfer.plan import OUTPUTS, Filled
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import ScriptFile, Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, Model, Name, Text, quote, shorthand_for
from dawnline.model.jobs import RoutineJob, RowCounts
from dawnline.model.yaml_nodes import YamlNode
from dawnline.sql.dialects import rules_of
from dawnline.sql.lineage.effects import TableEffect
from dawnline.tasks import sync
from dawnline.tasks.base import Context, ExcelForm, LineageScope, Scope, Settings, SqlOn, TaskDisplay, TaskType, Use
from dawnline.tasks.common.datasets import DatasetFile, DatasetFinder, TransformFile
from dawnline.tasks.common.scope import known_dialect
from dawnline.tasks.sync import PreparedSync, Transfer, UpdateMode

_WITH = re.compile(r"(?P<comments>(?:\s|--[^\n]*\n|/\*.*?\*/)*+)WITH\b(?P<recursive>\s+RECURSIVE\b)?", re.I | re.DOTALL)


class InputChange(Model):
    dataset: Name | None = None
    """The dataset to read instead of the transform's own input."""
    where: Filled | None = None
    """A SQL condition that selects the rows to read. It may use parameters and date macros."""


class OutputChange(UpdateMode):
    dataset: Name | None = None
    """The dataset to write instead of the transform's own output. Its table is created if it is missing."""


class TransformCall(Model):
    name: Name
    """The name of a file under transforms/."""
    inputs: dict[str, Annotated[InputChange, shorthand_for("dataset", str, InputChange | str)]] = {}
    """Changes to the transform's inputs, by input name. Each is another dataset's name, or a mapping."""
    outputs: dict[str, Annotated[OutputChange, shorthand_for("dataset", str, OutputChange | str)]] = {}
    """Changes to the transform's outputs, by output name. Each is another dataset's name, or a mapping."""


class TransformInput(Model):
    table: Text
    where: Text | None = None


class Syncs(Model):
    inputs: dict[str, TransformInput] = Field(default_factory=dict)
    outputs: dict[str, Transfer]
    """Each query is the SQL as it was written, without the inputs."""

    def query(self, output: str, dialect: str) -> str:
        return with_inputs(str(self.outputs[output].source.query), self.inputs, dialect)


def with_inputs(text: str, named: Mapping[str, TransformInput], dialect: str) -> str:
    """Returns the query with a WITH clause that defines the name of each input."""
    inputs = {
        name: each
        for name, each in named.items()
        if (each.where or each.table != name) and re.search(rf"\b{name}\b", text, re.IGNORECASE)
    }
    if not inputs:
        return text
    # Two steps are needed, because an input may have the same name as its own table or another input's table.
    reading = [f"dawnline_input_{number} AS ({_select(each, dialect)})" for number, each in enumerate(inputs.values())]
    naming = [f"{name} AS (SELECT * FROM dawnline_input_{number})" for number, name in enumerate(inputs)]
    clause = "WITH " + ",\n".join([*reading, *naming])
    own = _WITH.match(text)
    if own is None:
        return f"{clause}\n{text}"
    # One WITH clause cannot define a name twice, and RECURSIVE would make each name visible in the whole clause.
    if own["recursive"] or any(re.search(rf"\b{name}\s+AS\s*\(", text, re.IGNORECASE) for name in inputs):
        return f"{clause}\nSELECT * FROM (\n{text.rstrip().rstrip(';')}\n) AS dawnline_output"
    return f"{own['comments']}{clause},{text[own.end() :]}"


def _select(source: TransformInput, dialect: str) -> str:
    table = source.table if "." in source.table else rules_of(dialect).stored_table_prefix + source.table
    return f"SELECT * FROM {table}" + (f" WHERE {source.where}\n" if source.where else "")


class TransformSettings(Settings):
    transform: Annotated[TransformCall, shorthand_for("name", str, TransformCall | str)]
    """A transform's name, or a mapping that also changes its inputs and outputs."""
    idempotent: bool = False
    """Declares that running the transform twice is safe, so it is retried even if some outputs are already written."""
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
        arguments = {"plans": [[name, job["arguments"]] for name, job in jobs.items()]}
        connections = (name for job in jobs.values() for name in job["targets"])
        return {**context.routine_job(write_outputs, arguments, connections), "can_restart": True}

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
    display = TaskDisplay(label={"en": "Transform", "zh": "数据转换"}, icon="formula", language="sql")
    excel = ExcelForm(columns={"command": "name"})
    refers_to = "transform"

    def prepare(self, task: Task) -> PreparedTransform:
        return PreparedTransform(task, TransformSettings.model_validate(task.settings).sync)

    def expand(self, task: YamlNode, finder: DatasetFinder) -> dict[str, YamlNode] | None:
        node = task.child(self.name)
        call = TransformCall.model_validate(node.plain() if node.entries else {"name": node.value})
        transform = finder.transform(call.name, node.entries.get("name", node))
        syncs = transform and _Expansion(call, node, transform, finder).syncs()
        return {sync.Sync.name: node.holding(syncs)} if syncs else None

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        settings = TransformSettings.model_validate(task.settings)
        syncs = settings.sync
        if not syncs.outputs:
            yield Diagnostic((self.name,), Message("tasks.transform_without_outputs"))
            return
        for name, transfer in syncs.outputs.items():
            yield from sync.check_transfer(("sync", "outputs", name), transfer, task, scope)
        try:
            dialect = known_dialect(transfer.source.dialect)
        except InputError:
            return  # `check_transfer` has reported it.
        dialect = dialect or scope.dialect(str(transfer.source.connection))
        for name in _unread(settings.transform.inputs, syncs, dialect):
            yield Diagnostic((self.name, "inputs", name), Message("tasks.input_is_unread", name=name))
        for name, each in syncs.inputs.items():
            yield from sync.check_table(("sync", "inputs", name, "table"), each.table, scope)
            if each.where:
                yield from sync.check_query(("sync", "inputs", name, "where"), each.where, dialect, scope)

    def lineage(self, task: Task, scope: LineageScope) -> Iterator[TableEffect]:
        syncs = self.prepare(task).syncs
        for name, transfer in syncs.outputs.items():
            effect = sync.transfer_effect(transfer, syncs.query(name, ""), task, scope)
            if effect.is_unknown:  # The SQL cannot be parsed, but its inputs are still known.
                inputs = [scope.table(str(transfer.source.connection), each.table) for each in syncs.inputs.values()]
                effect = effect._replace(reads=inputs)
            yield effect

    def rerun_advice(self, how: Literal["append", "overwrite"]) -> str:
        return sync.transfer_advice(how, is_of_dataset=True)

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        for transfer in self.prepare(task).syncs.outputs.values():
            yield from sync.transfer_privileges(transfer, task)

    def transform(self, task: Task) -> str | None:
        call = task.settings.get(self.name)
        return str(call.get("name") if isinstance(call, dict) else call)

    def chosen_datasets(self, task: Task) -> list[str]:
        changes = TransformSettings.model_validate(task.settings).transform.inputs.values()
        return [each.dataset for each in changes if each.dataset]


class _Expansion(NamedTuple):
    """Applies one task's changes to a transform. Each method returns None after it has reported a problem."""

    call: TransformCall
    node: YamlNode
    transform: TransformFile
    finder: DatasetFinder

    def syncs(self) -> dict[str, YamlNode] | None:
        node, finder = self.node, self.finder
        if self._report_unknown("inputs") + self._report_unknown("outputs"):
            return None
        found = {name: self._input(name) for name in self.transform.form.inputs}
        datasets = {name: each for name, each in found.items() if each}
        if len(datasets) < len(found):
            return None
        # The SQL runs on the connection of the inputs.
        by_connection = {each.connection: each for each in datasets.values()}
        connection = next((each.end["connection"] for each in datasets.values() if len(by_connection) == 1), None)
        if len(by_connection) > 1:
            places = [Message("datasets.is_on", name=each.name, connection=key) for key, each in by_connection.items()]
            finder.report(node, Message("datasets.two_connections", places=places))
        outputs = {name: each for name in self.transform.form.outputs if (each := self._output(name, connection))}
        if len(by_connection) > 1 or len(outputs) < len(self.transform.form.outputs):
            return None
        if twice := next((name for name in finder.updated if finder.updated.count(name) > 1), None):
            finder.report(node, Message("datasets.written_twice", name=twice))
            return None
        inputs = {}
        for name, dataset in datasets.items():
            place = node.child("inputs").child(name)
            inputs[name] = place.holding({"table": dataset.end["table"], "where": place.child("where")})
        return {"inputs": node.holding(inputs), "outputs": node.holding(outputs)}

    def _report_unknown(self, key: Literal["inputs", "outputs"]) -> int:
        known = getattr(self.transform.form, key)
        unknown = [name for name in getattr(self.call, key) if name not in known]
        for name in unknown:
            listing = Message("datasets.it_has", names=list(known)) if known else Message("datasets.it_has_none")
            remedy = self.finder.nearest(name, known) or listing
            message = Message(f"datasets.not_among_{key}", transform=self.call.name, name=quote(name), remedy=remedy)
            self.finder.report(self.node.child(key).child(name), message)
        return len(unknown)

    def _input(self, name: str) -> DatasetFile | None:
        change, place = self.call.inputs.get(name), self.node.child("inputs").child(name)
        if change and change.dataset:
            return self.finder.dataset(change.dataset, place.entries.get("dataset", place))
        return self.finder.dataset(self.transform.form.inputs[name], self.transform.node.find(("inputs", name))[0])

    def _output(self, name: str, connection: YamlNode | None) -> YamlNode | None:
        transform, finder = self.transform, self.finder
        form, own = transform.form.outputs[name], transform.node.child("outputs").child(name)
        change, place = self.call.outputs.get(name), self.node.child("outputs").child(name)
        chosen, at = (change.dataset, place) if change and change.dataset else (form.dataset or name, own)
        dataset = finder.dataset(chosen, at.entries.get("dataset", at))
        written = own.entries.get("sql", own)
        query = finder.script(form.sql.file, written) if isinstance(form.sql, ScriptFile) else written
        inherited, changed = own.given, place.given
        if "mode" in changed and not sync.is_incremental(changed):
            inherited.pop("pre_clean", None)
        if not (dataset and query and (update := sync.update_keys(dataset, own, inherited | changed, finder))):
            return None
        source = {"query": query, "connection": connection or dataset.end["connection"]}
        return own.holding(update | {"from": own.holding(source | {"dialect": transform.node.child("dialect")})})


def _unread(names: Collection[str], syncs: Syncs, dialect: str) -> list[str]:
    from dawnline.sql.lineage.scripts import script_effects

    queries = (str(each.source.query) for each in syncs.outputs.values() if names)
    effects = [effect for query in queries for effect in script_effects(query, dialect, {}, "", "")]
    read = {table.name for effect in effects for table in effect.reads}
    return [] if any(effect.is_unknown for effect in effects) else [name for name in names if name.lower() not in read]


def write_outputs(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """Writes the outputs in order, each in its own transaction. The row counts are the totals of all outputs."""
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
