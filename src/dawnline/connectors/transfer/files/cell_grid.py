"""What CSV files and sheets share: a header somewhere near the top, and rows and columns that hold nothing."""

import heapq
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain

import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import ANY_KIND, Array, DirtyRow, RowBatch, SourceColumn, mask_without
from dawnline.connectors.transfer.files.header_scoring import VALUE
from dawnline.connectors.transfer.files.headers import Cells, FileRow, find_header, usual_width
from dawnline.connectors.transfer.plan import ReadOptions
from dawnline.errors import InputError
from dawnline.model.fields import quote

SAMPLE_ROWS = 200
_LAST_ROWS = 10
"""A total is looked for among these, since notes and signatures may follow it."""

_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|合 *计|总 *计|汇总)[:：]?", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,12}")


class CellGrid:
    def __init__(
        self,
        sample: Sequence[FileRow],
        reading: ReadOptions,
        unit: str,
        log: Callable[[str], None],
        expected: Collection[str],
    ) -> None:
        rows = [row for row in sample if row.filled]
        header = find_header(rows, reading, unit, expected)
        self.header_line = header.line if header else 0
        """The rows begin after the one that begins here."""
        if titles := [row for row in rows if row.line < self.header_line]:
            log(f"The header is {unit} {self.header_line}. Passed over: {quote(' '.join(titles[0].filled))}.")
        self._header = header.cells if header else ()
        written = reading.columns or self._header
        if reading.columns and header and len(header.filled) != len(written):
            raise InputError(f'"columns" has {len(written)} names, but the header has {len(header.filled)}; mend it')
        below = [row for row in rows if row.line > self.header_line]
        self._names = _names(written, below)
        self._units = below[0] if header and _is_units(below) else None
        self._footer = reading.footer
        self._unit = unit
        self.width = len(self._names)
        self.places = [place for place, name in enumerate(self._names) if name]
        """Those of the fields."""
        self.least_width = max((place for place, name in enumerate(self._names, 1) if name), default=0)

    @property
    def fields(self) -> list[SourceColumn]:
        return [SourceColumn(name, guesses=ANY_KIND, line=self.header_line) for name in self._names if name]

    def rows(self, batches: Iterable[RowBatch]) -> Iterator[RowBatch]:
        """Without repeated headers, the footer, and the columns that have no name."""
        held: deque[RowBatch] = deque()
        for batch in map(self._tidy, batches):
            held.append(batch)
            # Which rows are the last is known only at the end.
            while sum(map(_count, held)) - _count(held[0]) >= (self._footer or _LAST_ROWS):
                yield held.popleft()
        if self._footer is None and self.width > 1:
            self._refuse_total(held)
        lines = (
            chain(each.lines[-(self._footer or 1) :].to_pylist(), (one.line for one in each.rejects)) for each in held
        )
        footer = heapq.nlargest(self._footer or 0, chain.from_iterable(lines))
        for batch in held:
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
                raise InputError(
                    f'its {self._unit} {row.line} looks like a total; add "footer: {count}" to "from" to leave out '
                    f'{"it and all below it" if count > 1 else "that row"}, or "footer: 0" to load it'
                )

    def _tidy(self, batch: RowBatch) -> RowBatch:
        count = len(batch.lines)
        if self.width > 1:
            batch = self._without_rows_of(batch, self._header)
        passed_over = batch.passed_over + count - len(batch.lines)
        rejects = list(batch.rejects)
        if self._units and (is_units := pc.equal(batch.lines, self._units.line)).true_count:
            rejects.append(
                DirtyRow(self._units.line, "it looks like the units of the columns", " ".join(self._units.filled))
            )
            batch = batch.keeping(pc.invert(is_units))
        for place in (place for place, name in enumerate(self._names) if not name):
            strays = pc.indices_nonzero(pc.utf8_length(pc.utf8_trim_whitespace(batch.columns[place]))).to_pylist()
            for at in strays:
                row = ", ".join(column[at].as_py() or "" for column in batch.columns)
                rejects.append(DirtyRow(batch.lines[at].as_py(), f"column {place + 1} has a value but no name", row))
            if strays:
                batch = batch.keeping(mask_without(strays, len(batch.lines)))
        named = [column for column, name in zip(batch.columns, self._names, strict=True) if name]
        return RowBatch(named, batch.lines, rejects, passed_over)

    def _without_rows_of(self, batch: RowBatch, cells: Cells) -> RowBatch:
        tests: list[Array] = []
        for column, cell in zip(batch.columns, cells, strict=False):
            test = pc.is_null(column) if cell is None else pc.equal(column, cell).fill_null(False)
            if not tests:  # Files that were joined each begin with their own byte order mark.
                for marked in (f"\ufeff{cell or ''}", f'\ufeff"{cell or ""}"'):
                    test = pc.or_(test, pc.equal(column, marked).fill_null(False))
            tests.append(test)
            if not tests[-1].true_count:
                return batch
        return batch.keeping(pc.invert(reduce(pc.and_, tests))) if tests else batch


def blank_rows(batch: RowBatch) -> list[int]:
    """The positions of those that hold only spaces, or nothing."""
    blank: Array = True
    for column in batch.columns:
        blank = pc.and_(blank, pc.or_(pc.utf8_is_space(column), pc.equal(column, "")).fill_null(True))
        if not blank.true_count:
            return []
    return list(pc.indices_nonzero(blank).to_pylist())


def _count(batch: RowBatch) -> int:
    return len(batch.lines) + len(batch.rejects)


def _is_units(rows: Sequence[FileRow]) -> bool:
    """Whether the first has a word above some columns of numbers, and nothing else."""
    if len(rows) < 3:
        return False
    first, *others = rows
    places = [place for place, cell in enumerate(first.cells) if cell]
    return (
        len(places) < min(len(row.filled) for row in others)
        and all(_UNIT.fullmatch(cell) for cell in first.filled)
        and all(
            VALUE.fullmatch(cell) for row in others for place, cell in enumerate(row.cells) if cell and place in places
        )
    )


def _names(written: Cells, rows: Sequence[FileRow]) -> list[str | None]:
    """None for a column without a name or values."""
    names = [" ".join((cell or "").lstrip("\ufeff").split()) or None for cell in written]
    if rows and all(len(row.cells) > len(names) and not any(row.cells[len(names) :]) for row in rows):
        names += [None] * (usual_width(rows) - len(names))
    used = {place for row in rows for place, cell in enumerate(row.cells) if cell and not cell.isspace()}
    return [name or (f"column_{place + 1}" if place in used else None) for place, name in enumerate(names)]
