"""Recognizes a file that is compressed or has another format. Its reader would blame the encoding or separator."""

import re
from pathlib import Path

from dawnline.connectors.transfer.plan import Format
from dawnline.errors import InputError
from dawnline.messages import Message

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "snappy": rb"\xff\x06\x00\x00sNaPpY",
    "7-Zip": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
}
_FORMATS: dict[str, tuple[bytes, Format | None]] = {
    "parquet": (rb"PAR1[\x00-\x08\x15]", "parquet"),
    "zip": (rb"PK\x03\x04", "excel"),
    "workbook": (rb"\xd0\xcf\x11\xe0", "excel"),
    "avro": (rb"Obj\x01", None),
}


def check_signature(path: Path, expected: Format) -> None:
    with path.open("rb") as file:
        start = file.read(16)
    for name, signature in _COMPRESSIONS.items():
        if re.match(signature, start):
            raise InputError(Message("files.compressed", compression=name))
    for name, (signature, found) in _FORMATS.items():
        if found != expected and re.match(signature, start):
            raise InputError(Message(f"files.looks_like_{name}"))
