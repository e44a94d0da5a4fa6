"""The time until which a worker's tasks may run. Each answer from a server puts it off.

Runners read it from a file, so that they stop the tasks of a worker that has died or hangs. The file's time of
modification holds it, on the monotonic clock, as that changes in one step and needs no space on the disk.
"""

import os
import time
from pathlib import Path


def extend(path: Path, deadline: float) -> None:
    os.utime(path, (deadline, deadline))


def has_run_out(path: Path) -> bool:
    try:
        return time.monotonic() > path.stat().st_mtime
    except OSError:
        return True
