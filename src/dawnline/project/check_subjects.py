"""A workflow as the checks see it. It has no YAML positions, so uploaded definitions get the same checks."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Protocol

from dawnline.errors import InputError
from dawnline.messages import Message, join
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.definitions.task import Param, SharedParam
from dawnline.model.definitions.task_graph import OutputRoutes
from dawnline.model.definitions.workflow import Workflow
from dawnline.project.cache.parse_cache import Call, Claim, Need, Signature, WorkflowOutline
from dawnline.project.problems import InvalidKeys
from dawnline.tasks.registry import applied_transform

Address = tuple[str, str]
"""A space and a name."""

_SHOWN_OF_CYCLE = 40


class WorkflowSummary(Protocol):
    """What the checks between workflows need to know about each workflow."""

    @property
    def space(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def invalid_keys(self) -> InvalidKeys: ...

    @property
    def renamed_from(self) -> Sequence[str]: ...

    @property
    def tasks(self) -> Collection[str]: ...

    @property
    def needs(self) -> Iterable[Need]: ...

    @property
    def calls(self) -> Sequence[Call]: ...

    @property
    def signature(self) -> Signature: ...

    @property
    def claims(self) -> Sequence[Claim]: ...

    @property
    def started_by(self) -> Sequence[str]:
        """The datasets in its `on_datasets`."""

    @property
    def is_scheduled(self) -> bool:
        """Whether it has a schedule or is started by datasets."""

    @property
    def timetable(self) -> Timetable | None: ...

    def has_task_name(self, task: str) -> bool:
        """Whether one of its tasks has this name, or was renamed from it."""


def seen_from(space: str, peer: WorkflowSummary) -> str:
    """Returns the name by which a workflow in `space` refers to `peer`."""
    return peer.name if space == peer.space else f"{peer.space}/{peer.name}"


@dataclass(frozen=True)
class CheckedWorkflow:
    """A loaded workflow that is checked, or that a checked workflow is linked to."""

    space: str
    name: str
    workflow: Workflow
    files: Mapping[str, str] = field(default_factory=dict)
    invalid_keys: InvalidKeys = field(default_factory=InvalidKeys)

    @cached_property
    def timetable(self) -> Timetable | None:
        """None if a key that defines the timetable is invalid."""
        if any(self.invalid_keys.covers(key) for key in ("schedule", "lag", "start")) or self.invalid_keys.affects(
            "calendar"
        ):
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

    @property
    def renamed_from(self) -> Sequence[str]:
        return self.workflow.renamed_from

    @property
    def tasks(self) -> Collection[str]:
        return self.workflow.tasks

    @property
    def needs(self) -> Iterator[Need]:
        for index, each in enumerate(self.workflow.depends_on):
            yield ("depends_on", index), each.workflow, each.task, each.offset
        for name, task in self.workflow.tasks.items():
            if task.depends_on:
                for index, each in enumerate(task.depends_on):
                    yield ("tasks", name, "depends_on", index), each.workflow, each.task, each.offset

    @property
    def calls(self) -> Sequence[Call]:
        return [
            (("tasks", name, task.type), task.calls, list(task.params), self._passable(name), task.own_outputs)
            for name, task in self.workflow.tasks.items()
            if task.calls
        ]

    def _passable(self, task: str) -> list[str]:
        """The names that a task can pass to a sub-workflow, in addition to its own parameters."""
        own = (name for name, param in self.workflow.params.items() if not isinstance(param, SharedParam))
        return [*own, *self._reaching.get(task, ())]

    @property
    def _reaching(self) -> Mapping[str, Mapping[str, str]]:
        return {} if isinstance(routes := self.output_routes, InputError) else routes.sources

    @property
    def claims(self) -> Sequence[Claim]:
        claims: list[Claim] = []
        for name, task in self.workflow.tasks.items():
            if task.updates:
                keys = ("tasks", name, task.type)
                if transform := applied_transform(task):
                    claims.append((keys, "transform", transform))
                claims += ((keys, "dataset", each) for each in task.updates)
        return claims

    @property
    def updates(self) -> list[str]:
        return [name for task in self.workflow.tasks.values() for name in task.updates]

    @property
    def started_by(self) -> Sequence[str]:
        return self.workflow.on_datasets.datasets if self.workflow.on_datasets else ()

    @property
    def is_scheduled(self) -> bool:
        return self.workflow.schedule is not None or self.workflow.on_datasets is not None

    @cached_property
    def signature(self) -> Signature:
        workflow, reaching = self.workflow, self._reaching
        declared = dict.fromkeys(workflow.params)
        required: dict[str, None] = {}
        any_lacks_value = any(map(_lacks_value, workflow.params.values()))
        for name, task in workflow.tasks.items():
            declared.update(dict.fromkeys(task.params))
            if not task.disabled and (task.params or any_lacks_value):
                lacking = (key for key, param in workflow.params_for(name).items() if _lacks_value(param))
                required.update({key: None for key in lacking if key not in reaching.get(name, ())})
        outputs = dict.fromkeys(output for task in workflow.tasks.values() for output in task.outputs)
        return list(declared), list(required), list(outputs)

    def has_task_name(self, task: str) -> bool:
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
