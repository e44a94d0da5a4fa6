"""The route that runs SQL on a connection."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from dawnline.actions.settings import sql_queries
from dawnline.errors import UnavailableError
from dawnline.messages import Message
from dawnline.server.api.context import CurrentApp

router = APIRouter(tags=["sql"])


@router.post("/queries")
async def query(app: CurrentApp, request: sql_queries.SqlRequest, http: Request) -> sql_queries.SqlResult:
    """Run SQL, and return the rows of its last statement. Closing the HTTP connection cancels the query."""
    running = await run_in_threadpool(sql_queries.start_query, app, request)
    rows = asyncio.wrap_future(running.future)
    # The body has been read, so the next message is the disconnect.
    gone: asyncio.Future[Any] = asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([rows, gone], return_when=asyncio.FIRST_COMPLETED)
        if not rows.done():
            raise UnavailableError(Message("api.query_cancelled"))
        return sql_queries.SqlResult(**rows.result())
    except asyncio.CancelledError:
        raise UnavailableError(Message("api.query_cancelled_by_stop")) from None
    finally:
        gone.cancel()
        if not rows.done():
            rows.add_done_callback(lambda future: future.exception())  # Discard the error: the caller has disconnected.
            running.cancel()
