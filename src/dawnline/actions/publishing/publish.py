"""Publishes workflows and puts them online, all in one commit."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from pydantic import Base64Bytes

from dawnline.actions.admin.spaces import changed_settings, overridden, settings_to_store
from dawnline.actions.common import publish_rights, trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import View
from dawnline.actions.publishing import activation
from dawnline.actions.publishing.activation import ActivationRequest, ActivationResult
from dawnline.actions.publishing.drafts import require_unchanged
from dawnline.actions.queries.workflows.versions import link_warnings
from dawnline.actions.streams.versions import StreamChange, StreamPlan, StreamUpload, require_as_read
from dawnline.core.state.name_resolution import link, predecessor
from dawnline.core.state.workflows import Version, WorkflowName
from dawnline.engine.commands.publishing import Activation, NewVersions
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import ConflictError, InputError
from dawnline.messages import Message, join
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition
from dawnline.model.fields import Name, ProjectPath, Text
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.editing.renames import entries
from dawnline.project.root import SPACE_FILE
from dawnline.project.yaml.patch import read_plain
from dawnline.store.queries import reads, workflow_lists
from dawnline.store.scheduler import publishing
from dawnline.store.scheduler.drafts import Draft, edited, read_contents, read_drafts, write_drafts
from dawnline.store.services.streams import StreamRow
from dawnline.tasks.registry import task_type

ChangeKind = Literal["new", "changed", "renamed", "moved", "online", "offline"]

_IN_VERSIONS = ("params", "defaults", "calendars")
"""These settings are stored in the workflows that use them, so only dawnline.yaml has the full set."""
_NOT_SETTINGS = {"name", "root", "live", "params"}


class WorkflowUpload(ApiRequest):
    path: Text
    """The path of the workflow's file in the project."""
    definition: Definition


class Publication(ActivationRequest):
    space: Space
    workflows: dict[Name, WorkflowUpload]
    """A workflow that equals its latest version gets no new version."""
    streams: dict[Name, StreamUpload] = {}
    files: list[Base64Bytes] = []
    """The content of the files that the workflows and streams name, and of the `sources`."""
    sources: dict[ProjectPath, str | None] = {}
    """The SHA-256 of each project file, to store as a draft for editing on the server; null for a removed file."""
    moved: dict[Name, ProjectPath] = {}
    """The new paths of workflows that only moved. A move changes neither their versions nor what is online."""
    online: bool = True
    prune: list[Name] = []
    """The workflows to take offline because their files were removed."""
    prune_streams: list[Name] = []
    force: bool = False
    """Overwrite edits that were made on the server and have not been pulled."""

    @property
    def paths(self) -> dict[str, str]:
        """The paths of the workflows that are published or moved."""
        return self.moved | {name: upload.path for name, upload in self.workflows.items()}


class WorkflowChange(View):
    workflow: str
    change: ChangeKind
    version: int


class SettingChange(View):
    setting: str
    """The setting's keys in dawnline.yaml, joined with dots."""
    old: str | None
    """Null if the setting had no value."""
    new: str | None


class PublishResult(ActivationResult):
    changes: list[WorkflowChange]
    streams: list[StreamChange] = []
    space_changed: bool
    settings: list[SettingChange] = []
    """Each setting of dawnline.yaml that changes."""


class ServerEdit(NamedTuple):
    """A change to a draft that is made on the server, and stored with the publication that follows from it."""

    path: str
    content: bytes | None
    """None leaves the draft as it is."""
    replaces: str | None
    """The draft's hash when the edit began."""
    workflows: Mapping[str, str]
    """The digest of each workflow's online version when the edit began."""
    kind: str
    detail: Mapping[str, object]
    """The details for the audit log."""
    streams: Sequence[StreamRow] = ()
    """The publication's streams, as they were stored when the edit began."""


