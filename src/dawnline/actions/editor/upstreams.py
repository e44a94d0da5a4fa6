"""The workflows that one may depend on, or call, without making a cycle."""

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
    """As the reader's file would name it."""
    tasks: list[str]
    online: bool


def list_upstreams(app: AppContext, query: UpstreamQuery) -> list[UpstreamView]:
    """The space's drafts, and what is online in other spaces. The nearest matches come first."""
    space, caller = query.space, app.caller
    with app.read_context() as context:
        project = app.check_drafts(context, space)
    online = {each.name: each for each in context.catalog.online_versions()}
    tasks = {name: list(each.spec.tasks) for name, each in online.items() if name.space != space and caller.sees(each)}
    for name, outline in project.workflows.items():
        if caller.may_file("viewer", space, outline.path):
            tasks[WorkflowName(space, name)] = list(outline.tasks)
    behind = _downstream(context, project, WorkflowName(space, query.workflow))
    spelt = {name: name.name if name.space == space else "/".join(name) for name in tasks.keys() - behind}
    word = query.search.strip().casefold()
    found = [name for name, text in spelt.items() if word in text.casefold()]
    found.sort(key=lambda name: (spelt[name].casefold() != word, name.space != space, spelt[name]))
    return [
        UpstreamView(
            workflow=spelt[name], tasks=[each for each in tasks[name] if each[0] != "_"], online=name in online
        )
        for name in found[:_MOST]
    ]


def _downstream(context: ReadContext, project: ProjectCheck, start: WorkflowName) -> set[WorkflowName]:
    """With itself. Both what is online and the drafts count, as either may be what it is published beside."""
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
