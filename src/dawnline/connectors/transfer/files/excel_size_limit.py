"""Refuses a workbook that needs far more memory than its content explains.

calamine allocates every cell between a sheet's first and last, and aborts the process if it cannot. So a child process
with a memory limit loads the sheets first. That works for every format, whatever size the file declares.
"""

import json
import resource
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dawnline.errors import InputError
from dawnline.messages import Message

_TOO_LARGE = 3
_BASE_BYTES = 256 * 2**20
_BYTES_PER_STORED_BYTE = 32
"""The memory allowed for each stored byte. A full sheet in the most compact format needs up to about 20 bytes."""


def sheets_to_load(workbook: CalamineWorkbook, name: str | None) -> list[str]:
    if name is not None:
        return [name]
    visible = [
        each.name
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    return visible or workbook.sheet_names[:1]


def check_size(path: Path, name: str | None) -> None:
    limit = _BASE_BYTES + _BYTES_PER_STORED_BYTE * _unpacked_size(path)
    command = [sys.executable, "-P", __file__, str(limit), str(path), *([] if name is None else [name])]
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if child.returncode < 0 or child.returncode == _TOO_LARGE:
        started = child.stdout.splitlines()
        sheet = Message("files.named_sheet", name=json.loads(started[-1])) if started else Message("files.some_sheet")
        raise InputError(Message("files.sheet_too_large", sheet=sheet, limit=limit // 2**20))


def _unpacked_size(path: Path) -> int:
    try:
        with ZipFile(path) as archive:
            return sum(each.file_size for each in archive.infolist())
    except BadZipFile:  # An .xls file is not a ZIP archive.
        return path.stat().st_size


def _load_within(arguments: Sequence[str]) -> None:
    """Runs in the child. Prints each sheet's name before loading it. The parent reports other errors when it loads."""
    limit, path, *name = arguments
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_DATA, (int(limit), int(limit)))
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            for each in sheets_to_load(workbook, name[0] if name else None):
                sys.stdout.write(f"{json.dumps(each)}\n")
                sys.stdout.flush()
                workbook.get_sheet_by_name(each, load_merged_cells=False)
    except CalamineError as error:
        if "Cell limit exceeded" in str(error):  # calamine's own limit is 100 million cells, or 3 GiB.
            sys.exit(_TOO_LARGE)


if __name__ == "__main__":
    _load_within(sys.argv[1:])
