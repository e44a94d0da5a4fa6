"""The task types: the built-in ones, and those that other packages add."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from dawnline.errors import InputError, did_you_mean
from dawnline.model.fields import quote
from dawnline.tasks.base import TaskType
from dawnline.tasks.check import Check
from dawnline.tasks.http.task import Http
from dawnline.tasks.noop import Noop
from dawnline.tasks.param_queries import ParamQueries
from dawnline.tasks.python.task import Python
from dawnline.tasks.refresh import Refresh
from dawnline.tasks.shell.task import Shell
from dawnline.tasks.sql import Sql
from dawnline.tasks.sync import Sync
from dawnline.tasks.transform import Transform
from dawnline.tasks.wait import Wait
from dawnline.tasks.workflow import SubWorkflow

ENTRY_POINTS = "dawnline.tasks"
"""The group in which a package names its subclasses of `TaskType`."""


_BUILT_IN: list[TaskType] = [
    Sql(),
    Shell(),
    Python(),
    Noop(),
    SubWorkflow(),
    Check(),
    Wait(),
    Http(),
    Sync(),
    Refresh(),
    Transform(),
    ParamQueries(),
]


@cache
def task_types() -> Mapping[str, TaskType]:
    types: dict[str, TaskType] = {kind.name: kind for kind in _BUILT_IN}
    for point in entry_points(group=ENTRY_POINTS):
        kind = _load(point)
        if types.setdefault(kind.name, kind) is not kind:
            raise InputError(f'{point.value} adds the task type "{kind.name}", which exists; uninstall its package')
    return types


def task_type(name: str) -> TaskType:
    types = task_types()
    if name not in types:
        remedy = did_you_mean(name, types) or f"; install the package that adds it, or use {', '.join(types)}"
        raise InputError(f"there is no task type {quote(name)}{remedy}")
    return types[name]


def _load(point: EntryPoint) -> TaskType:
    try:
        kind: TaskType = point.load()()
    except Exception as error:
        raise InputError(
            f"the task type {point.value} does not load ({error}); mend or uninstall its package"
        ) from error
    return kind
