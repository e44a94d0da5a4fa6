"""A stream's version and cluster, with the values and secrets that this server gives them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from dawnline.connectors.flink.definition import StreamDefinition
from dawnline.connectors.flink.jars import runner_jar
from dawnline.connectors.flink.programs import FlinkProgram, compile_stream
from dawnline.connectors.flink.rest_client import FlinkCluster
from dawnline.engine.loop.job_secrets import read_secret
from dawnline.engine.streams.start_options import JobTarget, fingerprint
from dawnline.errors import InputError, NewerVersionError
from dawnline.home import Home
from dawnline.model import connections
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamRow


def stored_definition(connection: Connection, stream: StreamRow, number: int) -> StreamDefinition:
    content = streams.version(connection, stream.id, number).content
    if not content.startswith('{"format":1,'):
        raise NewerVersionError(f"version {number} of {stream.name}")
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
    """All that a submission takes."""

    program: FlinkProgram
    jar: bytes
    target: JobTarget
    settings: dict[str, str]


def pack(home: Home, connection: Connection, environment: str | None, stream: StreamRow, number: int) -> JobPackage:
    space = reads.spaces(connection)[stream.space].for_environment(environment)
    definition, read = stored_definition(connection, stream, number), partial(publishing.read_blob, connection)
    if not (cluster := space.reachable(definition.stream.connection)).is_cluster:
        raise InputError(f'the connection "{definition.stream.connection}" is not a Flink cluster any more')
    secrets = {name: _secret(home, connection, stream.space, name) for name in definition.stream.params_env.values()}
    program = compile_stream(definition, read, space.params, secrets)
    runner_jar()  # A jar's job needs it only to find its last checkpoint, which is too late to learn that it lacks.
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
        raise InputError(f"{name} has no value; give it one with `dawnline secret set {name}`")
    return value
