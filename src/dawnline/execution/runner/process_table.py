"""A list of the machine's processes. Threads that ask at the same time share one scan, which keeps many kills fast."""

import os
import threading
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from dawnline.execution.runner.launcher import LOG_DESCRIPTOR, OUTPUT_VARIABLE

_OUTPUT_ENTRY = f"\0{OUTPUT_VARIABLE}=".encode()


class Process(NamedTuple):
    pid: int
    started: int
    """Tells it from a later process with the same id."""


class ProcessTable:
    """The living processes, indexed by what can show that one belongs to an attempt.

    It reads /proc itself, as psutil takes several times as long, and a kill waits for a few scans.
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
