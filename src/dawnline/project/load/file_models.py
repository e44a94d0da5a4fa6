"""Models of the files as users write them, before the space's settings and defaults are merged into workflows."""

from functools import cache
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, Field, create_model

from dawnline.model.definitions.alerts import AlertRules
from dawnline.model.definitions.calendar import WrittenCalendar
from dawnline.model.definitions.space import WAREHOUSE, Connection, Environment, Limits, OsUser, OwnQueue
from dawnline.model.definitions.task import Outputs, Params, TaskKeys
from dawnline.model.definitions.workflow import OnDatasets, WorkflowKeys
from dawnline.model.fields import Model, Name, Priority, Text, ZoneName
from dawnline.tasks.base import TaskType
from dawnline.tasks.registry import task_types

COMMON_DEFAULTS = ("retry", "timeout", "join", "disabled", "allow_failure", "latest_only", "connection", "queue")
"""The keys that `defaults` may supply to a task of any type."""


class SpaceForm(Model):
    """dawnline.yaml: the settings that all workflows of a space share."""

    space: Name = "default"
    """The space's name."""
    description: Text = ""
    """The space's purpose, shown in the list of spaces."""
    timezone: ZoneName = "UTC"
    """The time zone of schedules and dates, such as Asia/Shanghai."""
    workdir: Text = "."
    """The working directory of tasks, relative to the folder of this file."""
    priority: Priority = 0
    """The priority among spaces. A lower number runs first."""
    limits: Limits = Limits()
    """The limits on how many of the space's tasks and instances run at once."""
    run_as: OsUser | None = None
    """The OS user that runs the space's tasks. Only a server administrator may set it."""
    queue: OwnQueue | None = None
    """The queue whose workers run all the space's tasks. Only a server administrator may set it."""
    trusted: bool = False
    """Lets the space's developers run code under the server's OS account. Only a server administrator may set it."""
    params: Params = Field(default_factory=dict)
    """The parameters of every workflow in the space."""
    defaults: dict[str, object] = Field(default_factory=dict)
    """Default keys for every task. The task's own keys and its workflow's `defaults` override them."""
    default_connection: Name = WAREHOUSE
    """The connection of a SQL task that names no connection."""
    connections: dict[Name, Connection | None] = Field(default_factory=dict)
    """Databases, by name. `warehouse` is the embedded DuckDB, and takes only `limit`."""
    calendars: dict[Name, WrittenCalendar] = Field(default_factory=dict)
    """Your own calendars, by name. A workflow uses such a name in `calendar`, like the code of a country."""
    alerts: AlertRules = ()
    """The alert rules for every workflow in the space."""
    environments: dict[Name, Environment | None] = Field(default_factory=dict)
    """Settings that differ between servers. A server uses the environment that its DAWNLINE_ENV names."""


def _on_datasets(value: object) -> object:
    word = value.strip().lower() if isinstance(value, str) else None
    if word in ("true", "yes", "on"):
        return {}
    if word in ("false", "no", "off"):
        return None
    return {"datasets": value} if isinstance(value, str | list) else value


class WorkflowForm(WorkflowKeys):
    """A file under workflows/: one workflow, named by the file."""

    on_datasets: Annotated[
        OnDatasets | None, BeforeValidator(_on_datasets, json_schema_input_type=OnDatasets | list[str] | str | bool)
    ] = None
    """Runs a business date when these datasets are updated for it. `true` means the datasets the first tasks read."""
    defaults: dict[str, object] = Field(default_factory=dict)
    """Default keys for the workflow's tasks. A task's own keys override them."""
    tasks: dict[str, object] = Field(default_factory=dict)
    """The tasks, by name."""


class TaskForm(TaskKeys):
    """The keys that all task types share."""

    outputs: Outputs = Field(default_factory=dict)
    """The values that the task passes to all downstream tasks: names, `{name: result}` or `{name: duration}`."""


@cache
def written_types() -> dict[str, TaskType]:
    """The task types that a file may use. The loader creates the others from keys such as `label`."""
    return {name: kind for name, kind in task_types().items() if not name.startswith("_")}


@cache
def task_form(type_name: str) -> type[TaskForm]:
    """Returns the model of a task of one type, which has the common keys and the type's own keys."""
    bases: tuple[type[Model], ...] = (TaskForm, task_types()[type_name].settings)
    return cast(type[TaskForm], create_model(f"{type_name.title()}Task", __base__=bases))


@cache
def defaults_form() -> type[Model]:
    fields = {key: TaskKeys.model_fields[key] for key in COMMON_DEFAULTS}
    for kind in task_types().values():
        fields |= {key: kind.settings.model_fields[key] for key in kind.inherits}
    definitions: dict[str, Any] = {key: (field.annotation, field) for key, field in fields.items()}
    return create_model("Defaults", __base__=Model, **definitions)
