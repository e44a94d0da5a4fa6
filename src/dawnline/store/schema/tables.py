"""The schema. Times are seconds since the epoch, and references are ids, so that renames are free."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text, UniqueConstraint
from sqlalchemy.types import TypeEngine

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

VERSION_TABLE = "dawnline_schema"
"""Alembic's table. With the default name, another program's table could be mistaken for it."""

# SQLite's integers all have 64 bits, and only a key declared INTEGER is the row's own id.
Id = BigInteger().with_variant(Integer, "sqlite")

NOT_OVER = 'NOT "over"'
FAILED_STATES = ("failed", "not_triggered", "suspended")
FAILED_OR_STALE = f"stale OR state IN {FAILED_STATES}"
"""The instances that `repair` looks at."""
AUDITED = "actor IS NOT NULL AND (period IS NULL OR kind IN ('kill', 'delete', 'unfreeze'))"
"""The events of the audit log. An operation is there once, and not for each of its instances."""
STEERING = "definition_id IS NULL AND operation_id IS NOT NULL AND kind <> 'submit'"
"""The events that pause, resume or end a whole operation."""
OF_STREAMS = "substr(kind, 1, 7) = 'stream_'"
ALERT_PENDING = "state = 'pending'"


def _table(name: str, *items: sa.schema.SchemaItem, **options: Any) -> Table:
    return Table(name, metadata, *items, **options)


def _key(name: str, kind: TypeEngine[Any] | type[TypeEngine[Any]] = Id, *references: ForeignKey) -> Column[Any]:
    return Column(name, kind, *references, primary_key=True, autoincrement=False)


def _required(name: str, kind: TypeEngine[Any] | type[TypeEngine[Any]], *references: ForeignKey) -> Column[Any]:
    return Column(name, kind, *references, nullable=False)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


space = _table("space", _key("name", Text), _required("settings", Text))

definition = _table(
    "definition",
    _key("id"),
    _required("space", Text, ForeignKey("space.name")),
    _required("kind", Text),
    _required("name", Text),
    _required("path", Text),  # Of its file in the project; empty once that has been pruned.
    _required("latest", Integer),  # The version that was published last.
    _required("version", Integer),  # The version that is online, or was online last.
    _required("online", Boolean),
    _required("fired", BigInteger),  # The last period that the timer has handled.
    _required("frozen", Boolean),
    _required("frozen_tasks", Text),
    Column("timer", Boolean),  # As an operator has switched it; empty where the version decides.
    _required("owes_catchup", Boolean),  # Set with going online, and cleared with the catch-up's submission.
    UniqueConstraint("space", "kind", "name"),
)

version = _table(
    "version",
    _key("definition_id", Id, ForeignKey("definition.id")),
    _key("number", Integer),  # Below zero for a draft that was tested.
    _required("digest", Text),
    _required("content", Text),
    _required("published_at", Double),
    _required("published_by", Text),
    _required("links", Text),
    Column("online_at", Double),  # When it was last put online, and by whom.
    Column("online_by", Text),
)

draft = _table(  # The project's files as the server has them.
    "draft",
    _key("space", Text, ForeignKey("space.name")),
    _key("path", Text),
    Column("hash", Text),  # Empty if it has been removed here.
    Column("base", Text),  # Its hash when it was last applied or pulled. If that differs, it has been edited here.
    _required("edited_at", Double),
    _required("edited_by", Text),
    Column("outdated", Text),  # The hashes that pulls have replaced. Another checkout may still have one.
    Column("content", sa.LargeBinary),  # Not a blob: those are kept for ever, and an editor saves every second.
)

revision = _table(  # Earlier contents of drafts.
    "revision",
    _key("space", Text, ForeignKey("space.name")),
    _key("path", Text),
    _key("number", Integer),
    _required("hash", Text, ForeignKey("blob.hash")),
    _required("message", Text),
    _required("made_at", Double),
    _required("made_by", Text),
)

blob = _table("blob", _key("hash", Text), _required("content", sa.LargeBinary))

stream = _table(
    "stream",
    _key("id"),
    _required("space", Text, ForeignKey("space.name")),
    _required("name", Text),
    _required("path", Text),
    _required("latest", Integer),
    _required("version", Integer),  # The version that is online, or was online last.
    _required("online", Boolean),
    Column("savepoint", Text),  # The next job starts from here. It outlasts the jobs' rows.
    Column("no_state", Text),  # Why there is no savepoint although it has run. A start would repeat records.
    Column("no_state_code", Text),  # See `stored_messages`.
    UniqueConstraint("space", "name"),
)

stream_version = _table(
    "stream_version",
    _key("stream_id", Id, ForeignKey("stream.id")),
    _key("number", Integer),
    _required("digest", Text),
    _required("content", Text),
    _required("published_at", Double),
    _required("published_by", Text),
    Column("online_at", Double),
    Column("online_by", Text),
)

stream_job = _table(  # An instance of a stream.
    "stream_job",
    _key("flink_id", Text),  # Chosen and stored before the job is sent to Flink.
    _required("stream_id", Id, ForeignKey("stream.id")),
    _required("number", Integer),
    _required("version", Integer),
    _required("requested_by", Text),
    _required("created", Double),
    _required("terms", Text),  # The request's options for the job's state.
    _required("state", Text),
    Column("target", Text),  # Its cluster and folder, as they were when it was submitted.
    Column("restored_from", Text),
    Column("sent", Double),  # Flink may have it from then on.
    Column("started", Double),
    Column("stop", Text),  # How it has been asked to end.
    Column("stop_id", Text),
    Column("ended", Double),
    Column("savepoint", Text),  # Its latest, or its latest checkpoint.
    Column("saved", Double),
    _required("restarts", Integer),
    _required("checkpoints", Integer),
    _required("faults", Text),
    _required("message", Text),
    Column("silent_since", Double),  # Its cluster has not answered.
    Column("trouble", Text),  # The incident that an alert has reported, until it is over.
    Column("message_code", Text),  # See `stored_messages`.
    UniqueConstraint("stream_id", "number"),
    _partial_index("ix_stream_job_live", "stream_id", where="ended IS NULL AND state <> 'waiting'", unique=True),
    _partial_index("ix_stream_job_waiting", "stream_id", where="state = 'waiting'", unique=True),
)

operation = _table(
    "operation",
    _key("id"),
    _required("request_id", Text),
    _required("kind", Text),
    _required("name", Text),
    _required("requested_by", Text),
    _required("terms", Text),
    _required("created", Double),
    Column("ended", Double),
    _required("paused", Boolean),
    _required("killed", Boolean),
    _required("steps", Integer),
    _required("counts", Text),
    Column("since", BigInteger, nullable=False, server_default="0"),  # The counter of successes at its submission.
    Column("resumed", Text),  # What last resumed it.
    UniqueConstraint("request_id"),
)

plan_item = _table(
    "plan_item",
    _key("operation_id"),  # A large plan is stored before its operation, in pieces.
    _key("ordinal", Integer),
    _required("definition_id", Id, ForeignKey("definition.id")),
    _required("period", BigInteger),
    _required("scope", Text),
    _required("runs", Boolean),
    _required("links", Text),
    _required("state", Text),
    _required("note", Text),
    Column("note_code", Text),  # See `stored_messages`.
    Index("ix_plan_item_subject", "definition_id", "period"),
    sqlite_with_rowid=False,
)

blocked_step = _table(  # A step that was not run because of an instance, and that runs once that has succeeded.
    "blocked_step",
    _key("operation_id"),
    _key("ordinal", Integer),
    _required("definition_id", Id),
    _required("period", BigInteger),
    _required("fixed", Boolean),  # That instance, or a task of it, has succeeded since.
    Index("ix_blocked_step_cause", "definition_id", "period"),
    _partial_index("ix_blocked_step_fixed", "operation_id", where="fixed"),
)

late_write = _table(  # A task ran for an old date outside any plan, and its lineage is not checked yet.
    "late_write",
    _key("definition_id"),
    _key("task", Text),
    _required("seen", BigInteger),  # The counter of successes at the attempt's end.
)

late_read = _table(  # A task may have read a table that another date had replaced. Not checked yet.
    "late_read",
    _key("definition_id"),
    _key("period", BigInteger),
    _key("task", Text),
    _required("success", BigInteger),
    _required("last_attempt", Id),
)

instance = _table(
    "instance",
    _key("id"),
    _required("definition_id", Id, ForeignKey("definition.id")),
    _required("period", BigInteger),  # The key of its slot: the end of its period.
    _required("scope", Text),  # Empty for an instance of the schedule, which is all that dependencies see.
    _required("slot", Double),
    _required("data_start", Double),
    _required("data_end", Double),
    _required("bizdate", Text),
    _required("run", Integer),
    _required("state", Text),
    Column("halt", Text),
    _required("over", Boolean),
    _required("success", BigInteger),
    _required("stale", Boolean),
    Column("early_for", Id),
    _required("owed", Boolean),
    _required("has_turn", Boolean),
    Column("freeze", Text),
    UniqueConstraint("definition_id", "period", "scope"),
    Index("ix_instance_slot", "slot", "id"),
    _partial_index("ix_instance_active", "slot", "id", where=NOT_OVER),
    _partial_index("ix_instance_unsound", "slot", "id", where=FAILED_OR_STALE),
)

run = _table(
    "run",
    _key("instance_id", Id, ForeignKey("instance.id")),
    _key("number", Integer),
    _required("version", Integer),
    _required("scheduled", Boolean),
    Column("operation_id", Id, ForeignKey("operation.id")),
    _required("params", Text),
    _required("created", Double),
    Column("started", Double),
    Column("ended", Double),
    Column("state", Text),
    Column("origin", Text),
    Index("ix_run_created", "created", "instance_id", "number"),
    sqlite_with_rowid=False,
)

task_state = _table(
    "task_state",
    _key("instance_id", Id, ForeignKey("instance.id")),
    _key("task", Text),  # Here and elsewhere, its key: the name that it first had.
    _required("state", Text),
    Column("cause", Text),
    _required("succeeded", Boolean),  # Whether tasks that need its success may start.
    _required("attempts", Integer),
    _required("failures", Integer),
    Column("retry_at", Double),
    _required("outputs", Text),
    _required("success", BigInteger),
    _required("seen", BigInteger),
    _required("unread", Text),
    _required("rewired", Text),
    _required("stale", Boolean),
    _required("vigil", Text),
    _required("owes_events", Boolean),
    Column("queued", Double),
    sqlite_with_rowid=False,
)

attempt = _table(
    "attempt",
    _key("id"),
    _required("instance_id", Id, ForeignKey("instance.id")),
    _required("task", Text),
    _required("run", Integer),
    _required("number", Integer),
    _required("version", Integer),  # Its run may move on to a later one.
    _required("queued", Double),
    _required("queue", Text),  # Empty if it runs on the server.
    _required("worker", Text),
    _required("patience", Double),
    _required("resolved", Text),
    _required("started", Double),
    Column("stopping", Text),
    Column("ended", Double),
    Column("cause", Text),
    Column("exit_code", Integer),
    _required("message", Text),
    Column("rows_read", BigInteger),
    Column("rows_written", BigInteger),
    Column("rows_dirty", BigInteger),
    Column("message_code", Text),  # See `stored_messages`.
    Index("ix_attempt_task", "instance_id", "task"),
    _partial_index("ix_attempt_unended", "instance_id", "task", where="ended IS NULL", unique=True),
)

log_piece = _table(  # Of an attempt that a worker ran.
    "log_piece",
    _key("attempt_id", Id, ForeignKey("attempt.id", ondelete="CASCADE")),
    _key("start", BigInteger),
    _required("data", sa.LargeBinary),
)

input_ = _table(
    "input",
    _key("instance_id", Id, ForeignKey("instance.id")),
    _key("task", Text),
    _key("upstream_id", Id, ForeignKey("definition.id")),
    _key("upstream_period", BigInteger),
    _key("upstream_task", Text),  # Empty for the instance as a whole.
    _required("success", BigInteger),
    Index("ix_input_upstream", "upstream_id", "upstream_period"),
    sqlite_with_rowid=False,
)

# Instances whose readers must still be checked for staleness.
sweep = _table("sweep", _key("definition_id", Id, ForeignKey("definition.id")), _key("period", BigInteger))

dataset_update = _table(  # The datasets that have been written for an instance since its last whole run.
    "dataset_update",
    _key("definition_id", Id, ForeignKey("definition.id")),
    _key("period", BigInteger),
    _required("written", Text),
    _required("unchecked", Text),
)

# Periods whose instance was deleted. The timer does not create these instances again.
deleted = _table("deleted", _key("definition_id", Id, ForeignKey("definition.id")), _key("period", BigInteger))

hold = _table(  # Ranges of periods that wait for an operator.
    "hold",
    _key("definition_id", Id, ForeignKey("definition.id")),
    _key("first", BigInteger),
    _required("last", BigInteger),
    Column("cause", Text, nullable=False, server_default="missed"),
)

event = _table(  # Append-only.
    "event",
    Column("sequence", Id, primary_key=True),
    _required("time", Double),
    _required("kind", Text),
    Column("definition_id", Id),
    Column("period", BigInteger),
    Column("operation_id", Id),
    Column("actor", Text),
    _required("detail", Text),
    Index("ix_event_subject", "definition_id", "period"),
    _partial_index("ix_event_audited", "sequence", where=AUDITED),
    _partial_index("ix_event_stream", "sequence", where=OF_STREAMS),
    _partial_index("ix_event_steering", "operation_id", "sequence", where=STEERING),
)

alert = _table(  # The outbox.
    "alert",
    _key("id"),
    _required("space", Text),
    _required("channel", Text),  # The name of the address, never the address itself.
    _required("definition_id", Id),  # The workflow whose rules asked for it.
    _required("kind", Text),
    _required("content", Text),
    Column("follows", Id),  # For a recovery, the message that reported the incident.
    _required("state", Text),
    _required("created", Double),
    _required("due", Double),
    _required("tries", Integer),
    Column("ended", Double),
    _required("error", Text),
    Column("error_code", Text),  # See `stored_messages`.
    Index("ix_alert_space", "space", "id"),
    _partial_index("ix_alert_pending", "space", "channel", where=ALERT_PENDING),
)

alert_notice = _table(  # The incidents that each channel has been told of, until they are over.
    "alert_notice",
    _key("topic", Text),
    _key("space", Text),
    _key("channel", Text),
    _key("mark", Text),  # Tells one incident of a topic from the next.
    _required("alert_id", Id, ForeignKey("alert.id", ondelete="CASCADE")),
    Index("ix_alert_notice_alert", "alert_id"),
    Index("ix_alert_notice_mark", "mark"),
)

alert_cursor = _table(  # One row.
    "alert_cursor",
    _key("turn"),
    _required("sequence", BigInteger),  # Of the last event that has been read.
    _required("gathered", Text),  # Events that have been read and wait for a summary.
)

# Some of what ended before that time has been purged.
purged = _table("purged", _key("subject", Text), _required("before", Double))

engine_state = _table(  # One row.
    "engine_state",
    _key("id"),
    _required("instance", BigInteger),
    _required("attempt", BigInteger),
    _required("operation", BigInteger),
    _required("success", BigInteger),
    _required("timer_has_run", Boolean),
    _required("revision", BigInteger),  # Of the workflows, for servers that do not lead.
    _required("identity", Text),  # Random. A home is bound to it, because its logs are named by this database's ids.
    Column("clock", Text, nullable=False, server_default=""),  # The latest time seen, and the last jumps ahead.
    Column("restored", Boolean, nullable=False, server_default=sa.false()),  # No timer has run since a restore.
)

token = _table(
    "token",
    _key("name", Text),
    _required("hash", Text),
    _required("role", Text),
    _required("queues", Text),
    Column("workflow", Id),
    Column("account", Text, ForeignKey("account.name", ondelete="CASCADE")),
    _required("created", Double),
    Column("expires", Double),
    Column("used", Double),
    Column("created_by", Text),
    Index("ix_token_hash", "hash"),
)

account = _table(  # A user.
    "account",
    _key("name", Text),
    _required("password", Text),  # Its Argon2 hash.
    _required("is_admin", Boolean),
    _required("disabled", Boolean),
    _required("created", Double),
)

member = _table(
    "member",
    _key("account", Text, ForeignKey("account.name", ondelete="CASCADE")),
    _key("space", Text, ForeignKey("space.name")),
    _required("role", Text),
)

permit = _table(  # A grant on a folder, workflow, dataset or transform.
    "permit",
    _key("account", Text, ForeignKey("account.name", ondelete="CASCADE")),
    _key("space", Text, ForeignKey("space.name")),
    _key("kind", Text),
    _key("subject", Text),
    _required("level", Text),
)

session = _table(  # Also one-time links, and browsers that have known a password.
    "session",
    _key("hash", Text),
    _required("kind", Text),
    _required("account", Text),  # Or `admin`, who has none.
    _required("expires", Double),
)

layout = _table(  # The columns that a user shows of one of the console's lists.
    "layout",
    _key("account", Text),  # Or `admin`, who has none.
    _key("listing", Text),
    _required("chosen", Text),
)

# Counts of wrong passwords.
throttle = _table("throttle", _key("key", Text), _required("failures", Integer), _required("expires", Double))

# The workflows that an operation runs. They decide who may see and control the operation.
operation_subject = _table("operation_subject", _key("operation_id"), _key("definition_id"), sqlite_with_rowid=False)

secret = _table(
    "secret",
    _key("space", Text),
    _key("name", Text),
    _required("sealed", Text),  # Encrypted, with a key that is not in the database.
    _required("updated", Double),
)

# Each home that has served this PostgreSQL database, until an operator removes it.
server = _table("server", _key("id", Text), _required("url", Text), _required("seen", Double))

# One row.
lease = _table("lease", _key("generation"), _required("holder", Text), _required("expires", Double))

SCHEDULED = instance.c.scope == sa.literal_column("''")
"""The instances of the schedule, as opposed to ad hoc instances and sub-workflow calls."""
CURRENT_RUN = (run.c.instance_id == instance.c.id) & (run.c.number == instance.c.run)
ONLINE_VERSION = (version.c.definition_id == definition.c.id) & (version.c.number == definition.c.version)