def publish(app: AppContext, request: Publication, edit: ServerEdit | None = None) -> PublishResult:
    app.caller.require_editor(request.space.name)
    request.space.for_environment(app.engine.environment)
    contents = request.files if edit is None or edit.content is None else [*request.files, edit.content]
    blobs = {hashlib.sha256(content).hexdigest(): content for content in contents}
    with app.publishing:
        with app.read_context() as context:
            stored = reads.spaces(context.connection).get(request.space.name)
            space = settings_to_store(context, stored, request.space, force=request.force)
            request, space_changed = request.model_copy(update={"space": space}), stored != space
            drafts = _edited(context, space.name, edit) if edit else _drafts(context, request, blobs)
            new, change = check_publication(context, request, blobs, drafts)
            file = blobs.get(drafts[SPACE_FILE].hash or "") if SPACE_FILE in drafts else None
            settings, relinks = _setting_changes(context, stored, space, file), list(link_warnings(context, new))
            moved = _moved(context, space.name, paths := request.paths)
            streams = StreamPlan(context, space, blobs)
            streams.take(request.streams, request.prune_streams, online=request.online)
        added = set(new)
        for version in new:
            _ = version.definition.digest  # Computes the JSON here, so that the engine's thread only stores it.
        used = {digest for version in new for digest in version.definition.files.values()}

        def store(transaction: Transaction) -> None:
            connection = transaction.connection
            publishing.save_space(connection, space)
            publishing.save_blobs(connection, {digest: blobs[digest] for digest in used})
            located = [(each, paths[each.name.name]) for each in new]
            publishing.add_versions(connection, located, app.caller.name, transaction.now)
            kept = (each for each in (*moved, *change.online) if each not in added)
            placed = {each.workflow_id: {"path": paths[each.name.name]} for each in kept}
            publishing.update_workflows(connection, placed | {id_: {"path": ""} for id_ in change.offline})
            write_drafts(connection, space.name, drafts, blobs)
            streams.store(app, transaction)
            note = partial(app.note, transaction, space=space.name)
            if stored is None:
                note("create_space")
            elif space_changed:
                note("change_space", keys=changed_settings(stored, space))
            if edit:
                note(edit.kind, **edit.detail)
            elif drafts or moved:
                note("apply", files=len(drafts), moved=len(moved), force=request.force)

        versions = NewVersions(space.for_environment(app.engine.environment), new, store)
        answer = activation.activate(app, change, request, versions)
    answer.warnings += [*relinks, *overridden(space, app.engine.environment), *streams.warnings]
    changes = list(_changes(context, new, moved, change))
    return PublishResult(
        **dict(answer), changes=changes, streams=streams.changes, space_changed=space_changed, settings=settings
    )


def check_publication(
    context: ReadContext, request: Publication, blobs: Mapping[str, bytes], drafts: Mapping[str, Draft]
) -> tuple[list[Version], Activation]:
    """Returns the versions to add, and the change of what is online."""
    specs = {name: upload.definition.workflow for name, upload in request.workflows.items()}
    publish_rights.require_workflows(context, request.space.name, request.paths, specs, request.prune)
    catalog, space = context.catalog, request.space.name
    numbers = publishing.latest_numbers(context.connection)

    def latest(id_: int) -> Version:
        return context.history.version(catalog.by_id[id_], numbers[id_])

    definitions = {WorkflowName(space, name): upload.definition for name, upload in request.workflows.items()}
    ids = {name: predecessor(catalog, name, each.workflow) for name, each in definitions.items()}
    taken = {id_ for id_ in ids.values() if id_ is not None}
    pruned = (catalog.by_name.get(WorkflowName(space, name)) for name in request.prune)
    offline = [workflow.id for workflow in pruned if workflow and workflow.online and workflow.id not in taken]
    unchanged = {
        name: version
        for name, id_ in ids.items()
        if id_ is not None and numbers[id_] and (version := latest(id_)).name == name
        if version.definition.digest == definitions[name].digest
    }
    by_name = {name.name: each for name, each in definitions.items()}
    activation.check_together(context, request.space, by_name, blobs.__getitem__, {*taken, *offline})
    # An unchanged definition is linked too, because the others may depend on it, but it gets no new version.
    new = [each for each in link(catalog, definitions, latest, task_type) if each.name not in unchanged]
    again = [each for each in unchanged.values() if catalog.online(each.workflow_id) is not each]
    change = Activation([*new, *again] if request.online else [], offline)
    activation.refuse_needed(context, change)
    publish_rights.require_callees(context, new)
    trust_checks.check_publication(context, request.space, new, change.online, change.offline, drafts)
    return new, change


def _moved(context: ReadContext, space: str, paths: Mapping[str, str]) -> list[Version]:
    """Returns the workflows whose file has moved. A pruned workflow has no path until it is online again."""
    stored = workflow_lists.published_paths(context.connection, space) if paths else {}
    moved = sorted(name for name, path in paths.items() if stored.get(name) and stored[name] != path)
    return [context.catalog.by_name[WorkflowName(space, name)].version for name in moved]


