"""The layout that CSV files and sheets share: a header near the top, a footer, and empty rows and columns."""

import heapq
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce

import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import ANY_KIND, Array, DirtyRow, RowBatch, SourceColumn, mask_without
from dawnline.connectors.transfer.files.headers import VALUE, Cells, FileRow, find_header, usual_width
from dawnline.connectors.transfer.plan import ReadOptions
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote

SAMPLE_ROWS = 200
_LAST_ROWS = 10
"""A total is searched for in this many last rows, because notes and signatures may follow it."""

_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|合 *计|总 *计|汇总)[:：]?", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,12}")


class CellGrid:
    def __init__(
        self, sample: list[FileRow], options: ReadOptions, unit: str, log: Callable[[str], None], known: Collection[str]
    ) -> None:
        rows = [row for row in sample if row.filled]
        header = find_header(rows, options, unit, known)
        self.header_line = header.line if header else 0
        """The line on which the header starts, or 0 if there is no header."""
        if titles := [row for row in rows if row.line < self.header_line]:
            log(f"The header is {unit} {self.header_line}. Passed over: {quote(' '.join(titles[0].filled))}.")
        self._header = header.cells if header else ()
        written = options.columns or self._header
        if options.columns and header and len(header.filled) != len(written):
            raise InputError(Message("files.columns_differ_from_header", given=len(written), found=len(header.filled)))
        below = [row for row in rows if row.line > self.header_line]
        self._names = _names(written, below)
        self._units = below[0] if header and _is_units(below) else None
        self._footer = options.footer
        self._unit = unit
        self.width = len(self._names)
        self.positions = [position for position, name in enumerate(self._names) if name]
        """The positions of the columns that have a name."""
        self.min_width = max((position for position, name in enumerate(self._names, 1) if name), default=0)

    @property
    def fields(self) -> list[SourceColumn]:
        return [SourceColumn(name, guesses=ANY_KIND, line=self.header_line) for name in self._names if name]

    def rows(self, batches: Iterable[RowBatch]) -> Iterator[RowBatch]:
        """Removes repeated headers, the footer, and the columns that have no name."""
        pending: deque[RowBatch] = deque()
        for batch in map(self._clean, batches):
            pending.append(batch)
            # Hold back the last rows, which may turn out to be the footer.
            while sum(map(_count, pending)) - _count(pending[0]) >= (self._footer or _LAST_ROWS):
                yield pending.popleft()
        if self._footer is None and self.width > 1:
            self._refuse_total(pending)
        lines = [line for batch in pending for line in batch.lines[-(self._footer or 1) :].to_pylist()]
        lines += (each.line for batch in pending for each in batch.rejects)
        footer = heapq.nlargest(self._footer or 0, lines)
        for batch in pending:
            if footer:
                batch = batch.keeping(pc.less(batch.lines, footer[-1]))
                batch = batch._replace(rejects=[each for each in batch.rejects if each.line < footer[-1]])
            yield batch

    def _refuse_total(self, batches: Iterable[RowBatch]) -> None:
        last: list[FileRow] = []
        for batch in batches:
            lines, *columns = (each[-_LAST_ROWS:].to_pylist() for each in (batch.lines, *batch.columns))
            last += [FileRow(line, cells) for line, *cells in zip(lines, *columns, strict=True)]
            last += [FileRow(each.line, ()) for each in batch.rejects]
        for count, row in enumerate(heapq.nlargest(_LAST_ROWS, last, key=lambda row: row.line), 1):
            label, *sums = row.filled or [""]
            if _TOTAL.fullmatch(label) and all(any(map(str.isdigit, cell)) for cell in sums):
                code = "files.total_row" if count == 1 else "files.total_row_above_notes"
                raise InputError(Message(code, unit=self._unit, line=row.line, count=count))

    def _clean(self, batch: RowBatch) -> RowBatch:
        count = len(batch.lines)
        if self.width > 1:
            batch = self._without_rows_of(batch, self._header)
        passed_over = batch.passed_over + count - len(batch.lines)
        rejects = list(batch.rejects)
        if self._units and (is_units := pc.equal(batch.lines, self._units.line)).true_count:
            rejects.append(DirtyRow(self._units.line, Message("files.units_row"), " ".join(self._units.filled)))
            batch = batch.keeping(pc.invert(is_units))
        for position in (position for position, name in enumerate(self._names) if not name):
            lengths = pc.utf8_length(pc.utf8_trim_whitespace(batch.columns[position]))
            with_value = pc.indices_nonzero(lengths).to_pylist()
            for at in with_value:
                row = ", ".join(column[at].as_py() or "" for column in batch.columns)
                reason = Message("files.unnamed_column", number=position + 1)
                rejects.append(DirtyRow(batch.lines[at].as_py(), reason, row))
            if with_value:
                batch = batch.keeping(mask_without(with_value, len(batch.lines)))
        named = [column for column, name in zip(batch.columns, self._names, strict=True) if name]
        return RowBatch(named, batch.lines, rejects, passed_over)

    def _without_rows_of(self, batch: RowBatch, cells: Cells) -> RowBatch:
        tests: list[Array] = []
        for column, cell in zip(batch.columns, cells, strict=False):
            test = pc.is_null(column) if cell is None else pc.equal(column, cell).fill_null(False)
            if not tests:  # In concatenated files, each repeated header starts with a byte order mark.
                for marked in (f"\ufeff{cell or ''}", f'\ufeff"{cell or ""}"'):
                    test = pc.or_(test, pc.equal(column, marked).fill_null(False))
            tests.append(test)
            if not tests[-1].true_count:
                return batch
        return batch.keeping(pc.invert(reduce(pc.and_, tests))) if tests else batch


def blank_rows(batch: RowBatch) -> list[int]:
    """Returns the positions of the rows that are empty or hold only spaces."""
    blank: Array = True
    for column in batch.columns:
        blank = pc.and_(blank, pc.or_(pc.utf8_is_space(column), pc.equal(column, "")).fill_null(True))
        if not blank.true_count:
            return []
    return list(pc.indices_nonzero(blank).to_pylist())


def _count(batch: RowBatch) -> int:
    return len(batch.lines) + len(batch.rejects)


def _is_units(rows: Sequence[FileRow]) -> bool:
    """Whether the first row holds units: it has a word above some numeric columns, and nothing else."""
    if len(rows) < 3:
        return False
    first, *others = rows
    positions = [position for position, cell in enumerate(first.cells) if cell]
    below = (cell for row in others for position, cell in enumerate(row.cells) if cell and position in positions)
    is_sparse = len(positions) < min(len(row.filled) for row in others)
    return is_sparse and all(map(_UNIT.fullmatch, first.filled)) and all(map(VALUE.fullmatch, below))


def _names(written: Cells, rows: Sequence[FileRow]) -> list[str | None]:
    """Returns the column names, with None for a column that has neither a name nor values."""
    names = [" ".join((cell or "").lstrip("\ufeff").split()) or None for cell in written]
    if rows and all(len(row.cells) > len(names) and not any(row.cells[len(names) :]) for row in rows):
        names += [None] * (usual_width(rows) - len(names))
    used = {position for row in rows for position, cell in enumerate(row.cells) if cell and not cell.isspace()}
    return [name or (f"column_{position + 1}" if position in used else None) for position, name in enumerate(names)]
