"""Lists the workflows that a workflow can depend on or call without making a cycle."""

from collections import defaultdict

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import View
from dawnline.actions.editor.publish_drafts import DraftWorkflowQuery
from dawnline.core.state.workflows import WorkflowName
from dawnline.model.definitions.task import find_target
from dawnline.model.fields import Text
from dawnline.project.checks.checker import ProjectCheck

_MOST = 50


class UpstreamQuery(DraftWorkflowQuery):
    search: Text = Field(default="", max_length=300)


class UpstreamView(View):
    workflow: str
    """The name as the dependent workflow's file would write it."""
    tasks: list[str]
    online: bool


def list_upstreams(app: AppContext, query: UpstreamQuery) -> list[UpstreamView]:
    """Searches the space's drafts and the online workflows of other spaces. The best matches come first."""
    space, caller = query.space, app.caller
    with app.read_context() as context:
        project = app.check_drafts(context, space)
    online = {each.name: each for each in context.catalog.online_versions()}
    tasks = {name: list(each.spec.tasks) for name, each in online.items() if name.space != space and caller.sees(each)}
    for name, outline in project.workflows.items():
        if caller.may_file("viewer", space, outline.path):
            tasks[WorkflowName(space, name)] = list(outline.tasks)
    downstream = _downstream(context, project, WorkflowName(space, query.workflow))
    references = {name: name.name if name.space == space else "/".join(name) for name in tasks.keys() - downstream}
    word = query.search.strip().casefold()
    found = [name for name, text in references.items() if word in text.casefold()]
    found.sort(key=lambda name: (references[name].casefold() != word, name.space != space, references[name]))
    return [
        UpstreamView(
            workflow=references[name], tasks=[each for each in tasks[name] if each[0] != "_"], online=name in online
        )
        for name in found[:_MOST]
    ]


def _downstream(context: ReadContext, project: ProjectCheck, start: WorkflowName) -> set[WorkflowName]:
    """Includes `start`. Follows both the online workflows and the drafts, because either may be online with it."""
    space, known = start.space, context.catalog.by_id
    renamed = {
        WorkflowName(space, old): WorkflowName(space, name)
        for name, outline in project.workflows.items()
        for old in outline.renamed_from
        if old not in project.workflows
    }
    edges = [
        (known[id_].version.name, each.name) for each in context.catalog.online_versions() for id_ in each.upstream_ids
    ]
    for name, outline in project.workflows.items():
        targets = (WorkflowName(*find_target(each, space)) for each in outline.upstreams)
        edges += ((target, WorkflowName(space, name)) for target in targets)
    readers = defaultdict(list)
    for upstream, reader in edges:
        readers[renamed.get(upstream, upstream)].append(renamed.get(reader, reader))
    found, pending = {start}, [start]
    while pending:
        pending += (new := set(readers[pending.pop()]) - found)
        found |= new
    return found
