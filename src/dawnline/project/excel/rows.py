"""A row of one of the six sheets, whose cells know their places."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from dawnline.errors import InputError, did_you_mean
from dawnline.model.diagnostics import CellLocation
from dawnline.model.fields import quote
from dawnline.project.excel.cells import trimmed
from dawnline.project.excel.diagnostics import CellError
from dawnline.project.excel.layout import Choices, Record, Records, Sheet


@dataclass(frozen=True, slots=True)
class Heading:
    sheet: Sheet
    name: str
    """As the workbook has it."""
    columns: Mapping[str, tuple[str, str]]
    """The letters and the header of each column that is there, by key."""


@dataclass(frozen=True, slots=True)
class SheetRow:
    heading: Heading
    number: int
    texts: Record

    def __getitem__(self, column: str) -> str:
        return trimmed(self.texts.get(column, ""))

    def place(self, column: str) -> CellLocation:
        """For a column that the sheet lacks, that of the row's workflow."""
        columns = self.heading.columns
        return CellLocation(self.heading.name, self.number, *columns.get(column) or columns["workflow"])

    def error(self, column: str, message: str) -> CellError:
        return CellError(self.place(column), message)

    def required(self, column: str) -> str:
        if text := self[column]:
            return text
        if column in self.heading.columns:
            raise self.error(column, "the cell is empty; fill it in, or delete the row")
        known = self.heading.sheet.by_key[column]
        raise self.error(column, f'this row needs the column "{known.zh}" or "{known.en}"; add it')

    def word(self, column: str, words: Choices | None = None) -> str | None:
        """What the cell means among the column's choices, unless it is empty."""
        words = words or self.heading.sheet.by_key[column].words
        if not (words and (text := self[column])):
            return None
        if (meaning := words.meaning(text)) is None:
            hint = did_you_mean(text[:40], words.choices)
            raise self.error(column, f"{quote(text)} is not one of {', '.join(words.choices)}{hint}")
        return meaning

    @contextmanager
    def blamed(self, column: str) -> Iterator[None]:
        try:
            yield
        except CellError:
            raise
        except InputError as error:
            raise self.error(column, str(error)) from None


Rows = Mapping[Sheet, list[SheetRow]]


def as_rows(records: Records) -> Rows:
    """As they would be read from a workbook that they were written to."""

    def rows(sheet: Sheet, found: Iterable[Record]) -> list[SheetRow]:
        heading = Heading(sheet, sheet.en, dict.fromkeys(sheet.by_key, ("", "")))
        return [SheetRow(heading, number, record) for number, record in enumerate(found, 2)]

    return {sheet: rows(sheet, found) for sheet, found in records.items()}
