"""Expands the datasets and the transform that a task names into the keys of a sync.

This works on YAML nodes, so a later problem with the sync is reported at the line that its value came from.
"""

from collections.abc import Mapping
from functools import cache

from pydantic import create_model

from dawnline.connectors.transfer.plan import WriteOptions
from dawnline.messages import Message
from dawnline.model.definitions.task import ScriptFile
from dawnline.model.fields import Keys, Model, quote
from dawnline.project.load.datasets import DatasetFile, DatasetLookup, TransformFile
from dawnline.project.yaml.nodes import YamlNode
from dawnline.tasks.base import TaskType
from dawnline.tasks.sync import Sync
from dawnline.tasks.transform import TransformCall


@cache
def _own_key_model(kind: TaskType) -> type[Model]:
    """Returns a model of only the type's own key, because the other keys are not there before the expansion."""
    field = kind.settings.model_fields[kind.name]
    return create_model(kind.name, __base__=Model, **{kind.name: (field.annotation, field)})  # type: ignore[call-overload,no-any-return]


class DatasetTasks:
    def __init__(self, lookup: DatasetLookup) -> None:
        self._lookup = lookup
        self._validator = lookup.validator
        self._written: list[str] = []

    def expand(self, kind: TaskType, node: YamlNode, at: Keys) -> tuple[YamlNode | None, tuple[str, ...]]:
        """Returns the task with its `sync`, or None after a problem, and the datasets that the task writes by name."""
        if not kind.expands_datasets:
            return node, ()
        self._written = []
        entries = self._named(kind, node, at) if kind.refers_to else self._sync(node.child(kind.name))
        return (None if entries is None else node.holding(node.entries | entries)), tuple(self._written)

    def _named(self, kind: TaskType, task: YamlNode, at: Keys) -> dict[str, YamlNode] | None:
        """Expands a task whose own key names a dataset or a transform."""
        node, reported = task.child(kind.name), len(self._validator.problems)
        form, _ = self._validator.validate(_own_key_model(kind), task.holding({kind.name: node}), at)
        if form is None or self._validator.problems[reported:]:
            return None
        if kind.refers_to == "dataset":
            return self._refresh(task, node)
        return self._transform(getattr(form, kind.name), node)

    def _sync(self, sync: YamlNode) -> dict[str, YamlNode] | None:
        entries = sync.given
        for key, end in (("from", sync.child("from")), ("to", sync.child("to"))):
            named = end.child("dataset")
            # The sync's own model refuses any other mixture of keys.
            if isinstance(named.value, str) and end.given.keys().isdisjoint(("file", "table", "query", "connection")):
                if (dataset := self._lookup.dataset(named.value, named)) is None:
                    return None
                entries[key] = end.holding(end.without([("dataset",)]).entries | dataset.end)
                if key == "to":
                    entries = self._into(dataset) | entries
        return {Sync.name: sync.holding(sync.entries | entries)} if sync.entries else {}

    def _into(self, dataset: DatasetFile) -> dict[str, YamlNode]:
        self._written.append(dataset.name)
        key = {"key": dataset.node.child("key")} if dataset.form.key else {}
        return {"to": dataset.node.holding(dataset.end), **key}

    def _update(
        self, dataset: DatasetFile, place: YamlNode, written: Mapping[str, YamlNode]
    ) -> dict[str, YamlNode] | None:
        """Returns the keys of a sync that updates a dataset in full or incrementally."""
        entries = self._into(dataset) | {key: node for key, node in written.items() if key in WriteOptions.model_fields}
        if _is_incremental(written):
            word = "upsert" if "key" in entries and entries["key"].value else "append"
        elif "pre_clean" in written:
            self._validator.report(written["pre_clean"], Message("datasets.pre_clean_of_full_load"))
            return None
        else:
            word = "replace"
        return entries | {"mode": written.get("mode", place).holding(word)}

    def _refresh(self, task: YamlNode, named: YamlNode) -> dict[str, YamlNode] | None:
        if (dataset := self._lookup.dataset(str(named.value), named)) is None:
            return None
        if dataset.form.refresh is None:
            path = dataset.node.source.path
            self._validator.report(named, Message("datasets.cannot_refresh", name=dataset.name, path=path))
            return None
        refresh, source = dataset.node.child("refresh"), dataset.form.refresh.source
        origin = refresh.child("from")
        if not (source.file or source.dataset or source.connection):
            origin = origin.holding(origin.entries | {"connection": dataset.end["connection"]})
        if isinstance(source.query, ScriptFile) and not self._lookup.script(source.query.file, origin.child("query")):
            return None
        update = self._update(dataset, refresh, refresh.given)
        entries = update and self._sync(refresh.holding(update | {"from": origin}))
        if entries and dataset.form.refresh.retry and task.child("retry").value is None:
            entries["retry"] = refresh.child("retry")
        return entries

    def _transform(self, call: TransformCall, node: YamlNode) -> dict[str, YamlNode] | None:
        transform = self._lookup.transform(call.name, node.entries.get("name", node))
        if transform is None or not self._has_all(call, transform, node):
            return None
        inputs = self._inputs(call, transform, node)
        if inputs is None:
            return None
        connection = self._connection({name: dataset for name, (dataset, _) in inputs.items()}, node)
        outputs = {name: self._output(call, transform, name, node, connection) for name in transform.form.outputs}
        if (inputs and connection is None) or not all(outputs.values()):
            return None
        if twice := next((name for name in self._written if self._written.count(name) > 1), None):
            self._validator.report(node, Message("datasets.written_twice", name=twice))
            return None
        syncs = {
            "inputs": node.holding({name: each for name, (_, each) in inputs.items()}),
            "outputs": node.holding({name: each for name, each in outputs.items() if each}),
        }
        return {Sync.name: node.holding(syncs)}

    def _has_all(self, call: TransformCall, transform: TransformFile, node: YamlNode) -> bool:
        reported = len(self._validator.problems)
        for key in ("inputs", "outputs"):
            known = getattr(transform.form, key)
            listing = Message("datasets.it_has", names=list(known)) if known else Message("datasets.it_has_none")
            for name in getattr(call, key):
                if name not in known:
                    remedy = self._validator.hints.nearest(name, known) or listing
                    message = Message(f"datasets.not_among_{key}", transform=call.name, name=quote(name), remedy=remedy)
                    self._validator.report(node.child(key).child(name), message)
        return not self._validator.problems[reported:]

    def _inputs(
        self, call: TransformCall, transform: TransformFile, node: YamlNode
    ) -> dict[str, tuple[DatasetFile, YamlNode]] | None:
        inputs = {}
        for name, own in transform.form.inputs.items():
            change, place = call.inputs.get(name), node.child("inputs").child(name)
            if change and change.dataset:
                dataset = self._lookup.dataset(change.dataset, place.entries.get("dataset", place))
            else:
                dataset = self._lookup.dataset(own, transform.node.find(("inputs", name))[0])
            if dataset:
                inputs[name] = dataset, place.holding({"table": dataset.end["table"], "where": place.child("where")})
        return inputs if len(inputs) == len(transform.form.inputs) else None

    def _connection(self, inputs: Mapping[str, DatasetFile], node: YamlNode) -> YamlNode | None:
        """Returns the connection of the inputs, which is where the SQL runs."""
        by_connection = {dataset.connection: dataset for dataset in inputs.values()}
        if len(by_connection) > 1:
            places = [Message("datasets.is_on", name=each.name, connection=key) for key, each in by_connection.items()]
            self._validator.report(node, Message("datasets.two_connections", places=places))
            return None
        return next((dataset.end["connection"] for dataset in inputs.values()), None)

    def _output(
        self, call: TransformCall, transform: TransformFile, name: str, node: YamlNode, connection: YamlNode | None
    ) -> YamlNode | None:
        form, own = transform.form.outputs[name], transform.node.child("outputs").child(name)
        change, place = call.outputs.get(name), node.child("outputs").child(name)
        chosen, at = (change.dataset, place) if change and change.dataset else (form.dataset or name, own)
        dataset = self._lookup.dataset(chosen, at.entries.get("dataset", at))
        written = own.entries.get("sql", own)
        query = self._lookup.script(form.sql.file, written) if isinstance(form.sql, ScriptFile) else written
        inherited, changed = own.given, place.given
        if "mode" in changed and not _is_incremental(changed):
            inherited.pop("pre_clean", None)
        if not (dataset and query and (update := self._update(dataset, own, inherited | changed))):
            return None
        source = {"query": query, "connection": connection or dataset.end["connection"]}
        return own.holding(update | {"from": own.holding(source | {"dialect": transform.node.child("dialect")})})


def _is_incremental(written: Mapping[str, YamlNode]) -> bool:
    return "mode" in written and str(written["mode"].value).strip().lower() == "incremental"
