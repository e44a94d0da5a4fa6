"""Keeps a script from replacing a file that another running script has written and will read back.

Scripts share a working directory, so two that each use `tmp.csv` would get each other's rows. A runner is sent every
unfinished attempt before any new one, so this also holds for scripts that an earlier runner started.
"""

import time
from collections.abc import Mapping

from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.model.jobs import LockWait

_POLL_SECONDS = 0.01


class ScratchFiles:
    """An attempt waits only for those that came before it, so none waits for ever."""

    def __init__(self) -> None:
        self._files: dict[int, Mapping[str, bool]] = {}
        """The `replaced_files` of each attempt that has any, in the order in which they came."""

    def add(self, attempt: int, files: Mapping[str, bool]) -> None:
        if files:
            self._files[attempt] = files

    def remove(self, attempt: int) -> None:
        self._files.pop(attempt, None)

    def conflict(self, attempt: int) -> str | None:
        """A file that it and an earlier attempt both replace, and that one of them reads back."""
        mine = self._files.get(attempt, {})
        for other, theirs in self._files.copy().items() if mine else ():
            if other == attempt:
                break
            for path in mine.keys() & theirs.keys():
                if mine[path] or theirs[path]:
                    return path
        return None

    def wait(self, attempt: RunningAttempt, path: str) -> None:
        """Until it has no conflict, or is killed."""
        attempt.write(f"Waiting for another task that uses {path}. To run both at once, give each a file of its own.")
        since = time.monotonic()
        attempt.report_wait(LockWait(is_waiting=True, seconds=0))
        while self.conflict(attempt.id) and not attempt.stop.wait(_POLL_SECONDS):
            pass
        attempt.report_wait(LockWait(is_waiting=False, seconds=time.monotonic() - since))
