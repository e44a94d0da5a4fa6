"""What a worker has yet to tell of one attempt: the rest of its log, and then its end."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dawnline.execution.attempts.log_limit import log_limit
from dawnline.execution.attempts.log_reader import LogFile, read_page
from dawnline.model.jobs import LockWait, Result
from dawnline.model.worker_protocol import AttemptEnd, AttemptProgress, LogPiece, ReportedCounts


@dataclass
class TrackedAttempt:
    log: Path
    sent: int = 0
    is_killed: bool = False
    is_disowned: bool = False
    """The servers want nothing more of it."""
    has_backlog: bool = False
    wait: LockWait | None = None
    reported: float = 0
    """When it last had room in a report."""
    _result: Result | None = None
    _final_size: int = 0
    """Of its log as it ended. What it left running may write on for ever."""

    @property
    def has_ended(self) -> bool:
        return self._result is not None

    def end(self, result: Result) -> None:
        self._result, self._final_size = result, read_page(self.log, 0, 0).size

    def postponed(self) -> AttemptProgress:
        self.has_backlog = self.has_ended
        return AttemptProgress()

    def progress(self, limit: int) -> AttemptProgress:
        """With up to so many bytes of the log."""
        self.reported = time.monotonic()
        piece, self.has_backlog = None, False
        with suppress(FileNotFoundError), self.log.open("rb") as file:
            log = LogFile(file.fileno())
            size = 0 if self.is_disowned else self._final_size if self.has_ended else log.size
            if size > self.sent:
                start, data = log.read(self.sent, min(size - self.sent, limit))
                piece = LogPiece.model_construct(offset=start, data=data)
                # A flood is followed at leisure past the head, as most of it would be dropped again.
                is_kept = self.has_ended or start < log_limit() // 2
                self.has_backlog = bool(data) and start + len(data) < size and is_kept
        return AttemptProgress(log=piece, end=None if self.has_backlog else self._end(), wait=self.wait)

    def _end(self) -> AttemptEnd | None:
        if (result := self._result) is None:
            return None
        return AttemptEnd(
            outcome=result["outcome"],
            ago=max(time.time() - result["ended"], 0),
            exit_code=result.get("exit_code"),
            message=result.get("message", "").encode(errors="replace").decode(),  # It may quote a path of any bytes.
            error_output=result.get("error_output", "").encode(errors="replace").decode(),
            outputs=result.get("outputs", {}),
            rows=ReportedCounts(**result["rows"]) if "rows" in result else None,
            memo=result.get("memo"),
            may_be_running=result.get("may_be_running", False),
            may_have_committed=result.get("may_have_committed", False),
        )
