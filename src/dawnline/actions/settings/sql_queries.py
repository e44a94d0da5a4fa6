"""Runs a user's query on a connection."""

from pydantic import Field, JsonValue

from dawnline.actions.admin.spaces import settings_to_store
from dawnline.actions.auth.audit import without_values
from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import View
from dawnline.engine.loop.job_builder import find_target
from dawnline.errors import InputError
from dawnline.execution.executors.supervisor import PendingQuery
from dawnline.messages import Message, join
from dawnline.model.definitions.space import WAREHOUSE, Space
from dawnline.model.fields import Text
from dawnline.model.jobs import RunAs, SqlQuery
from dawnline.project.checks.uploads import check_space
from dawnline.store.queries import reads

MAX_ROWS = 1_000_000
_REASON_KEPT = 300


class ConnectionRequest(ApiRequest):
    space: str | None = None
    """The space whose connections, working directory and time zone are used. Not needed if there is only one space."""
    settings: Space | None = None
    """Settings to use instead of the applied ones."""


class SqlRequest(ConnectionRequest):
    connection: str | None = None
    """The default is the space's default connection."""
    sql: Text = Field(min_length=1, max_length=2**22)
    max_rows: int = Field(default=1000, ge=1, le=MAX_ROWS)


class SqlResult(View):
    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool
    """There were more than `max_rows` rows."""


def start_query(app: AppContext, request: SqlRequest) -> PendingQuery:
    space = find_space(app, request)
    name = request.connection or space.default_connection
    detail = {"space": space.name, "connection": name, "sql": without_values(request.sql)}
    try:
        query = prepare_query(app, space, name, request.sql, request.max_rows)
    except InputError as error:
        app.record("sql_refused", **detail, reason=str(error).partition("\n")[0][:_REASON_KEPT])
        raise
    app.record("sql", **detail)
    return app.engine.executor.query(query)


def find_space(app: AppContext, request: ConnectionRequest) -> Space:
    """Returns the space in the server's environment. A space that was never applied has only the embedded warehouse."""
    space, caller = request.settings, app.caller
    if space is None:
        with app.database.connect() as connection:
            spaces = {name: each for name, each in reads.spaces(connection).items() if caller.knows(name)}
        only = next(iter(spaces)) if len(spaces) == 1 else "default"
        caller.require("developer", request.space or only)
        space = spaces.get(request.space or only) or Space(workdir=str(app.home.root.parent))
    elif problems := list(check_space(space)):
        raise InputError(join("\n", problems))
    else:  # Accept only settings that the caller could apply.
        caller.require("developer", space.name)
        with app.read_context() as context:
            space = settings_to_store(context, reads.spaces(context.connection).get(space.name), space, force=True)
    return space.for_environment(app.engine.environment)


def prepare_query(app: AppContext, space: Space, name: str, sql: str, max_rows: int) -> SqlQuery:
    """Raises `InputError` if the caller may not query the connection, or it cannot be used."""
    trust_checks.check_query(name, space, is_admin=app.caller.is_admin)
    if name == WAREHOUSE and app.engine.leadership.is_shared:
        raise InputError(Message("engine.warehouse_not_shared"))
    with app.database.connect() as connection:
        targets = {name: find_target(app.home, connection, space, name)}
    query = SqlQuery(targets=targets, text=sql, cwd=space.workdir, timezone=space.timezone, max_rows=max_rows)
    if space.run_as:
        query["run_as"] = RunAs(user=space.run_as, space=space.name, outputs=[])
    return query
