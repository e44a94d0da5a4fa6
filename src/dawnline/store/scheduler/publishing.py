"""Storing spaces, versions and the files that they hold."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, select

from dawnline.core.state.workflows import Version
from dawnline.model.definitions.space import Space
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert, read_at_once, read_dict


def save_space(connection: Connection, space: Space) -> None:
    Upsert(t.space).run(connection, [{"name": space.name, "settings": space.model_dump_json()}])


def save_blobs(connection: Connection, blobs: Mapping[str, bytes]) -> None:
    Upsert(t.blob, ()).run(connection, [{"hash": digest, "content": content} for digest, content in blobs.items()])


def read_blob(connection: Connection, digest: str) -> bytes:
    content: bytes = connection.execute(select(t.blob.c.content).where(t.blob.c.hash == digest)).scalar_one()
    return content


def latest_numbers(connection: Connection) -> dict[int, int]:
    """The last version that each workflow has published; 0 for one that has only been tested."""
    return read_dict(connection, select(t.definition.c.id, t.definition.c.latest))


def authors(connection: Connection, space: str) -> Sequence[Sequence[Any]]:
    """The workflow, number and publisher of each version in a space."""
    query = select(*t.version.c["definition_id", "number", "published_by"]).where(t.definition.c.space == space)
    return read_at_once(connection, query.join(t.definition, t.definition.c.id == t.version.c.definition_id))


def add_versions(connection: Connection, versions: Sequence[tuple[Version, str]], user: str, now: float) -> None:
    """Each version comes with the path of its file."""
    if versions:
        _save_workflows(connection, [(each, path, each.number) for each, path in versions])
        _insert_versions(connection, [each for each, _ in versions], user, now)


def save_unpublished(connection: Connection, version: Version, path: str) -> None:
    """Stores the workflow of a draft that is tested before it is first published."""
    _save_workflows(connection, [(version, path, 0)])


def _save_workflows(connection: Connection, workflows: Sequence[tuple[Version, str, int]]) -> None:
    """Each workflow comes with its path and the number of its latest version."""
    # The core sets the online version and the timer's progress later in the same transaction.
    unset = {"version": 0, "online": False, "fired": 0, "timer": None, "owes_catchup": False}
    new = {"kind": "workflow", "frozen": False, "frozen_tasks": "", **unset}
    rows = [
        new | {"id": each.workflow_id, "space": each.name.space, "name": each.name.name, "path": path, "latest": latest}
        for each, path, latest in workflows
    ]
    Upsert(t.definition, ("name", "path", "latest")).run(connection, rows)


def add_tested(connection: Connection, version: Version, user: str, now: float) -> int:
    """Stores a draft for a test run, unless it equals the last tested draft. Returns its version number."""
    c = t.version.c
    query = select(c.number, c.digest, c.links).where(c.definition_id == version.workflow_id, c.number < 0)
    last = connection.execute(query.order_by(c.number).limit(1)).first()
    if last and (last.digest, last.links) == (version.definition.digest, json.dumps(version.links)):
        return int(last.number)
    version = replace(version, number=last.number - 1 if last else -1)
    _insert_versions(connection, [version], user, now)
    return version.number


def _insert_versions(connection: Connection, versions: Sequence[Version], user: str, now: float) -> None:
    rows = [
        {"definition_id": each.workflow_id, "number": each.number, "links": json.dumps(each.links)}
        | {"digest": each.definition.digest, "content": each.definition.canonical}
        for each in versions
    ]
    connection.execute(t.version.insert().values(published_at=now, published_by=user), rows)


def record_online(connection: Connection, versions: Sequence[Version], user: str, now: float) -> None:
    if versions:
        where = (t.version.c.definition_id == bindparam("workflow")) & (t.version.c.number == bindparam("version"))
        rows = [{"workflow": each.workflow_id, "version": each.number} for each in versions]
        connection.execute(t.version.update().where(where).values(online_at=now, online_by=user), rows)


def update_workflows(connection: Connection, values: Mapping[int, Mapping[str, object]]) -> None:
    """Sets the same columns of several workflows, by id. Only for columns that the core does not keep."""
    if values:
        rows = [{"workflow": id_, **columns} for id_, columns in values.items()]
        connection.execute(t.definition.update().where(t.definition.c.id == bindparam("workflow")), rows)


def save_subjects(connection: Connection, operation: int, workflows: Iterable[int]) -> None:
    rows = [{"operation_id": operation, "definition_id": id_} for id_ in workflows]
    Upsert(t.operation_subject).run(connection, rows)
