"""Publishes and compares the versions of streams, also when a change of the space's settings makes new versions."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import View
from dawnline.actions.queries.workflows.versions import as_yaml, diff_files, diff_texts
from dawnline.connectors.flink.definition import StreamDefinition
from dawnline.connectors.flink.programs import Read
from dawnline.engine.loop.transaction import Transaction
from dawnline.engine.streams.job_package import stored_definition
from dawnline.errors import ConflictError, InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import Space
from dawnline.model.fields import ProjectPath, quote
from dawnline.project.load.stream_file import StreamFile, check_stream
from dawnline.project.root import STREAMS_FOLDER, name_in
from dawnline.store.accounts import user_accounts
from dawnline.store.scheduler import publishing
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamJobRow, StreamRow

_Files = Mapping[str, StreamFile]


class StreamUpload(ApiRequest):
    path: ProjectPath
    definition: StreamDefinition


class StreamChange(View):
    stream: str
    change: Literal["new", "changed", "renamed", "moved", "online", "offline"]
    version: int


@dataclass
class StreamPlan:
    """The changes that a publication makes to a space's streams. A running job keeps its version."""

    context: ReadContext
    space: Space
    blobs: Mapping[str, bytes]
    changes: list[StreamChange] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _rows: dict[int, tuple[StreamRow | None, StreamRow, StreamDefinition | None]] = field(default_factory=dict)

    def take(self, uploads: Mapping[str, StreamUpload], pruned: Collection[str], *, online: bool) -> None:
        stored = {each.name: each for each in streams.every(self.context.connection, space=self.space.name)}
        fresh_id = streams.next_id(self.context.connection)
        for name, upload in uploads.items():
            known = [stored[each] for each in {name, *upload.definition.stream.renamed_from} if each in stored]
            is_taken = any((each.name != name and each.name in uploads) or each.id in self._rows for each in known)
            if is_taken or len(known) > 1:
                raise InputError(Message("streams.shared_state", name=quote(name)))
            self._take(name, upload, known[0] if known else None, fresh_id + len(self._rows), online=online)
        for stream in (stored[name] for name in pruned if name in stored and stored[name].id not in self._rows):
            self.context.caller.require_file("developer", stream.space, stream.path)
            require_stopped(self.context, stream)
            self._rows[stream.id] = stream, stream._replace(online=False), None
            self.changes.append(StreamChange(stream=stream.name, change="offline", version=stream.version))

    def _take(self, name: str, upload: StreamUpload, old: StreamRow | None, fresh_id: int, *, online: bool) -> None:
        context, definition = self.context, upload.definition
        if name_in(STREAMS_FOLDER, upload.path) != name:
            raise InputError(Message("streams.wrong_path", path=quote(upload.path), name=name))
        for path in {upload.path, old.path if old else upload.path}:
            context.caller.require_file("developer", self.space.name, path)
        if missing := [path for path, digest in definition.files.items() if digest not in self.blobs]:
            raise InputError(Message("publishing.content_missing", path=missing[0]))
        try:
            check_stream(definition, self.space, self.blobs.__getitem__)
        except (InputError, UnicodeDecodeError) as error:
            raise InputError(Message("streams.invalid", name=quote(name), error=error)) from None
        is_new = old is None or streams.version(context.connection, old.id, old.latest).digest != definition.digest
        new = (old or StreamRow(fresh_id, self.space.name, name, "", 0, 1, False))._replace(name=name, path=upload.path)
        new = new._replace(latest=new.latest + is_new)
        new = new._replace(version=new.latest, online=True) if online else new
        if new == old:
            return
        trust_checks.check_stream(context, self.space, name, definition.stream)
        self._rows[new.id] = old, new, definition if is_new else None
        self.changes.append(StreamChange(stream=name, change=_change(old, new), version=new.latest))
        self.warnings += version_warnings(context, new)

    def store(self, app: AppContext, transaction: Transaction) -> None:
        connection, user = transaction.connection, app.caller.name
        for old, new, definition in self._rows.values():
            note = partial(app.note, transaction, **streams.subject(new))
            if old is None:
                streams.add(connection, new)
            else:
                streams.change(connection, new.id, name=new.name, path=new.path, latest=new.latest, online=new.online)
            if old and old.name != new.name:
                for grant in user_accounts.grants(connection, space=new.space, kind="stream", subject=old.name):
                    user_accounts.remove_grant(connection, grant)
                    user_accounts.save_grant(connection, grant._replace(subject=new.name))
                note("stream_rename", was=old.name)
            if definition:
                publishing.save_blobs(connection, {each: self.blobs[each] for each in definition.files.values()})
                streams.add_version(
                    connection, new.id, new.latest, definition.digest, definition.canonical, user, transaction.now
                )
                note("stream_publish", version=new.latest)
            if new.online and not (old and old.online and old.version == new.version):
                streams.put_online(connection, new.id, new.version, user, transaction.now)
                note("stream_online", version=new.version)
            elif old and old.online and not new.online:
                note("stream_offline")
            transaction.changes_streams = True


