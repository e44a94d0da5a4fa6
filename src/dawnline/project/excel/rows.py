"""The rows of a sheet: the text of their cells, and problems and notes that point at a cell."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.diagnostics import CellLocation, Diagnostic
from dawnline.model.fields import quote
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.excel.layout import Choices, Record, Sheet
from dawnline.project.problems import ProjectError
from dawnline.project.yaml.patch import Plain, read_plain

CELL_CHARACTERS = 32_767

_EXACT_NUMBERS = 1e15
_INVISIBLE = "\u200b\ufeff"
_UNFIT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
"""Characters that spreadsheets do not show or keep, and that YAML needs escaped."""
MOST_REMARKS = 1000


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        if abs(value) >= _EXACT_NUMBERS:
            raise InputError(Message("excel.long_number"))
        return f"{value:.15g}"
    if isinstance(value, datetime | time):
        return str(value.replace(microsecond=0)).removesuffix(":00")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    return str(value)


def trimmed(text: str, *, is_script: bool = False) -> str:
    """Strips a single line. A text of several lines is kept, except for Windows line ends."""
    text = text.replace("\r\n", "\n")
    bare = text.strip().strip(_INVISIBLE).strip()
    return text if bare and "\n" in (text if is_script else bare) else bare


def fits(text: str, *, is_script: bool = False) -> bool:
    """Whether the text is read back unchanged from a cell."""
    return bool(text) and trimmed(text, is_script=is_script) == text and not _UNFIT.search(text)


def to_yaml(value: Plain, indent: int | None = None) -> str:
    """Writes the JSON subset of YAML, which a cell can hold for any value."""
    return _UNFIT.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False, indent=indent))


def from_yaml(text: str) -> Plain:
    try:
        document = read_plain(SourceFile("", "value:\n " + text.replace("\n", "\n ")))
    except ProjectError as error:
        raise InputError(error.problems[0].message) from None
    return document["value"] if isinstance(document, dict) else None


@dataclass
class Remarks:
    problems: list[Diagnostic] = field(default_factory=list)
    """Any one of these stops the import."""
    notes: list[Diagnostic] = field(default_factory=list)

    def refuse(self, place: CellLocation, message: str) -> None:
        self.problems.append(Diagnostic.at_cell(place, message))

    def note(self, place: CellLocation, message: str) -> None:
        self.notes.append(Diagnostic.at_cell(place, message, "note"))


class CellError(InputError):
    """Stops the reading of one row."""

    def __init__(self, place: CellLocation, message: str) -> None:
        super().__init__(message)
        self.place = place


def in_order(remarks: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Removes duplicates, sorts by sheet and row, and cuts a long list short."""
    unique = list(dict.fromkeys(remarks))
    sheets = {sheet: index for index, sheet in enumerate(dict.fromkeys(each.cell.sheet for each in unique))}
    unique.sort(key=lambda each: (sheets[each.cell.sheet], each.cell.row or 0))
    if len(unique) <= MOST_REMARKS:
        return unique
    more = Message("errors.and_more", count=len(unique) - MOST_REMARKS)
    return [*unique[:MOST_REMARKS], Diagnostic.at_cell(CellLocation(), more)]


@dataclass(frozen=True, slots=True)
class SheetRow:
    sheet: Sheet
    sheet_name: str
    """The sheet's name, as the workbook spells it."""
    columns: Mapping[str, tuple[str, str]]
    """The letters and the header of each column that the sheet has, by key."""
    number: int
    texts: Record

    def __getitem__(self, column: str) -> str:
        return trimmed(self.texts.get(column, ""))

    def place(self, column: str) -> CellLocation:
        """For a column that the sheet lacks, returns the cell of the row's workflow."""
        return CellLocation(self.sheet_name, self.number, *self.columns.get(column) or self.columns["workflow"])

    def error(self, column: str, message: str) -> CellError:
        return CellError(self.place(column), message)

    def required(self, column: str) -> str:
        if text := self[column]:
            return text
        if column in self.columns:
            raise self.error(column, Message("excel.empty_cell"))
        known = self.sheet.by_key[column]
        raise self.error(column, Message("excel.needs_column", zh=known.zh, en=known.en))

    def word(self, column: str, words: Choices | None = None) -> str | None:
        """Returns the choice that the cell names, or None if it is empty."""
        words = words or self.sheet.by_key[column].words
        if not (words and (text := self[column])):
            return None
        if (meaning := words.meaning(text)) is None:
            hint = did_you_mean(text[:40], words.choices)
            raise self.error(column, Message("excel.not_a_choice", text=quote(text), choices=words.choices) + hint)
        return meaning

    @contextmanager
    def errors_at(self, column: str) -> Iterator[None]:
        try:
            yield
        except CellError:
            raise
        except InputError as error:
            raise self.error(column, str(error)) from None


Rows = Mapping[Sheet, list[SheetRow]]
