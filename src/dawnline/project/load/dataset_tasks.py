"""Spelling out, as a sync, what a task says by naming a dataset or a transform.

It is done to the nodes, so that what is later found wrong with the sync is told at the line that it came from.
"""

from collections.abc import Mapping

from pydantic import create_model

from dawnline.connectors.transfer.plan import WriteOptions
from dawnline.model.definitions.script import ScriptFile
from dawnline.model.fields import Keys, Model, quote
from dawnline.project.load.datasets import ONLY_INCREMENTAL, DatasetFile, DatasetLookup, TransformFile
from dawnline.project.yaml.nodes import YamlNode
from dawnline.tasks.refresh import Refresh, RefreshSettings
from dawnline.tasks.sync import Sync
from dawnline.tasks.transform import Transform, TransformCall, TransformSettings


def _written(settings: type[Model], key: str) -> type[Model]:
    field = settings.model_fields[key]
    return create_model(key, __base__=Model, **{key: (field.annotation, field)})  # type: ignore[call-overload,no-any-return]


_REFRESH = _written(RefreshSettings, Refresh.name)
_TRANSFORM = _written(TransformSettings, Transform.name)


class DatasetTasks:
    def __init__(self, lookup: DatasetLookup) -> None:
        self._lookup = lookup
        self._validator = lookup.validator
        self._written: list[str] = []

    def spell_out(self, kind: str, node: YamlNode, at: Keys) -> tuple[YamlNode | None, tuple[str, ...]]:
        """The task with its `sync`, unless a problem has been reported; and the datasets that it writes by name."""
        self._written = []
        if kind == Sync.name:
            entries = self._sync(node.child(kind))
        elif kind == Refresh.name:
            entries = self._refresh(node, at)
        elif kind == Transform.name:
            entries = self._transform(node, at)
        else:
            return node, ()
        return (None if entries is None else node.holding(node.entries | entries)), tuple(self._written)

    def _sync(self, sync: YamlNode) -> dict[str, YamlNode] | None:
        entries = _given(sync)
        for key, end in (("from", sync.child("from")), ("to", sync.child("to"))):
            named = end.child("dataset")
            # Any other mixture is for the sync's own model to refuse.
            if isinstance(named.value, str) and _given(end).keys().isdisjoint(("file", "table", "query", "connection")):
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
        """The keys of a sync that updates a dataset in full or incrementally."""
        entries = self._into(dataset) | {key: node for key, node in written.items() if key in WriteOptions.model_fields}
        mode = written.get("mode", place)
        if _is_incremental(written):
            word = "upsert" if "key" in entries and entries["key"].value else "append"
        elif "pre_clean" in written:
            self._validator.report(written["pre_clean"], ONLY_INCREMENTAL)
            return None
        else:
            word = "replace"
        return entries | {"mode": YamlNode(mode.source, mode.line, word)}

    def _refresh(self, task: YamlNode, at: Keys) -> dict[str, YamlNode] | None:
        named = task.child(Refresh.name)
        if self._validator.validate(_REFRESH, task.holding({Refresh.name: named}), at)[0] is None:
            return None
        if (dataset := self._lookup.dataset(str(named.value), named)) is None:
            return None
        if dataset.form.refresh is None:
            path = dataset.node.source.path
            self._validator.report(
                named, f'dataset "{dataset.name}" does not say how it refreshes; add "refresh" to {path}'
            )
            return None
        refresh, source = dataset.node.child("refresh"), dataset.form.refresh.source
        origin = refresh.child("from")
        if not (source.file or source.dataset or source.connection):
            origin = origin.holding(origin.entries | {"connection": dataset.end["connection"]})
        if isinstance(source.query, ScriptFile) and not self._lookup.script(source.query.file, origin.child("query")):
            return None
        update = self._update(dataset, refresh, _given(refresh))
        entries = update and self._sync(refresh.holding(update | {"from": origin}))
        if entries and dataset.form.refresh.retry and task.child("retry").value is None:
            entries["retry"] = refresh.child("retry")
        return entries

    def _transform(self, task: YamlNode, at: Keys) -> dict[str, YamlNode] | None:
        node, reported = task.child(Transform.name), len(self._validator.problems)
        form, _ = self._validator.validate(_TRANSFORM, task.holding({Transform.name: node}), at)
        if form is None or self._validator.problems[reported:]:
            return None
        application: TransformCall = getattr(form, Transform.name)
        transform = self._lookup.transform(application.name, node.entries.get("name", node))
        if transform is None or not self._has_all(application, transform, node):
            return None
        inputs = self._inputs(application, transform, node)
        if inputs is None:
            return None
        connection = self._connection({name: dataset for name, (dataset, _) in inputs.items()}, node)
        outputs = {
            name: self._output(application, transform, name, node, connection) for name in transform.form.outputs
        }
        if (inputs and connection is None) or not all(outputs.values()):
            return None
        if twice := next((name for name in self._written if self._written.count(name) > 1), None):
            self._validator.report(
                node, f'two outputs write the dataset "{twice}"; redirect one, or make them one query'
            )
            return None
        syncs = {
            "inputs": node.holding({name: each for name, (_, each) in inputs.items()}),
            "outputs": node.holding({name: each for name, each in outputs.items() if each}),
        }
        return {Sync.name: node.holding(syncs)}

    def _has_all(self, application: TransformCall, transform: TransformFile, node: YamlNode) -> bool:
        reported = len(self._validator.problems)
        for key in ("inputs", "outputs"):
            known = getattr(transform.form, key)
            for name in getattr(application, key):
                if name not in known:
                    remedy = self._validator.hints.nearest(name, known) or f"; it has {', '.join(known) or 'none'}"
                    message = f'transform "{application.name}" has no {key[:-1]} {quote(name)}{remedy}'
                    self._validator.report(node.child(key).child(name), message)
        return not self._validator.problems[reported:]

    def _inputs(
        self, application: TransformCall, transform: TransformFile, node: YamlNode
    ) -> dict[str, tuple[DatasetFile, YamlNode]] | None:
        inputs = {}
        for name, own in transform.form.inputs.items():
            change, place = application.inputs.get(name), node.child("inputs").child(name)
            if change and change.dataset:
                dataset = self._lookup.dataset(change.dataset, place.entries.get("dataset", place))
            else:
                dataset = self._lookup.dataset(own, transform.input_node(name))
            if dataset:
                inputs[name] = dataset, place.holding({"table": dataset.end["table"], "where": place.child("where")})
        return inputs if len(inputs) == len(transform.form.inputs) else None

    def _connection(self, inputs: Mapping[str, DatasetFile], node: YamlNode) -> YamlNode | None:
        """The SQL runs where its inputs are."""
        by_connection = {dataset.connection: dataset for dataset in inputs.values()}
        if len(by_connection) > 1:
            places = " and ".join(f'"{each.name}" is on {connection}' for connection, each in by_connection.items())
            self._validator.report(node, f"one query cannot read two connections: {places}; sync one across first")
            return None
        return next((dataset.end["connection"] for dataset in inputs.values()), None)

    def _output(
        self,
        application: TransformCall,
        transform: TransformFile,
        name: str,
        node: YamlNode,
        connection: YamlNode | None,
    ) -> YamlNode | None:
        form, own = transform.form.outputs[name], transform.node.child("outputs").child(name)
        change, place = application.outputs.get(name), node.child("outputs").child(name)
        if change and change.dataset:
            dataset = self._lookup.dataset(change.dataset, place.entries.get("dataset", place))
        else:
            dataset = self._lookup.dataset(form.dataset or name, own.entries.get("dataset", own))
        written = own.entries.get("sql", own)
        query = self._lookup.script(form.sql.file, written) if isinstance(form.sql, ScriptFile) else written
        inherited, changed = _given(own), _given(place)
        if "mode" in changed and not _is_incremental(changed):
            inherited.pop("pre_clean", None)
        if not (dataset and query and (update := self._update(dataset, own, inherited | changed))):
            return None
        source = {
            "query": query,
            "connection": connection or dataset.end["connection"],
            "dialect": transform.node.child("dialect"),
        }
        return own.holding(update | {"from": own.holding(source)})


def _given(node: YamlNode) -> dict[str, YamlNode]:
    return {key: value for key, value in node.entries.items() if value.value is not None}


def _is_incremental(written: Mapping[str, YamlNode]) -> bool:
    return "mode" in written and str(written["mode"].value).strip().lower() == "incremental"
