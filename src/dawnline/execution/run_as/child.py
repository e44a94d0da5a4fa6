"""A deputy: `python -m dawnline.execution.run_as.child`, which does one thing as a space's OS user.

It starts as root, with an order from its runner as standard input. It touches no path that a task chose until it has
become the user. From then on its runner believes nothing that it says without checking.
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
from dawnline.execution.attempts.state_file import write_result
from dawnline.execution.run_as.os_user import OsUser
from dawnline.execution.runner.launcher import IGNORED_BY_PYTHON, LOG_DESCRIPTOR

NOT_STARTED = 126
"""The exit status, as a shell's, when the answer says why nothing was run."""


def main() -> int:
    order = json.load(sys.stdin)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    answer, account = order["answer"], OsUser(*order["account"])
    os.set_inheritable(answer, False)
    if order["log"] not in (None, LOG_DESCRIPTOR):
        if answer == LOG_DESCRIPTOR:
            answer = os.dup(answer)
        os.dup2(order["log"], LOG_DESCRIPTOR)
        os.close(order["log"])
    try:
        if order["verb"] == "script":
            account.assume()
            return _run_script(order, account)
        from dawnline.execution.run_as import child_sql

        child_sql.load(order["job"])
        account.assume()
        os.environ.clear()
        os.environ.update(order["env"])
        if order["verb"] != "clear":
            _enter(order["job"]["cwd"], account)
        child_sql.serve(order, answer)
    except InputError as error:
        say(f"dawnline: {error}")
        write_result(answer, {"outcome": "error", "ended": time.time(), "message": str(error)})
        return NOT_STARTED
    return 0


def say(text: str) -> None:
    sys.stdout.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()


def _enter(folder: str, account: OsUser) -> None:
    try:
        os.chdir(folder)
    except (OSError, ValueError) as error:
        raise InputError(
            f'the OS user "{account.name}" cannot enter the working directory ({error}); '
            'give the space a "workdir" that it can'
        ) from None


def _run_script(order: dict[str, Any], account: OsUser) -> int:
    _enter(order["cwd"], account)
    if not os.access(order["room"], os.X_OK):
        raise InputError(
            f'the OS user "{account.name}" cannot reach {order["room"]}, where its files are; '
            "let it pass through the folders above, or move the home with DAWNLINE_HOME"
        )
    command, environment = order["command"], order["env"]
    try:
        if order["warehouse"] is None:
            for number in IGNORED_BY_PYTHON:
                signal.signal(number, signal.SIG_DFL)
            os.execvpe(command[0], command, environment)
        # This process keeps the lock, so that it is let go when the script ends, whatever that leaves running.
        claim_file(Path(order["warehouse"]), threading.Event(), say)
        signal.signal(signal.SIGTERM, lambda number, frame: None)
        code = subprocess.call(command, env=environment, close_fds=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f'the OS user "{account.name}" cannot start {command[0]} ({error}); '
            'install it where that user may run it, or name another "interpreter"'
        ) from None
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
