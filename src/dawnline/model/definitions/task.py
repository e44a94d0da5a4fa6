"""A task: the keys that all types share, its type, and that type's settings."""

from functools import partial
from hashlib import sha256
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.param_names import ParamName
from dawnline.model.definitions.precondition import Precondition
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.fields import (
    AnyCase,
    Model,
    Name,
    OneOrMany,
    ProjectPath,
    Seconds,
    Text,
    check_name,
    check_text,
    one_or_many,
    quote,
    shorthand_for,
)

MAX_SCRIPT_BYTES = 4 * 2**20

Edge = Literal["success", "failure", "finished", "trigger"]
Join = Literal["all", "any", "none_failed"]
When = Literal["success", "finished"]
ParamType = Literal["text", "number", "date", "sql"]
Measure = Literal["result", "duration"]


class ScriptFile(Model):
    file: ProjectPath
    """A UTF-8 file, by its path from the folder of dawnline.yaml."""


def _script(value: object) -> object:
    # Choosing here, not in the union, gives one error for a mistake rather than one for each alternative.
    if isinstance(value, dict):
        return ScriptFile.model_validate(value)
    if not isinstance(value, str):
        raise InputError(Message("definitions.not_a_script"))
    if not value.strip():
        raise InputError(Message("definitions.script_empty"))
    if len(value.encode()) > MAX_SCRIPT_BYTES:
        raise InputError(Message("definitions.script_too_long", limit=MAX_SCRIPT_BYTES // 2**20))
    return check_text(value)


Script = Annotated[str | ScriptFile, BeforeValidator(_script)]


class Param(Model):
    type: Annotated[ParamType, AnyCase] = "text"
    """The type that the value must have. Only a value of type `sql` enters SQL unescaped."""
    value: Text | None = None
    """A constant, which may contain date macros. Without it, a value must be given for each run."""
    scheduled: Text | None = None
    """The value for scheduled runs, if it differs from `value`."""
    query: Text | None = None
    """SQL whose first cell is the value. It is read once in a run."""
    connection: Name | None = None
    """The connection for the query. Default: the space's default connection."""
    description: Text = ""
    """What the parameter means."""


class SharedParam(Param):
    """A parameter that a workflow has from its space. An environment may override its value."""

    shared: Literal[True]


class Retry(Model):
    times: int = Field(default=0, ge=0, le=1000)
    """The number of attempts after the first."""
    delay: Seconds = Field(default=0.0, ge=0)
    """The time to wait before the first retry."""
    backoff: float = Field(default=1.0, ge=1, le=100)
    """Each delay is this many times the one before."""
    max_delay: Seconds = Field(default=86400.0, ge=0)
    """The longest delay that backoff can reach."""
    matching: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] = ()
    """Retry only if the error output contains one of these texts, in any letter case."""


class Dependency(Model):
    workflow: str
    """The upstream workflow: `name` or `space/name`."""
    task: Name | None = None
    """Wait only for this task of the upstream workflow."""
    offset: str | None = None
    """The upstream instances that are needed, such as "(-7day,0]". Default: those of the same period."""
    when: Annotated[When, AnyCase] = "success"
    """The upstream state to wait for. `finished` also accepts a failed or cancelled instance."""
    once: bool = False
    """One upstream success, for any date, is enough for every date. Use this for a table that has no periods."""

    @model_validator(mode="after")
    def _check_once(self) -> Self:
        if self.once and (self.task or self.offset or self.when != "success"):
            raise InputError(Message("definitions.once_with_options"))
        return self

    @field_validator("workflow")
    @classmethod
    def check_reference(cls, reference: str) -> str:
        if reference.count("/") > 1 or ":" in reference:
            raise InputError(Message("definitions.not_a_workflow", reference=quote(reference)))
        return "/".join(check_name(name.strip()) for name in reference.split("/"))

    def target(self, own_space: str) -> tuple[str, str]:
        """Returns the space and the name of the upstream workflow."""
        return find_target(self.workflow, own_space)


def find_target(reference: str, own_space: str) -> tuple[str, str]:
    space, _, name = reference.rpartition("/")
    return space or own_space, name


class Position(Model):
    x: float
    """The distance from the left of the canvas."""
    y: float
    """The distance from the top of the canvas."""


def _position(value: object) -> object:
    return {"x": value[0], "y": value[1]} if isinstance(value, list) and len(value) == 2 else value


def _read_names(key: Literal["after", "outputs"], default: str | None, value: object) -> object:
    """Reads a name, a mapping from names, or a list of both, into one mapping."""
    mapping: dict[object, object] = {}
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, str | dict):
            raise InputError(Message(f"definitions.not_names_{key}"))
        for name, written in (item if isinstance(item, dict) else {item: None}).items():
            meaning = default if written is None else written
            if mapping.setdefault(name, meaning) != meaning:
                raise InputError(Message(f"definitions.twice_in_{key}", name=quote(name)))
    return mapping


