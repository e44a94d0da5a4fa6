"""The child process that runs one script, job or query as a space's OS user.

It starts as root, and reads a request from its runner on standard input. It touches no path that a task chose until it
has become the user. From then on, the runner checks everything that the child reports.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from dawnline.connectors.base.file_lock import claim_file
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import write_result
from dawnline.execution.run_as.os_user import OsUser
from dawnline.execution.runner.launcher import IGNORED_BY_PYTHON, LOG_DESCRIPTOR

NOT_STARTED = 126
"""The exit status when nothing was run, as in a shell. The answer file gives the reason."""


def main() -> int:
    request = json.load(sys.stdin)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    answer, user = request["answer"], OsUser(*request["user"])
    os.set_inheritable(answer, False)
    if request["log"] not in (None, LOG_DESCRIPTOR):
        if answer == LOG_DESCRIPTOR:
            answer = os.dup(answer)
        os.dup2(request["log"], LOG_DESCRIPTOR)
        os.close(request["log"])
    try:
        if request["verb"] == "script":
            user.become()
            return _run_script(request, user)
        from dawnline.execution.run_as import child_sql

        child_sql.load(request["job"])
        user.become()
        os.environ.clear()
        os.environ.update(request["env"])
        if request["verb"] != "clear":
            _enter(request["job"]["cwd"], user)
        child_sql.serve(request, answer)
    except InputError as error:
        _write_log(f"dawnline: {error}")
        write_result(answer, {"outcome": "error", "ended": time.time(), "message": str(error)})
        return NOT_STARTED
    return 0


def _write_log(text: str) -> None:
    sys.stdout.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()


def _enter(folder: str, user: OsUser) -> None:
    try:
        os.chdir(folder)
    except (OSError, ValueError) as error:
        raise InputError(
            f'the OS user "{user.name}" cannot enter the working directory ({error}); '
            'give the space a "workdir" that it can'
        ) from None


def _run_script(request: dict[str, Any], user: OsUser) -> int:
    _enter(request["cwd"], user)
    if not os.access(request["directory"], os.X_OK):
        raise InputError(
            f'the OS user "{user.name}" cannot reach {request["directory"]}, where its files are; '
            "let it pass through the folders above, or move the home with DAWNLINE_HOME"
        )
    command, environment = request["command"], request["env"]
    try:
        if request["warehouse"] is None:
            for number in IGNORED_BY_PYTHON:
                signal.signal(number, signal.SIG_DFL)
            os.execvpe(command[0], command, environment)
        # This process keeps the lock, so it is released when the script ends, even if daemons remain.
        claim_file(Path(request["warehouse"]), threading.Event(), _write_log)
        signal.signal(signal.SIGTERM, lambda number, frame: None)
        code = subprocess.call(command, env=environment, close_fds=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f'the OS user "{user.name}" cannot start {command[0]} ({error}); '
            'install it where that user may run it, or name another "interpreter"'
        ) from None
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
