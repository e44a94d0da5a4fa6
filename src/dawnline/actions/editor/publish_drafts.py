"""Publishes or tests the drafts of workflows, and previews what publishing would change."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from dawnline.actions.access.rights import Role
from dawnline.actions.common import publish_rights
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import View
from dawnline.actions.publishing.activation import ActivationRequest, check_together
from dawnline.actions.publishing.publish import Publication, PublishResult, WorkflowUpload, check_publication, publish
from dawnline.actions.queries.workflows.versions import diff_definitions, diff_links, find_version
from dawnline.actions.runs.requests import DraftRun, SubmitResult
from dawnline.actions.runs.submit import launch
from dawnline.core.state.name_resolution import link, predecessor
from dawnline.core.state.workflows import WorkflowName
from dawnline.engine.commands.publishing import AddTestVersion
from dawnline.errors import ConflictError, InputError
from dawnline.messages import Message
from dawnline.model.definitions.workflow import Definition
from dawnline.model.fields import Date, Name
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.problems import ProjectError
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler import publishing
from dawnline.tasks.registry import task_type


class DraftPublication(SpaceFilter, ActivationRequest):
    workflows: list[Name]
    online: bool = True
    digests: dict[Name, str] = {}
    """The digests from `/drafts/changes`. A workflow whose drafts have changed since then is refused."""


class DraftWorkflowQuery(SpaceFilter):
    workflow: Name


class DraftChange(View):
    workflow: str
    path: str
    digest: str
    change: Literal["new", "changed", "not_online"]
    """`new`: never published. `changed`: differs from the latest version. `not_online`: equals it but is not online."""
    is_sound: bool


class DraftDiff(View):
    diff: str
    """The difference from the online version, or else from the latest version."""


def list_changes(app: AppContext, query: SpaceFilter) -> list[DraftChange]:
    """Lists the workflows whose drafts differ from the online version."""
    with app.read_context() as context:
        project = app.check_drafts(context, query.space)
        published = {row[0]: row for row in workflow_lists.published_digests(context.connection, query.space)}
    changes = []
    for name, outline in sorted(project.workflows.items()):
        known = next((published[each] for each in (name, *outline.renamed_from) if each in published), None)
        change: Literal["new", "changed", "not_online"] = "new"
        if known:
            published_as, _, latest, is_online, online, _ = known
            if published_as == name and is_online and online == latest == outline.digest:
                continue
            change = "not_online" if (published_as, latest) == (name, outline.digest) else "changed"
        if app.caller.may_file("viewer", query.space, outline.path):
            path, digest, is_valid = outline.path, outline.digest, outline.is_valid
            changes.append(DraftChange(workflow=name, path=path, digest=digest, change=change, is_sound=is_valid))
    return changes


def diff_draft(app: AppContext, query: DraftWorkflowQuery) -> DraftDiff:
    with app.read_context() as context:
        uploads, blobs = _load_drafts(app, context, query.space, [query.workflow])
        definition = uploads[query.workflow].definition
        name = WorkflowName(query.space, query.workflow)
        id_ = predecessor(context.catalog, name, definition.workflow)
        workflow = None if id_ is None else context.catalog.by_id[id_]
        if workflow:
            context.caller.require("viewer", workflow.version)
        latest = find_version(context, workflow, None) if workflow and not workflow.version.is_draft else None
        old = workflow.version if workflow and workflow.online else latest

        def read(digest: str) -> bytes:
            return blobs[digest] if digest in blobs else publishing.read_blob(context.connection, digest)

        titles = (f"version {old.number}" if old else "none", "draft")
        diff = diff_definitions(old.definition if old else None, definition, titles, read)
        if old and latest and old.links.upstreams:
            # If the workflow needs other drafts, its references resolve only in a dry run that publishes them all.
            with suppress(InputError):
                check_together(context, context.space(query.space), {name.name: definition}, read, {old.workflow_id})
                (linked,) = link(context.catalog, {name: definition}, lambda _: latest, task_type)
                diff = diff_links(context, old, linked, titles) + diff
        return DraftDiff(diff=diff)


def publish_drafts(app: AppContext, request: DraftPublication) -> PublishResult:
    """Checks and publishes the drafts in the same way as a project's files."""
    app.caller.require_editor(request.space)
    with app.read_context() as context:
        space = context.space(request.space)  # The space's live settings never come from a draft.
        uploads, blobs = _load_drafts(app, context, space.name, request.workflows)
    for name, digest in request.digests.items():
        if name in uploads and uploads[name].definition.digest != digest:
            raise ConflictError(Message("editor.drafts_changed", name=name))
    publication = Publication.model_construct(
        space=space,
        workflows=uploads,
        files=list(blobs.values()),
        online=request.online,
        dry_run=request.dry_run,
        stop_catchup=request.stop_catchup,
    )
    return publish(app, publication)


def _load_drafts(
    app: AppContext, context: ReadContext, space: str, names: Collection[str]
) -> tuple[dict[str, WorkflowUpload], dict[str, bytes]]:
    """Returns the named workflows, and their files by hash. Problems in unrelated drafts are ignored."""
    project = app.check_drafts(context, space)
    require_valid(context, space, project, names)
    uploads = {
        name: WorkflowUpload(
            path=project.find(name).path,
            definition=Definition.model_validate_json(project.published(name).canonical),
        )
        for name in names
    }
    digests = {digest for each in uploads.values() for digest in each.definition.files.values()}
    return uploads, {digest: project.contents.blobs[digest] for digest in digests}


def require_valid(context: ReadContext, space: str, project: ProjectCheck, names: Collection[str]) -> None:
    if not context.caller.sees(space):
        publish_rights.refuse_hidden(context, space, project, names)
    if problems := project.problems_for(names):
        raise ProjectError(problems)
    if project.space.name != space:
        raise InputError(Message("editor.other_space", name=project.space.name, space=space))


class TestRunRequest(SpaceFilter):
    workflow: Name
    date: Date | None = None
    """The last slot of this business date is run. By default, the latest slot that is due."""
    tasks: list[str] = []
    """Empty means all tasks."""
    params: dict[str, str] = {}


def try_draft(app: AppContext, request: TestRunRequest) -> SubmitResult:
    """Runs a draft as an ad hoc instance. It waits for no other workflow, and nothing depends on it."""
    app.caller.require_editor(request.space)
    with app.read_context() as context:
        space = context.space(request.space)
        uploads, blobs = _load_drafts(app, context, space.name, [request.workflow])
    name, upload = WorkflowName(space.name, request.workflow), uploads[request.workflow]
    app.caller.require_file("developer", space.name, upload.path)
    with app.publishing:
        with app.read_context() as context:
            publication = Publication.model_construct(space=space, workflows=uploads, online=False)
            new, _ = check_publication(context, publication, blobs, {})
            known = context.catalog.by_id.get(new[0].workflow_id) if new else context.catalog.by_name[name]
            # If there is no new version, the draft equals the latest version.
            version = new[0] if new else find_version(context, context.catalog.by_name[name], None)
        published = known.version if known and not known.version.is_draft else None
        number = app.engine.execute(AddTestVersion(version, upload.path, blobs, bool(published), app.caller.name))
    if known is None:  # The caller's grants were read before the workflow had an id.
        granted: dict[int, Role] = {**app.caller.workflows, version.workflow_id: "developer"}
        app = replace(app, caller=replace(app.caller, workflows=granted))
    fields = dict(request) | {"workflow": (published or version).name.name}
    return launch(app, DraftRun(**fields, version=number, adhoc=True, ignore_dependencies=True))
