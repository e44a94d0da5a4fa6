"""Finds and lists streams, with their instances, versions and events."""

import json
from datetime import tzinfo
from functools import partial
from typing import Literal

from pydantic import Field, JsonValue

from dawnline.actions.access.rights import Role, highest
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Localized, Page, Time, View, optional_time, time_in
from dawnline.actions.queries.workflows.versions import VersionDiff
from dawnline.actions.streams.versions import definition_text, diff_definitions, restart_version, upgrade_version
from dawnline.connectors.flink.definition import StreamKind
from dawnline.connectors.flink.programs import compile_stream
from dawnline.engine.streams.job_package import stored_definition
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_zone
from dawnline.model.fields import Text, quote
from dawnline.store.scheduler import publishing
from dawnline.store.schema.statements import from_json
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamJobRow, StreamRow

StreamState = Literal[
    "starting", "running", "restarting", "stopping", "unknown",
    "stopped", "finished", "failed", "cancelled", "lost", "rejected",
]  # fmt: skip


class StreamRequest(SpaceRequest):
    stream: Text
    """`name`, or `space/name`."""


def visible_streams(context: ReadContext, space: str | None) -> list[StreamRow]:
    within = (each for each in streams.every(context.connection) if space in (None, each.space))
    return [each for each in within if context.caller.may_file("viewer", each.space, each.path)]


def find_stream(context: ReadContext, request: StreamRequest, role: Role = "viewer") -> StreamRow:
    """A stream that the caller may not see is reported as missing."""
    space, _, name = request.stream.rpartition("/")
    known = visible_streams(context, space or request.space)
    matches = [each for each in known if each.name == name]
    if not matches:
        hint = did_you_mean(name, (each.name for each in known)) or Message("streams.not_found_hint")
        raise NotFoundError(Message("streams.not_found", name=quote(request.stream), hint=hint))
    if len(matches) > 1:
        names = [f"{each.space}/{name}" for each in matches]
        raise InputError(Message("streams.ambiguous", name=quote(name), names=names))
    context.caller.require_file(role, matches[0].space, matches[0].path)
    return matches[0]


def require_version(stream: StreamRow, number: int) -> int:
    if not 1 <= number <= stream.latest:
        raise NotFoundError(Message("streams.no_version", stream=stream.name, number=number, latest=stream.latest))
    return number


class StreamListing(StreamRequest):
    after: int | None = Field(default=None, ge=0, lt=2**31)
    limit: int = Field(default=50, ge=1, le=1000)


class StreamCodeQuery(StreamRequest):
    version: int | None = None
    """By default, the online version."""


class StreamDiffQuery(StreamRequest):
    old: int
    new: int


class StreamFault(View):
    time: Time
    reason: str


class StreamInstance(View):
    number: int
    job: str
    """The job's id in Flink."""
    version: int
    state: StreamState
    """`unknown` while the cluster does not answer; `rejected` if Flink never created the job."""
    message: Localized
    requested_by: str
    created: Time
    started: Time | None
    ended: Time | None
    uptime: float | None
    """Seconds from the job's first run until its end, or until the cluster last answered."""
    restarts: int
    checkpoints: int
    restored_from: str | None
    savepoint: str | None
    """The latest checkpoint, or the savepoint that the job stopped with."""
    saved: Time | None
    exceptions: list[StreamFault]
    """The most recent exceptions, newest first."""


class StreamVersion(View):
    number: int
    published_at: Time
    published_by: str
    online_at: Time | None
    online_by: str | None


class StreamView(View):
    space: str
    name: str
    path: str
    kind: StreamKind
    description: str
    owner: str
    connection: str
    status: Literal["published", "online", "online_with_new_version"]
    state: StreamState
    """The state of `instance`, or `stopped` if there is none."""
    online: StreamVersion | None
    latest: StreamVersion
    instance: StreamInstance | None
    """The running instance, or else the latest."""
    restart_version: int
    upgrade_version: int
    """The version that an upgrade runs by default. `restart_version` is the version that a restart runs."""
    savepoint: str | None
    """The savepoint that a start would restore. Set only while the stream is not running."""
    no_state: Localized | None
    """Why a start must name a savepoint or drop the state."""
    role: Role | None


class StreamCode(View):
    version: int
    definition: str
    sql: str | None
    """The SQL that Flink gets, without the secrets' values."""


class StreamEvent(View):
    id: int
    time: Time
    user: str | None
    kind: str
    detail: dict[str, JsonValue]


def list_streams(app: AppContext, query: SpaceRequest) -> list[StreamView]:
    with app.read_context() as context:
        return [_view(context, each) for each in visible_streams(context, query.space)]


def read_stream(app: AppContext, query: StreamRequest) -> StreamView:
    with app.read_context() as context:
        return _view(context, find_stream(context, query))