_Dependency = Annotated[Dependency, shorthand_for("workflow", str, Dependency | str)]
_WrittenEdges = str | dict[str, Edge | None]
_WrittenOutputs = str | dict[str, Measure | None]
_AsEdges = BeforeValidator(partial(_read_names, "after", "success"), _WrittenEdges | list[_WrittenEdges])
_AsOutputs = BeforeValidator(partial(_read_names, "outputs", None), _WrittenOutputs | list[_WrittenOutputs])

Params = dict[ParamName, Annotated[Param, shorthand_for("value", str | None, Param | str | None)]]
FoldedParams = dict[ParamName, Annotated[SharedParam | Param, shorthand_for("value", str | None, SharedParam | Param)]]
Outputs = Annotated[dict[ParamName, Annotated[Measure, AnyCase] | None], _AsOutputs]
Dependencies = Annotated[tuple[_Dependency, ...], one_or_many(str | dict, _Dependency | list[_Dependency])]
_Retry = Annotated[Retry, shorthand_for("times", str | int, Retry | Annotated[int, Field(ge=0)])]
_Position = Annotated[Position, BeforeValidator(_position, json_schema_input_type=Position | tuple[float, float])]


class TaskKeys(Model):
    """The keys of every task type that are stored as they are written."""

    description: Text = ""
    """What the task does."""
    renamed_from: Annotated[tuple[Name, ...], OneOrMany] = ()
    """The task's former names. The task keeps their history, and dependencies on those names still work."""
    after: Annotated[dict[Name, Annotated[Edge, AnyCase]], _AsEdges] = Field(default_factory=dict)
    """The upstream tasks: a name, a list, or a mapping from names to success, failure, finished or trigger."""
    join: Annotated[Join, AnyCase] = "all"
    """Which of the `after` conditions must be met for the task to start."""
    depends_on: Dependencies = ()
    """Other workflows, or tasks of them, that this task waits for."""
    params: Params = Field(default_factory=dict)
    """Parameters for this task, in addition to the workflow's."""
    precondition: Precondition | None = None
    """The dates and upstream outputs that the task requires. Otherwise it is skipped, or fails."""
    retry: _Retry = Retry()
    """How many more times to try after a failure, or a mapping with the details."""
    timeout: Seconds | None = Field(default=None, gt=0)
    """An attempt that takes longer is killed, and fails."""
    disabled: bool = False
    """Skip the task, and let downstream tasks run."""
    allow_failure: bool = False
    """If the task fails, downstream tasks still run and the instance does not fail."""
    latest_only: bool = False
    """Skip the task when a later slot is due, as in a backfill."""
    connection: Name | None = None
    """The database that the task uses. A script that names `warehouse` gets exclusive use of that file."""
    queue: Name | None = None
    """Run the task on a worker of this queue, not on the server."""
    group: Text = ""
    """A heading under which tasks are shown together. It does not affect how they run."""
    position: _Position | None = None
    """Where the task is drawn on the canvas. It does not affect how the task runs."""


LABEL_TASK = "_label"
"""The name of the task that runs a shell `label`. All other tasks are downstream of it."""
PARAMS_TASK = "_params"
"""The type of the tasks that run parameters' queries, and the name of the task for the workflow's parameters."""


def params_task(task: str) -> str:
    """Names the task that runs the queries of a task's own parameters."""
    return f"{PARAMS_TASK}.{task if len(task) <= 120 else sha256(task.encode()).hexdigest()}"


class Task(TaskKeys):
    outputs: Annotated[tuple[ParamName | Literal["flow_batch_date"], ...], OneOrMany] = ()
    """The names of all the values that the task passes to every downstream task."""
    measures: dict[ParamName, Measure] = Field(default_factory=dict)
    """The outputs that the scheduler provides, whether the task succeeds or fails."""
    also_uses: tuple[Name, ...] = ()
    """The connections that the settings name, other than `connection`."""
    calls: str | None = None
    """The sub-workflow that the task runs: `name` or `space/name`."""
    updates: tuple[Name, ...] = ()
    """The datasets of the space that are updated when the task succeeds."""
    type: str
    settings: dict[str, JsonValue]
    """Validated by the type's own model."""

    @property
    def connections(self) -> tuple[str, ...]:
        return self.also_uses if self.connection is None else (self.connection, *self.also_uses)

    @property
    def sql_connection(self) -> str:
        return self.connection or WAREHOUSE

    @property
    def is_internal(self) -> bool:
        """Whether the task has a type that only the loader uses, such as the type that reads parameters."""
        return self.type.startswith("_")

    @property
    def own_outputs(self) -> list[str]:
        """The outputs that the task's script or query must provide."""
        return [name for name in self.outputs if name not in self.measures]

    def measure(self, *, succeeded: bool, seconds: float) -> dict[str, str]:
        if not self.measures:
            return {}
        values = {"result": str(succeeded).lower(), "duration": f"{seconds:.3f}"}
        return {name: values[kind] for name, kind in self.measures.items()}
