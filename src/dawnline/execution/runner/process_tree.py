"""Finds and ends all the processes of an attempt, those that left its process group included."""

import os
import signal
import time
from contextlib import suppress

from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.execution.runner.process_table import Process, fresh_table

_FIRST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.25


class ProcessTree:
    """A process belongs if it bears one of the attempt's signs, or shares a session or ancestry with one that does.

    `session` is that of a child which this runner started, never a number that was stored.
    """

    def __init__(self, attempt: RunningAttempt, session: int | None) -> None:
        self._attempt = attempt
        self._sessions = set() if session is None else {session}
        self._known: set[Process] = set()

    def end(self, grace: float) -> None:
        """Return only when none is left."""
        if not self._find():
            return
        # TERM goes out once, so that it spares the commands with which a script cleans up.
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)
        while not self.wait(grace):
            self._signal(signal.SIGKILL)
            grace = _LONGEST_PAUSE_SECONDS

    def wait(self, seconds: float) -> bool:
        """Whether all had gone within that time."""
        deadline = time.monotonic() + seconds
        pause = _FIRST_PAUSE_SECONDS
        while self._find():
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return False
            time.sleep(min(pause, remaining))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        return True

    def _signal(self, number: int) -> None:
        """A whole group at once where it is the attempt's own, so that a child being forked cannot slip by."""
        groups = set()
        for process in self._known:
            with suppress(OSError):
                if os.getsid(process.pid) in self._sessions:
                    groups.add(os.getpgid(process.pid))
                else:
                    os.kill(process.pid, number)
        for group in groups:
            with suppress(OSError):
                os.killpg(group, number)

    def _find(self) -> bool:
        # One scan can miss a process that forks and exits while it goes on.
        return self._scan() or self._scan()

    def _scan(self) -> bool:
        table = fresh_table()
        found: set[Process] = set()
        leads = [process for process in self._known if process in table.session_of]
        leads += [process for session in self._sessions for process in table.in_session.get(session, ())]
        leads += [
            process for path in (self._attempt.output, self._attempt.log) for process in table.using.get(path, ())
        ]
        while leads:
            process = leads.pop()
            if process in found:
                continue
            found.add(process)
            leads += table.children.get(process.pid, ())
            if table.session_of[process] == process.pid:
                self._sessions.add(process.pid)
                leads += table.in_session[process.pid]
        # The number of an empty session may be given to a stranger.
        self._sessions = {session for session in self._sessions if session in table.in_session}
        self._known = found
        return bool(found)
