"""Parses and quotes table names, and matches column names."""

import re
import unicodedata
from collections.abc import Iterable

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.sql.tokens.quoting import identifier

_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|(\w[\w$]*)')
_TABLE = re.compile(rf"(?:{_PART.pattern})(?:\.(?:{_PART.pattern})){{0,2}}")


def table_parts(written: str, *, lowercase: bool = False) -> tuple[str, ...]:
    """Splits `schema.table` into its names. `lowercase` applies to the names without quotes."""
    if not _TABLE.fullmatch(written.strip()):
        raise InputError(Message("sync.bad_table_name", name=quote(written)))
    return tuple(
        double.replace('""', '"') or back.replace("``", "`") or (ascii_lower(bare) if lowercase else bare)
        for double, back, bare in _PART.findall(written)
    )


def table_sql(parts: Iterable[str], mark: str = '"') -> str:
    return ".".join(identifier(part, mark) for part in parts)


def find_name(name: str, names: Iterable[str]) -> str | None:
    """Finds the exact name, or else the only name that differs just in letter case, width or spacing."""
    known = list(names)
    if name in known:
        return name
    alike = [each for each in known if folded(each) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def folded(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def ascii_lower(name: str) -> str:
    return name.encode().lower().decode()
