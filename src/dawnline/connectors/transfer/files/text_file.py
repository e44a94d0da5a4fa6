"""Files of text, in the encoding that they are said to have."""

import codecs
import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dawnline.errors import InputError

_LARGER = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "ascii": "utf-8"}
"""Files that are said to have one of these often have the larger encoding that extends it."""


class TextFile:
    """Gives lines as text, and blocks of lines as UTF-8, with their ends as they are."""

    def __init__(self, path: Path, encoding: str) -> None:
        # Latin-1 carries UTF-8's bytes as they are. Decoding and encoding them would take a quarter of a load's time.
        self._is_carried = encoding in ("utf-8", "utf-8-sig")
        self._file = path.open(encoding="latin-1" if self._is_carried else encoding, newline="")
        if self._is_carried and self._file.read(3).encode("latin-1") != codecs.BOM_UTF8:
            self._file.seek(0)

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline():
            yield line.encode("latin-1").decode() if self._is_carried else line

    def block(self, size: int) -> bytes:
        """Whoever parses it finds out whether it is valid."""
        return (self._file.read(size) + self._file.readline()).encode("latin-1" if self._is_carried else "utf-8")

    def close(self) -> None:
        self._file.close()


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextFile]:
    name = codecs.lookup(encoding or "utf-8").name
    try:
        with closing(TextFile(path, name)) as file:
            if "\0" in next(iter(file), ""):
                raise InputError(
                    'it begins with NUL characters, as UTF-16 text does; add "encoding: utf-16-le", or "format"'
                )
        with closing(TextFile(path, name)) as file:
            yield file
    except UnicodeError:
        problem = f"{_first_bad_bytes(path, name)}, so it is not {name} text"
        if encoding is None:
            remedy = 'add "encoding" with the one that it has, such as gb18030, utf-16 or cp1252'
            raise InputError(f"{problem}; {remedy}") from None
        example = f", such as {_LARGER[name]}" if name in _LARGER else ""
        raise InputError(f'{problem}; fix the file, or give another "encoding"{example}') from None


def _first_bad_bytes(path: Path, encoding: str) -> str:
    """Says where they are. Text is decoded in blocks, so the first error does not tell the line."""
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    lines = io.IncrementalNewlineDecoder(None, translate=True)
    with path.open("rb") as file:
        size, is_end = 2**16, False
        while not is_end:
            start, state, data = file.tell(), decoder.getstate(), file.read(size)
            is_end = not data
            try:
                text = decoder.decode(data, is_end)
            except UnicodeError as error:
                if len(data) > 1:  # Read this block again, a byte at a time.
                    file.seek(start)
                    decoder.setstate(state)
                    size = 1
                    continue
                if not isinstance(error, UnicodeDecodeError):
                    return "it has no byte order mark"
                line += lines.decode("", final=True).count("\n")
                found = " ".join(f"0x{byte:02X}" for byte in error.object[error.start : error.end])
                return f"its line {line} has the byte{'s' * (error.end - error.start > 1)} {found}"
            line += lines.decode(text).count("\n")
    return "it has bytes that cannot be decoded"
