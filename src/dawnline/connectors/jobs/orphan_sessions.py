"""Ends the sessions that are left on a database server after a runner died or a connection was lost."""

import time
from collections.abc import Iterable, Mapping
from contextlib import closing

from dawnline.connectors.base.connection import Log, with_password
from dawnline.connectors.registry import connector_named
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import SessionRef, Target

PATIENCE_SECONDS = 60.0
"""Long enough for a server to restart, or to undo a large statement."""
_LONGEST_PAUSE = 2.0


def end_sessions(sessions: Iterable[SessionRef], targets: Mapping[str, Target], log: Log) -> str | None:
    """Returns a warning for the operator if a session may still exist."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    for session in sessions:
        log(f'dawnline: making sure that its session on "{session.connection}" is gone')
        # The connection may have been edited since then. Its new password must not go to the old server.
        target = targets.get(session.connection)
        if target is None or target["url"] != session.url:
            target = Target(kind=session.kind, url=session.url, password=None)
        pause = 0.02
        while reason := _end(target, session.session):
            if time.monotonic() > deadline:
                uncertainty = Message("connectors.may_be_running", name=session.connection, reason=reason)
                log(f"dawnline: {uncertainty}")
                return uncertainty
            time.sleep(pause := min(pause * 2, _LONGEST_PAUSE))
    return None


def _end(target: Target, session: str) -> str | None:
    try:
        target = with_password(target)
        with closing(connector_named(target["kind"]).open_connection(target)) as connection:
            try:
                return None if connection.end(session) else Message("connectors.session_not_ended")
            except connection.errors as error:
                raise InputError(connection.explain(error)) from None
    except InputError as error:
        return str(error).replace(target["password"], "***") if target["password"] else str(error)
