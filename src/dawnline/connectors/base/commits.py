"""Records what an attempt commits, so that it is not retried on top of its own changes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from dawnline.model.jobs import Result

_MARK_NANOSECONDS = 24 * 3600 * 10**9
RENAME = "file"
"""The `kind` of the rename that publishes a file. It is tracked like a commit, so its result survives a crash."""


class PendingCommit(NamedTuple):
    """A commit that may have been sent, and whose answer has not come."""

    kind: str
    """The name of a connector, or "file" for a rename."""
    url: str
    mark: str = ""
    """Lets the database tell later whether the commit took effect. Empty if the database has no marks."""


class CommitState(NamedTuple):
    has_committed: bool = False
    pending: PendingCommit | None = None
    result: Result | None = None
    """The attempt's result, if the latest commit is the end of its work."""

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        has_committed, pending, result = stored or cls()
        return cls(has_committed, pending and PendingCommit(*pending), result)


class CommitLog:
    """`record` saves the state so that it survives this process. Without `record`, nothing is tracked."""

    def __init__(self, record: Callable[[CommitState], None] | None = None, state: CommitState | None = None) -> None:
        self.state = state or CommitState()
        self.needs_mark = self.state.pending is not None
        """The stored state has a pending commit, so its mark must stay in the database."""
        self._record = record
        self._result: Result | None = None
        self._is_pending_whole = True

    @property
    def tracks_next_commit(self) -> bool:
        """After the first commit, only the last one changes what recovery would do."""
        return self._record is not None and (not self.state.has_committed or self._result is not None)

    def finish_with(self, result: Result) -> None:
        """The next commit ends the attempt's work, with this result."""
        self._result = result

    def expect(self, pending: PendingCommit, *, is_whole: bool = True) -> None:
        """Call this before the commit is sent. Without `is_whole`, `pending` is only a write that may persist."""
        if self._record is not None and self.tracks_next_commit:
            # A script that continues after an error may have left an earlier commit in doubt.
            is_in_doubt = self.state.pending is not None and self._is_pending_whole
            state = CommitState(self.state.has_committed or is_in_doubt, pending, self._result if is_whole else None)
            self._record(state)
            self.state, self.needs_mark, self._is_pending_whole = state, True, is_whole

    def settle(self, *, committed: bool) -> None:
        """Records whether the pending commit, if there is one, took effect."""
        if self._record is None or self.state.pending is None:
            return
        self.state = CommitState(committed or self.state.has_committed, None, self.state.result if committed else None)
        with suppress(OSError):  # On a full disk, the mark in the database still tells the result.
            self._record(self.state)
            self.needs_mark = False

    @contextmanager
    def committing(self, pending: PendingCommit, *, is_whole: bool = True) -> Iterator[None]:
        """After an exception the commit stays pending."""
        self.expect(pending, is_whole=is_whole)
        yield
        self.settle(committed=True)


def is_expired(nanoseconds: int) -> bool:
    """Whether a mark of this age may have been cleaned up. Its absence then proves nothing."""
    return time.time_ns() - nanoseconds > _MARK_NANOSECONDS


def pending_rename(draft: Path, path: Path) -> PendingCommit:
    return PendingCommit(RENAME, str(path), f"{_identity(draft)} {draft}")


def settle_rename(commits: CommitLog, pending: PendingCommit) -> None:
    identity, draft = pending.mark.split(" ", 1)
    for place, committed in ((pending.url, True), (draft, False)):
        with suppress(OSError):
            if _identity(Path(place)) == identity:
                commits.settle(committed=committed)


def _identity(path: Path) -> str:
    status = path.lstat()
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
