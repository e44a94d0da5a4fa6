"""Lists of workflows and streams, and of their versions and events."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dawnline.model.dates.parsing import format_duration
from dawnline.server.lists.declaration import ListRoute, NameInSpace, join_notes, short_time

if TYPE_CHECKING:
    from dawnline.actions.common.requests import SpaceRequest
    from dawnline.actions.queries.workflows import details, listing, versions
    from dawnline.actions.streams.listing import (
        StreamEvent,
        StreamInstance,
        StreamListing,
        StreamRequest,
        StreamVersion,
        StreamView,
    )

_EVENT_DETAILS = {
    "version": "version {}",
    "tasks": "task {}",
    "was": "from {}",
    "upstream": "does not wait for {} while that is offline",
    "halt": "{}",
    "adhoc": "ad hoc, id {}",
    "operation_kind": "the whole {}",
    "resumed": "by resuming it",
}

WORKFLOWS: ListRoute[listing.WorkflowQuery, listing.WorkflowView] = ListRoute(
    "/workflows",
    "list_workflows",
    "List workflows by space and name.",
    page_size=500,
    columns=(
        ("WORKFLOW", lambda workflow: NameInSpace(workflow.space, workflow.name)),
        ("STATE", lambda workflow: workflow.state),
        ("VERSION", lambda workflow: workflow.version),
        ("TASKS", lambda workflow: workflow.tasks),
        ("SCHEDULE", lambda workflow: workflow.schedule),
        ("NEXT SLOT", lambda workflow: workflow.next_slot),
        ("", lambda workflow: _workflow_notes(workflow)),
    ),
)
VERSIONS: ListRoute[versions.VersionQuery, versions.VersionView] = ListRoute(
    "/versions",
    "list_versions",
    "List a workflow's versions, with who published each and who put it online.",
    columns=(
        ("VERSION", lambda version: version.version),
        ("STATE", lambda version: "online" if version.online else ""),
        ("PUBLISHED", lambda version: short_time(version.published_at)),
        ("BY", lambda version: version.published_by),
        ("LAST PUT ONLINE", lambda version: short_time(version.online_at)),
        ("BY", lambda version: version.online_by),
    ),
)
EVENTS: ListRoute[details.EventQuery, details.EventView] = ListRoute(
    "/events",
    "list_events",
    "List the operation log of a workflow or an instance, newest first.",
    page_size=5000,
    columns=(
        ("TIME", lambda event: short_time(event.time)),
        ("WHO", lambda event: event.user or "-"),
        ("WHAT", lambda event: event.kind),
        ("BIZDATE", lambda event: event.bizdate),
        ("SLOT", lambda event: event.slot),
        ("", lambda event: _event_details(event)),
    ),
)
STREAMS: ListRoute[SpaceRequest, StreamView] = ListRoute(
    "/streams",
    "list_streams",
    "List the streams, with the state of each.",
    columns=(
        ("STREAM", lambda stream: NameInSpace(stream.space, stream.name)),
        ("KIND", lambda stream: stream.kind),
        ("STATUS", lambda stream: stream.status),
        ("VERSION", lambda stream: (stream.online or stream.latest).number),
        ("STATE", lambda stream: stream.state),
        ("UPTIME", lambda stream: stream.instance and format_uptime(stream.instance.uptime)),
        ("RESTARTS", lambda stream: stream.instance and stream.instance.restarts),
        ("CHECKPOINTS", lambda stream: stream.instance and stream.instance.checkpoints),
    ),
)
STREAM_INSTANCES: ListRoute[StreamListing, StreamInstance] = ListRoute(
    "/stream/instances",
    "list_stream_instances",
    "List a stream's instances, newest first.",
    page_size=1000,
    columns=(
        ("INSTANCE", lambda instance: instance.number),
        ("VERSION", lambda instance: instance.version),
        ("STATE", lambda instance: instance.state),
        ("CREATED", lambda instance: short_time(instance.created)),
        ("UPTIME", lambda instance: format_uptime(instance.uptime)),
        ("RESTARTS", lambda instance: instance.restarts),
        ("CHECKPOINTS", lambda instance: instance.checkpoints),
        ("REASON", lambda instance: instance.message or next((each.reason for each in instance.exceptions), "")),
    ),
)
STREAM_VERSIONS: ListRoute[StreamRequest, StreamVersion] = ListRoute(
    "/stream/versions",
    "list_stream_versions",
    "List a stream's versions, newest first.",
    columns=(
        ("VERSION", lambda version: version.number),
        ("PUBLISHED", lambda version: short_time(version.published_at)),
        ("BY", lambda version: version.published_by),
        ("PUT ONLINE", lambda version: short_time(version.online_at)),
        ("BY", lambda version: version.online_by),
    ),
)
STREAM_EVENTS: ListRoute[StreamListing, StreamEvent] = ListRoute(
    "/stream/events",
    "list_stream_events",
    "List the operation log of a stream, newest first.",
    page_size=1000,
    columns=(
        ("TIME", lambda event: short_time(event.time)),
        ("USER", lambda event: event.user),
        ("WHAT", lambda event: event.kind),
        ("DETAIL", lambda event: ", ".join(f"{key} {value}" for key, value in event.detail.items())),
    ),
)


def format_uptime(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(round(seconds))


def _workflow_notes(workflow: listing.WorkflowView) -> str:
    return join_notes(
        workflow.latest_version != workflow.version and f"version {workflow.latest_version} is published",
        workflow.frozen and "frozen",
        workflow.frozen_tasks and f"frozen tasks: {', '.join(workflow.frozen_tasks)}",
        workflow.timer_switched and f"timer switched {'on' if workflow.timer else 'off'}",
        workflow.edited and "edited on the server",
        workflow.matches and f"matching tasks: {', '.join(task.name for task in workflow.matches)}",
    )


def _event_details(event: details.EventView) -> str:
    parts = [f"operation {event.operation}"] if event.operation else []
    for key, template in _EVENT_DETAILS.items():
        if value := event.detail.get(key):
            parts.append(template.format(", ".join(map(str, value)) if isinstance(value, list) else value))
    return "; ".join(parts)
