"""The names of tables, as people write them, and of columns, as they are matched."""

import re
import unicodedata
from collections.abc import Iterable

from dawnline.errors import InputError
from dawnline.model.fields import quote
from dawnline.model.jobs import DatabaseKind

_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|(\w[\w$]*)')
_TABLE = re.compile(rf"(?:{_PART.pattern})(?:\.(?:{_PART.pattern})){{0,2}}")


def table_parts(written: str, kind: DatabaseKind | None = None) -> tuple[str, ...]:
    """The names in `schema.table`, as a database of that kind would read them in SQL."""
    if not _TABLE.fullmatch(written.strip()):
        raise InputError(
            f"{quote(written)} does not name a table; write name or schema.name, with double quotes round a part "
            'that holds more than letters, digits and "_"'
        )
    return tuple(
        double.replace('""', '"') or back.replace("``", "`") or (_ascii_lower(bare) if kind == "postgres" else bare)
        for double, back, bare in _PART.findall(written)
    )


def quoted(name: str, kind: DatabaseKind) -> str:
    # SQLite takes an unknown name in double quotes for a string.
    mark = "`" if kind in ("mysql", "hive", "sqlite") else '"'
    return mark + name.replace(mark, mark * 2) + mark


def table_sql(parts: Iterable[str], kind: DatabaseKind) -> str:
    return ".".join(quoted(part, kind) for part in parts)


def find_name(name: str, names: Iterable[str]) -> str | None:
    """The one that is spelt the same, or else the only one that differs in no more than case, width and spacing."""
    known = list(names)
    if name in known:
        return name
    alike = [each for each in known if folded(each) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def folded(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def _ascii_lower(name: str) -> str:
    return name.encode().lower().decode()
