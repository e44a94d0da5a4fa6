"""The check behind `/readyz`. It answers in time even if the database hangs."""

import asyncio
import threading
from concurrent.futures import Future

from sqlalchemy.exc import SQLAlchemyError

from dawnline.actions.common.app_context import AppContext
from dawnline.errors import UnavailableError
from dawnline.messages import Message
from dawnline.store.queries import reads

_WAIT_SECONDS = 1.5


class ReadinessCheck:
    """One check runs at a time, on a thread of its own, so probes use up no threads while the database hangs."""

    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._check: asyncio.Future[bool] | None = None

    async def problem(self) -> str | None:
        """Says why the server is not ready. The caller has no token, so the text has no path and no database error."""
        engine = self._app.engine
        if engine.disk_problem:
            return Message("api.not_ready_disk")
        if engine.fault:
            return Message("api.not_ready_state")
        if self._check is None or self._check.done():
            self._check = asyncio.wrap_future(result := Future[bool]())
            threading.Thread(target=self._run, args=(result,), name="readiness", daemon=True).start()
        done, _ = await asyncio.wait([self._check], timeout=_WAIT_SECONDS)
        if not done:
            return Message("api.not_ready_timeout", seconds=_WAIT_SECONDS)
        return None if done.pop().result() else Message("api.not_ready")

    def _run(self, result: Future[bool]) -> None:
        engine, is_ready = self._app.engine, False
        try:
            if engine.leadership.leader is None:
                engine.flush()
            else:
                with self._app.database.connect() as connection:
                    reads.identity(connection)
            is_ready = True
        except (UnavailableError, SQLAlchemyError):
            pass
        finally:
            result.set_result(is_ready)
