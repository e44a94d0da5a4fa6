"""`noop`: a task that does nothing and succeeds, to join or to name a point in the graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NoReturn

from pydantic import WithJsonSchema, field_validator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import Task
from dawnline.tasks.base import Context, Settings, SqlOn, TaskDisplay, TaskType


class NoopSettings(Settings):
    noop: Annotated[bool, WithJsonSchema({"const": True})] = True
    """Do nothing, and succeed."""

    @field_validator("noop")
    @classmethod
    def _check_true(cls, noop: bool) -> bool:
        if not noop:
            raise InputError(Message("tasks.noop_not_true"))
        return noop


@dataclass(frozen=True, slots=True)
class PreparedNoop:
    """The prepared form of any task that needs no worker."""

    text: str = ""

    def render(self, context: Context) -> str:
        return self.text

    def job(self, context: Context) -> NoReturn:
        raise TypeError("the task needs no worker, so it has no job")


class Noop(TaskType):
    name = "noop"
    settings = NoopSettings
    display = TaskDisplay(label={"en": "No-op", "zh": "空任务"}, icon="box", initial="true")
    runs_nothing = True
    only_reads = True
    names_secrets = False
    needs_worker = False

    def prepare(self, task: Task) -> PreparedNoop:
        NoopSettings.model_validate(task.settings)
        return PreparedNoop()

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        return iter(())
