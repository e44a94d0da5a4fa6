"""`refresh`: loads a dataset as its file says. Loading puts that in the task, as a sync."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic.json_schema import SkipJsonSchema

from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Name
from dawnline.tasks.base import Scope, TaskType, Use
from dawnline.tasks.sync import PreparedSync, Sync, SyncSettings, Transfer


class RefreshSettings(SyncSettings):
    refresh: Name
    """A dataset whose file has `refresh`."""
    sync: SkipJsonSchema[Transfer]


class Refresh(TaskType):
    name = "refresh"
    settings = RefreshSettings

    def prepare(self, task: Task) -> PreparedSync:
        return PreparedSync(task, RefreshSettings.model_validate(task.settings).sync)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        alone = task.model_copy(update={"settings": {Sync.name: task.settings[Sync.name]}})
        for remark in Sync().check(alone, scope):
            # What is found under the type's own key is shown in the script's file.
            yield replace(remark, keys=(self.name,)) if remark.keys == (Sync.name,) else remark
