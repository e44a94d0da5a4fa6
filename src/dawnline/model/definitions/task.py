"""A task: the keys that all types share, its type, and that type's settings."""

from hashlib import sha256
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from dawnline.errors import InputError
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
    quote,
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
        raise InputError('a script is text or {file: path}; write several lines after "|", and quote a leading "["')
    if not value.strip():
        raise InputError('the script is empty; write one, or make the task "noop: true"')
    if len(value.encode()) > MAX_SCRIPT_BYTES:
        raise InputError(f"the script is over {MAX_SCRIPT_BYTES // 2**20} MiB; split it, or move its data to a file")
    return check_text(value)


Script = Annotated[str | ScriptFile, BeforeValidator(_script)]


class Param(Model):
    type: Annotated[ParamType, AnyCase] = "text"
    """What its value must be. Only one of type `sql` enters SQL unescaped."""
    value: Text | None = None
    """A constant, which may hold date macros. Without one, a value must be given for each run."""
    scheduled: Text | None = None
    """The value for the timer's runs, where that is not `value`."""
    query: Text | None = None
    """SQL whose first cell is the value. It is read once in a run."""
    connection: Name | None = None
    """Where the query runs, if not on the space's default."""
    description: Text = ""


class SharedParam(Param):
    """A parameter that a workflow has from its space. An environment may override its value."""

    shared: Literal[True]


class Retry(Model):
    times: int = Field(default=0, ge=0, le=1000)
    """Attempts after the first."""
    delay: Seconds = Field(default=0.0, ge=0)
    """The wait before the first of them."""
    backoff: float = Field(default=1.0, ge=1, le=100)
    """Each delay is this many times the one before."""
    max_delay: Seconds = Field(default=86400.0, ge=0)
    """Backoff lengthens the delay no further than this."""
    matching: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] = ()
    """Retry only if the error output holds one of these, in any letter case."""


class Dependency(Model):
    workflow: str
    """`name`, or `space/name`."""
    task: Name | None = None
    """Wait for this task of it alone."""
    offset: str | None = None
    """Which of its instances are needed, such as "(-7day,0]". Without one, those of the same period."""
    when: Annotated[When, AnyCase] = "success"
    """`finished` also accepts a failed or cancelled instance."""
    once: bool = False
    """One success of it, for any date, is enough for every date: it loads a table that has no periods."""

    @model_validator(mode="after")
    def _check_once(self) -> Self:
        if self.once and (self.task or self.offset or self.when != "success"):
            raise InputError('"once" waits for a success of the whole workflow; remove "task", "offset" and "when"')
        return self

    @field_validator("workflow")
    @classmethod
    def check_reference(cls, reference: str) -> str:
        if reference.count("/") > 1 or ":" in reference:
            raise InputError(
                f"{quote(reference)} does not name a workflow; write name, space/name or {{workflow: name, task: name}}"
            )
        return "/".join(check_name(name.strip()) for name in reference.split("/"))

    def target(self, own_space: str) -> tuple[str, str]:
        """The space and the name of the workflow that is needed."""
        return find_target(self.workflow, own_space)


def find_target(reference: str, own_space: str) -> tuple[str, str]:
    space, _, name = reference.rpartition("/")
    return space or own_space, name


class Position(Model):
    x: float
    y: float


def _param(value: object) -> object:
    return {"value": value} if value is None or isinstance(value, str) else value


def _retry(value: object) -> object:
    return {"times": value} if isinstance(value, str | int) else value


def _dependency(value: object) -> object:
    return {"workflow": value} if isinstance(value, str) else value


def _dependencies(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _position(value: object) -> object:
    return {"x": value[0], "y": value[1]} if isinstance(value, list) and len(value) == 2 else value


def _edges(value: object) -> object:
    edges: dict[object, object] = {}
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, str | dict):
            raise InputError('"after" takes names of tasks; write [build, test], or {build: failure}')
        for name, written in (item if isinstance(item, dict) else {item: None}).items():
            edge = "success" if written is None else written
            if edges.setdefault(name, edge) != edge:
                raise InputError(f'"after" gives {quote(name)} two different edges; keep one, or use "finished"')
    return edges


def _outputs(value: object) -> object:
    outputs: dict[object, object] = {}
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, str | dict):
            raise InputError('"outputs" takes names; write [rows, total], or [rows, {ok: result}, {took: duration}]')
        for name, measure in (item if isinstance(item, dict) else {item: None}).items():
            if outputs.setdefault(name, measure) != measure:
                raise InputError(f'"outputs" gives {quote(name)} two different meanings; rename one')
    return outputs


