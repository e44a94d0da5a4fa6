"""`noop`: a task that does nothing and succeeds, to join or to name a point in the graph."""

from typing import Annotated, NoReturn

from pydantic import WithJsonSchema, field_validator

from dawnline.errors import InputError
from dawnline.model.definitions.task import Task
from dawnline.tasks.base import Context, Settings, TaskType


class NoopSettings(Settings):
    noop: Annotated[bool, WithJsonSchema({"const": True})] = True
    """Do nothing, and succeed."""

    @field_validator("noop")
    @classmethod
    def _check_true(cls, noop: bool) -> bool:
        if not noop:
            raise InputError('"noop" can only be true; for a task that does something, use another type instead')
        return noop


class PreparedNoop:
    def render(self, context: Context) -> str:
        return ""

    def job(self, context: Context) -> NoReturn:
        raise TypeError("a noop task needs no worker, so it has no job")


class Noop(TaskType):
    name = "noop"
    only_reads = True
    settings = NoopSettings
    needs_worker = False

    def prepare(self, task: Task) -> PreparedNoop:
        NoopSettings.model_validate(task.settings)
        return PreparedNoop()
