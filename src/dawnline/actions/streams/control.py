"""Starts and stops streams. Each request is stored, and the reconciler carries it out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Self
from uuid import uuid4

from pydantic import model_validator

from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.streams.listing import StreamRequest, find_stream, require_version
from dawnline.actions.streams.versions import require_stopped, restart_version, upgrade_version, version_warnings
from dawnline.connectors.flink.rest_client import UnreachableError
from dawnline.engine.loop.transaction import Transaction
from dawnline.engine.streams.job_package import StartOptions, open_cluster, pack, secret_values, stored_definition
from dawnline.errors import ConflictError, InputError
from dawnline.messages import Message
from dawnline.model.fields import Text
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamJobRow, StreamRow


class StreamStartRequest(StreamRequest):
    savepoint: Text | None = None
    """Restore this savepoint instead of the stream's latest state."""
    drop_state: bool = False
    """Start without state. Existing savepoints are kept."""
    drop_unmatched: bool = False
    """Leave out the state of operators that the version does not have."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.savepoint is not None and (self.drop_state or not self.savepoint.strip()):
            raise InputError(Message("streams.savepoint_or_drop"))
        return self


class StreamUpgradeRequest(StreamStartRequest):
    version: int | None = None
    """By default the online version, or the latest if the job runs the online one already."""


class StreamStopRequest(StreamRequest):
    how: Literal["savepoint", "cancel", "forget"] = "savepoint"
    """`cancel` ends the job at its last checkpoint. `forget` gives up a job whose cluster does not answer."""


class StreamOnlineRequest(StreamRequest):
    version: int | None = None
    """By default, the latest."""


class StreamOfflineRequest(StreamRequest):
    delete: bool = False
    """Also delete the stream's instances. Its versions, events and state are kept."""


class StreamRequestResult(View):
    space: str
    stream: str
    version: int
    instance: int | None = None
    """The number of the instance that starts or stops."""
    warnings: list[Localized] = []


def start(app: AppContext, request: StreamStartRequest) -> StreamRequestResult:
    with app.read_context() as context:
        stream = _find_to_run(context, request)
        if live := streams.unended(context.connection, stream_id=stream.id):
            raise InputError(Message("streams.already_started", stream=stream.name, number=live[-1].number))
    return _launch(app, "start", stream, stream.version, request, None)


def restart(app: AppContext, request: StreamStartRequest) -> StreamRequestResult:
    """Restarts from a new savepoint, with the same code and the space's current values."""
    with app.read_context() as context:
        stream = _find_to_run(context, request)
        live = _replaceable(context, stream)
        number = restart_version(context, stream, live)
        warnings = [] if number == stream.version else list(version_warnings(context, stream))
    return _launch(app, "restart", stream, number, request, live).model_copy(update={"warnings": warnings})


def upgrade(app: AppContext, request: StreamUpgradeRequest) -> StreamRequestResult:
    """Puts the version online, and runs it from a savepoint of the running job."""
    with app.read_context() as context:
        stream = _find_to_run(context, request)
        live = _replaceable(context, stream)
        number = require_version(stream, request.version or upgrade_version(stream, live))
        if number != stream.version:
            _check_online(context, stream, number)
        if live and live.version == number:
            raise InputError(Message("streams.same_version", stream=stream.name, number=number))
    return _launch(app, "upgrade", stream, number, request, live)


def _find_to_run(context: ReadContext, request: StreamStartRequest) -> StreamRow:
    """Choosing the state needs more than the operator role, because Flink loads a savepoint as Java objects."""
    chooses_state = request.savepoint or request.drop_state or request.drop_unmatched
    stream = find_stream(context, request, "developer" if chooses_state else "operator")
    if not stream.online:
        raise InputError(Message("streams.not_online", stream=stream.name))
    if request.savepoint:
        _check_online(context, stream, stream.version)
    return stream


def _replaceable(context: ReadContext, stream: StreamRow) -> StreamJobRow | None:
    jobs = streams.unended(context.connection, stream_id=stream.id)
    if any(job.stop or job.state not in ("running", "restarting") or job.silent_since for job in jobs):
        raise InputError(Message("streams.busy", stream=stream.name))
    return jobs[0] if jobs else None


