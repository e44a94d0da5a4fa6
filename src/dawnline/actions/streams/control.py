"""Starting and stopping streams. A request is stored, and the reconciler carries it out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Self
from uuid import uuid4

from pydantic import model_validator

from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import View
from dawnline.actions.streams.lookup import StreamRequest, find_stream, require_version
from dawnline.actions.streams.versions import behind, require_stopped, restart_version, upgrade_version
from dawnline.connectors.flink.rest_client import UnreachableError
from dawnline.engine.loop.transaction import Transaction
from dawnline.engine.streams.job_package import open_cluster, pack, secret_values, stored_definition
from dawnline.engine.streams.start_options import StartOptions
from dawnline.errors import ConflictError, InputError
from dawnline.model.fields import Text
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamJobRow, StreamRow


class StreamStartRequest(StreamRequest):
    savepoint: Text | None = None
    """Restore this in place of its own latest state."""
    drop_state: bool = False
    """Begin with no state. The savepoints stay where they are."""
    drop_unmatched: bool = False
    """Leave out the state of operators that the version does not have."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.savepoint is not None and (self.drop_state or not self.savepoint.strip()):
            raise InputError("name a savepoint, or drop the state, and not both")
        return self


class StreamUpgradeRequest(StreamStartRequest):
    version: int | None = None
    """By default the online version, or the latest if the job runs the online one already."""


class StreamStopRequest(StreamRequest):
    how: Literal["savepoint", "cancel", "forget"] = "savepoint"
    """`cancel` ends it at its last checkpoint. `forget` takes the caller's word that a silent cluster is gone."""


class StreamOnlineRequest(StreamRequest):
    version: int | None = None
    """By default, the latest."""


class StreamOfflineRequest(StreamRequest):
    delete: bool = False
    """Also its instances. Its versions, log and state stay."""


class StreamRequestResult(View):
    space: str
    stream: str
    version: int
    instance: int | None = None
    """The one that starts or stops."""
    warnings: list[str] = []


def start(app: AppContext, request: StreamStartRequest) -> StreamRequestResult:
    with app.read_context() as context:
        stream = _find_to_run(context, request)
        if live := streams.unended(context.connection, stream_id=stream.id):
            raise InputError(
                f"{stream.name} has been started already, as instance {live[-1].number}; "
                "`dawnline stream restart` or `upgrade` replaces that"
            )
    return _launch(app, "start", stream, stream.version, request, None)


def restart(app: AppContext, request: StreamStartRequest) -> StreamRequestResult:
    """Through a savepoint, with the code that it has and the space's present values."""
    with app.read_context() as context:
        stream = _find_to_run(context, request)
        live = _replaceable(context, stream)
        number = restart_version(context, stream, live)
        warnings = [] if number == stream.version else list(behind(context, stream))
    return _launch(app, "restart", stream, number, request, live).model_copy(update={"warnings": warnings})


def upgrade(app: AppContext, request: StreamUpgradeRequest) -> StreamRequestResult:
    """The version goes online, and runs from a savepoint of the job that ran."""
    with app.read_context() as context:
        stream = _find_to_run(context, request)
        live = _replaceable(context, stream)
        number = require_version(stream, request.version or upgrade_version(stream, live))
        if number != stream.version:
            _check_online(context, stream, number)
        if live and live.version == number:
            raise InputError(f"{stream.name} runs version {number} already; publish another, or use `restart`")
    return _launch(app, "upgrade", stream, number, request, live)


def _find_to_run(context: ReadContext, request: StreamStartRequest) -> StreamRow:
    """To choose its state is more than to operate it: Flink loads a savepoint as objects."""
    chooses_state = request.savepoint or request.drop_state or request.drop_unmatched
    stream = find_stream(context, request, "developer" if chooses_state else "operator")
    if not stream.online:
        raise InputError(f"{stream.name} is not online; `dawnline stream online {stream.name}` puts it online")
    if request.savepoint:
        _check_online(context, stream, stream.version)
    return stream


def _replaceable(context: ReadContext, stream: StreamRow) -> StreamJobRow | None:
    jobs = streams.unended(context.connection, stream_id=stream.id)
    if any(job.stop or job.state not in ("running", "restarting") or job.silent_since for job in jobs):
        raise InputError(f"{stream.name} is starting or stopping, or its cluster is silent; wait for that to end")
    return jobs[0] if jobs else None


def _check_online(context: ReadContext, stream: StreamRow, number: int) -> None:
    context.caller.require_file("developer", stream.space, stream.path)
    spec = stored_definition(context.connection, stream, number).stream
    trust_checks.check_stream(context, context.space(stream.space), stream.name, spec)


