"""Prepares a stream's job: its definition, cluster, secrets and start options."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel
from sqlalchemy import Connection

from dawnline.connectors.flink.definition import StreamDefinition
from dawnline.connectors.flink.jars import runner_jar
from dawnline.connectors.flink.programs import FlinkProgram, compile_stream
from dawnline.connectors.flink.rest_client import FlinkCluster
from dawnline.engine.loop.job_builder import read_secret
from dawnline.errors import InputError, NewerVersionError
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.model import connections
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamJobRow, StreamRow


class StartOptions(BaseModel):
    savepoint: str | None = None
    drop_state: bool = False
    drop_unmatched: bool = False

    def origin(self, stream: StreamRow) -> str | None:
        """The savepoint to restore. A job starts without state only the first time, or on request."""
        if self.savepoint or self.drop_state:
            return self.savepoint
        if stream.no_state:
            raise InputError(Message("streams.no_state", stream=stream.name, reason=stream.no_state))
        return stream.savepoint


class JobTarget(BaseModel):
    """Where a job was sent. The job is polled there, even if its connection is edited later."""

    connection: connections.Connection
    folder: str
    """Flink keeps each job's checkpoints under this, by the job's id. Its savepoint goes there too."""
    secrets: str
    """The `fingerprint` of the secrets that the job was sent with."""

    def folder_of(self, job: StreamJobRow) -> str:
        return f"{self.folder}/{job.flink_id}"


def fingerprint(secrets: Iterable[str]) -> str:
    """Long enough to show that the secrets have changed, and far too short to help guess them."""
    return hashlib.sha256("\0".join(sorted(set(secrets))).encode()).hexdigest()[:4]


def stored_definition(connection: Connection, stream: StreamRow, number: int) -> StreamDefinition:
    content = streams.version(connection, stream.id, number).content
    if not content.startswith('{"format":1,'):
        raise NewerVersionError(Message("errors.version_of", number=number, name=stream.name))
    return StreamDefinition.model_validate_json(content)


def open_cluster(
    home: Home,
    connection: Connection,
    space: str,
    settings: connections.Connection,
    secrets: Collection[str] | None = (),
) -> FlinkCluster:
    password = settings.password_env and _secret(home, connection, space, settings.password_env)
    return FlinkCluster(settings.url or "", password, secrets)


@dataclass(frozen=True)
class JobPackage:
    """Everything needed to submit a job."""

    program: FlinkProgram
    jar: bytes
    target: JobTarget
    settings: dict[str, str]


def pack(home: Home, connection: Connection, environment: str | None, stream: StreamRow, number: int) -> JobPackage:
    space = reads.spaces(connection)[stream.space].for_environment(environment)
    definition, read = stored_definition(connection, stream, number), partial(publishing.read_blob, connection)
    if not (cluster := space.reachable(definition.stream.connection)).is_cluster:
        raise InputError(Message("streams.not_a_cluster", name=definition.stream.connection))
    secrets = {name: _secret(home, connection, stream.space, name) for name in definition.stream.params_env.values()}
    program = compile_stream(definition, read, space.params, secrets)
    runner_jar()  # Fail now if it cannot be built. A jar's job would need it only later, to find a checkpoint.
    folder = f"{program.savepoints}/{stream.space}/{stream.name}"
    own = {"pipeline.name": job_name(stream), "execution.checkpointing.dir": folder}
    target = JobTarget(connection=cluster, folder=folder, secrets=fingerprint(secrets.values()))
    return JobPackage(program, program.jar(read), target, program.settings | own)


def job_name(stream: StreamRow) -> str:
    return f"{stream.space}/{stream.name}"


def secret_values(home: Home, connection: Connection, stream: StreamRow, number: int) -> list[str]:
    names = stored_definition(connection, stream, number).stream.params_env.values()
    return [value for name in names if (value := read_secret(home, connection, stream.space, name))]


def _secret(home: Home, connection: Connection, space: str, name: str) -> str:
    if not (value := read_secret(home, connection, space, name)):
        raise InputError(Message("connectors.no_secret", name=name))
    return value