def _check_online(context: ReadContext, stream: StreamRow, number: int) -> None:
    context.caller.require_file("developer", stream.space, stream.path)
    spec = stored_definition(context.connection, stream, number).stream
    trust_checks.check_stream(context, context.space(stream.space), stream.name, spec)


def _launch(
    app: AppContext, verb: str, stream: StreamRow, number: int, request: StreamStartRequest, live: StreamJobRow | None
) -> StreamRequestResult:
    options = StartOptions.model_validate(request, from_attributes=True)
    if live is None:
        options.origin(stream)
    _check_first(app, stream, number, request.savepoint, is_replacing=live is not None)
    user = app.caller.name

    def store(transaction: Transaction) -> int:
        connection = transaction.connection
        now = [(each.number, each.stop) for each in streams.unended(connection, stream_id=stream.id)]
        if now != ([(live.number, None)] if live else []) or streams.every(connection, id=stream.id) != [stream]:
            raise ConflictError(Message("streams.changed_meanwhile", stream=stream.name))
        if live:
            streams.change_job(connection, live.flink_id, stop="savepoint", stop_id=uuid4().hex, message="")
        if verb == "upgrade" and number != stream.version:
            streams.put_online(connection, stream.id, number, user, transaction.now)
            transaction.changes_streams = True
        ordinal = 1 + sum(each.number for each in streams.jobs(connection, stream.id, None, 1))
        job = StreamJobRow(uuid4().hex, stream.id, ordinal, number, user, transaction.now, options.model_dump_json())
        streams.add_job(connection, job)
        asked = options.model_dump(exclude_defaults=True)
        app.note(transaction, f"stream_{verb}", **streams.subject(stream), instance=ordinal, version=number, **asked)
        return ordinal

    with app.publishing:
        instance = app.engine.write(store)
    return StreamRequestResult(space=stream.space, stream=stream.name, version=number, instance=instance)


def _check_first(app: AppContext, stream: StreamRow, number: int, savepoint: str | None, *, is_replacing: bool) -> None:
    """Checks with Flink that the new job can start, so that a running job is not stopped for nothing."""
    with app.database.connect() as connection:
        package = pack(app.home, connection, app.engine.environment, stream, number)
        secrets = secret_values(app.home, connection, stream, number)
        cluster = open_cluster(app.home, connection, stream.space, package.target.connection, secrets)
    with cluster:
        with _refusing("connection", package.program.definition.stream.connection):
            cluster.overview()
        if savepoint:
            with _refusing("savepoint", savepoint):
                cluster.check_savepoint(savepoint)
        if not is_replacing:
            return
        with _refusing("folder", package.target.folder):
            cluster.make_folder(package.target.folder)
        with _refusing("version", number):
            if package.program.statements:
                cluster.ask_runner(package.jar, ["explain"], package.settings)
            else:
                cluster.check_main_class(package.jar, package.program.entry)


@contextmanager
def _refusing(check: str, subject: object) -> Iterator[None]:
    try:
        yield
    except UnreachableError as error:
        raise InputError(Message("streams.unreachable", error=error)) from None
    except InputError as error:
        problem = Message(f"streams.check_{check}", subject=subject, error=error)
        raise InputError(Message("streams.unchanged", problem=problem)) from None


def stop(app: AppContext, request: StreamStopRequest) -> StreamRequestResult:
    with app.read_context() as context:
        stream = find_stream(context, request, "developer" if request.how == "forget" else "operator")

    def store(transaction: Transaction) -> StreamJobRow:
        connection = transaction.connection
        if not (jobs := streams.unended(connection, stream_id=stream.id)):
            raise InputError(Message("streams.not_running", stream=stream.name))
        if request.how == "forget" and not jobs[0].silent_since:
            raise InputError(Message("streams.cluster_answers", stream=stream.name))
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
            warnings = list(version_warnings(context, stream._replace(version=number)))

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
