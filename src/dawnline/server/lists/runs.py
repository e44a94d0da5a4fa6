"""Lists of instances, runs, attempts, operations and future slots."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dawnline.server.lists.declaration import (
    Columns,
    ListRoute,
    NameInSpace,
    elapsed,
    join_notes,
    short_time,
    state_counts,
)

if TYPE_CHECKING:
    from dawnline.actions.common.responses import PlannedInstance
    from dawnline.actions.queries import dashboard
    from dawnline.actions.queries.instances import history, listing, operations

SLOT_COLUMNS: Columns[PlannedInstance] = (
    ("WORKFLOW", lambda instance: NameInSpace(instance.space, instance.workflow)),
    ("BIZDATE", lambda instance: instance.bizdate),
    ("SLOT", lambda instance: instance.slot),
)
_OUTCOME_COLUMNS: Columns[listing.InstanceView | history.RunRecord | history.AttemptRecord] = (
    ("STATE", lambda row: row.state),
    ("STARTED", lambda row: short_time(row.started)),
    ("TOOK", lambda row: elapsed(row.started, row.ended)),
)

INSTANCES: ListRoute[listing.InstanceQuery, listing.InstanceView] = ListRoute(
    "/instances",
    "list_instances",
    "List instances in the order of their slots.",
    page_size=1000,
    columns=(
        *SLOT_COLUMNS,
        *_OUTCOME_COLUMNS,
        ("", lambda instance: join_notes(instance.adhoc and f"--id {instance.id}", instance.stale and "stale")),
    ),
)
RUNS: ListRoute[history.RunQuery, history.RunRecord] = ListRoute(
    "/runs",
    "search_runs",
    "Search the runs of instances, newest first. A short or empty page can still have a `next`.",
    page_size=500,
    columns=(
        *SLOT_COLUMNS,
        ("RUN", lambda run: run.number),
        *_OUTCOME_COLUMNS,
        ("CAUSE", lambda run: run.cause),
        ("USER", lambda run: run.user),
        ("VERSION", lambda run: run.version),
        ("", lambda run: _run_notes(run)),
    ),
)
ATTEMPTS: ListRoute[history.AttemptQuery, history.AttemptRecord] = ListRoute(
    "/attempts",
    "search_attempts",
    "Search the attempts of tasks, newest first. A short or empty page can still have a `next`.",
    page_size=500,
    columns=(
        *SLOT_COLUMNS,
        ("TASK", lambda attempt: attempt.task),
        ("ATTEMPT", lambda attempt: attempt.number),
        *_OUTCOME_COLUMNS,
        ("", lambda attempt: _attempt_notes(attempt)),
    ),
)
OPERATIONS: ListRoute[operations.OperationQuery, operations.OperationSummary] = ListRoute(
    "/operations",
    "list_operations",
    "List runs, backfills, reruns and other operations, newest first.",
    page_size=1000,
    columns=(
        ("OPERATION", lambda operation: operation.id),
        ("KIND", lambda operation: operation.kind),
        ("NAME", lambda operation: operation.name),
        ("STATE", lambda operation: operation.state),
        ("CREATED (UTC)", lambda operation: short_time(operation.created)),
        ("TOOK", lambda operation: elapsed(operation.created, operation.ended)),
        ("INSTANCES", lambda operation: _progress(operation)),
    ),
)
CALENDAR: ListRoute[dashboard.CalendarQuery, dashboard.CalendarDay] = ListRoute(
    "/reports/calendar",
    "calendar",
    "Count the slots that the timer will fire on each of the next days.",
    columns=(
        ("DAY", lambda day: day.day),
        ("WORKFLOWS", lambda day: f"{day.workflows:,}"),
        ("SLOTS", lambda day: f"{day.slots:,}{'+' if day.more else ''}"),
    ),
)
SLOTS_OF_DAY: ListRoute[dashboard.DayQuery, PlannedInstance] = ListRoute(
    "/reports/slots",
    "slots_of_day",
    "List the slots of one calendar day that have not fired yet, in order.",
    page_size=1000,
    columns=(
        ("SLOT", lambda instance: instance.slot),
        ("WORKFLOW", lambda instance: instance.workflow),
        ("BIZDATE", lambda instance: instance.bizdate),
    ),
)


def _run_notes(run: history.RunRecord) -> str:
    failure = run.failure and f"task {run.failure.task}: {run.failure.message}"
    return join_notes(run.adhoc and f"--id {run.instance}", run.stale and "stale", failure)


def _attempt_notes(attempt: history.AttemptRecord) -> str:
    counts = {"read": attempt.rows_read, "written": attempt.rows_written, "dirty": attempt.rows_dirty}
    rows = ", ".join(f"{number:,} {kind}" for kind, number in counts.items() if number is not None)
    worker = attempt.queue and attempt.worker and f"on {attempt.worker}"
    return join_notes(attempt.adhoc and f"--id {attempt.instance}", worker, rows and f"rows: {rows}", attempt.message)


def _progress(operation: operations.OperationSummary) -> str:
    start = f"; starts at {short_time(operation.start_at)} UTC" if operation.state == "scheduled" else ""
    return state_counts(operation.counts) + start
