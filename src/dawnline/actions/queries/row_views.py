"""Builds responses from stored rows, and has the fields that several responses share."""

from datetime import tzinfo
from functools import cache
from typing import Any, TypeVar

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import Time, View, optional_time
from dawnline.core.state.states import Cause, InstanceState
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json

V = TypeVar("V", bound=View)
_TIME_COLUMNS = frozenset({"time", "created", "queued", "started", "ended", "published_at", "online_at"})


class RunFields(View):
    number: int
    version: int
    operation: int | None
    user: str | None
    """The user who requested or resumed the operation."""
    params: dict[str, str]
    """The values that were given for the run."""
    started: Time | None
    ended: Time | None
    state: InstanceState | None


class AttemptResult(View):
    id: int
    started: Time
    cause: Cause | None
    """Why the attempt did not succeed."""
    rows_read: int | None
    rows_written: int | None
    rows_dirty: int | None


class AttemptFields(AttemptResult):
    number: int
    run: int
    queue: str | None
    """Empty if the attempt ran on the server."""
    worker: str | None
    queued: Time
    """From this time on, the attempt waited only for a limit or for a worker."""
    ended: Time | None
    exit_code: int | None
    params: dict[str, str]


def from_row(view: type[V], row: AnyRow, zone: tzinfo, /, **values: object) -> V:
    """Builds a view from `values`. Each other field comes from the column of the same name, with times in `zone`."""
    for name, position in _shared_columns(view, row._fields):
        if name not in values:
            values[name] = optional_time(row[position], zone) if name in _TIME_COLUMNS else row[position]
    return view.model_validate(values)


@cache
def _shared_columns(view: type[View], columns: tuple[str, ...]) -> list[tuple[str, int]]:
    return [(str(name), position) for position, name in enumerate(columns) if name in view.model_fields]


def from_instance_row(view: type[V], row: AnyRow, context: ReadContext, /, **values: object) -> V:
    """Like `from_row`, for a `PlannedInstance` and a row that has the columns of an instance."""
    workflow, slot, scope = context.of_row(row)
    timetable, (space, name) = workflow.version.timetable, workflow.version.name
    values.update(space=space, workflow=name, slot=slot.at.isoformat(), bizdate=slot.bizdate, grain=timetable.grain)
    return from_row(view, row, timetable.zone, adhoc=bool(scope), **values)


def attempt_values(attempt: AnyRow) -> dict[str, Any]:
    """Returns the `AttemptFields` that differ from their columns."""
    params = {name: text for name, (text, _) in from_json(attempt.resolved).items()}
    return {"queue": attempt.queue or None, "worker": attempt.worker.partition(" ")[0] or None, "params": params}
