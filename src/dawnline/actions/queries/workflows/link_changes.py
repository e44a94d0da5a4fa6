"""Telling when a name in a dependency or a call comes to mean another workflow or task, with no edit to show it."""

from collections.abc import Iterator, Mapping, Sequence

from dawnline.actions.common.read_context import ReadContext
from dawnline.core.state.workflows import Version, WorkflowName
from dawnline.messages import Message
from dawnline.model.definitions.task import find_target
from dawnline.store.scheduler import publishing

_Link = tuple[int, str | None]


def relinked(context: ReadContext, old: Version, new: Version) -> list[tuple[str, str, str]]:
    """Each name that both versions use for different things, with what it means in each."""
    return _relinked(context, old, new, {})


def link_warnings(context: ReadContext, new: Sequence[Version]) -> Iterator[str]:
    """For the versions that are being published, and for the online readers whose names those take."""
    coming = {each.workflow_id: each for each in new}
    numbers = publishing.latest_numbers(context.connection) if new else {}
    for version in new:
        if numbers.get(version.workflow_id) and version.links.upstreams:
            workflow = context.catalog.by_id[version.workflow_id]
            old = workflow.version if workflow.online else context.history.version(workflow, numbers[workflow.id])
            for written, before, after in _relinked(context, old, version, coming):
                yield Message(
                    "plans.link_changed", workflow=version.name.name, name=written, before=before, after=after
                )
    by_name = {each.name: each for each in new}
    for reader in context.catalog.online_versions() if new else ():
        for key, link in () if reader.workflow_id in coming else reader.links.upstreams.items():
            target, _, task = key.partition(":")
            named = by_name.get(WorkflowName(*find_target(target, reader.name.space)))
            if named is None or (task and task not in named.spec.tasks) or not context.caller.sees(reader):
                continue
            meant = (named.workflow_id, named.task_key(task) if task else None)
            if meant != link and _is_news(context, named, task):
                kept = _shown(context, link, reader.name.space, coming)
                yield Message("plans.link_will_change", workflow="/".join(reader.name), name=key.rstrip(":"), kept=kept)


def _is_news(context: ReadContext, version: Version, task: str) -> bool:
    """Whether this version is the one that takes the name."""
    known = context.catalog.by_id.get(version.workflow_id)
    if known is None or not known.online or known.version.name != version.name:
        return True
    return bool(task) and (
        task not in known.version.spec.tasks or known.version.task_key(task) != version.task_key(task)
    )


def _relinked(
    context: ReadContext, old: Version, new: Version, coming: Mapping[int, Version]
) -> list[tuple[str, str, str]]:
    space = new.name.space
    return [
        (key.rstrip(":"), _shown(context, before, space, coming), _shown(context, link, space, coming))
        for key, link in new.links.upstreams.items()
        if (before := old.links.upstreams.get(key, link)) != link
    ]


def _shown(context: ReadContext, link: _Link, space: str, coming: Mapping[int, Version]) -> str:
    """By its present name, as `workflow` or `workflow:task`."""
    id_, key = link
    version = coming.get(id_) or context.catalog.by_id[id_].version
    if id_ not in coming and not context.caller.sees(version):
        return Message("plans.hidden_workflow")
    name = version.name.name if version.name.space == space else "/".join(version.name)
    return f"{name}:{version.task_names.get(key, key)}" if key else name
