"""Finds and ends all processes of an attempt, including those that left its process group."""

import os
import signal
import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.execution.runner.launcher import LOG_DESCRIPTOR, OUTPUT_VARIABLE

_OUTPUT_ENTRY = f"\0{OUTPUT_VARIABLE}=".encode()
_FIRST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.25


class Process(NamedTuple):
    pid: int
    started: int
    """Distinguishes the process from a later one with the same id."""


class ProcessTable:
    """The running processes, indexed by the properties that can tie a process to an attempt.

    Reads /proc directly, because psutil takes several times as long and a kill waits for a few scans.
    """

    def __init__(self) -> None:
        self.session_of: dict[Process, int] = {}
        self.in_session: dict[int, list[Process]] = defaultdict(list)
        self.children: dict[int, list[Process]] = defaultdict(list)
        self.using: dict[str, list[Process]] = defaultdict(list)
        """By the path in their `DAWNLINE_OUTPUT`, and by the path of the log that they inherited."""
        # The engine looks like part of an attempt if a command in that attempt started it.
        spared = os.getpid(), os.getppid()
        for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):  # noqa: PTH208
            with suppress(OSError):  # It has just ended, or is another user's.
                if pid not in spared and os.getsid(pid):  # Session 0 is the kernel's.
                    self._add(pid)

    def _add(self, pid: int) -> None:
        fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        if not fields:
            return
        state, parent, session, threads, started = (fields[index] for index in (0, 1, 3, 17, 19))
        if state in b"ZX" and int(threads) <= 1:
            return
        process = Process(pid, int(started))
        self.session_of[process] = int(session)
        self.in_session[int(session)].append(process)
        self.children[int(parent)].append(process)
        with suppress(OSError):
            self.using[os.readlink(f"/proc/{pid}/fd/{LOG_DESCRIPTOR}")].append(process)  # noqa: PTH115
        if rest := (b"\0" + _read(f"/proc/{pid}/environ")).partition(_OUTPUT_ENTRY)[2]:
            self.using[os.fsdecode(rest.partition(b"\0")[0])].append(process)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.readall()


class _SharedScans:
    """Threads that ask at the same time share one scan, which keeps many kills fast."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._started = 0
        self._finished = 0
        self._latest: ProcessTable

    def fresh_table(self) -> ProcessTable:
        """The result of a scan that began after this call did."""
        with self._changed:
            needed = self._started + 1
            self._changed.wait_for(lambda: self._finished >= needed or self._finished == self._started)
            if self._finished >= needed:
                return self._latest
            self._started += 1
        table = ProcessTable()
        with self._changed:
            self._latest, self._finished = table, self._started
            self._changed.notify_all()
        return table


fresh_table = _SharedScans().fresh_table


class ProcessTree:
    """The processes that use the attempt's log or output path, with their descendants and sessions.

    `session` must belong to a child that this runner started. A stored number may have been reused.
    """

    def __init__(self, attempt: RunningAttempt, session: int | None) -> None:
        self._attempt = attempt
        self._sessions = set() if session is None else {session}
        self._known: set[Process] = set()

    def end(self, grace: float) -> None:
        """Returns when no process is left."""
        if not self._find():
            return
        # Send TERM only once, so that it does not hit the script's cleanup commands.
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)
        while not self.wait(grace):
            self._signal(signal.SIGKILL)
            grace = _LONGEST_PAUSE_SECONDS

    def wait(self, seconds: float) -> bool:
        """Returns whether all processes ended in time."""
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
        """Signals the attempt's own process groups as a whole, so that a child being forked is not missed."""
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
        candidates = [process for process in self._known if process in table.session_of]
        candidates += [process for session in self._sessions for process in table.in_session.get(session, ())]
        candidates += [
            process for path in (self._attempt.output, self._attempt.log) for process in table.using.get(path, ())
        ]
        while candidates:
            process = candidates.pop()
            if process in found:
                continue
            found.add(process)
            candidates += table.children.get(process.pid, ())
            if table.session_of[process] == process.pid:
                self._sessions.add(process.pid)
                candidates += table.in_session[process.pid]
        # The number of an empty session may be reused by an unrelated process.
        self._sessions = {session for session in self._sessions if session in table.in_session}
        self._known = found
        return bool(found)
