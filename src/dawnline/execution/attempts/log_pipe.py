"""The pipe between a script and its log.

On Linux `> /dev/stderr` opens the file again and truncates it, in any program that a script calls. A pipe is proof
against that. Copying it takes a `cat`, which outlives the runner as the script does. That would be one more process for
each short script, so the runner holds the pipe at first, and empties it itself if the script has ended by then.
"""

import os
import select
import shutil
import time
from contextlib import suppress

HOLD_SECONDS = 0.1

_CAT = shutil.which("cat") or shutil.which("cat", path=os.defpath) or "cat"
_CHUNK_BYTES = 64 * 1024


class LogPipe:
    """It takes over the descriptor of the log, and the caller that of `inlet`."""

    def __init__(self, log: int) -> None:
        self._log = log
        try:
            self._outlet, self.inlet = os.pipe()
        except OSError:
            os.close(log)
            raise
        self.is_held = True
        self.due = time.monotonic() + HOLD_SECONDS

    def hand_over(self) -> None:
        """To a `cat`. If there can be none, the script fails at its next write."""
        if not self.is_held:
            return
        actions = [(os.POSIX_SPAWN_DUP2, self._outlet, 0), (os.POSIX_SPAWN_DUP2, self._log, 1)]
        try:
            os.posix_spawn(_CAT, ["cat"], {}, file_actions=actions, setpgroup=0)
        except OSError as error:
            self._write(f"dawnline: cannot start cat to copy the log: {error}\n".encode())
        self._let_go()

    def settle(self) -> bool:
        """For a script that has ended. Returns whether the log is whole by now."""
        if self.is_held and self._has_no_writers():
            while data := os.read(self._outlet, _CHUNK_BYTES):
                self._write(data)
            self._let_go()
            return True
        self.hand_over()
        return False

    def _has_no_writers(self) -> bool:
        poller = select.poll()
        poller.register(self._outlet, select.POLLIN)
        return any(events & select.POLLHUP for _, events in poller.poll(0))

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # A full disk must not keep the attempt from ending.
            os.write(self._log, data)

    def _let_go(self) -> None:
        self.is_held = False
        os.close(self._outlet)
        os.close(self._log)
