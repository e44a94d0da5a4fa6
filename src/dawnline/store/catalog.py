"""Loads the catalog of workflows. Compiling a version is slow, so versions of an earlier catalog are reused."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

from sqlalchemy import Connection, and_, func, select

from dawnline.core.state.workflows import Catalog, LiveWorkflow, ResolvedNames, TaskTraits, Version, WorkflowName
from dawnline.errors import NewerVersionError
from dawnline.gc_tuning import creating_definitions
from dawnline.messages import Message
from dawnline.model.definitions.workflow import Definition
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import from_json

_VERSIONS_PER_READ = 500
_KNOWN_STARTS = tuple(f'{{"format":{each},' for each in get_args(Definition.model_fields["format"].annotation))


def revision(connection: Connection) -> int:
    """Returns a number that grows with every change to a workflow, except the timer's progress."""
    number: int = connection.execute(select(t.engine_state.c.revision)).scalar_one()
    return number


def has_newer_format(connection: Connection) -> bool:
    """Checks all versions, because an old version can be run again."""
    is_newer = and_(*(~t.version.c.content.startswith(each) for each in _KNOWN_STARTS))
    return connection.scalar(select(t.version.c.number).where(is_newer).limit(1)) is not None


def read_catalog(connection: Connection, traits: Callable[[str], TaskTraits], known: Catalog | None = None) -> Catalog:
    c = t.definition.c
    earliest = select(func.min(t.instance.c.period)).where(t.instance.c.definition_id == c.id, t.SCHEDULED)
    rows = connection.execute(select(t.definition, earliest.scalar_subquery().label("earliest")).order_by(c.id)).all()
    names = {row.id: WorkflowName(row.space, row.name) for row in rows}
    before = known.by_id if known else {}
    versions = {
        row.id: version if version.name == names[row.id] else replace(version, name=names[row.id])
        for row in rows
        if row.id in before and (version := before[row.id].version).number == row.version
    }
    lacking = [id_ for id_ in names if id_ not in versions]
    stored = select(*t.version.c["definition_id", "number", "content", "links"]).join(t.definition, t.ONLINE_VERSION)
    with creating_definitions(len(lacking)):
        for start in range(0, len(lacking), _VERSIONS_PER_READ):
            query = stored.where(c.id.in_(lacking[start : start + _VERSIONS_PER_READ]))
            for id_, number, content, links in connection.execute(query).all():
                versions[id_] = stored_version(id_, names[id_], number, content, links, traits)
                versions[id_].compile()  # Otherwise this would happen at midnight, when the engine is busy.
    return Catalog(_live_workflow(versions[row.id], row) for row in rows)


def _live_workflow(version: Version, row: Any) -> LiveWorkflow:
    frozen_tasks = frozenset(from_json(row.frozen_tasks))
    return LiveWorkflow(version, row.online, row.fired, row.earliest, row.frozen, frozen_tasks, row.timer)


def stored_version(
    workflow_id: int, name: WorkflowName, number: int, content: str, links: str, traits: Callable[[str], TaskTraits]
) -> Version:
    if not content.startswith(_KNOWN_STARTS):
        raise NewerVersionError(Message("errors.version_of", number=number, name=name.name))
    task_keys, upstreams = json.loads(links)
    resolved = ResolvedNames(task_keys, {reference: (id_, task) for reference, (id_, task) in upstreams.items()})
    return Version(workflow_id, name, number, Definition.model_validate_json(content), resolved, traits)
