"""Calls a function in a process of its own, so that it holds neither the server's interpreter lock nor its memory."""

import math
import os
import pickle
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar, TypeVarTuple

from dawnline.errors import InputError, UnavailableError
from dawnline.gc_tuning import pause_during_startup, tune_for_subprocess
from dawnline.messages import Message, current_locale, using_locale

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_CHECK_SECONDS = 0.2


def call_in_subprocess(
    what: str,
    function: Callable[[*Arguments], T],
    *arguments: *Arguments,
    patience: float = math.inf,
    makes_cycles: bool = False,
    is_unwanted: Callable[[], bool] = lambda: False,
) -> T:
    """The function, its arguments and its result travel by pickle. An `InputError` is raised again here."""
    command, deadline = [sys.executable, "-P", "-m", __name__], time.monotonic() + patience
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/") as process,
        ThreadPoolExecutor(1) as pool,
    ):
        exchange = pool.submit(process.communicate, pickle.dumps((function, arguments, current_locale(), makes_cycles)))
        try:
            while not wait([exchange], _CHECK_SECONDS).done:
                if time.monotonic() > deadline:
                    raise UnavailableError(Message("errors.subprocess_timeout", what=what, seconds=patience))
                if is_unwanted():
                    raise UnavailableError(Message("errors.subprocess_stopped", what=what))
        finally:
            process.kill()
    if process.returncode:
        raise UnavailableError(Message("errors.subprocess_died", what=what, status=process.returncode))
    answer: T | InputError = pickle.loads(exchange.result()[0])
    if isinstance(answer, InputError):
        raise answer
    return answer


def _end_with_server() -> None:
    pipe = select.poll()
    pipe.register(sys.stdout, select.POLLERR)
    pipe.poll()
    os._exit(1)


def _main() -> None:
    threading.Thread(target=_end_with_server, daemon=True).start()
    pause_during_startup()
    function, arguments, locale, makes_cycles = pickle.load(sys.stdin.buffer)
    tune_for_subprocess(makes_cycles=makes_cycles)
    try:
        with using_locale(locale):
            answer = function(*arguments)
    except InputError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # Without freeing millions of objects one by one.


if __name__ == "__main__":
    _main()