_Param = Annotated[Param, BeforeValidator(_param, json_schema_input_type=Param | str | None)]
_Dependency = Annotated[Dependency, BeforeValidator(_dependency, json_schema_input_type=Dependency | str)]
_WrittenEdges = str | dict[str, Edge | None]
_WrittenOutputs = str | dict[str, Measure | None]

Params = dict[ParamName, _Param]
FoldedParams = dict[ParamName, Annotated[SharedParam | Param, BeforeValidator(_param)]]
Outputs = Annotated[
    dict[ParamName, Annotated[Measure, AnyCase] | None],
    BeforeValidator(_outputs, json_schema_input_type=_WrittenOutputs | list[_WrittenOutputs]),
]
Dependencies = Annotated[
    tuple[_Dependency, ...], BeforeValidator(_dependencies, json_schema_input_type=_Dependency | list[_Dependency])
]
_Edges = Annotated[
    dict[Name, Annotated[Edge, AnyCase]],
    BeforeValidator(_edges, json_schema_input_type=_WrittenEdges | list[_WrittenEdges]),
]
_Retry = Annotated[Retry, BeforeValidator(_retry, json_schema_input_type=Retry | Annotated[int, Field(ge=0)])]
_Position = Annotated[Position, BeforeValidator(_position, json_schema_input_type=Position | tuple[float, float])]


class TaskKeys(Model):
    """What is stored of a task of any type just as it is written."""

    description: Text = ""
    renamed_from: Annotated[tuple[Name, ...], OneOrMany] = ()
    """Its earlier name. It keeps that task's history, and what depends on that name depends on it."""
    after: _Edges = Field(default_factory=dict)
    """The tasks that it follows: a name, a list, or a mapping to success, failure, finished or trigger."""
    join: Annotated[Join, AnyCase] = "all"
    """Which of its edges must hold for it to start."""
    depends_on: Dependencies = ()
    """Other workflows, or tasks of them, that this task waits for."""
    params: Params = Field(default_factory=dict)
    """Added to the workflow's parameters, for this task."""
    precondition: Precondition | None = None
    """Dates and upstream outputs without which it is skipped, or fails."""
    retry: _Retry = Retry()
    """How many more times to try after a failure, or a mapping with the details."""
    timeout: Seconds | None = Field(default=None, gt=0)
    """An attempt that takes longer is killed, and fails."""
    disabled: bool = False
    """Skip it, and let what follows run."""
    allow_failure: bool = False
    """Its failure stops nothing and does not fail the instance."""
    latest_only: bool = False
    """Skip it when a later slot is due, as in a backfill."""
    connection: Name | None = None
    """The database that it uses. A script that names `warehouse` gets that file to itself."""
    queue: Name | None = None
    """Run it on a worker of this queue, not on the server."""
    group: Text = ""
    """A label that tasks are shown under. It changes nothing about how they run."""
    position: _Position | None = None
    """Where it is drawn. It changes nothing about how it runs."""


LABEL_TASK = "_label"
"""The task that a `label` with a shell line becomes. All others follow it."""
PARAMS_TASK = "_params"
"""The type of the tasks that read parameters' queries, and the name of the one that reads the workflow's."""


def params_task(task: str) -> str:
    """The name of the one that reads a task's own."""
    return f"{PARAMS_TASK}.{task if len(task) <= 120 else sha256(task.encode()).hexdigest()}"


class Task(TaskKeys):
    outputs: Annotated[tuple[ParamName | Literal["flow_batch_date"], ...], OneOrMany] = ()
    """The names of all the values that it hands to every task downstream."""
    measures: dict[ParamName, Measure] = Field(default_factory=dict)
    """Those of its outputs that the scheduler gives, whether it succeeds or fails."""
    also_uses: tuple[Name, ...] = ()
    """The connections that its settings name, other than `connection`."""
    calls: str | None = None
    """The workflow that it runs as a sub-workflow: `name`, or `space/name`."""
    updates: tuple[Name, ...] = ()
    """The datasets of its space that its success has written."""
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
        """Those that its script or its query must give."""
        return [name for name in self.outputs if name not in self.measures]

    def measure(self, *, succeeded: bool, seconds: float) -> dict[str, str]:
        if not self.measures:
            return {}
        values = {"result": str(succeeded).lower(), "duration": f"{seconds:.3f}"}
        return {name: values[kind] for name, kind in self.measures.items()}
