"""Keeps a script from overwriting a file that another running script has written and will read back.

Scripts share a working directory, so two that use `tmp.csv` would get each other's rows. A runner receives all
unfinished attempts before any new one, so this also covers scripts that an earlier runner started.
"""

import time
from collections.abc import Mapping

from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.model.jobs import LockWait

_POLL_SECONDS = 0.01


class ScratchFiles:
    """An attempt waits only for earlier attempts, so there is no deadlock."""

    def __init__(self) -> None:
        self.by_attempt: dict[int, Mapping[str, bool]] = {}
        """The `replaced_files` of each attempt that has any, in order of arrival."""

    def conflict(self, attempt: int) -> str | None:
        """Finds a file that this attempt and an earlier one both overwrite, and that one of them reads back."""
        mine = self.by_attempt.get(attempt, {})
        for other, theirs in self.by_attempt.copy().items() if mine else ():
            if other == attempt:
                break
            for path in mine.keys() & theirs.keys():
                if mine[path] or theirs[path]:
                    return path
        return None

    def wait(self, attempt: RunningAttempt, path: str) -> None:
        """Waits until the attempt has no conflict or is killed."""
        attempt.write(f"Waiting for another task that uses {path}. To run both at once, give each a file of its own.")
        since = time.monotonic()
        attempt.report_wait(LockWait(is_waiting=True, seconds=0))
        while self.conflict(attempt.id) and not attempt.stop.wait(_POLL_SECONDS):
            pass
        attempt.report_wait(LockWait(is_waiting=False, seconds=time.monotonic() - since))
