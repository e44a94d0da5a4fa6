"""Resolves the names in new definitions to workflow ids and task keys."""

from collections.abc import Callable, Mapping

from dawnline.core.state.workflows import Catalog, ResolvedNames, TaskTraits, Version, WorkflowName, reference
from dawnline.model.definitions.task import Dependency
from dawnline.model.definitions.workflow import Definition, Workflow


def predecessor(catalog: Catalog, name: WorkflowName, spec: Workflow) -> int | None:
    """Returns the id of the workflow that a definition updates, found by its name or a former name."""
    workflow = catalog.find(name.space, (name.name, *spec.renamed_from))
    return workflow.id if workflow else None


def link(
    catalog: Catalog,
    definitions: Mapping[WorkflowName, Definition],
    latest: Callable[[int], Version],
    traits: Callable[[str], TaskTraits],
) -> list[Version]:
    """Turns checked definitions into versions. `latest` gives a workflow's last published version."""
    last_id = max(catalog.by_id, default=0)
    drafts = {}
    for name, definition in definitions.items():
        id_ = predecessor(catalog, name, definition.workflow)
        before = None if id_ is None or catalog.by_id[id_].version.is_draft else latest(id_)
        if id_ is None:
            id_ = last_id = last_id + 1
        number = before.number + 1 if before else 1
        links = ResolvedNames(_task_keys(definition.workflow, before))
        drafts[name] = Version(id_, name, number, definition, links, traits)

    known = {version.name: version for version in catalog.online_versions()} | drafts
    aliases = {WorkflowName(name.space, old): each for name, each in known.items() for old in each.spec.renamed_from}
    for version in drafts.values():
        upstreams = {}
        # A call is linked as a dependency on the whole workflow would be.
        calls = (Dependency(workflow=task.calls) for task in version.spec.tasks.values() if task.calls)
        for dependency in (*version.dependencies, *calls):
            target = WorkflowName(*dependency.target(version.name.space))
            upstream = drafts.get(target) or aliases.get(target) or known[target]
            upstreams[reference(dependency)] = upstream.workflow_id, dependency.task and _key(upstream, dependency.task)
        version.links = version.links._replace(upstreams=upstreams)
    return list(drafts.values())


def _task_keys(spec: Workflow, before: Version | None) -> dict[str, str]:
    if before is None:
        return {}
    old = before.spec.tasks
    renames = {
        former: name
        for name, task in spec.tasks.items()
        if name not in old and (former := next((each for each in task.renamed_from if each in old), None))
    }
    keys = {renames.get(name, name): before.task_key(name) for name in old if name in renames or name in spec.tasks}
    taken = set(keys.values())
    # A new task may have a name that a renamed one has left behind.
    keys |= {name: f"{name}~{before.number + 1}" for name in spec.tasks if name not in keys and name in taken}
    return {name: key for name, key in keys.items() if key != name}


def _key(version: Version, name: str) -> str:
    tasks = version.spec.tasks
    return version.task_key(name if name in tasks else next(new for new in tasks if name in tasks[new].renamed_from))
