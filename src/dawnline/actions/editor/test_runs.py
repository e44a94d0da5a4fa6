"""Running a draft as an ad hoc instance, which nothing depends on. It publishes nothing."""

from dataclasses import replace

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.editor.publish_drafts import load_drafts
from dawnline.actions.publishing.publish import Publication, check_publication
from dawnline.actions.queries.workflows.versions import find_version
from dawnline.actions.runs.requests import DraftRun
from dawnline.actions.runs.submit import launch
from dawnline.core.rules.workflows import lifecycle
from dawnline.core.state.workflows import WorkflowName
from dawnline.engine.loop.engine import Batch
from dawnline.model.fields import Date, Name
from dawnline.store.scheduler import publishing


class TestRunRequest(SpaceFilter):
    workflow: Name
    date: Date | None = None
    """Its last slot is run. By default, the latest that is due."""
    tasks: list[str] = []
    """If not all."""
    params: dict[str, str] = {}


def try_draft(runtime: AppContext, request: TestRunRequest) -> bytes:
    """Returns a `Launched` as JSON. It waits for no other workflow."""
    runtime.caller.require_editor(request.space)
    with runtime.desk() as desk:
        space = desk.space(request.space)
        uploads, blobs = load_drafts(runtime, desk, space.name, [request.workflow])
    name, upload = WorkflowName(space.name, request.workflow), uploads[request.workflow]
    runtime.caller.require_file("developer", space.name, upload.path)
    with runtime.publishing:
        with runtime.desk() as desk:
            publication = Publication.model_construct(space=space, workflows=uploads, online=False)
            new, _ = check_publication(desk, publication, blobs, {})
            known = desk.catalog.by_id.get(new[0].workflow_id) if new else desk.catalog.by_name[name]
            # Without a new one, the draft is the same as the latest version.
            version = new[0] if new else find_version(desk, desk.catalog.by_name[name], None)
        published = known.version if known and not known.version.is_draft else None

        def store(batch: Batch) -> int:
            publishing.save_blobs(batch.connection, blobs)
            if not published:  # An instance has to be of some workflow.
                publishing.save_unpublished(batch.connection, version, upload.path)
            number = publishing.add_tested(batch.connection, version, runtime.caller.name, batch.now)
            if not published:
                lifecycle.register_draft(batch.core.world, replace(version, number=number))
            return number

        number = runtime.engine.call(store)
    if known is None:  # The caller's grants were read before it had an id.
        granted: dict[int, Role] = {**runtime.caller.workflows, version.workflow_id: "developer"}
        runtime = replace(runtime, caller=replace(runtime.caller, workflows=granted))
    fields = dict(request) | {"workflow": (published or version).name.name}
    return launch(runtime, DraftRun(**fields, version=number, adhoc=True, ignore_dependencies=True))