def _change(old: StreamRow | None, new: StreamRow) -> Literal["new", "changed", "renamed", "moved", "online"]:
    if old is None or old.name != new.name:
        return "renamed" if old else "new"
    return "changed" if old.latest != new.latest else "moved" if old.path != new.path else "online"


def version_warnings(context: ReadContext, stream: StreamRow) -> Iterator[str]:
    """Warns if the stream's job runs another version than the online one."""
    for job in streams.unended(context.connection, stream_id=stream.id)[-1:]:
        if job.version != stream.version:
            yield Message("streams.keeps_version", stream=stream.name, old=job.version, new=stream.version)


def upgrade_version(stream: StreamRow, running: StreamJobRow | None) -> int:
    """Returns the online version if the job runs a different version, as after a rollback. Otherwise the latest."""
    return stream.version if running and running.version != stream.version else stream.latest


def restart_version(context: ReadContext, stream: StreamRow, running: StreamJobRow | None) -> int:
    """Returns the job's version, or the online version if that differs only in the space's parameters and zone."""
    if running is None or running.version == stream.version:
        return stream.version
    own, online = (stored_definition(context.connection, stream, each) for each in (running.version, stream.version))
    return stream.version if (own.stream, own.files) == (online.stream, online.files) else running.version


def require_as_read(context: ReadContext, seen: Iterable[StreamRow]) -> None:
    for was in seen:
        (now,) = streams.every(context.connection, id=was.id)
        if (now.online, now.version, now.latest) != (was.online, was.version, was.latest):
            raise ConflictError(Message("streams.changed_meanwhile", stream=was.name))


def require_stopped(context: ReadContext, stream: StreamRow) -> None:
    if streams.unended(context.connection, stream_id=stream.id):
        raise InputError(Message("streams.is_running", stream=stream.name))


def diff_definitions(old: StreamDefinition | None, new: StreamDefinition, titles: tuple[str, str], read: Read) -> str:
    texts = diff_texts("definition", definition_text(old) if old else "", definition_text(new), titles)
    return texts + diff_files(old.files if old else {}, new.files, titles, read)


def definition_text(definition: StreamDefinition) -> str:
    content = definition.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"files"})
    return as_yaml(content.pop("stream") | content)


class KeptStream(View):
    stream: str
    reason: Literal["draft", "offline", "other_version"]
    """The draft has unpublished edits, the stream is offline, or the online version is not the latest."""


class StreamUpdates(NamedTuple):
    uploads: dict[str, StreamUpload]
    kept: list[KeptStream]
    seen: list[StreamRow]
    """The rows of the streams in `uploads`, as they were read."""


class ChangedValues(NamedTuple):
    params: set[str]
    timezone: bool

    def affect(self, definition: StreamDefinition) -> bool:
        return self.timezone or not self.params.isdisjoint(definition.shared)


def stream_updates(context: ReadContext, space: str, changed: ChangedValues, old: _Files, new: _Files) -> StreamUpdates:
    """`old` and `new` are the drafts, loaded without and with the change. No unfinished edit is published."""
    updates = StreamUpdates({}, [], [])
    for stream in streams.every(context.connection, space=space):
        was, now = (files[stream.name].definition if stream.name in files else None for files in (old, new))
        online = stored_definition(context.connection, stream, stream.version)
        if not changed.affect(online) and (was and was.digest) == (now and now.digest):
            continue
        if not stream.online:
            updates.kept.extend([KeptStream(stream=stream.name, reason="offline")] if was else [])
        elif stream.version != stream.latest:
            updates.kept.append(KeptStream(stream=stream.name, reason="other_version"))
        elif was is None or now is None or was.digest != online.digest:
            updates.kept.append(KeptStream(stream=stream.name, reason="draft"))
        elif now.digest != online.digest:
            updates.uploads[stream.name] = StreamUpload(path=stream.path, definition=now)
            updates.seen.append(stream)
    return updates


def streams_running_with(context: ReadContext, space: str, changed: ChangedValues) -> Iterator[str]:
    """The streams whose running job was given one of the old values."""
    for stream in streams.every(context.connection, space=space):
        for job in streams.unended(context.connection, stream_id=stream.id)[-1:]:
            if changed.affect(stored_definition(context.connection, stream, job.version)):
                yield stream.name
