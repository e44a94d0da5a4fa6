"""Loads a table in one transaction.

Rows are inserted directly, unless they have a key or may refer to each other. Such rows go to a staging table first,
where the last row of each key is kept.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import pyarrow as pa

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.batches import ColumnMapping, DirtyRow, RowBatch, SourceColumn
from dawnline.connectors.transfer.column_mapping import check_letter_case, in_lower_case, key_of, map_to_columns
from dawnline.connectors.transfer.context import RowCleaner, TransferContext, shown
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.table_writer import LINE, RowRefusedError, TableWriter
from dawnline.connectors.transfer.types import ColumnType, TargetColumn
from dawnline.errors import InputError
from dawnline.messages import Message

_BATCHES_AHEAD = 8
_LINE = ColumnMapping(-1, SourceColumn(LINE), TargetColumn(LINE, ColumnType("integer", 64, native="BIGINT")))

_Write = Callable[[int, int], int]
"""Writes the rows in the range from the first index to the second, and returns how many were written."""
_Reject = Callable[[int, str], None]


class TableLoader:
    def __init__(self, context: TransferContext, table: TableWriter) -> None:
        """The caller has already begun the table's transaction."""
        self._context = context
        self._plan = context.plan
        self._counter = context.counter
        self._table = table
        self._log = context.stage.log
        self._replaces_all = self._plan.mode == "replace" and not self._plan.pre_clean
        self._deleted: int | None = None
        self._written = self._repeated = 0

    def run(self) -> None:
        table, mappings = self._table, self._context.propose_mappings()
        columns = table.columns()
        if columns is None:
            if not self._should_create(mappings):
                return
            columns = self._create(self._context.typed(mappings))
        elif (self._replaces_all or self._plan.pre_clean) and (cascading_tables := table.cascading_tables()):
            raise InputError(Message("sync.delete_cascades", table=table.written, other=cascading_tables[0]))
        mappings = self._without_generated(mappings, columns)
        mappings = map_to_columns(mappings, columns, table.written, self._plan) if mappings else []
        cleaner = RowCleaner(self._context, mappings)
        refers_to_itself = bool(mappings and table.self_references())
        if cleaner.key or refers_to_itself or table.needs_staging(cleaner.mappings):
            self._through_staging(cleaner, refers_to_itself)
        else:
            self._written = self._copy(cleaner, table.sql, cleaner.mappings, before=self._clear)
        self._counter.check()
        has_no_rows = self._counter.read == self._counter.dirty + self._repeated
        if has_no_rows and (self._plan.mode == "replace" or self._clear()):
            self._context.refuse_emptying(table.written)
            self._clear()
        self._context.before_commit(self._written)
        with table.committing():
            table.commit()
        self._counter.written = self._written
        if self._deleted:
            self._log(f"Rows deleted from {table.written} first: {self._deleted:,}.")

    def _should_create(self, mappings: Sequence[ColumnMapping]) -> bool:
        has_rows = mappings and any(len(batch.lines) or batch.rejects for batch in self._context.source.batches())
        if has_rows or (mappings and self._plan.allow_empty):
            return True
        for batch in self._context.source.batches():
            self._counter.count(batch)
        self._counter.check()
        if self._plan.mode == "replace":
            self._context.refuse_emptying(self._table.written)
        if mappings and not any(mapping.field.guesses for mapping in mappings):
            return True
        self._log(f"{self._table.written} is not created yet, as the source has no rows to tell its types from.")
        return False

    def _create(self, mappings: Sequence[ColumnMapping]) -> list[TargetColumn]:
        if not self._table.connector.lowercases_names:
            check_letter_case(mappings)
        elif self._context.source.is_typed_by_hand:
            mappings = in_lower_case(mappings, self._plan)
        self._table.create([mapping.column for mapping in mappings], key_of(mappings, self._plan))
        columns = self._table.columns() or []
        self._log(f"Creating {self._table.written} with {', '.join(f'{each.name} {each.type}' for each in columns)}.")
        return columns

    def _without_generated(self, mappings: list[ColumnMapping], columns: Sequence[TargetColumn]) -> list[ColumnMapping]:
        generated = self._table.generated
        names = [*(column.name for column in columns), *generated]
        kept = [mapping for mapping in mappings if find_name(mapping.column.name, names) not in generated]
        for mapping in mappings if kept else ():
            if mapping not in kept:
                self._log(f'The source\'s "{mapping.field.name}" is left out, as {self._table.written} computes it.')
        return kept or mappings

    def _clear(self) -> int:
        """Deletes the rows that the load replaces, on the first call only. Returns their number."""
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
        self, cleaner: RowCleaner, into: str, mappings: Sequence[ColumnMapping], before: Callable[[], object]
    ) -> int:
        """Returns the number of rows inserted."""
        table, copied = self._table, 0

        def encode(batch: RowBatch) -> Any:
            lines = [batch.lines.cast(pa.string())] if mappings[-1] is _LINE else []
            return table.encode(mappings, batch._replace(columns=batch.columns + lines))

        encoded = ((batch, encode(batch) if len(batch.lines) else None) for batch in cleaner.batches())
        with closing(_read_ahead(encoded)) as batches:
            for batch, rows in batches:
                if len(batch.lines) and (reasons := table.find_unfit_rows(cleaner.mappings, batch)):
                    batch = cleaner.without(batch, reasons)
                    rows = encode(batch)
                if self._counter.count(batch):
                    before()
                    copied += self._insert(into, mappings, rows, batch, cleaner)
        return copied

    def _insert(
        self, into: str, mappings: Sequence[ColumnMapping], rows: Any, batch: RowBatch, cleaner: RowCleaner
    ) -> int:
        def insert(start: int, end: int) -> int:
            self._table.insert(into, mappings, rows.slice(start, end - start))
            return end - start

        def reject(position: int, reason: str) -> None:
            row = shown(cleaner.names, (each[position].as_py() for each in batch.columns))
            self._counter.reject([DirtyRow(batch.lines[position].as_py(), reason, row)])

        return self._bisect(0, len(batch.lines), insert, reject)

    def _through_staging(self, cleaner: RowCleaner, refers_to_itself: bool) -> None:
        table, mappings, key = self._table, cleaner.mappings, list(cleaner.key)
        table.start_staging(mappings, key)
        staged = self._copy(cleaner, table.staging, [*mappings, _LINE], before=lambda: None)
        self._counter.check()
        self._repeated = repeated = table.finish_staging(key)
        if repeated:
            self._log(f"Rows left out because a later one has the same key: {repeated:,}.")
        if staged:
            self._clear()
            refused_before = self._counter.dirty
            self._written = self._merge(mappings, key, refers_to_itself)
            if known := staged - repeated - self._written - (self._counter.dirty - refused_before):
                self._log(f"Rows left out because {table.written} has their key already: {known:,}.")
        table.end_staging()

    def _merge(self, mappings: Sequence[ColumnMapping], key: Sequence[str], refers_to_itself: bool) -> int:
        table = self._table
        matching = () if self._replaces_all else key
        updates = bool(matching) and self._plan.mode != "append"
        others = [mapping for mapping in mappings if mapping.column.name not in key]
        if matching:
            table.start_matching(key)
        ((first, last),) = table.rows(f"SELECT min({LINE}), max({LINE}) FROM {table.staging}")

        def merge(start: int, end: int) -> int:
            condition = f"s.{LINE} >= {start} AND s.{LINE} < {end}"
            found: int = table.rows(f"SELECT count(*) FROM {table.staging} s WHERE {condition}")[0][0]
            if updates and others:
                table.update_matched(others, key, condition)
            added = table.insert_unmatched(mappings, matching, condition)
            return found if updates else added

        def reject(line: int, reason: str) -> None:
            (row,) = table.rows(f"SELECT {table.names(mappings)} FROM {table.staging} WHERE {LINE} = {line}")
            self._counter.reject([DirtyRow(line, reason, shown([mapping.column.name for mapping in mappings], row))])

        if not refers_to_itself:
            return self._bisect(first, last + 1, merge, reject, is_staged=True)
        refused: dict[int, str] = {}
        written = self._bisect(first, last + 1, merge, refused.__setitem__, is_staged=True)
        written += self._retry(refused, merge)
        for line in sorted(refused):
            reject(line, refused[line])
        return written

    def _retry(self, refused: dict[int, str], write: _Write) -> int:
        """Retries refused rows, whose parent row may have come later. Removes the written rows from `refused`."""
        written = 0
        while lines := list(reversed(refused)):
            refused.clear()
            written += sum(self._bisect(line, line + 1, write, refused.__setitem__) for line in lines)
            if len(refused) == len(lines):
                break
        return written

    def _bisect(self, start: int, end: int, write: _Write, reject: _Reject, *, is_staged: bool = False) -> int:
        """Writes a range of rows. If the database refuses it, halves the range until the bad rows are found."""
        if self._table.stop.is_set():
            raise StoppedError
        try:
            with self._table.savepoint():
                return write(start, end)
        except RowRefusedError as refusal:
            reason = str(refusal)
        if end - start == 1:
            reject(start, reason)
            return 0
        if is_staged:
            self._table.index_lines()
        middle = (start + end) // 2
        return self._bisect(start, middle, write, reject) + self._bisect(middle, end, write, reject)


def _read_ahead(items: Iterator[tuple[RowBatch, Any]]) -> Generator[tuple[RowBatch, Any], None, None]:
    """Reads and converts the next batches while the database deletes rows or loads the current batch."""
    pool = ThreadPoolExecutor(1)
    try:
        pending = deque(pool.submit(next, items, None) for _ in range(_BATCHES_AHEAD))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
