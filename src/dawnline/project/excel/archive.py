"""Checks and measures an .xlsx file before calamine reads it.

calamine allocates as much memory as a file asks for, and ends the process if that fails. It also returns an empty cell
for a formula that was never calculated, and does not report which rows are hidden.
"""

import io
import posixpath
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote

MAX_WORKBOOK_BYTES = 16 * 2**20
MAX_UNPACKED_BYTES = 64 * 2**20
MAX_CELLS = 5_000_000
"""The limit for one sheet, from A1 to its last row and column that hold anything."""
MAX_CHARACTERS = 64 * 2**20

_MAX_PARTS = 2000
_OLD_FORMAT = b"\xd0\xcf\x11\xe0"
_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, ValueError, RuntimeError, ElementTree.ParseError)


@dataclass
class SheetFeatures:
    """The size and the special cells of one sheet. Rows and columns count from 0."""

    height: int = 0
    width: int = 0
    characters: int = 0
    hidden_rows: set[int] = field(default_factory=set)
    uncalculated: set[tuple[int, int]] = field(default_factory=set)


class Archive:
    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_WORKBOOK_BYTES:
            raise InputError(Message("excel.too_large", size=MAX_WORKBOOK_BYTES // 2**20))
        if data.startswith(_OLD_FORMAT):
            raise InputError(Message("excel.old_format"))
        try:
            self._parts = _unpack(data)
            self.sheets = self._measure_sheets()
        except InputError:
            raise
        except _DAMAGE:
            raise InputError(Message("excel.not_xlsx")) from None

    def check_size(self, sheet: str) -> None:
        features, name = self.sheets[sheet], quote(sheet)
        rows, columns = features.height, features.width
        if rows * columns > MAX_CELLS:
            raise InputError(Message("excel.too_many_cells", sheet=name, rows=rows, columns=columns, most=MAX_CELLS))
        if features.characters > MAX_CHARACTERS:
            raise InputError(Message("excel.too_much_text", sheet=name, size=MAX_CHARACTERS // 2**20))

    def repacked(self) -> io.BytesIO:
        """Returns exactly the measured parts. In the original file, a part may be longer than its ZIP entry says."""
        file = io.BytesIO()
        with ZipFile(file, "w") as archive:
            for name, content in self._parts.items():
                archive.writestr(name, content)
        file.seek(0)
        return file

    def _measure_sheets(self) -> dict[str, SheetFeatures]:
        workbook = [dict(each.attrib) for each in self._walk("xl/workbook.xml", "sheet", "calcPr")]
        # Libraries that cannot calculate formulas store 0 for each, and set this flag.
        is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook)
        links = (each.attrib for each in self._walk("xl/_rels/workbook.xml.rels", "Relationship"))
        targets = {each["Id"]: posixpath.join("/xl", each["Target"])[1:] for each in links}
        shared = next((name for name in self._parts if name.lower() == "xl/sharedstrings.xml"), None)
        lengths = [sum(map(len, each.itertext())) for each in self._walk(shared, "si")] if shared else []
        parts = {
            each["name"]: targets[value] for each in workbook for key, value in each.items() if key.endswith("}id")
        }
        features = {part: self._features(part, lengths, is_stale) for part in set(parts.values())}
        return {name: features[part] for name, part in parts.items()}

    def _features(self, part: str, lengths: list[int], is_stale: bool) -> SheetFeatures:
        found, row = SheetFeatures(), -1
        for element in self._walk(part, "row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            if element.get("hidden") in ("1", "true"):
                found.hidden_rows.add(row)
            for cell in element:
                reference = cell.get("r")
                at, column = _position(reference) if reference else (row, column + 1)
                if not len(cell):
                    continue
                found.height, found.width = max(found.height, at + 1), max(found.width, column + 1)
                contents = {child.tag.rpartition("}")[2]: child.text for child in cell}
                value, kind = contents.get("v"), cell.get("t")
                if kind == "s" and value:
                    found.characters += lengths[int(value)]
                is_blank = "v" not in contents or (not value and kind != "str")
                if "f" in contents and (is_blank or (is_stale and value == "0")):
                    found.uncalculated.add((at, column))
        return found

    def _walk(self, part: str, *tags: str) -> Iterator[ElementTree.Element]:
        if b"<!DOCTYPE" in self._parts[part]:  # Spreadsheets write no DOCTYPE, and entities can expand without limit.
            raise ElementTree.ParseError
        for _, element in ElementTree.iterparse(io.BytesIO(self._parts[part])):
            if element.tag.rpartition("}")[2] in tags:
                yield element
                element.clear()


def _unpack(data: bytes) -> dict[str, bytes]:
    with ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        if len(entries) > _MAX_PARTS or sum(each.file_size for each in entries) > MAX_UNPACKED_BYTES:
            raise InputError(Message("excel.too_large_unpacked", size=MAX_UNPACKED_BYTES // 2**20, parts=_MAX_PARTS))
        parts = {}
        for entry in entries:
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # Other methods cannot be read in pieces.
                raise BadZipFile
            with archive.open(entry) as part:
                parts[entry.filename.replace("\\", "/")] = part.read(entry.file_size + 1)
        return parts


def _position(reference: str) -> tuple[int, int]:
    if not (match := _REFERENCE.fullmatch(reference.upper())):
        raise ValueError(reference)
    column = 0
    for letter in match[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(match[2]) - 1, column - 1
