"""Changes only the schedule of the online version. An operator may do this."""

from dataclasses import replace

from pydantic import JsonValue

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import View
from dawnline.actions.editor.draft_text import as_plain, document_of, text_of
from dawnline.actions.editor.schedule_preview import SCHEDULE_KEYS, ScheduleKey, read_timing
from dawnline.actions.publishing.activation import ActivationRequest
from dawnline.actions.publishing.drafts import find_draft
from dawnline.actions.publishing.publish import Publication, PublishResult, ServerEdit, WorkflowUpload, publish
from dawnline.actions.queries.workflows.versions import VersionQuery
from dawnline.core.state.workflows import Version
from dawnline.errors import ConflictError, InputError
from dawnline.messages import Message, join
from dawnline.model.definitions.workflow import Definition, Interval, Workflow
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import rewrite
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler import publishing


class RescheduleRequest(VersionQuery, ActivationRequest):
    version: int
    """The version that was online when the schedule was read."""
    values: dict[ScheduleKey, JsonValue]
    """The keys that change, as a file would have them. Null removes a key."""


class OnlineSchedule(View):
    version: int
    values: dict[ScheduleKey, JsonValue]


def read_schedule(app: AppContext, query: VersionQuery) -> OnlineSchedule:
    with app.read_context() as context:
        version = context.workflow(query.workflow, query.space).version
    return OnlineSchedule.model_validate({"version": version.number, "values": as_plain(_written(version.spec))})


def reschedule(app: AppContext, request: RescheduleRequest) -> PublishResult:
    """Also writes the keys to the draft, or publishing the draft would undo the change."""
    with app.read_context() as context:
        online = context.workflow(request.workflow, request.space, online=True, role="operator").version
        space, name = context.space(online.name.space), online.name.name
        if online.number != request.version:
            raise ConflictError(Message("editor.version_changed", number=online.number, name=name))
        changes = {str(key): value for key, value in request.values.items()}
        timed, problems = read_timing(context, space.name, _written(online.spec) | changes)
        if problems:
            raise InputError(join("\n", (each.message for each in problems)))
        content = online.spec.model_dump(by_alias=True, mode="json", exclude_defaults=True, exclude=set(changes))
        content |= timed.model_dump(by_alias=True, mode="json", exclude_defaults=True, include=set(changes))
        definition = Definition(workflow=Workflow.model_validate(content), files=online.definition.files)
        path = workflow_lists.paths(context.connection, space.name)[name]
        edit, warnings = _edit(context, online, path, changes)
        files = [publishing.read_blob(context.connection, digest) for digest in set(definition.files.values())]
        if (latest := publishing.latest_numbers(context.connection)[online.workflow_id]) != online.number:
            warnings.append(Message("editor.latest_keeps_schedule", latest=latest))
    publication = Publication.model_construct(
        space=space,
        workflows={name: WorkflowUpload(path=path, definition=definition)},
        files=files,
        dry_run=request.dry_run,
        stop_catchup=request.stop_catchup,
    )
    # No code changes, so neither the developer role nor an administrator's trust is needed.
    applied = publish(replace(app, caller=replace(app.caller, is_admin=True)), publication, edit)
    applied.warnings += warnings
    return applied


def _edit(
    context: ReadContext, online: Version, path: str, changes: dict[str, JsonValue]
) -> tuple[ServerEdit, list[str]]:
    detail = {"workflow": online.name.name, "keys": sorted(changes)}
    edit = ServerEdit(path, None, None, {online.name.name: online.definition.digest}, "reschedule", detail)
    try:
        draft, content = find_draft(context, online.name.space, path)
        text = text_of(content)
        if text is None or (document := document_of(path, text)) is None:
            raise InputError(Message("editor.not_yaml"))
        values = document | {key: as_plain(value) for key, value in changes.items()}
        keys = (key for key in values if key not in changes or changes[key] is not None)
        changed = {key: values[key] for key in sorted(keys, key=lambda key: key == "tasks")}
        return edit._replace(content=rewrite(SourceFile(path, text), changed).encode(), replaces=draft.hash), []
    except InputError as error:
        return edit, [Message("editor.draft_keeps_schedule", error=error)]


def _written(spec: Workflow) -> dict[str, JsonValue]:
    values = spec.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=set[str](SCHEDULE_KEYS))
    if isinstance(spec.schedule, Interval):
        values["schedule"] = {"interval": f"{spec.schedule.interval:.15g}s", "from": spec.schedule.anchor}
    return values | {"timezone": spec.timezone}
