"""Loads the entries under a workflow's `tasks`, and adds the tasks that read parameters from queries."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import JsonValue, create_model

from dawnline.errors import InputError, error_of
from dawnline.messages import Message
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import LABEL_TASK, PARAMS_TASK, Param, ScriptFile, Task, TaskKeys, params_task
from dawnline.model.fields import Keys, Model, check_name, quote
from dawnline.model.yaml_nodes import YamlNode
from dawnline.project.load.datasets import DatasetLookup
from dawnline.project.load.file_models import COMMON_DEFAULTS, TaskForm, task_form, written_types
from dawnline.project.load.space_file import SpaceFile
from dawnline.project.yaml.validation import Validator, unknown_key
from dawnline.tasks.base import Settings, TaskType
from dawnline.tasks.noop import Noop
from dawnline.tasks.param_queries import NOT_GIVEN, ParamQueries

_COMMON_KEYS = dict.fromkeys(TaskForm.model_fields).keys()
_NOT_SETTINGS = set(_COMMON_KEYS)
_HOW_IT_RUNS = ("retry", "timeout", "queue")
_WHEN_IT_RUNS = ("after", "join", "depends_on", "disabled", "latest_only")


class TaskReader:
    """Reads one workflow's tasks. An unreadable task becomes a `noop`, so that it keeps its place in the graph."""

    def __init__(self, defaults: dict[str, YamlNode], connection: str, lookup: DatasetLookup) -> None:
        self._defaults = defaults
        self._connection = connection
        self._contents = lookup.library.contents
        self._validator = lookup.validator
        self._lookup = lookup
        self.scripts: set[str] = set()
        self.patterns: set[str] = set()
        """The scripts and patterns of the tasks read so far, except those that could not be read."""

    def read(self, name: str, node: YamlNode) -> tuple[Task, YamlNode]:
        """Returns the task, and a node that has the position of each of its values."""
        at = ("tasks", name)
        if error := error_of(check_name, name):
            self._validator.report(node, error)
        if name == LABEL_TASK:
            self._validator.report(node, Message("project.label_name_reserved", label_task=LABEL_TASK))
        elif name.partition(".")[0] == PARAMS_TASK:
            self._validator.report(node, Message("project.params_name_reserved", name=name))
        kind = self._type_of(name, node)
        if kind is None:
            return _as_noop(*self._validator.validate(TaskForm, _common_part(node), at))
        expanded = self._expand(kind, self._without_foreign_keys(node, kind), at)
        if expanded is None:
            self._validator.invalid_keys.add((*at, kind.name))
            return _as_noop(*self._validator.validate(TaskForm, _common_part(node), at))
        node = self._with_defaults(expanded, kind)
        form, node = self._validator.validate(task_form(kind.name), node, at)
        if not isinstance(form, Settings):
            return _as_noop(*self._validator.salvage(TaskForm, _common_part(node), at))
        self._publish(form, kind, node)
        if kind.needs_connection and form.needs_connection and form.connection is None:
            form = form.model_copy(update={"connection": self._connection})
        settings = form.model_dump(mode="json", by_alias=True, exclude=_NOT_SETTINGS, exclude_defaults=True)
        others = tuple(name for name in dict.fromkeys(form.named_connections.values()) if name != form.connection)
        updates = tuple(self._lookup.updated)
        return _assemble(form, kind.name, settings, also_uses=others, calls=form.callee, updates=updates), node

    def _expand(self, kind: TaskType, node: YamlNode, at: Keys) -> YamlNode | None:
        self._lookup.updated.clear()
        if kind.refers_to in ("dataset", "transform"):
            reported = len(self._validator.problems)
            self._validator.validate(_own_key_model(kind), node.holding({kind.name: node.child(kind.name)}), at)
            if self._validator.problems[reported:]:
                return None
        added = kind.expand(node, self._lookup)
        return None if added is None else node.holding(node.entries | added)

    def _type_of(self, name: str, node: YamlNode) -> TaskType | None:
        types = written_types()
        given = [key for key, value in node.entries.items() if key in types and value.value is not None]
        if len(given) == 1:
            return types[given[0]]
        has_unknown_keys = self._report_unknown_keys(node)
        if given:
            message = Message("project.two_task_types", name=quote(name), first=given[0], second=given[1])
            self._validator.report(node.entries[given[1]], message)
        elif empty := next((key for key in node.entries if key in types), None):
            self._validator.report(node.entries[empty], Message("project.empty_task_type", key=empty))
        elif not has_unknown_keys:
            message = Message("project.no_task_type", name=quote(name), types=list(types))
            self._validator.report(node, message)
        return None

    def _report_unknown_keys(self, node: YamlNode) -> bool:
        """Reports the keys that no task type has, and returns whether there were any."""
        types = written_types()
        own_keys = (key for kind in types.values() for key in kind.settings.model_fields)
        known = list(dict.fromkeys([*types, *_COMMON_KEYS, *own_keys]))
        unknown = [key for key in node.entries if key not in known]
        for key in unknown:
            self._validator.report(node.entries[key], unknown_key(key, known, self._validator.hints))
        return bool(unknown)

    def _without_foreign_keys(self, node: YamlNode, kind: TaskType) -> YamlNode:
        """Reports and drops the keys that belong to other task types, so that they are not taken for misspellings."""
        foreign: list[Keys] = []
        for key, value in node.entries.items():
            if key in _COMMON_KEYS or key in kind.settings.model_fields:
                continue
            if owners := [other.name for other in written_types().values() if key in other.settings.model_fields]:
                foreign.append((key,))
                if value.value is not None:
                    message = Message("project.key_of_other_type", key=key, owners=owners, name=kind.name)
                    self._validator.report(value, message)
        return node.without(foreign) if foreign else node

    def _with_defaults(self, node: YamlNode, kind: TaskType) -> YamlNode:
        taken = {
            key: value
            for key, value in self._defaults.items()
            if (key in COMMON_DEFAULTS or key in kind.inherits) and node.child(key).value is None
        }
        return node.holding(node.entries | taken) if taken else node

    def _publish(self, settings: Settings, kind: TaskType, node: YamlNode) -> None:
        if isinstance(script := settings.script, ScriptFile):
            try:
                self._contents.script(script.file)
                self.scripts.add(script.file)
            except InputError as error:
                self._validator.report(node.find((kind.name, "file"))[0], error)
        for index, pattern in enumerate(settings.patterns):
            try:
                self._contents.matching(pattern)
                self.patterns.add(pattern)
            except InputError as error:
                self._validator.report(node.find(("files", index))[0], error)


