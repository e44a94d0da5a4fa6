"""Compiles a stream's draft, compares it with the online version, and publishes it."""

from dawnline.actions.common import publish_rights
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import View
from dawnline.actions.publishing.drafts import DraftQuery, find_draft
from dawnline.actions.publishing.publish import Publication, PublishResult, publish
from dawnline.actions.streams.versions import StreamUpload, diff_definitions
from dawnline.connectors.flink.definition import StreamDefinition
from dawnline.connectors.flink.programs import compile_stream
from dawnline.engine.streams.job_package import stored_definition
from dawnline.errors import ConflictError, InputError
from dawnline.messages import Message
from dawnline.project.problems import ProjectError
from dawnline.project.root import STREAMS_FOLDER, name_in
from dawnline.store.scheduler import publishing
from dawnline.store.services import streams


class StreamPublication(DraftQuery):
    digest: str
    """The digest that was shown. If the draft has changed since, the request is refused."""
    online: bool = True


class StreamDraft(View):
    digest: str | None = None
    """Null while the draft has problems."""
    sql: str | None = None
    """The SQL that Flink would get, without the secrets."""
    diff: str = ""
    """The difference from the version that is online, or was online last."""
    published_as: str | None = None
    version: int | None = None
    online: bool = False


def read_draft(app: AppContext, query: DraftQuery) -> StreamDraft:
    with app.read_context() as context:
        try:
            name, definition, blobs = _load(app, context, query)
        except ProjectError:
            return StreamDraft()
        names = (name, *definition.stream.renamed_from)
        stored = (each for each in streams.every(context.connection, space=query.space) if each.name in names)
        stream = next((each for each in stored if context.caller.may_file("viewer", each.space, each.path)), None)
        old = stream and stored_definition(context.connection, stream, stream.version)

        def read(digest: str) -> bytes:
            return blobs[digest] if digest in blobs else publishing.read_blob(context.connection, digest)

        overrides = context.space(query.space).for_environment(context.environment).params
        return StreamDraft(
            digest=definition.digest,
            sql=compile_stream(definition, read, overrides).sql,
            diff=diff_definitions(old, definition, (f"version {stream.version}" if stream else "none", "draft"), read),
            published_as=stream and stream.name,
            version=stream and stream.version,
            online=bool(stream and stream.online),
        )


def publish_draft(app: AppContext, request: StreamPublication) -> PublishResult:
    app.caller.require_file("developer", request.space, request.path)
    with app.read_context() as context:
        space, (name, definition, blobs) = context.space(request.space), _load(app, context, request)
    if definition.digest != request.digest:
        raise ConflictError(Message("editor.drafts_changed", name=name))
    uploads = {name: StreamUpload(path=request.path, definition=definition)}
    files = list(blobs.values())
    return publish(
        app,
        Publication.model_construct(space=space, workflows={}, streams=uploads, files=files, online=request.online),
    )


def _load(app: AppContext, context: ReadContext, query: DraftQuery) -> tuple[str, StreamDefinition, dict[str, bytes]]:
    find_draft(context, query.space, query.path)
    project, name = app.check_drafts(context, query.space), name_in(STREAMS_FOLDER, query.path) or ""
    if (file := project.streams.get(name)) is None:
        raise InputError(Message("editor.not_a_stream", path=query.path))
    for path in file.inputs:
        context.caller.require_file("viewer", query.space, path)
    if (problems := project.problems_of_streams([name])) or file.definition is None:
        raise ProjectError(publish_rights.visible_problems(context, query.space, problems))
    return name, file.definition, {each: project.contents.blobs[each] for each in file.definition.files.values()}
