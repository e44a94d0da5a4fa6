"""Names a file that is compressed or of another format. Its reader would blame the encoding or the separator."""

import re
from pathlib import Path

from dawnline.connectors.transfer.plan import Format
from dawnline.errors import InputError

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
_FORMATS: list[tuple[bytes, Format | None, str]] = [
    (rb"PAR1[\x00-\x08\x15]", "parquet", 'a Parquet file; add "format: parquet"'),
    (rb"PK\x03\x04", "excel", 'a zip archive or a workbook; unzip it first, or add "format: excel"'),
    (rb"\xd0\xcf\x11\xe0", "excel", 'a workbook; add "format: excel"'),
    (rb"Obj\x01", None, "an Avro file, which a sync does not read; convert it to Parquet"),
]


def check_signature(path: Path, expected: Format) -> None:
    with path.open("rb") as file:
        start = file.read(16)
    for name, signature in _COMPRESSIONS.items():
        if re.match(signature, start):
            raise InputError(f"it is compressed with {name}; decompress it in a shell task before this one")
    for signature, found, problem in _FORMATS:
        if found != expected and re.match(signature, start):
            raise InputError(f"it is {problem}")