def list_instances(app: AppContext, query: StreamListing) -> Page[StreamInstance]:
    with app.read_context() as context:
        stream = find_stream(context, query)
        jobs, zone = streams.jobs(context.connection, stream.id, query.after, query.limit + 1), _zone(context, stream)
    items = [_instance(job, zone, context.now) for job in jobs[: query.limit]]
    return Page(items=items, next=items[-1].number if len(jobs) > query.limit else None)


def list_versions(app: AppContext, query: StreamRequest) -> list[StreamVersion]:
    with app.read_context() as context:
        stream = find_stream(context, query)
        return [_version(context, stream, number, _zone(context, stream)) for number in range(stream.latest, 0, -1)]


def read_code(app: AppContext, query: StreamCodeQuery) -> StreamCode:
    with app.read_context() as context:
        stream = find_stream(context, query)
        number = require_version(stream, query.version or stream.version)
        definition = stored_definition(context.connection, stream, number)
        overrides = context.space(stream.space).for_environment(context.environment).params
        sql = compile_stream(definition, partial(publishing.read_blob, context.connection), overrides).sql
    return StreamCode(version=number, definition=definition_text(definition), sql=sql)


def diff_versions(app: AppContext, query: StreamDiffQuery) -> VersionDiff:
    with app.read_context() as context:
        stream, read = find_stream(context, query), partial(publishing.read_blob, context.connection)
        numbers = (require_version(stream, each) for each in (query.old, query.new))
        old, new = (stored_definition(context.connection, stream, number) for number in numbers)
        diff = diff_definitions(old, new, (f"version {query.old}", f"version {query.new}"), read)
    return VersionDiff(old=query.old, new=query.new, diff=diff)


def list_events(app: AppContext, query: StreamListing) -> Page[StreamEvent]:
    with app.read_context() as context:
        stream = find_stream(context, query)
        rows, zone = streams.events(context.connection, stream.id, query.after, query.limit + 1), _zone(context, stream)
    items = [
        StreamEvent(
            id=row.sequence,
            time=time_in(zone, row.time),
            user=row.actor,
            kind=row.kind.removeprefix("stream_"),
            detail={key: each for key, each in from_json(row.detail).items() if key not in streams.subject(stream)},
        )
        for row in rows[: query.limit]
    ]
    return Page(items=items, next=items[-1].id if len(rows) > query.limit else None)


def _zone(context: ReadContext, stream: StreamRow) -> tzinfo:
    return parse_zone(stored_definition(context.connection, stream, stream.version).timezone)


def _view(context: ReadContext, stream: StreamRow) -> StreamView:
    definition, caller = stored_definition(context.connection, stream, stream.version), context.caller
    spec, zone = definition.stream, parse_zone(definition.timezone)
    jobs = streams.unended(context.connection, stream_id=stream.id)
    jobs = jobs or streams.jobs(context.connection, stream.id, None, 1)
    instance = _instance(jobs[0], zone, context.now) if jobs else None
    is_idle, is_latest = not jobs or jobs[0].ended is not None, stream.version == stream.latest
    running = None if is_idle else jobs[-1]
    return StreamView(
        space=stream.space,
        name=stream.name,
        path=stream.path,
        kind=spec.kind,
        description=spec.description,
        owner=spec.owner,
        connection=spec.connection,
        status=("online" if is_latest else "online_with_new_version") if stream.online else "published",
        state=instance.state if instance else "stopped",
        online=_version(context, stream, stream.version, zone) if stream.online else None,
        latest=_version(context, stream, stream.latest, zone),
        instance=instance,
        restart_version=restart_version(context, stream, running),
        upgrade_version=upgrade_version(stream, running),
        savepoint=stream.savepoint if is_idle and not stream.no_state else None,
        no_state=stream.no_state if is_idle else None,
        role=highest(caller.role_in(stream.space), caller.granted(stream.space, stream.path)),
    )


def _version(context: ReadContext, stream: StreamRow, number: int, zone: tzinfo) -> StreamVersion:
    row = streams.version(context.connection, stream.id, number)
    times = {"published_at": time_in(zone, row.published_at), "online_at": optional_time(row.online_at, zone)}
    return StreamVersion.model_validate(row._asdict() | times)


def _instance(job: StreamJobRow, zone: tzinfo, now: float) -> StreamInstance:
    state: StreamState = "starting" if job.state in ("waiting", "submitting") else job.state
    if job.ended is None and (job.silent_since or job.stop):
        state = "unknown" if job.silent_since else "stopping"
    times = {name: optional_time(getattr(job, name), zone) for name in ("created", "started", "ended", "saved")}
    return StreamInstance(
        **job._asdict() | times | {"state": state},
        job=job.flink_id,
        uptime=job.started and max((job.ended or job.silent_since or now) - job.started, 0),
        exceptions=[StreamFault(time=time_in(zone, time), reason=reason) for time, reason in json.loads(job.faults)],
    )
