"""What is wrong with a workbook, or worth knowing of it, by sheet, row and column."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dawnline.errors import InputError

MOST_REMARKS = 1000


@dataclass(frozen=True, slots=True)
class CellLocation:
    """As much of it as there is: a problem may be a whole sheet's, or the workbook's."""

    sheet: str | None = None
    row: int | None = None
    column: str | None = None
    """Its letters."""
    header: str | None = None

    def __str__(self) -> str:
        column = self.column and f"column {self.column}" + (f" ({self.header})" if self.header else "")
        parts = self.sheet and f"sheet {self.sheet}", self.row and f"row {self.row}", column
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True, slots=True)
class Remark:
    place: CellLocation
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place.sheet else self.message


@dataclass
class Remarks:
    problems: list[Remark] = field(default_factory=list)
    """Any one of these stops the import."""
    notes: list[Remark] = field(default_factory=list)

    def refuse(self, place: CellLocation, message: str) -> None:
        self.problems.append(Remark(place, message))

    def note(self, place: CellLocation, message: str) -> None:
        self.notes.append(Remark(place, message))


class CellError(InputError):
    """It ends the reading of one row."""

    def __init__(self, place: CellLocation, message: str) -> None:
        super().__init__(message)
        self.place = place


def in_order(remarks: Iterable[Remark]) -> list[Remark]:
    """Each once, by sheet and row, and no more than somebody would read."""
    unique = list(dict.fromkeys(remarks))
    sheets = {sheet: index for index, sheet in enumerate(dict.fromkeys(each.place.sheet for each in unique))}
    unique.sort(key=lambda each: (sheets[each.place.sheet], each.place.row or 0))
    if len(unique) <= MOST_REMARKS:
        return unique
    return [*unique[:MOST_REMARKS], Remark(CellLocation(), f"and {len(unique) - MOST_REMARKS:,} more")]
