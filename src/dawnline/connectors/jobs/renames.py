"""Tracks the rename that publishes a file like a commit, so that its result is known after a crash."""

import os
from contextlib import suppress
from pathlib import Path

from dawnline.connectors.base.commits import CommitLog, PendingCommit

RENAME = "file"
"""The `kind` of such a pending commit."""


def pending_rename(draft: Path, path: Path) -> PendingCommit:
    return PendingCommit(RENAME, str(path), f"{_identity(draft)} {draft}")


def settle_rename(commits: CommitLog, pending: PendingCommit) -> None:
    identity, draft = pending.mark.split(" ", 1)
    for place, committed in ((pending.url, True), (draft, False)):
        with suppress(OSError):
            if _identity(Path(place)) == identity:
                commits.settle(committed=committed)


def _identity(path: Path) -> str:
    status = os.lstat(path)
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
