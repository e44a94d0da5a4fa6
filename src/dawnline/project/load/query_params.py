"""Turning parameters that have a `query` into tasks, whose outputs are their values.

The workflow's are read by one task before all others. A task's own are read just before it, so that they see what its
upstream has written.
"""

from collections.abc import Mapping
from typing import Any

from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import PARAMS_TASK, Param, Task, TaskKeys, params_task
from dawnline.project.load.space_file import SpaceFile
from dawnline.project.yaml.nodes import YamlNode
from dawnline.project.yaml.validation import Validator
from dawnline.tasks.param_queries import NOT_GIVEN, ParamQueries

_HOW_IT_RUNS = ("retry", "timeout", "queue")
_WHEN_IT_RUNS = ("after", "join", "depends_on", "disabled", "latest_only")


def is_reserved(task: str) -> bool:
    return task.partition(".")[0] == PARAMS_TASK


def unread(params: Mapping[str, Param]) -> dict[str, Param]:
    """Stand-ins for those that have a query, for a task that runs before they have values."""
    return {
        name: Param(value=NOT_GIVEN, scheduled=param.scheduled)
        for name, param in params.items()
        if param.query is not None
    }


class QueriedParams:
    """For one workflow. `nodes` has the place of each task, and gets those of the new ones."""

    def __init__(self, space: SpaceFile, nodes: dict[str, YamlNode], validator: Validator) -> None:
        self._space = space
        self._nodes = nodes
        self._validator = validator

    def compile(
        self, params: Mapping[str, Param], node: YamlNode, tasks: dict[str, Task], defaults: Mapping[str, YamlNode]
    ) -> dict[str, Task]:
        """`node` is the place of the workflow's `params`."""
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
        edge = {"after": {PARAMS_TASK: "success"}}
        return {PARAMS_TASK: first} | {
            name: task if task.after else task.model_copy(update=edge) for name, task in compiled.items()
        }

    def _before(self, name: str, task: Task) -> dict[str, Task]:
        hidden = params_task(name)
        taken = {key: getattr(task, key) for key in _WHEN_IT_RUNS} | {"params": task.params | unread(task.params)}
        reader = self._task(hidden, task.params, self._nodes[name], task, taken)
        # Where it can, it keeps its edges too, so that outputs stay as near to it as they were.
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
            if param.query is not None:
                problem = self._problem(name, param)
            else:
                problem = param.connection and '"connection" is where a "query" runs; add one, or remove it'
            if problem:
                self._validator.report(node.child(name), problem)

    def _problem(self, name: str, param: Param) -> str | None:
        if param.value is not None:
            return f'parameter "{name}" has both a value and a query; keep one'
        if not (param.query or "").strip():
            return f'the query of parameter "{name}" is empty; write one'
        return None