@cache
def _own_key_model(kind: TaskType) -> type[Model]:
    """Returns a model of only the type's own key, because `expand` adds the other keys later."""
    field = kind.settings.model_fields[kind.name]
    return create_model(kind.name, __base__=Model, **{kind.name: (field.annotation, field)})  # type: ignore[call-overload,no-any-return]


def _common_part(node: YamlNode) -> YamlNode:
    return node.holding({key: value for key, value in node.entries.items() if key in _COMMON_KEYS})


def _as_noop(common: TaskForm | None, node: YamlNode) -> tuple[Task, YamlNode]:
    return _assemble(common or TaskForm(), Noop.name, {}), node


def _assemble(common: TaskForm, type_name: str, settings: dict[str, JsonValue], **derived: Any) -> Task:
    values = {key: getattr(common, key) for key in _COMMON_KEYS}
    values["outputs"] = tuple(common.outputs)
    measures = {name: measure for name, measure in common.outputs.items() if measure}
    # The task's parts are validated already.
    return Task.model_construct(type=type_name, settings=settings, measures=measures, **values, **derived)


def unread(params: Mapping[str, Param]) -> dict[str, Param]:
    """Returns placeholders for the parameters that have a query, for a task that runs before the queries."""
    return {
        name: Param(value=NOT_GIVEN, scheduled=param.scheduled)
        for name, param in params.items()
        if param.query is not None
    }


def with_first_task(name: str, first: Task, tasks: dict[str, Task]) -> dict[str, Task]:
    """Adds a task that runs before all others."""
    edge = {"after": {name: "success"}}
    return {name: first} | {key: task if task.after else task.model_copy(update=edge) for key, task in tasks.items()}


class QueriedParams:
    """Turns parameters that have a `query` into tasks, and adds their positions to `nodes`.

    One task reads the workflow's parameters before all other tasks. A task's own parameters are read just before that
    task, so that the queries see what its upstream tasks have written.
    """

    def __init__(self, space: SpaceFile, nodes: dict[str, YamlNode], validator: Validator) -> None:
        self._space = space
        self._nodes = nodes
        self._validator = validator

    def compile(
        self, params: Mapping[str, Param], node: YamlNode, tasks: dict[str, Task], defaults: Mapping[str, YamlNode]
    ) -> dict[str, Task]:
        """`node` has the position of the workflow's `params`."""
        self._check(params, node)
        compiled: dict[str, Task] = {}
        for name, task in tasks.items():
            if task.params:
                self._check(task.params, self._nodes[name].child("params"))
            compiled |= self._before(name, task) if unread(task.params) else {name: task}
        if not unread(params):
            return compiled
        keys = TaskKeys.model_validate({key: defaults[key].plain() for key in _HOW_IT_RUNS if key in defaults})
        first = self._task(PARAMS_TASK, params, node.holding({"params": node}), keys, {"params": unread(params)})
        return with_first_task(PARAMS_TASK, first, compiled)

    def _before(self, name: str, task: Task) -> dict[str, Task]:
        hidden = params_task(name)
        taken = {key: getattr(task, key) for key in _WHEN_IT_RUNS} | {"params": task.params | unread(task.params)}
        reader = self._task(hidden, task.params, self._nodes[name], task, taken)
        # The task keeps its own edges if possible, so that its distance to upstream outputs does not change.
        kept = task.after if task.join == "all" and "trigger" not in task.after.values() else {}
        return {hidden: reader, name: task.model_copy(update={"after": kept | {hidden: "success"}, "join": "all"})}

    def _task(
        self, name: str, params: Mapping[str, Param], node: YamlNode, like: TaskKeys, keys: dict[str, Any]
    ) -> Task:
        default = self._space.form.default_connection
        queries: dict[str, Any] = {
            key: {"query": param.query, "connection": param.connection or default, "type": param.type}
            for key, param in params.items()
            if param.query is not None
        }
        connections = tuple(dict.fromkeys(each["connection"] for each in queries.values()))
        how = {key: getattr(like, key) for key in _HOW_IT_RUNS if key != "queue" or WAREHOUSE not in connections}
        self._nodes[name] = node.holding(node.entries | {"queries": node.child("params")})
        return Task.model_construct(
            description=f"Reads {', '.join(queries)}.",
            type=ParamQueries.name,
            settings={"queries": queries},
            outputs=tuple(queries),
            also_uses=connections,
            **how,
            **keys,
        )

    def _check(self, params: Mapping[str, Param], node: YamlNode) -> None:
        for name, param in params.items():
            if param.query is None:
                if param.connection:
                    self._validator.report(node.child(name), Message("project.connection_without_query"))
            elif param.value is not None:
                self._validator.report(node.child(name), Message("project.value_and_query", name=name))
            elif not param.query.strip():
                self._validator.report(node.child(name), Message("project.empty_query", name=name))
