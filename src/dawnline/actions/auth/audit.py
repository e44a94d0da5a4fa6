"""The audit log: who changed what, and when."""

import re
from datetime import UTC, date

from pydantic import Field, JsonValue

from dawnline.actions.auth.users import fold_name
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import Id, SpaceRequest
from dawnline.actions.common.responses import Page, Time, View, time_in
from dawnline.model.dates.parsing import parse_time, parse_zone
from dawnline.store.queries import audit, reads
from dawnline.store.schema.statements import from_json

_ROWS_PER_READ = 1000
_READS_PER_PAGE = 20
_SQL_KEPT = 2000
_QUOTED = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'?|"[^"]*"?|\$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z)""", re.DOTALL
)


class AuditQuery(SpaceRequest):
    space: str | None = None
    """Only the entries of this space. The space's admins may read these entries too."""
    user: str | None = None
    kind: list[str] = []
    workflow: str | None = None
    since: str | None = None
    until: str | None = None
    """The end of the time range. A time without an offset is in UTC."""
    after: Id | None = None
    limit: int = Field(default=100, ge=1, le=1000)


class AuditEntry(View):
    id: int
    time: Time
    user: str
    """Empty for a failed sign-in under an unknown name."""
    kind: str
    spaces: list[str]
    """Empty for an entry that concerns the whole server."""
    workflow: str | None
    bizdate: date | None
    operation: int | None
    detail: dict[str, JsonValue]


def list_audit(app: AppContext, query: AuditQuery) -> Page[AuditEntry]:
    """Lists entries, newest first. If few entries match, a page may be short or empty and still have a `next`."""
    if query.space is None:
        app.caller.require_admin("audit")
    else:
        app.caller.require("admin", query.space)
    utc = parse_zone("UTC")
    since, until = (parse_time(text, utc).timestamp() if text else None for text in (query.since, query.until))
    items, before, user = [], query.after, query.user and fold_name(query.user)
    with app.read_context() as context:
        workflow = None if query.workflow is None else context.workflow(query.workflow, query.space).id
        for _ in range(_READS_PER_PAGE):
            rows = audit.entries(context.connection, before, _ROWS_PER_READ)
            for row in rows:
                before = row.sequence
                is_wanted = query.user in (None, row.actor) or user == row.actor
                is_in_range = (since or row.time) <= row.time <= (until or row.time)
                if not (is_wanted and is_in_range) or (query.kind and row.kind not in query.kind):
                    continue
                subjects = _subjects(context, row)
                if workflow in (None, *subjects):
                    entry = _entry(context, row, subjects)
                    if query.space in (None, *entry.spaces):
                        items.append(entry)
                if len(items) == query.limit:
                    return Page(items=items, next=before)
            if len(rows) < _ROWS_PER_READ:
                return Page(items=items, next=None)
    return Page(items=items, next=before)


def _subjects(context: ReadContext, row: reads.AnyRow) -> list[int]:
    if row.definition_id is not None:
        return [row.definition_id]
    return [] if row.operation_id is None else reads.subjects(context.connection, row.operation_id)


def _entry(context: ReadContext, row: reads.AnyRow, subjects: list[int]) -> AuditEntry:
    detail, versions = from_json(row.detail), [context.catalog.by_id[id_].version for id_ in subjects]
    visible = [each for each in versions if context.caller.sees(each)]
    only = visible[0] if len(visible) == len(versions) == 1 else None
    slot = only.timetable.unbounded.by_key(row.period) if only and row.period is not None else None
    is_of_operation = row.definition_id is None and row.operation_id is not None
    if is_of_operation and visible == versions and (operation := reads.operation(context.connection, row.operation_id)):
        detail |= {"kind": operation.kind, "name": operation.name}
    return AuditEntry(
        id=row.sequence,
        time=time_in(UTC, row.time),
        user=row.actor,
        kind=row.kind,
        spaces=sorted({each.name.space for each in visible} | set(filter(None, [detail.pop("space", None)]))),
        workflow=only.name.name if only else None,
        bizdate=slot.bizdate if slot else None,
        operation=detail.pop("by", row.operation_id if is_of_operation else None),
        detail=detail,
    )


def without_values(sql: str) -> str:
    """Removes quoted text from a statement for the audit log, because any quoted text may be a password."""
    sql = sql[:_SQL_KEPT]
    if re.search(r"[\\#`\[]|/\*.*/\*", sql, re.DOTALL) and (first := re.search(r"""['"$]|--|/\*""", sql)):
        return f"{sql[: first.start()]}…"  # With such a character, dialects differ on where a string ends.
    return _QUOTED.sub(lambda match: " " if match[0][0] in "-/" else "?", sql).strip()
