"""Has a deputy answer a query of a space that has `run_as`. This side is root, so it checks the answer."""

import os
import subprocess
import tempfile
import threading
from contextlib import suppress

from pydantic import BaseModel, JsonValue, ValidationError

from dawnline.errors import InputError
from dawnline.execution.run_as.directories import open_spaces
from dawnline.execution.run_as.jobs import start_deputy, warehouse_for
from dawnline.execution.run_as.os_user import find_account
from dawnline.home import Home
from dawnline.model.jobs import SqlQuery

_POLL_SECONDS = 0.01
_MAX_ROWS_BYTES = 2**30


class _Rows(BaseModel):
    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool


class _Answer(BaseModel):
    rows: _Rows | None = None
    message: str = ""


def answer_query(home: Home, grace: float, query: SqlQuery, stop: threading.Event) -> tuple[str, object]:
    try:
        answer = _Answer.model_validate_json(_ask(home, grace, query, stop))
    except ValidationError:
        return "refused", "the query has no answer, because the process that ran it has gone"
    except (InputError, OSError) as error:
        return "refused", str(error)
    return ("rows", answer.rows.model_dump()) if answer.rows else ("refused", answer.message)


def _ask(home: Home, grace: float, query: SqlQuery, stop: threading.Event) -> bytes:
    account = find_account(query["run_as"]["user"])
    open_spaces(home, account)
    order = {"verb": "query", "job": query, "warehouse": warehouse_for(query, home, account)}
    with tempfile.TemporaryFile(dir=home.root) as answer:
        deputy = start_deputy(account, order, subprocess.DEVNULL, answer.fileno(), None, "")
        while deputy.poll() is None and not stop.wait(_POLL_SECONDS):
            pass
        deputy.terminate()
        with suppress(subprocess.TimeoutExpired):
            deputy.wait(grace)
        deputy.kill()
        deputy.wait()
        if stop.is_set() and deputy.returncode:
            raise InputError("the query was cancelled")
        return os.pread(answer.fileno(), min(os.fstat(answer.fileno()).st_size, _MAX_ROWS_BYTES), 0)
