"""Reads of a space's workflows and drafts, of which there may be tens of thousands."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any

from sqlalchemy import Connection, case, func, select

from dawnline.core.state.history import Hold
from dawnline.model.dates.wall_clock import DAY, to_day
from dawnline.store.queries.reads import AnyRow, named_rows
from dawnline.store.scheduler.drafts import Draft
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import read_at_once, read_dict

_latest = t.version.alias("latest_version")
_WITH_VERSIONS = t.definition.join(t.version, t.ONLINE_VERSION).join(
    _latest, (_latest.c.definition_id == t.definition.c.id) & (_latest.c.number == t.definition.c.latest)
)
_IS_EDITED = t.draft.c.hash.is_distinct_from(t.draft.c.base)
_DRAFT = t.draft.c[Draft._fields]


def workflows(connection: Connection, ids: Collection[int]) -> dict[int, AnyRow]:
    """Returns each workflow by id, with who put its version online and who published its latest version."""
    own = t.definition.c["id", "path", "latest", "version", "online"]
    query = select(*own, *t.version.c["online_at", "online_by"], *_latest.c["published_at", "published_by"])
    query = query.select_from(_WITH_VERSIONS).where(t.definition.c.id.in_(ids))
    return {row.id: row for row in named_rows(connection, query)}


def publications(
    connection: Connection,
    folder: str,
    states: Collection[str],
    published_on: tuple[date | None, date | None],
    changed_after: float | None,
) -> dict[int, Sequence[Any]]:
    """Returns by id who published a workflow's latest version and when, and when its online version went online.

    The range of days is widened so that it is right for every time zone.
    """
    c, published, online = t.definition.c, _latest.c.published_at, t.version.c.online_at
    query = select(c.id, _latest.c.published_by, published, online).select_from(_WITH_VERSIONS)
    if folder:
        query = query.where(func.substr(c.path, 1, len(folder)) == folder)
    if states:
        state = case((~c.online, "published"), (c.latest == c.version, "online"), else_="online_with_new_version")
        query = query.where(state.in_(states))
    if first := published_on[0]:
        query = query.where(published >= (to_day(first) - 1.0) * DAY)
    if last := published_on[1]:
        query = query.where(published <= (to_day(last) + 2.0) * DAY)
    if changed_after is not None:
        query = query.where((published >= changed_after) | (online >= changed_after))
    return {row[0]: row[1:] for row in read_at_once(connection, query)}


def holds(connection: Connection, ids: Collection[int]) -> dict[int, list[Hold]]:
    """Returns the holds by workflow, oldest first. Some may no longer apply."""
    found: dict[int, list[Hold]] = {}
    rows = read_at_once(connection, select(t.hold).where(t.hold.c.definition_id.in_(ids)))
    for hold in sorted(map(Hold._make, rows)):
        found.setdefault(hold.workflow, []).append(hold)
    return found


def paths(connection: Connection, space: str) -> dict[str, str]:
    """Returns the path of each workflow's file, by the workflow's name."""
    return read_dict(connection, select(*t.definition.c["name", "path"]).filter_by(space=space))


def published_paths(connection: Connection, space: str) -> dict[str, str]:
    """Like `paths`, without the drafts that have only been tested."""
    query = select(*t.definition.c["name", "path"]).where(t.definition.c.space == space, t.definition.c.latest > 0)
    return read_dict(connection, query)


def paths_by_id(connection: Connection) -> dict[int, str]:
    return read_dict(connection, select(*t.definition.c["id", "path"]))


def published_digests(connection: Connection, space: str) -> Sequence[Sequence[Any]]:
    """Returns rows of name, path, latest digest, online flag, online digest, and whether the latest was online."""
    c = t.definition.c
    has_been_online = _latest.c.online_at.is_not(None).label("has_been_online")
    query = select(c.name, c.path, _latest.c.digest.label("latest"), c.online, t.version.c.digest, has_been_online)
    return read_at_once(connection, query.select_from(_WITH_VERSIONS).where(c.space == space))


def draft(connection: Connection, space: str, path: str) -> Draft | None:
    row = connection.execute(select(*_DRAFT).where(t.draft.c.space == space, t.draft.c.path == path)).first()
    return Draft(*row) if row else None


def drafts(
    connection: Connection,
    space: str,
    after: str | None,
    limit: int | None,
    *,
    only_edited: bool,
    or_pulled: bool = False,
) -> list[tuple[str, Draft]]:
    """Returns drafts in the order of their paths."""
    query = select(t.draft.c.path, *_DRAFT).where(t.draft.c.space == space, t.draft.c.path > (after or ""))
    if only_edited:
        query = query.where(_IS_EDITED | t.draft.c.outdated.is_not(None) if or_pulled else _IS_EDITED)
    query = query.order_by(t.draft.c.path).limit(limit)
    return [(path, Draft(*rest)) for path, *rest in read_at_once(connection, query)]


def draft_hashes(connection: Connection, space: str, prefix: str = "") -> Sequence[Sequence[Any]]:
    """Returns rows of path, hash and edited flag."""
    query = select(*t.draft.c["path", "hash"], _IS_EDITED.label("is_edited"))
    if prefix:
        query = query.where(func.substr(t.draft.c.path, 1, len(prefix)) == prefix)
    return read_at_once(connection, query.where(t.draft.c.space == space))


def unpublished_drafts(connection: Connection, space: str | None, prefix: str) -> Sequence[Sequence[Any]]:
    """Returns space, path, hash and edited flag of the drafts under `prefix` that are edited or unpublished."""
    c, published = t.draft.c, t.definition.c
    query = select(c.space, c.path, c.hash, _IS_EDITED.label("is_edited"))
    query = query.where(func.substr(c.path, 1, len(prefix)) == prefix)
    # One string, because SQLite takes quadratic time for NOT IN with a pair. A space's name has no slash.
    paths = select(published.space + "/" + published.path).where(published.latest > 0)
    query = query.where(_IS_EDITED | (c.space + "/" + c.path).not_in(paths))
    return read_at_once(connection, (query if space is None else query.where(c.space == space)).order_by(c.path))
