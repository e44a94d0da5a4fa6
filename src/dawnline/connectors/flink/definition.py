"""A stream: a job that Flink runs until it is stopped."""

import hashlib
import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.model.connections import SecretName
from dawnline.model.definitions.alert_rule import AlertRules
from dawnline.model.definitions.script import Script
from dawnline.model.definitions.task import Params
from dawnline.model.definitions.variable_names import ParamName
from dawnline.model.fields import Model, Name, OneOrMany, ProjectPath, Seconds, Text, ZoneName, quote

StreamKind = Literal["flink_sql", "flink_jar", "pipeline"]
KINDS: tuple[StreamKind, ...] = ("flink_sql", "flink_jar", "pipeline")

_Filled = Annotated[Text, Field(min_length=1)]


def _check_folder(text: str) -> str:
    if not re.match(r"[a-z][a-z0-9+.-]*://.|\$\{", text):
        raise InputError(f"{quote(text)} is not a URL; write one such as file:///data/savepoints or s3://bucket/state")
    return text.rstrip("/")


class Checkpoints(Model):
    interval: Seconds = Field(default=60.0, ge=0.1)
    """How often its state is saved. An exactly-once sink shows new records this often."""
    timeout: Seconds = Field(default=600.0, ge=0.1)
    """One that takes longer fails. So does a stop."""
    min_pause: Seconds = Field(default=0.0, ge=0)
    """From the end of one to the start of the next."""
    unaligned: bool = False
    """Let them overtake the records that wait under back pressure."""


class FlinkJar(Model):
    file: ProjectPath
    """The jar, by its path in the project."""
    entry: _Filled | None = Field(default=None, alias="class")
    """The main class, if not the one that its manifest names."""
    args: Annotated[tuple[Text, ...], OneOrMany] = ()
    """`${name}` in one is a parameter's value."""


class FlinkTable(Model):
    connector: _Filled
    """Such as kafka, jdbc or filesystem."""
    options: dict[_Filled, Text] = Field(default_factory=dict)
    """The connector's own."""
    columns: dict[_Filled, _Filled] = Field(default_factory=dict)
    """Each with its type in Flink SQL. A sink has by default those of the source, as `mapping` names them."""
    key: Annotated[tuple[_Filled, ...], OneOrMany] = ()
    """The columns that identify a row."""


class Pipeline(Model):
    source: FlinkTable
    filter: _Filled | None = None
    """A condition on the source's columns, in Flink SQL."""
    mapping: dict[_Filled, _Filled] = Field(default_factory=dict)
    """From a column of the source, or an expression, to a column of the sink. The rest match by name."""
    sink: FlinkTable


class Stream(Model):
    """A file under streams/: one stream, named by the file."""

    connection: Name = "flink"
    """The cluster, which has a flink:// URL in dawnline.yaml."""
    savepoints: Annotated[Text, AfterValidator(_check_folder)]
    """The folder for its savepoints and checkpoints, as a URL that all machines of the cluster can write."""
    flink_sql: Script | None = None
    """Tables, views, `SET` and `INSERT` statements. All of its inserts are one job."""
    flink_jar: FlinkJar | None = None
    """A program that starts one job."""
    pipeline: Pipeline | None = None
    """From one source to one sink."""
    parallelism: int = Field(default=1, ge=1, le=32768)
    checkpoints: Checkpoints = Checkpoints()
    jars: Annotated[tuple[ProjectPath, ...], OneOrMany] = ()
    """Connectors, formats and functions that the cluster does not have, by their paths in the project."""
    params: Params = Field(default_factory=dict)
    """Constants for `${name}`, beside those of the space."""
    params_env: dict[ParamName, SecretName] = Field(default_factory=dict)
    """Parameters of its SQL whose values are variables of the server, or secrets."""
    settings: dict[_Filled, Text] = Field(default_factory=dict)
    """Flink's own, such as table.exec.state.ttl."""
    alerts: AlertRules = ()
    """Who hears of its troubles, beside those whom the space names."""
    description: Text = ""
    owner: Text = ""
    renamed_from: Annotated[tuple[Name, ...], OneOrMany] = ()
    """Its former names, whose state and history it keeps."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise InputError('a stream has exactly one of "flink_sql", "flink_jar" and "pipeline"')
        return self

    @property
    def kind(self) -> StreamKind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)


class StreamDefinition(Model):
    """What one version holds."""

    format: Literal[1] = 1
    stream: Stream
    timezone: ZoneName = "UTC"
    shared: Params = Field(default_factory=dict)
    """The space's parameters that it uses. An environment may override their values."""
    files: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of its script and jars, by their paths in the project."""

    @cached_property
    def canonical(self) -> str:
        keys = self.model_dump_json(by_alias=True, exclude_defaults=True, exclude={"format"})
        return f'{{"format":{self.format},{keys[1:]}'

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.canonical.encode()).hexdigest()
