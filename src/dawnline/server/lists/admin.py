"""Lists of users, spaces, settings and machines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dawnline.model.dates.parsing import format_duration
from dawnline.server.lists.declaration import Columns, ListRoute, join_notes, short_time

if TYPE_CHECKING:
    from dawnline.actions.admin import cluster, spaces
    from dawnline.actions.auth import audit, tokens, users
    from dawnline.actions.common.requests import SpaceFilter
    from dawnline.actions.settings import alerts, connections, secrets, sql_queries

USERS: ListRoute[None, users.UserView] = ListRoute(
    "/users",
    "list_users",
    "List the users, with their roles.",
    columns=(
        ("NAME", lambda user: user.name),
        ("STATE", lambda user: "disabled" if user.disabled else "active"),
        ("ROLES", lambda user: "administrator" if user.is_admin else _roles(user)),
        ("CREATED (UTC)", lambda user: short_time(user.created)),
    ),
)
TOKENS: ListRoute[None, tokens.TokenView] = ListRoute(
    "/tokens",
    "list_tokens",
    "List the tokens that the caller may revoke.",
    columns=(
        ("NAME", lambda token: token.name),
        ("ROLE", lambda token: token.role),
        ("FOR", lambda token: token.user or token.trigger or ", ".join(token.queues)),
        ("MADE BY", lambda token: token.created_by),
        ("CREATED (UTC)", lambda token: short_time(token.created)),
        ("EXPIRES", lambda token: short_time(token.expires)),
        ("LAST USED", lambda token: short_time(token.used)),
    ),
)
AUDIT: ListRoute[audit.AuditQuery, audit.AuditEntry] = ListRoute(
    "/audit",
    "list_audit",
    "List who changed what, newest first. A short or empty page can still have a `next`.",
    page_size=1000,
    columns=(
        ("ID", lambda entry: entry.id),
        ("TIME (UTC)", lambda entry: short_time(entry.time)),
        ("USER", lambda entry: entry.user),
        ("KIND", lambda entry: entry.kind),
        ("SPACE", lambda entry: ", ".join(entry.spaces)),
        ("WHAT", lambda entry: _audit_details(entry)),
    ),
)
SPACES: ListRoute[None, spaces.SpaceView] = ListRoute(
    "/spaces",
    "list_spaces",
    "List the spaces, with the priority and limits in effect.",
    columns=(
        ("SPACE", lambda space: space.name),
        ("PRIORITY", lambda space: _space_setting(space.priority, "priority" in space.live)),
        ("TASKS", lambda space: _space_setting(space.tasks, "tasks" in space.live)),
        ("INSTANCES", lambda space: _space_setting(space.instances, "instances" in space.live)),
        ("TIME ZONE", lambda space: space.timezone),
        ("YOUR ROLE", lambda space: space.role),
        ("", lambda space: space.description),
    ),
)
MEMBERS: ListRoute[SpaceFilter, users.MemberView] = ListRoute(
    "/members",
    "list_members",
    "List the users who have a role in a space.",
    columns=(("USER", lambda member: member.user), ("ROLE", lambda member: member.role)),
)
GRANTS: ListRoute[SpaceFilter, users.GrantView] = ListRoute(
    "/grants",
    "list_grants",
    "List the grants in a space.",
    columns=(
        ("USER", lambda grant: grant.user),
        ("LEVEL", lambda grant: grant.level),
        ("KIND", lambda grant: grant.kind),
        ("NAME", lambda grant: grant.name),
    ),
)
SECRETS: ListRoute[secrets.SecretListing, secrets.SecretView] = ListRoute(
    "/secrets",
    "list_secrets",
    "List the names of a space's secrets.",
    columns=(
        ("NAME", lambda secret: secret.name),
        ("UPDATED (UTC)", lambda secret: short_time(secret.updated)),
        ("NOTE", lambda secret: "" if secret.readable else "stored with another key than this server's"),
    ),
)
CONNECTIONS: ListRoute[sql_queries.ConnectionRequest, connections.ConnectionView] = ListRoute(
    "/connections/list",
    "list_connections",
    "List a space's connections, and where their passwords come from.",
    method="POST",
    columns=(
        ("NAME", lambda connection: f"{connection.name} (default)" if connection.default else connection.name),
        ("KIND", lambda connection: connection.kind),
        ("URL", lambda connection: connection.url),
        ("LIMIT", lambda connection: connection.limit),
        ("PASSWORD", lambda each: each.password_env and f"{each.password_env} ({each.password})"),
    ),
)
ALERTS: ListRoute[alerts.AlertQuery, alerts.AlertView] = ListRoute(
    "/alerts",
    "list_alerts",
    "List a space's alerts, newest first.",
    page_size=1000,
    columns=(
        ("ID", lambda alert: alert.id),
        ("TIME", lambda alert: short_time(alert.created)),
        ("CHANNEL", lambda alert: alert.channel),
        ("STATE", lambda alert: alert.state),
        ("TRIES", lambda alert: alert.tries),
        ("ALERT", lambda alert: alert.title),
        ("WHY", lambda alert: delivery_note(alert)),
    ),
)
SERVERS: ListRoute[None, cluster.ServerView] = ListRoute(
    "/servers",
    "list_servers",
    "List the servers that share the PostgreSQL database.",
    columns=(
        ("ID", lambda server: server.id),
        ("STATE", lambda server: server.state),
        ("URL", lambda server: server.url),
        ("", lambda server: _last_heard(server.silent_for) if server.state == "down" else ""),
    ),
)

# `GET /workers` returns two lists in one answer, so these are tables without a route of their own.
QUEUE_COLUMNS: Columns[cluster.QueueView] = (
    ("QUEUE", lambda queue: queue.name or "(the server)"),
    ("SLOTS", lambda queue: queue.slots),
    ("RUNNING", lambda queue: queue.running),
    ("WAITING", lambda queue: queue.waiting),
)
WORKER_COLUMNS: Columns[cluster.WorkerView] = (
    ("WORKER", lambda worker: worker.name),
    ("QUEUE", lambda worker: worker.queue),
    ("STATE", lambda worker: worker.state),
    ("SLOTS", lambda worker: worker.slots),
    ("RUNNING", lambda worker: worker.running),
    ("", lambda worker: _worker_note(worker)),
)


def delivery_note(alert: alerts.AlertView) -> str:
    return join_notes(alert.error, alert.error and alert.next_try and f"next try at {short_time(alert.next_try)}")


def _roles(user: users.UserView) -> str:
    return ", ".join(f"{role} in {space}" for space, role in user.roles.items())


def _audit_details(entry: audit.AuditEntry) -> str:
    subject = {"workflow": entry.workflow, "bizdate": entry.bizdate, "operation": entry.operation}
    fields = {key: value for key, value in subject.items() if value} | entry.detail
    shown = {key: ",".join(map(str, value)) if isinstance(value, list) else value for key, value in fields.items()}
    return " ".join(f"{key}={'none' if value is None else value}" for key, value in shown.items())


def _space_setting(value: int | None, is_set_on_server: bool) -> str:
    return f"{'unlimited' if value is None else value}{'*' if is_set_on_server else ''}"


def _worker_note(worker: cluster.WorkerView) -> str:
    if worker.state == "silent":
        return _last_heard(worker.silent_for)
    return "its messages do not reach it; check its broker" if worker.misses_offers else ""


def _last_heard(seconds: float) -> str:
    return f"last heard {format_duration(round(seconds))} ago"
