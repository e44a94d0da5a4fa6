"""A stream: a job that Flink runs until it is stopped."""

import hashlib
import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.connections import SecretName
from dawnline.model.definitions.alerts import AlertRules
from dawnline.model.definitions.param_names import ParamName
from dawnline.model.definitions.task import Params, Script
from dawnline.model.fields import Model, Name, OneOrMany, ProjectPath, Seconds, Text, ZoneName, quote

StreamKind = Literal["flink_sql", "flink_jar", "pipeline"]
KINDS: tuple[StreamKind, ...] = ("flink_sql", "flink_jar", "pipeline")

HIDDEN = "***"
"""The text that is shown in place of a secret."""
OLD_KEYS = {
    "execution.checkpointing.dir": "state.checkpoints.dir",
    "execution.checkpointing.storage": "state.checkpoint-storage",
    "execution.checkpointing.create-subdir": "state.checkpoints.create-subdir",
    "execution.state-recovery.claim-mode": "execution.savepoint-restore-mode",
}
"""The settings that Flink 1.20 renamed, each with its name in 1.18 and 1.19."""

_NonEmpty = Annotated[Text, Field(min_length=1)]


def _check_folder(text: str) -> str:
    if not re.match(r"[a-z][a-z0-9+.-]*://.|\$\{", text):
        raise InputError(Message("flink.not_a_url", text=quote(text)))
    return text.rstrip("/")


class Checkpoints(Model):
    interval: Seconds = Field(default=60.0, ge=0.1)
    """How often the job's state is saved. An exactly-once sink shows new records this often."""
    timeout: Seconds = Field(default=600.0, ge=0.1)
    """A checkpoint or a stop that takes longer fails."""
    min_pause: Seconds = Field(default=0.0, ge=0)
    """The minimum time from the end of one checkpoint to the start of the next."""
    unaligned: bool = False
    """Lets checkpoints overtake the records that wait under back pressure."""


class FlinkJar(Model):
    file: ProjectPath
    """The jar, by its path in the project."""
    entry: _NonEmpty | None = Field(default=None, alias="class")
    """The main class. The default is the class in the jar's manifest."""
    args: Annotated[tuple[Text, ...], OneOrMany] = ()
    """The program's arguments. `${name}` is replaced with a parameter's value."""


class FlinkTable(Model):
    connector: _NonEmpty
    """The Flink connector, such as kafka, jdbc or filesystem."""
    options: dict[_NonEmpty, Text] = Field(default_factory=dict)
    """The options of the connector."""
    columns: dict[_NonEmpty, _NonEmpty] = Field(default_factory=dict)
    """The columns with their Flink SQL types. By default a sink has the source's columns, renamed by `mapping`."""
    key: Annotated[tuple[_NonEmpty, ...], OneOrMany] = ()
    """The columns that identify a row."""


class Pipeline(Model):
    source: FlinkTable
    """The table that the rows are read from."""
    filter: _NonEmpty | None = None
    """A condition on the source's columns, in Flink SQL."""
    mapping: dict[_NonEmpty, _NonEmpty] = Field(default_factory=dict)
    """Maps a source column or an expression to a sink column. Other columns are matched by name."""
    sink: FlinkTable
    """The table that the rows are written to."""


class Stream(Model):
    """A file under streams/: one stream, named by the file."""

    connection: Name = "flink"
    """The cluster, which has a flink:// URL in dawnline.yaml."""
    savepoints: Annotated[Text, AfterValidator(_check_folder)]
    """The folder for savepoints and checkpoints, as a URL to which all machines of the cluster can write."""
    flink_sql: Script | None = None
    """A script of tables, views, `SET` and `INSERT` statements. All its inserts run as one job."""
    flink_jar: FlinkJar | None = None
    """A program that starts one job."""
    pipeline: Pipeline | None = None
    """Copies rows from one source to one sink."""
    parallelism: int = Field(default=1, ge=1, le=32768)
    """The number of parallel copies of each of the job's operators."""
    checkpoints: Checkpoints = Checkpoints()
    """How and how often Flink saves the job's state."""
    jars: Annotated[tuple[ProjectPath, ...], OneOrMany] = ()
    """Connectors, formats and functions that the cluster does not have, by their paths in the project."""
    params: Params = Field(default_factory=dict)
    """Constants for `${name}`, in addition to the space's parameters."""
    params_env: dict[ParamName, SecretName] = Field(default_factory=dict)
    """SQL parameters whose values come from the server's environment variables or from secrets."""
    settings: dict[_NonEmpty, Text] = Field(default_factory=dict)
    """Flink settings, such as table.exec.state.ttl."""
    alerts: AlertRules = ()
    """Alert rules for this stream, in addition to the space's rules."""
    description: Text = ""
    """What the stream does."""
    owner: Text = ""
    """The person or team to ask about the stream."""
    renamed_from: Annotated[tuple[Name, ...], OneOrMany] = ()
    """The stream's former names. The stream keeps the state and history that it had under them."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise InputError(Message("flink.one_kind"))
        return self

    @property
    def kind(self) -> StreamKind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)


class StreamDefinition(Model):
    """One published version of a stream."""

    format: Literal[1] = 1
    stream: Stream
    timezone: ZoneName = "UTC"
    shared: Params = Field(default_factory=dict)
    """The space's parameters that the stream uses. An environment may override their values."""
    files: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of the script and of each jar, by path in the project."""

    @cached_property
    def canonical(self) -> str:
        keys = self.model_dump_json(by_alias=True, exclude_defaults=True, exclude={"format"})
        return f'{{"format":{self.format},{keys[1:]}'

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.canonical.encode()).hexdigest()
