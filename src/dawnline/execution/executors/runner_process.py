"""A runner process, as the executor sees it."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable

from dawnline.execution.attempts.log_limit import LIMIT_VARIABLE, log_limit
from dawnline.execution.attempts.state_file import create
from dawnline.execution.runner.channel import Channel, Message
from dawnline.execution.runner.launcher import inherited_environment
from dawnline.home import Home


class RunnerProcess:
    """Starts a runner. A thread passes on its messages and then, once it has exited, its exit status."""

    def __init__(
        self,
        kind: str,
        home: Home,
        grace: float,
        received: Callable[[Message], None],
        exited: Callable[["RunnerProcess", int], None],
    ) -> None:
        with os.fdopen(create(str(home.engine_log), os.O_WRONLY | os.O_APPEND), "ab") as log:
            ours, theirs = socket.socketpair()
            try:
                self._process = subprocess.Popen(
                    # With -P and this directory, no file of the user's can stand in for a module.
                    [sys.executable, "-P", "-m", "dawnline.execution.runner_main", kind, str(home.root), str(grace)],
                    cwd="/",
                    env=inherited_environment() | {LIMIT_VARIABLE.encode(): b"%d" % (log_limit() // 2**20)},
                    stdin=theirs.fileno(),
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError:
                ours.close()
                raise
            finally:
                theirs.close()
        self._channel = Channel(ours)
        self._listener = threading.Thread(
            target=self._listen, args=(received, exited), name=f"{kind} runner", daemon=True
        )
        self._listener.start()

    def send(self, messages: Iterable[Message]) -> None:
        self._channel.send(messages)

    def close(self, wait: float) -> None:
        """Tell the runner to exit once its jobs have ended, and wait so long for that."""
        self._channel.hang_up()
        self._listener.join(wait)

    def _listen(self, received: Callable[[Message], None], exited: Callable[["RunnerProcess", int], None]) -> None:
        while (messages := self._channel.receive()) is not None:
            for message in messages:
                received(message)
        self._channel.close()
        exited(self, self._process.wait())
