"""The project's files as the server has them, and their history."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert, read_at_once, read_dict

_MAX_OUTDATED = 20
_PATHS_PER_READ = 200


class Draft(NamedTuple):
    hash: str | None
    """None if the file has been removed on the server."""
    base: str | None
    """The hash when the file was last applied or pulled. None if the file was created on the server."""
    edited_at: float
    edited_by: str
    outdated: str | None = None
    """The hashes that pulls have replaced since other content was last applied, separated by spaces."""

    @property
    def outdated_hashes(self) -> list[str]:
        """A colleague may still have any of these."""
        return (self.outdated or "").split()

    @property
    def is_edited(self) -> bool:
        return self.hash != self.base


class Revision(NamedTuple):
    number: int
    hash: str
    message: str
    """Empty for a revision that was saved automatically."""
    made_at: float
    made_by: str


def edited(old: Draft | None, digest: str | None, at: float, by: str) -> Draft:
    """Returns a draft after an edit on the server. The base stays, so the edit must be pulled."""
    return old._replace(hash=digest, edited_at=at, edited_by=by) if old else Draft(digest, None, at, by)


def pulled(old: Draft, digest: str | None) -> Draft:
    replaced = [each for each in (*old.outdated_hashes, old.base) if each and each != digest]
    return old._replace(base=digest, outdated=" ".join(replaced[-_MAX_OUTDATED:]) or None)


def read_drafts(connection: Connection, space: str, paths: Collection[str] | None = None) -> dict[str, Draft]:
    """Returns the drafts by path. If `paths` is short, only those drafts are read."""
    query = select(t.draft.c.path, *t.draft.c[Draft._fields]).where(t.draft.c.space == space).order_by(t.draft.c.path)
    if paths is not None and len(paths) <= _PATHS_PER_READ:
        query = query.where(t.draft.c.path.in_(paths))
    return {path: Draft(*rest) for path, *rest in read_at_once(connection, query)}


def read_contents(connection: Connection, space: str, paths: Collection[str]) -> Iterator[tuple[str, str, bytes]]:
    """Yields the path, hash and content of the drafts that exist."""
    query = select(*t.draft.c["path", "hash", "content"]).where(t.draft.c.space == space, t.draft.c.hash.is_not(None))
    wanted = list(paths)
    for start in range(0, len(wanted), _PATHS_PER_READ):
        yield from connection.execute(query.where(t.draft.c.path.in_(wanted[start : start + _PATHS_PER_READ]))).tuples()


def read_sizes(connection: Connection, space: str) -> dict[str, int]:
    """The size in bytes of each draft that exists, by path."""
    query = select(t.draft.c.path, func.length(t.draft.c.content).label("size"))
    return read_dict(connection, query.where(t.draft.c.space == space, t.draft.c.hash.is_not(None)))


def read_smaller_than(connection: Connection, space: str, size: int) -> dict[str, bytes]:
    """The content of each draft that has fewer than `size` bytes, by path."""
    query = select(*t.draft.c["path", "content"]).where(t.draft.c.space == space, func.length(t.draft.c.content) < size)
    return dict(connection.execute(query).tuples().all())


def write_drafts(
    connection: Connection, space: str, drafts: Mapping[str, Draft], contents: Mapping[str, bytes]
) -> None:
    """`contents` has the new contents by hash. A removed draft is deleted unless its removal must be pulled."""
    rows = [{"space": space, "path": path, **each._asdict()} for path, each in drafts.items() if each.hash or each.base]
    is_kept = [row["hash"] is not None and row["hash"] not in contents for row in rows]
    Upsert(t.draft, Draft._fields).run(connection, [row for row, kept in zip(rows, is_kept, strict=True) if kept])
    changed = (row for row, kept in zip(rows, is_kept, strict=True) if not kept)
    Upsert(t.draft).run(connection, [row | {"content": contents.get(row["hash"])} for row in changed])
    if gone := [{"gone": path} for path, each in drafts.items() if not (each.hash or each.base)]:
        connection.execute(t.draft.delete().where(t.draft.c.space == space, t.draft.c.path == bindparam("gone")), gone)


def revisions(connection: Connection, space: str, path: str, limit: int, before: int | None = None) -> list[Revision]:
    query = select(*t.revision.c[Revision._fields]).filter_by(space=space, path=path)
    query = query if before is None else query.where(t.revision.c.number < before)
    return [Revision(*row) for row in connection.execute(query.order_by(t.revision.c.number.desc()).limit(limit))]


def add_revision(connection: Connection, space: str, path: str, message: str, at: float, by: str) -> Revision:
    """Saves a draft's content as a revision. Without a message, a copy of the last revision is not added."""
    ((_, digest, content),) = read_contents(connection, space, [path])
    last = next(iter(revisions(connection, space, path, 1)), None)
    if last and last.hash == digest and not message:
        return last
    revision = Revision(last.number + 1 if last else 1, digest, message, at, by)
    Upsert(t.blob, ()).run(connection, [{"hash": digest, "content": content}])
    connection.execute(t.revision.insert().values(space=space, path=path, **revision._asdict()))
    return revision


def move_revisions(connection: Connection, space: str, old: str, new: str) -> None:
    """The moved revisions are numbered after those of an earlier file at the new path."""
    taken = sum(each.number for each in revisions(connection, space, new, 1))
    moved = t.revision.update().filter_by(space=space, path=old)
    connection.execute(moved.values(path=new, number=t.revision.c.number + taken))
