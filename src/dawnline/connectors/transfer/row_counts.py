"""Counts the rows of a load. Dirty rows go to the log, which reaches the user from any worker."""

import json
from collections.abc import Callable, Iterable, Sequence

from dawnline.connectors.transfer.batches import DirtyRow
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import RowCounts

COUNTED_PAST_LIMIT = 1000
"""A load that is over its limit reads this many more dirty rows, so that one run shows most of what to fix."""


class RowCounter:
    def __init__(self, limit: int, log: Callable[[str], None]) -> None:
        self.read = self.written = self.dirty = self.passed_over = 0
        self.unit = "row"
        self._limit = limit
        self._log = log
        self._first: DirtyRow | None = None

    @property
    def counts(self) -> RowCounts:
        return {"read": self.read, "written": self.written, "dirty": self.dirty}

    @property
    def is_over(self) -> bool:
        return self.dirty > self._limit

    def reject(self, rejects: Iterable[DirtyRow]) -> None:
        most = self._limit + COUNTED_PAST_LIMIT
        found = sorted(rejects)
        if not found:
            return
        self._log("\n".join(self._entry(each) for each in found[: most - self.dirty]))
        self._first = self._first or found[0]
        self.dirty += len(found)
        if self.dirty >= most:
            raise self._failure("sync.dirty_at_least")

    def check(self) -> None:
        if self.is_over:
            raise self._failure("sync.dirty_exactly")

    def _entry(self, reject: DirtyRow) -> str:
        row = reject.row.replace("\r", "\\r").replace("\n", "\\n")
        return f"Dirty {self.unit} {reject.line}: {reject.reason} | {row}"

    def _failure(self, count_code: str) -> InputError:
        assert self._first is not None
        count, place = (
            Message(count_code, count=self.dirty),
            Message(f"sync.place_{self.unit}", number=self._first.line),
        )
        return InputError(
            Message("sync.too_dirty", count=count, limit=self._limit, place=place, reason=self._first.reason)
        )


def shown(names: Sequence[str], values: Iterable[object]) -> str:
    """Formats a whole row for the log, so that NULL and empty text differ."""
    return json.dumps(dict(zip(names, values, strict=True)), ensure_ascii=False, default=str)
