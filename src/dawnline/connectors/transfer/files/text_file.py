"""Reads text files in a given encoding, and explains decoding errors."""

import codecs
import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dawnline.errors import InputError
from dawnline.messages import Message

_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "ascii": "utf-8"}
"""A file that is declared in one of these encodings often uses the larger encoding that extends it."""


class TextFile:
    """Gives lines as text, and blocks of lines as UTF-8. Line endings are not changed."""

    def __init__(self, path: Path, encoding: str) -> None:
        # Latin-1 passes UTF-8 bytes through. Decoding and encoding them would take a quarter of a load's time.
        self._is_utf8 = encoding in ("utf-8", "utf-8-sig")
        self._file = path.open(encoding="latin-1" if self._is_utf8 else encoding, newline="")
        if self._is_utf8 and self._file.read(3).encode("latin-1") != codecs.BOM_UTF8:
            self._file.seek(0)

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline():
            yield line.encode("latin-1").decode() if self._is_utf8 else line

    def block(self, size: int) -> bytes:
        """Returns about `size` bytes of whole lines. They may be invalid UTF-8, which the caller's parser detects."""
        return (self._file.read(size) + self._file.readline()).encode("latin-1" if self._is_utf8 else "utf-8")

    def close(self) -> None:
        self._file.close()


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextFile]:
    name = codecs.lookup(encoding or "utf-8").name
    try:
        with closing(TextFile(path, name)) as file:
            if "\0" in next(iter(file), ""):
                raise InputError(Message("files.starts_with_nul"))
        with closing(TextFile(path, name)) as file:
            yield file
    except UnicodeError:
        problem = _first_bad_bytes(path, name)
        if encoding is None:
            raise InputError(Message("files.not_utf8", problem=problem)) from None
        hint = Message("files.larger_encoding", encoding=_SUPERSETS[name]) if name in _SUPERSETS else ""
        raise InputError(Message("files.wrong_encoding", problem=problem, encoding=name) + hint) from None


def _first_bad_bytes(path: Path, encoding: str) -> str:
    """Describes the first invalid bytes. Text is decoded in blocks, so the original error has no line number."""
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
                    return Message("files.no_byte_order_mark")
                line += lines.decode("", final=True).count("\n")
                found = " ".join(f"0x{byte:02X}" for byte in error.object[error.start : error.end])
                code = "files.bad_bytes" if error.end - error.start > 1 else "files.bad_byte"
                return Message(code, line=line, found=found)
            line += lines.decode(text).count("\n")
    return Message("files.undecodable")
