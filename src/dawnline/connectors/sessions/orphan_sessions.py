"""Making sure that sessions are gone from their servers, when whoever had them could not say goodbye."""

import time
from collections.abc import Iterable, Mapping
from contextlib import closing

from dawnline.connectors.base.connection import Log, open_connection, with_password
from dawnline.errors import InputError
from dawnline.model.jobs import SessionRef, Target

PATIENCE_SECONDS = 60.0
"""Long enough for a server to restart, or to undo a large statement."""
_LONGEST_PAUSE = 2.0


def end_sessions(traces: Iterable[SessionRef], targets: Mapping[str, Target], log: Log) -> str | None:
    """Returns what to tell the operator, unless all are gone."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    for trace in traces:
        log(f'dawnline: making sure that its session on "{trace.connection}" is gone')
        # The connection may have been changed since. Its password is not for the server that it named then.
        target = targets.get(trace.connection)
        if target is None or target["url"] != trace.url:
            target = Target(kind=trace.kind, url=trace.url, password=None)
        pause = 0.02
        while obstacle := _end(target, trace.session):
            if time.monotonic() > deadline:
                doubt = (
                    f'its statement may still be running on "{trace.connection}"; make sure that it is not, and then '
                    f"run it again. Dawnline could not, because {obstacle}"
                )
                log(f"dawnline: {doubt}")
                return doubt
            time.sleep(pause := min(pause * 2, _LONGEST_PAUSE))
    return None


def _end(target: Target, session: str) -> str | None:
    try:
        target = with_password(target)
        with closing(open_connection(target)) as link:
            try:
                return None if link.end(session) else "the server has not ended it"
            except link.errors as error:
                raise InputError(link.explain(error)) from None
    except InputError as error:
        return str(error).replace(target["password"], "***") if target["password"] else str(error)
