"""The task types: the built-in ones, and those that other packages add."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.definitions.task import Task
from dawnline.model.fields import quote
from dawnline.tasks.base import TaskType
from dawnline.tasks.check import Check
from dawnline.tasks.http.task import Http
from dawnline.tasks.noop import Noop
from dawnline.tasks.param_queries import ParamQueries
from dawnline.tasks.python import Python
from dawnline.tasks.refresh import Refresh
from dawnline.tasks.shell import Shell
from dawnline.tasks.sql import Sql
from dawnline.tasks.sync import Sync
from dawnline.tasks.transform import Transform
from dawnline.tasks.wait import Wait
from dawnline.tasks.workflow import SubWorkflow

ENTRY_POINTS = "dawnline.tasks"
"""The group in which a package names its subclasses of `TaskType`."""

_BUILT_IN = (Sql, Shell, Python, Noop, SubWorkflow, Check, Wait, Http, Sync, Refresh, Transform, ParamQueries)


@cache
def task_types() -> Mapping[str, TaskType]:
    types: dict[str, TaskType] = {each.name: each() for each in _BUILT_IN}
    for point in entry_points(group=ENTRY_POINTS):
        try:
            kind: TaskType = point.load()()
        except Exception as error:
            raise InputError(Message("tasks.type_does_not_load", source=point.value, error=error)) from error
        if types.setdefault(kind.name, kind) is not kind:
            raise InputError(Message("tasks.duplicate_type", source=point.value, name=kind.name))
    return types


def task_type(name: str) -> TaskType:
    types = task_types()
    if name not in types:
        remedy = did_you_mean(name, types) or Message("tasks.install_type", types=list(types))
        raise InputError(Message("tasks.unknown_type", name=quote(name), remedy=remedy))
    return types[name]


def has_lineage(task: Task) -> bool:
    kind = task_types().get(task.type)
    return kind is not None and kind.has_lineage


def applied_transform(task: Task) -> str | None:
    kind = task_types().get(task.type)
    return kind.transform(task) if kind else None
