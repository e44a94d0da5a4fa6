"""Changing dawnline.yaml on the server: its draft, the space's settings and the workflows and streams that use it."""

from difflib import unified_diff
from typing import Literal, NamedTuple

from dawnline.actions.admin.spaces import overridden
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.publishing.drafts import require_unchanged
from dawnline.actions.publishing.publish import Publication, ServerEdit, WorkflowUpload, publish
from dawnline.actions.settings.edits import SettingEdit
from dawnline.actions.settings.space_file import (
    SavedSpaceFile,
    connections_in_use,
    load_written,
    read_written,
    require_applied,
)
from dawnline.actions.streams import versions
from dawnline.actions.streams.versions import ChangedValues, KeptStream, StreamUpdates
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.connections import refuse_passwords
from dawnline.model.definitions.alerts import refuse_tokens
from dawnline.model.definitions.workflow import Definition
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.problems import ProjectError
from dawnline.project.root import SPACE_FILE
from dawnline.project.yaml.documents import MAX_YAML_BYTES
from dawnline.project.yaml.patch import read_plain, rewrite
from dawnline.store.queries import workflow_lists

_MOST_NAMED = 10


class KeptWorkflow(View):
    workflow: str
    reason: Literal["draft", "offline", "other_version"]
    """The draft has unpublished edits, the workflow is offline, or the online version is not the latest."""


class SettingResult(View):
    diff: str
    """The change to dawnline.yaml. If it is empty, nothing is done."""
    published: list[str]
    """The workflows that get a new online version. That version differs only in this setting."""
    kept: list[KeptWorkflow]
    """The affected workflows that stay as they are until they are next published."""
    published_streams: list[str] = []
    kept_streams: list[KeptStream] = []
    """`published_streams` and `kept_streams` are like `published` and `kept`, for streams."""
    running_streams: list[str] = []
    """The streams whose job continues with the old value. A restart or an upgrade gives it the new one."""
    warnings: list[Localized]


class _Updates(NamedTuple):
    uploads: dict[str, WorkflowUpload]
    digests: dict[str, str]
    """The digest that each uploaded workflow has online now."""
    files: list[bytes]
    kept: list[KeptWorkflow]
    streams: StreamUpdates


def change_setting(app: AppContext, request: SettingEdit) -> SettingResult:
    with app.read_context() as context:
        stored = context.space(request.space, request.needs)
        draft = workflow_lists.draft(context.connection, stored.name, SPACE_FILE)
        before = read_written(context, stored, draft)
        require_unchanged(SPACE_FILE, draft, request.replaces)
        require_applied(stored, before)
        source = SourceFile(SPACE_FILE, before.text)
        text = rewrite(source, request.applied_to(read_plain(source), before.file, context.environment))
        if text == before.text:
            return SettingResult(diff="", published=[], kept=[], warnings=[])
        _check_text(before.text, text)
        after = load_written(stored, text)
        _refuse_used(context, before, after)
        old, new = before.file.form, after.file.form
        params = {name for name, each in old.params.items() if new.params.get(name) != each}
        changed = ChangedValues(params, old.timezone != new.timezone)
        plan = _Updates({}, {}, [], [], StreamUpdates({}, [], []))
        if _affects_workflows(before, after):
            plan = _plan_updates(app, context, after, changed)
        streams, running = plan.streams, sorted(versions.streams_running_with(context, stored.name, changed))
        updated = (each._replace(version=each.latest + 1) for each in streams.seen)
        of_jobs = {each for stream in updated for each in versions.version_warnings(context, stream)}
    publication = Publication.model_construct(
        space=after.space, workflows=plan.uploads, streams=streams.uploads, files=plan.files, dry_run=request.dry_run
    )
    detail = request.describe(before.file, context.environment)
    edit = ServerEdit(SPACE_FILE, text.encode(), request.replaces, plan.digests, "edit_settings", detail, streams.seen)
    applied = publish(app, publication, edit)
    of_limits = set(overridden(after.space, context.environment))  # Only `apply` shows these warnings.
    return SettingResult(
        diff="\n".join(list(unified_diff(before.text.splitlines(), text.splitlines(), n=2, lineterm=""))[2:]),
        published=sorted(plan.uploads),
        kept=plan.kept,
        published_streams=sorted(streams.uploads),
        kept_streams=streams.kept,
        running_streams=running,
        warnings=[each for each in applied.warnings if each not in of_limits | of_jobs],
    )


def _check_text(before: str, after: str) -> None:
    """Checks the new lines as a draft is checked."""
    if len(after.encode()) > MAX_YAML_BYTES:
        raise InputError(Message("settings.file_too_large", file=SPACE_FILE, size=MAX_YAML_BYTES // 2**20))
    known = set(before.splitlines())
    added = "\n".join("" if line in known else line for line in after.splitlines())
    refuse_passwords(added)
    refuse_tokens(added)


def _refuse_used(context: ReadContext, before: SavedSpaceFile, after: SavedSpaceFile) -> None:
    """Refuses to remove a connection that is used online, even if no draft uses it."""
    for name in set(before.space.connection_names()).difference(after.space.connection_names()):
        in_use = connections_in_use(context, after.space.name)
        if users := sorted(each for each, used in in_use.items() if name in used):
            more = " " + Message("errors.and_more", count=len(users) - _MOST_NAMED) if users[_MOST_NAMED:] else ""
            raise InputError(Message("settings.connection_in_use", name=name, users=users[:_MOST_NAMED], more=more))


def _affects_workflows(before: SavedSpaceFile, after: SavedSpaceFile) -> bool:
    """Avoids the slow load of all drafts. A URL decides how SQL is read, and so which datasets a task updates."""

    def inputs(written: SavedSpaceFile) -> object:
        form, space = written.file.form, written.space
        urls = [[each.url for each in space.variants(name) if each.url] for name in before.space.connection_names()]
        return form.params, form.timezone, form.default_connection, urls

    return inputs(before) != inputs(after)


def _plan_updates(app: AppContext, context: ReadContext, after: SavedSpaceFile, changed: ChangedValues) -> _Updates:
    """A workflow is published only if its drafts, loaded without the change, are exactly what is online.

    So no unfinished edit is published, whether in the workflow's file, a script, a dataset or dawnline.yaml.
    """
    space = after.space.name
    old = app.check_drafts(context, space)
    new = app.check_drafts(context, space, {SPACE_FILE: after.text.encode()})  # This loads every workflow again.
    known = {(each.file, each.message) for each in old.problems}
    if problems := [each for each in new.problems if (each.file, each.message) not in known]:
        raise ProjectError(problems)
    plan = _Updates({}, {}, [], [], versions.stream_updates(context, space, changed, old.streams, new.streams))
    published = sorted(map(tuple, workflow_lists.published_digests(context.connection, space)))
    for name, path, latest, is_online, digest, _ in published:
        was, now = old.workflows.get(name), new.workflows.get(name)
        if (was and now and was.digest == now.digest) or not (is_online or was):
            continue
        if not is_online:
            plan.kept.append(KeptWorkflow(workflow=name, reason="offline"))
        elif digest != latest or was is None or was.digest != latest:
            plan.kept.append(KeptWorkflow(workflow=name, reason="draft" if digest == latest else "other_version"))
        else:
            definition = Definition.model_validate_json(new.published(name).canonical)
            plan.uploads[name], plan.digests[name] = WorkflowUpload(path=path, definition=definition), digest
    plan.files.extend(new.contents.blobs.values())
    return plan
