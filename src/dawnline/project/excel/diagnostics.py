"""What is wrong with a workbook, or worth knowing of it, by sheet, row and column."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dawnline.errors import InputError
from dawnline.model.diagnostics import CellLocation, Diagnostic

MOST_REMARKS = 1000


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
    """It ends the reading of one row."""

    def __init__(self, place: CellLocation, message: str) -> None:
        super().__init__(message)
        self.place = place


def in_order(remarks: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Each once, by sheet and row, and no more than somebody would read."""
    unique = list(dict.fromkeys(remarks))
    sheets = {sheet: index for index, sheet in enumerate(dict.fromkeys(each.cell.sheet for each in unique))}
    unique.sort(key=lambda each: (sheets[each.cell.sheet], each.cell.row or 0))
    if len(unique) <= MOST_REMARKS:
        return unique
    return [*unique[:MOST_REMARKS], Diagnostic.at_cell(CellLocation(), f"and {len(unique) - MOST_REMARKS:,} more")]
