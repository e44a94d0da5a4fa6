"""A workflow as the checks see it. It has no YAML positions, so uploaded definitions get the same checks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from dawnline.errors import InputError
from dawnline.messages import Message, join
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.definitions.task import Dependency, Param, SharedParam
from dawnline.model.definitions.task_graph import OutputRoutes
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import Keys
from dawnline.project.parse_cache import Call, Claim, Need, Signature, WorkflowOutline
from dawnline.project.problems import InvalidKeys
from dawnline.tasks.registry import applied_transform

Address = tuple[str, str]
"""A space and a name."""

_SHOWN_OF_CYCLE = 40


class CheckedWorkflow:
    """A loaded workflow that is checked, or that a checked workflow is linked to."""

    def __init__(
        self, space: str, name: str, workflow: Workflow, files: Mapping[str, str], invalid_keys: InvalidKeys
    ) -> None:
        self.space, self.name, self.workflow = space, name, workflow
        self.files, self.invalid_keys = files, invalid_keys
        self.renamed_from, self.tasks = workflow.renamed_from, workflow.tasks
        self.started_by = workflow.on_datasets.datasets if workflow.on_datasets else ()
        self.is_scheduled = workflow.schedule is not None or workflow.on_datasets is not None
        self.needs = list(_needs(("depends_on",), workflow.depends_on))
        self.calls: list[Call] = []
        self.claims: list[Claim] = []
        for task_name, task in workflow.tasks.items():
            if task.depends_on:
                self.needs += _needs(("tasks", task_name, "depends_on"), task.depends_on)
            keys = ("tasks", task_name, task.type)
            if task.calls:
                own = (key for key, param in workflow.params.items() if not isinstance(param, SharedParam))
                passable = [*own, *self.outputs_reaching(task_name)]
                self.calls.append((keys, task.calls, list(task.params), passable, task.own_outputs))
            if task.updates:
                if transform := applied_transform(task):
                    self.claims.append((keys, "transform", transform))
                self.claims += ((keys, "dataset", each) for each in task.updates)

    @cached_property
    def timetable(self) -> Timetable | None:
        """None if a key that defines the timetable is invalid."""
        invalid = self.invalid_keys
        if invalid.lost and (any(map(invalid.covers, ("schedule", "lag", "start"))) or invalid.affects("calendar")):
            return None
        try:
            return self.workflow.timetable
        except InputError:
            return None

    @cached_property
    def output_routes(self) -> OutputRoutes | InputError:
        """The routes, or the error that prevents them. The error is cached too, because it is slow to find."""
        try:
            return self.workflow.output_routes
        except InputError as error:
            return error

    def outputs_reaching(self, task: str) -> dict[str, str]:
        return {} if isinstance(routes := self.output_routes, InputError) else routes.sources.get(task, {})

    @property
    def updates(self) -> list[str]:
        return [name for task in self.workflow.tasks.values() for name in task.updates]

    @cached_property
    def signature(self) -> Signature:
        workflow = self.workflow
        declared = dict.fromkeys(workflow.params)
        required: dict[str, None] = {}
        any_lacks_value = any(map(_lacks_value, workflow.params.values()))
        for name, task in workflow.tasks.items():
            declared.update(dict.fromkeys(task.params))
            if not task.disabled and (task.params or any_lacks_value):
                lacking = (key for key, param in workflow.params_for(name).items() if _lacks_value(param))
                required.update({key: None for key in lacking if key not in self.outputs_reaching(name)})
        outputs = dict.fromkeys(output for task in workflow.tasks.values() for output in task.outputs)
        return list(declared), list(required), list(outputs)

    def has_task_name(self, task: str) -> bool:
        """Whether one of its tasks has this name, or was renamed from it."""
        return task in self.workflow.current_names


class OutlinedWorkflow:
    """A workflow's cached outline, as the checks between workflows see it."""

    def __init__(self, space: str, name: str, outline: WorkflowOutline, invalid_keys: InvalidKeys) -> None:
        self.space, self.name, self.invalid_keys = space, name, invalid_keys
        self.renamed_from, self.tasks, self.signature = outline.renamed_from, outline.tasks, outline.signature
        self.needs, self.calls, self.claims = outline.needs, outline.calls, outline.claims
        self.started_by, self.is_scheduled = outline.started_by, outline.is_scheduled
        self._outline = outline

    @property
    def timetable(self) -> Timetable | None:
        return None if self._outline.timing is None else _timetable(self._outline.timing)

    @cached_property
    def _task_names(self) -> set[str]:
        return {*self.tasks, *self._outline.former_tasks}

    def has_task_name(self, task: str) -> bool:
        return task in self._task_names


WorkflowSummary = CheckedWorkflow | OutlinedWorkflow
"""The checks between workflows use only the members that both classes have."""


def _needs(at: Keys, dependencies: Sequence[Dependency]) -> Iterator[Need]:
    return (((*at, index), each.workflow, each.task, each.offset) for index, each in enumerate(dependencies))


@lru_cache(maxsize=2048)
def _timetable(timing: str) -> Timetable:
    return Workflow.model_validate(json.loads(timing) | {"tasks": {}}).timetable


def _lacks_value(param: Param) -> bool:
    """A parameter of the space may get its value from the server's environment."""
    return param.value is None and param.query is None and not isinstance(param, SharedParam)


def cycle_path(names: list[str]) -> str:
    if len(names) > _SHOWN_OF_CYCLE:
        kept = _SHOWN_OF_CYCLE // 2
        names = [*names[:kept], Message("project.more_in_cycle", count=len(names) - 2 * kept), *names[-kept:]]
    return join(" -> ", [*names, names[0]])