def _launch(
    app: AppContext,
    verb: str,
    stream: StreamRow,
    number: int,
    request: StreamStartRequest,
    live: StreamJobRow | None,
) -> StreamRequestResult:
    terms = StartOptions(
        savepoint=request.savepoint, drop_state=request.drop_state, drop_unmatched=request.drop_unmatched
    )
    if live is None:
        terms.origin(stream)
    _check_first(app, stream, number, request.savepoint, is_replacing=live is not None)
    user = app.caller.name

    def store(transaction: Transaction) -> int:
        connection = transaction.connection
        now = [(each.number, each.stop) for each in streams.unended(connection, stream_id=stream.id)]
        if now != ([(live.number, None)] if live else []) or streams.every(connection, id=stream.id) != [stream]:
            raise ConflictError(f"{stream.name} has been started, stopped or published meanwhile; look at it again")
        if live:
            streams.change_job(connection, live.flink_id, stop="savepoint", stop_id=uuid4().hex, message="")
        if verb == "upgrade" and number != stream.version:
            streams.put_online(connection, stream.id, number, user, transaction.now)
            transaction.changes_streams = True
        ordinal = 1 + sum(each.number for each in streams.jobs(connection, stream.id, None, 1))
        streams.add_job(
            connection,
            StreamJobRow(uuid4().hex, stream.id, ordinal, number, user, transaction.now, terms.model_dump_json()),
        )
        asked = terms.model_dump(exclude_defaults=True)
        app.note(transaction, f"stream_{verb}", **streams.subject(stream), instance=ordinal, version=number, **asked)
        return ordinal

    with app.publishing:
        return StreamRequestResult(
            space=stream.space, stream=stream.name, version=number, instance=app.engine.write(store)
        )


def _check_first(app: AppContext, stream: StreamRow, number: int, savepoint: str | None, *, is_replacing: bool) -> None:
    """Asks Flink about all that the new job needs, so that a running job is not stopped for one that cannot start."""
    with app.database.connect() as connection:
        package = pack(app.home, connection, app.engine.environment, stream, number)
        secrets = secret_values(app.home, connection, stream, number)
        cluster = open_cluster(app.home, connection, stream.space, package.target.connection, secrets)
    with cluster:
        with _refusing(f'the connection "{package.program.definition.stream.connection}" cannot be used'):
            cluster.overview()
        if savepoint:
            with _refusing(f"Flink cannot restore the savepoint {savepoint}"):
                cluster.check_savepoint(savepoint)
        if not is_replacing:
            return
        with _refusing(f"Flink cannot keep state in {package.target.folder}"):
            cluster.make_folder(package.target.folder)
        with _refusing(f"Flink refuses version {number}"):
            if package.program.statements:
                cluster.consult(package.jar, ["explain"], package.settings)
            else:
                cluster.check_main_class(package.jar, package.program.entry)


@contextmanager
def _refusing(problem: str) -> Iterator[None]:
    try:
        yield
    except UnreachableError as error:
        raise InputError(f"{error}\nNothing has changed. `dawnline stream cluster` starts a local Flink.") from None
    except InputError as error:
        raise InputError(f"{problem}: {error}\nNothing has changed.") from None


def stop(app: AppContext, request: StreamStopRequest) -> StreamRequestResult:
    with app.read_context() as context:
        stream = find_stream(context, request, "developer" if request.how == "forget" else "operator")

    def store(transaction: Transaction) -> StreamJobRow:
        connection = transaction.connection
        if not (jobs := streams.unended(connection, stream_id=stream.id)):
            raise InputError(f"{stream.name} is not running")
        if request.how == "forget" and not jobs[0].silent_since:
            raise InputError(f"the cluster of {stream.name} answers, so its job is not to be given up; use --cancel")
        for job in jobs:
            if job.state == "waiting":
                streams.change_job(connection, job.flink_id, state="cancelled", ended=transaction.now)
            elif job.stop is None or request.how != "savepoint":
                streams.change_job(connection, job.flink_id, stop=request.how, stop_id=job.stop_id or uuid4().hex)
        app.note(transaction, "stream_stop", **streams.subject(stream), instance=jobs[0].number, how=request.how)
        return jobs[0]

    job = app.engine.write(store)
    return StreamRequestResult(space=stream.space, stream=stream.name, version=job.version, instance=job.number)


def put_online(app: AppContext, request: StreamOnlineRequest) -> StreamRequestResult:
    with app.publishing:
        with app.read_context() as context:
            stream = find_stream(context, request, "developer")
            number = require_version(stream, request.version or stream.latest)
            _check_online(context, stream, number)
            warnings = list(behind(context, stream._replace(version=number)))

        def store(transaction: Transaction) -> None:
            streams.put_online(transaction.connection, stream.id, number, app.caller.name, transaction.now)
            transaction.changes_streams = True
            app.note(transaction, "stream_online", **streams.subject(stream), version=number)

        app.engine.write(store)
    return StreamRequestResult(space=stream.space, stream=stream.name, version=number, warnings=warnings)


def take_offline(app: AppContext, request: StreamOfflineRequest) -> StreamRequestResult:
    with app.publishing:
        with app.read_context() as context:
            require_stopped(context, stream := find_stream(context, request, "developer"))

        def store(transaction: Transaction) -> None:
            streams.change(transaction.connection, stream.id, online=False)
            if request.delete:
                streams.remove_jobs(transaction.connection, stream.id)
            app.note(transaction, "stream_offline", **streams.subject(stream), deleted=request.delete)

        app.engine.write(store)
    return StreamRequestResult(space=stream.space, stream=stream.name, version=stream.version)