def _drafts(context: ReadContext, request: Publication, blobs: Mapping[str, bytes]) -> dict[str, Draft]:
    """Returns the drafts that change. Only `force` overwrites an edit that was made on the server."""
    stored = read_drafts(context.connection, request.space.name) if request.sources else {}
    changed, conflicts = {}, []
    for path, digest in request.sources.items():
        draft = stored.get(path)
        if draft is None or (draft.hash, draft.base) != (digest, digest):
            context.caller.require_file("developer", request.space.name, path)
            changed[path] = Draft(digest, digest, context.now, context.caller.name)
        if draft and draft.is_edited and draft.hash != digest:
            conflicts.append(Message("publishing.edit_not_pulled", path=path, user=draft.edited_by))
        elif draft and digest != draft.hash and digest in draft.outdated_hashes:
            conflicts.append(Message("publishing.edit_missing", path=path, user=draft.edited_by))
        if digest is not None and digest not in blobs and not (draft and draft.hash == digest):
            raise InputError(Message("publishing.content_missing", path=path))
    if conflicts and not request.force:
        raise InputError(join("\n", [*conflicts, Message("publishing.pull_first")]))
    return changed


def _edited(context: ReadContext, space: str, edit: ServerEdit) -> dict[str, Draft]:
    """The edit was prepared outside the lock, so check that its inputs have not changed."""
    draft = workflow_lists.draft(context.connection, space, edit.path)
    if edit.content is not None:
        require_unchanged(edit.path, draft, edit.replaces)
    published = workflow_lists.published_digests(context.connection, space) if edit.workflows else ()
    for name, _, _, is_online, digest, _ in published:
        if name in edit.workflows and not (is_online and digest == edit.workflows[name]):
            raise ConflictError(Message("publishing.changed_meanwhile", name=name))
    require_as_read(context, edit.streams)
    if edit.content is None:
        return {}
    return {edit.path: edited(draft, hashlib.sha256(edit.content).hexdigest(), context.now, context.caller.name)}


def _changes(
    context: ReadContext, new: list[Version], moved: list[Version], change: Activation
) -> Iterator[WorkflowChange]:
    added, changed = set(new), {version.workflow_id: version for version in (*new, *change.online)}
    for version in changed.values():
        before = context.catalog.by_id.get(version.workflow_id)
        if before is None or before.version.is_draft:
            yield change_of(version, "new")
        elif before.version.name != version.name:
            yield change_of(version, "renamed")
        else:
            yield change_of(version, "changed" if version in added else "online")
    yield from (change_of(version, "moved") for version in moved if version.workflow_id not in changed)
    yield from (change_of(context.catalog.by_id[id_].version, "offline") for id_ in change.offline)


def change_of(version: Version, kind: ChangeKind) -> WorkflowChange:
    return WorkflowChange(workflow=version.name.name, change=kind, version=version.number)


def _setting_changes(
    context: ReadContext, stored: Space | None, space: Space, file: bytes | None
) -> list[SettingChange]:
    """`file` is the new dawnline.yaml, if that file changes. A new space has no changes."""
    if stored is None:
        return []
    old, new = (each.model_dump(mode="json", by_alias=True, exclude=_NOT_SETTINGS) for each in (stored, space))
    if file is not None:
        for _, _, content in read_contents(context.connection, space.name, [SPACE_FILE]):
            old, new = old | _only_in_file(content), new | _only_in_file(file)
    return list(_differences("", old, new))


def _only_in_file(content: bytes) -> dict[str, object]:
    with suppress(InputError):
        document = entries(read_plain(SourceFile(SPACE_FILE, content.decode(errors="replace"))))
        return {key: document[key] for key in _IN_VERSIONS if key in document}
    return {}


def _differences(setting: str, old: object, new: object) -> Iterator[SettingChange]:
    if old == new:
        return
    if not (isinstance(old, dict | None) and isinstance(new, dict | None)) or not (old or new):
        shown = [each if isinstance(each, str | None) else json.dumps(each, ensure_ascii=False) for each in (old, new)]
        yield SettingChange(setting=setting, old=shown[0], new=shown[1])
        return
    before, after = old or {}, new or {}
    for key in before | after:
        # If a whole mapping is added or removed, show only its keys that have a value.
        if (old is not None and new is not None) or before.get(key) or after.get(key):
            yield from _differences(f"{setting}.{key}" if setting else key, before.get(key), after.get(key))
