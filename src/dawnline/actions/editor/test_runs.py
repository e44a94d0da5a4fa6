"""Runs a draft as an ad hoc instance. Nothing depends on that instance, and nothing is published."""

from dataclasses import replace

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.editor.publish_drafts import load_drafts
from dawnline.actions.publishing.publish import Publication, check_publication
from dawnline.actions.queries.workflows.versions import find_version
from dawnline.actions.runs.requests import DraftRun, SubmitResult
from dawnline.actions.runs.submit import launch
from dawnline.core.state.workflows import WorkflowName
from dawnline.engine.commands.publishing import AddTestVersion
from dawnline.model.fields import Date, Name


class TestRunRequest(SpaceFilter):
    workflow: Name
    date: Date | None = None
    """The last slot of this business date is run. By default, the latest slot that is due."""
    tasks: list[str] = []
    """Empty means all tasks."""
    params: dict[str, str] = {}


def try_draft(app: AppContext, request: TestRunRequest) -> SubmitResult:
    """The run waits for no other workflow."""
    app.caller.require_editor(request.space)
    with app.read_context() as context:
        space = context.space(request.space)
        uploads, blobs = load_drafts(app, context, space.name, [request.workflow])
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
