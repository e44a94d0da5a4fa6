"""Loads a table in one transaction.

Rows go straight in, unless they have a key or may refer to each other. Those go to a staging table first, where the
last of each key is found.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import pyarrow as pa

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.base import TransferBase
from dawnline.connectors.transfer.batches import ColumnMapping, DirtyRow, RowBatch, SourceColumn
from dawnline.connectors.transfer.column_mapping import check_letter_case, in_lower_case, key_of, links_to
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.row_cleaner import RowCleaner, count
from dawnline.connectors.transfer.row_counts import shown
from dawnline.connectors.transfer.table_writer import LINE, RowRefusedError, TableWriter
from dawnline.connectors.transfer.types import ColumnType, TargetColumn
from dawnline.errors import InputError
from dawnline.messages import Message

_BATCHES_AHEAD = 8
_LINE = ColumnMapping(-1, SourceColumn(LINE), TargetColumn(LINE, ColumnType("integer", 64, native="BIGINT")))


class TableLoader:
    def __init__(self, work: TransferBase, table: TableWriter) -> None:
        """The table's transaction has begun."""
        self._work = work
        self._plan = work.plan
        self._tally = work.tally
        self._table = table
        self._log = work.stage.log
        self._deleted: int | None = None
        self._written = self._repeated = 0

    def run(self) -> None:
        table, links = self._table, self._work.proposed_links()
        columns = table.columns()
        if columns is None:
            if not self._is_worth_creating(links):
                return
            columns = self._create(self._work.typed(links))
        elif (self._replaces_all or self._plan.pre_clean) and (dependants := table.dependants()):
            raise InputError(Message("sync.delete_cascades", table=table.written, other=dependants[0]))
        links = self._without_generated(links, columns)
        cleaner = self._work.cleaner(links_to(links, columns, table.written, self._plan) if links else [])
        refers_to_itself = bool(links and table.own_references())
        if cleaner.key or refers_to_itself or table.needs_staging(cleaner.links):
            self._through_staging(cleaner, refers_to_itself)
        else:
            self._written = self._copy(cleaner, table.sql, cleaner.links, before=self._clear)
        self._tally.check()
        if self._tally.read == self._tally.dirty + self._repeated and (self._plan.mode == "replace" or self._clear()):
            self._work.refuse_emptying(table.written)
            self._clear()
        self._work.before_commit(self._written)
        with table.committing():
            table.commit()
        self._tally.written = self._written
        if self._deleted:
            self._log(f"Rows deleted from {table.written} first: {self._deleted:,}.")

    @property
    def _replaces_all(self) -> bool:
        return self._plan.mode == "replace" and not self._plan.pre_clean

    def _is_worth_creating(self, links: Sequence[ColumnMapping]) -> bool:
        if links and (self._work.has_rows() or self._plan.allow_empty):
            return True
        for batch in self._work.source.batches():
            count(batch, self._tally)
        self._tally.check()
        if self._plan.mode == "replace":
            self._work.refuse_emptying(self._table.written)
        if links and not any(link.field.guesses for link in links):
            return True
        self._log(f"{self._table.written} is not created yet, as the source has no rows to tell its types from.")
        return False

    def _create(self, links: Sequence[ColumnMapping]) -> list[TargetColumn]:
        if not self._table.connector.lowercases_names:
            check_letter_case(links)
        elif self._work.source.is_typed_by_hand:
            links = in_lower_case(links, self._plan)
        self._table.create([link.column for link in links], key_of(links, self._plan))
        columns = self._table.columns() or []
        self._log(f"Creating {self._table.written} with {', '.join(f'{each.name} {each.type}' for each in columns)}.")
        return columns

    def _without_generated(self, links: list[ColumnMapping], columns: Sequence[TargetColumn]) -> list[ColumnMapping]:
        generated = self._table.generated
        names = [*(column.name for column in columns), *generated]
        kept = [link for link in links if find_name(link.column.name, names) not in generated]
        for link in links if kept else ():
            if link not in kept:
                self._log(f'The source\'s "{link.field.name}" is left out, as {self._table.written} computes it.')
        return kept or links

    def _clear(self) -> int:
        """Delete, once, what the load is to delete. Returns how many rows that was."""
        if self._deleted is None:
            condition = self._condition()
            if condition and self._table.cascades_beyond(condition):
                raise InputError(Message("sync.pre_clean_cascades", table=self._table.written))
            self._deleted = self._table.delete(condition) if self._replaces_all or condition else 0
        return self._deleted

    def _condition(self) -> str | None:
        if not self._plan.pre_clean:
            return None
        from dawnline.connectors.transfer.statements import only_statement

        return only_statement(self._plan.pre_clean, self._table.connector.dialect)

    def _copy(
        self, cleaner: RowCleaner, into: str, links: Sequence[ColumnMapping], before: Callable[[], object]
    ) -> int:
        """Returns the number of rows that went in."""
        table, copied = self._table, 0

        def encode(batch: RowBatch) -> Any:
            lines = [batch.lines.cast(pa.string())] if links[-1] is _LINE else []
            return table.encode(links, batch._replace(columns=batch.columns + lines))

        encoded = ((batch, encode(batch) if len(batch.lines) else None) for batch in cleaner.batches())
        with closing(_read_ahead(encoded)) as batches:
            for batch, rows in batches:
                if len(batch.lines) and (reasons := table.vet(cleaner.links, batch)):
                    batch = cleaner.without(batch, reasons)
                    rows = encode(batch)
                if count(batch, self._tally):
                    before()
                    copied += self._insert(into, links, rows, batch, cleaner)
        return copied

    def _insert(
        self, into: str, links: Sequence[ColumnMapping], rows: Any, batch: RowBatch, cleaner: RowCleaner
    ) -> int:
        def insert(start: int, end: int) -> int:
            self._table.insert(into, links, rows.slice(start, end - start))
            return end - start

        def reject(position: int, reason: str) -> None:
            row = shown(
                [link.column.name for link in cleaner.links], (each[position].as_py() for each in batch.columns)
            )
            self._tally.reject([DirtyRow(batch.lines[position].as_py(), reason, row)])

        return self._sift(0, len(batch.lines), insert, reject)

    def _through_staging(self, cleaner: RowCleaner, refers_to_itself: bool) -> None:
        table, links, key = self._table, cleaner.links, list(cleaner.key)
        table.start_staging(links, key)
        staged = self._copy(cleaner, table.staging, [*links, _LINE], before=lambda: None)
        self._tally.check()
        self._repeated = repeated = table.settle_staging(key)
        if repeated:
            self._log(f"Rows left out because a later one has the same key: {repeated:,}.")
        if staged:
            self._clear()
            refused_before = self._tally.dirty
            self._written = self._merge(links, key, refers_to_itself)
            if known := staged - repeated - self._written - (self._tally.dirty - refused_before):
                self._log(f"Rows left out because {table.written} has their key already: {known:,}.")
        table.end_staging()

    def _merge(self, links: Sequence[ColumnMapping], key: Sequence[str], refers_to_itself: bool) -> int:
        table = self._table
        matching = () if self._replaces_all else key
        updates = bool(matching) and self._plan.mode != "append"
        others = [link for link in links if link.column.name not in key]
        if matching:
            table.start_matching(key)
        ((first, last),) = table.rows(f"SELECT min({LINE}), max({LINE}) FROM {table.staging}")

        def merge(start: int, end: int) -> int:
            among = f"s.{LINE} >= {start} AND s.{LINE} < {end}"
            found: int = table.rows(f"SELECT count(*) FROM {table.staging} s WHERE {among}")[0][0]
            if updates and others:
                table.update_matched(others, key, among)
            added = table.insert_unmatched(links, matching, among)
            return found if updates else added

        def reject(line: int, reason: str) -> None:
            (row,) = table.rows(f"SELECT {table.names(links)} FROM {table.staging} WHERE {LINE} = {line}")
            self._tally.reject([DirtyRow(line, reason, shown([link.column.name for link in links], row))])

        if not refers_to_itself:
            return self._sift(first, last + 1, merge, reject, before_halving=table.index_lines)
        refused: dict[int, str] = {}
        written = self._sift(first, last + 1, merge, refused.__setitem__, before_halving=table.index_lines)
        written += self._retry(refused, merge)
        for line in sorted(refused):
            reject(line, refused[line])
        return written

    def _retry(self, refused: dict[int, str], write: Callable[[int, int], int]) -> int:
        """A row may only have come before its parent. Those that go in after all are taken out of `refused`."""
        written = 0
        while lines := list(reversed(refused)):
            refused.clear()
            written += sum(self._sift(line, line + 1, write, refused.__setitem__) for line in lines)
            if len(refused) == len(lines):
                break
        return written

    def _sift(
        self,
        start: int,
        end: int,
        write: Callable[[int, int], int],
        reject: Callable[[int, str], None],
        before_halving: Callable[[], None] = lambda: None,
    ) -> int:
        """Write a range of rows. If the database refuses it, halve it until the rows that are to blame stand alone."""
        if self._table.stop.is_set():
            raise StoppedError
        try:
            with self._table.attempt():
                return write(start, end)
        except RowRefusedError as refusal:
            reason = str(refusal)
        if end - start == 1:
            reject(start, reason)
            return 0
        before_halving()
        middle = (start + end) // 2
        return self._sift(start, middle, write, reject) + self._sift(middle, end, write, reject)


def _read_ahead(items: Iterator[tuple[RowBatch, Any]]) -> Generator[tuple[RowBatch, Any], None, None]:
    """The next batches are read and converted while the database deletes, or takes this one."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(_BATCHES_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
