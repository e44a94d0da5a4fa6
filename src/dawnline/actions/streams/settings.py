"""What a change of the space's parameters or time zone does to its streams."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import View
from dawnline.actions.streams.versions import StreamUpload
from dawnline.connectors.flink.definition import StreamDefinition
from dawnline.engine.streams.job_package import stored_definition
from dawnline.project.load.stream_file import StreamFile
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamRow


class KeptStream(View):
    stream: str
    reason: Literal["draft", "offline", "other_version"]
    """Its draft is not what was published; it is offline; or its latest version is not the one that is online."""


class StreamUpdates(NamedTuple):
    uploads: dict[str, StreamUpload]
    kept: list[KeptStream]
    seen: list[StreamRow]
    """The rows of those in `uploads`, as they were read."""


class ChangedValues(NamedTuple):
    params: set[str]
    timezone: bool

    def affect(self, definition: StreamDefinition) -> bool:
        return self.timezone or not self.params.isdisjoint(definition.shared)


def stream_updates(
    context: ReadContext,
    space: str,
    changed: ChangedValues,
    old: Mapping[str, StreamFile],
    new: Mapping[str, StreamFile],
) -> StreamUpdates:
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


def running_with(context: ReadContext, space: str, changed: ChangedValues) -> Iterator[str]:
    """The streams whose running job was given one of the old values."""
    for stream in streams.every(context.connection, space=space):
        for job in streams.unended(context.connection, stream_id=stream.id)[-1:]:
            if changed.affect(stored_definition(context.connection, stream, job.version)):
                yield stream.name
