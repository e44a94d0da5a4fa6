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
    """dawnline.yaml: what a team's workflows share."""

    space: Name = "default"
    """The space's name."""
    description: Text = ""
    """What it is for, shown in the list of spaces."""
    timezone: ZoneName = "UTC"
    """The zone of schedules and dates, such as Asia/Shanghai."""
    workdir: Text = "."
    """Where tasks run, from the folder of this file."""
    priority: Priority = 0
    """Lower goes first, among spaces."""
    limits: Limits = Limits()
    """How much of the space's work runs at once."""
    run_as: OsUser | None = None
    """The OS user that its tasks run as. Only a server administrator may set it."""
    queue: OwnQueue | None = None
    """The queue whose workers run all its tasks. Only a server administrator may set it."""
    trusted: bool = False
    """Its developers may write what runs under the server's own account. Only a server administrator may set it."""
    params: Params = Field(default_factory=dict)
    """Values for every workflow."""
    defaults: dict[str, object] = Field(default_factory=dict)
    """Keys for every task that neither sets them nor gets them from its workflow."""
    default_connection: Name = WAREHOUSE
    """The connection of a SQL task that names none."""
    connections: dict[Name, Connection | None] = Field(default_factory=dict)
    """Databases, by name. `warehouse` is the embedded DuckDB, and takes only `limit`."""
    calendars: dict[Name, WrittenCalendar] = Field(default_factory=dict)
    """Calendars of your own, which a workflow names as it would a country."""
    alerts: AlertRules = ()
    """Who hears of the troubles of every workflow."""
    environments: dict[Name, Environment | None] = Field(default_factory=dict)
    """What differs from server to server, by the name that each has in DAWNLINE_ENV."""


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
    """Run it for a business date when these were updated for that date. `true` is what its first tasks read."""
    defaults: dict[str, object] = Field(default_factory=dict)
    """Keys for each of its tasks that does not set them."""
    tasks: dict[str, object] = Field(default_factory=dict)
    """The tasks, by name."""


class TaskForm(TaskKeys):
    """What a task of any type may say."""

    outputs: Outputs = Field(default_factory=dict)
    """The values that it hands to every task downstream: names, or `{name: result}` and `{name: duration}`."""


@cache
def written_types() -> dict[str, TaskType]:
    """The task types that a file may use. The loader creates the others from keys such as `label`."""
    return {name: kind for name, kind in task_types().items() if not name.startswith("_")}


@cache
def task_form(type_name: str) -> type[TaskForm]:
    """A task of one type: the common keys and the type's own, side by side."""
    bases: tuple[type[Model], ...] = (TaskForm, task_types()[type_name].settings)
    return cast(type[TaskForm], create_model(f"{type_name.title()}Task", __base__=bases))


@cache
def defaults_form() -> type[Model]:
    fields = {key: TaskKeys.model_fields[key] for key in COMMON_DEFAULTS}
    for kind in task_types().values():
        fields |= {key: kind.settings.model_fields[key] for key in kind.inherits}
    definitions: dict[str, Any] = {key: (field.annotation, field) for key, field in fields.items()}
    return create_model("Defaults", __base__=Model, **definitions)
