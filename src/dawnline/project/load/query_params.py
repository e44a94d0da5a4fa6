"""Turns parameters that have a `query` into tasks whose outputs are the parameters' values.

One task reads the workflow's parameters before all other tasks. A task's own parameters are read just before that
task, so that the queries see what its upstream tasks have written.
"""

from collections.abc import Mapping
from typing import Any

from dawnline.messages import Message
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import PARAMS_TASK, Param, Task, TaskKeys, params_task
from dawnline.project.load.space_file import SpaceFile
from dawnline.project.yaml.nodes import YamlNode
from dawnline.project.yaml.validation import Validator
from dawnline.tasks.param_queries import NOT_GIVEN, ParamQueries

_HOW_IT_RUNS = ("retry", "timeout", "queue")
_WHEN_IT_RUNS = ("after", "join", "depends_on", "disabled", "latest_only")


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
    """Compiles one workflow. `nodes` has the position of each task, and the new tasks are added to it."""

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
