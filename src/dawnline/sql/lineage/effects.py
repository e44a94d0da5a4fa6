"""What a task does to tables. All of it is plain data, so that a receipt can keep it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dawnline.messages import Message
from dawnline.model.fields import Keys

FILES = ""
"""In the place of a connection, for a file that a sync reads or writes."""

How = Literal["append", "merge", "replace", "overwrite", "delete", "empty"]
"""`append` adds rows, and would add them again. `merge` goes by what is there. `replace` puts rows in the place of
some, and `overwrite` of all. `delete` only takes some rows away, and `empty` all."""

_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|((?:\$\{[^}]*\}|\$\[[^]]*\]|\[DYNAMIC_PARAMS\.\w+\]|[^."`])+)')


class TableRef(NamedTuple):
    connection: str
    name: str
    """As `table_name` spells it."""

    def __str__(self) -> str:
        return Message("plans.the_file" if self.connection == FILES else "plans.the_table", name=self.name)


class Write(NamedTuple):
    table: TableRef
    how: How

    @property
    def fills(self) -> bool:
        return self.how not in ("delete", "empty")


class TableEffect(NamedTuple):
    """That of one statement, or of one load."""

    reads: Sequence[TableRef] = ()
    writes: Sequence[Write] = ()
    keys: Keys = ()
    """The way to it in its task."""
    offset: int | None = None
    """In the text there."""
    is_dated: bool = False
    """Its task's result depends on the business date."""
    is_unknown: bool = False
    """It could not be parsed."""
    is_total: bool = False
    """It reduces all that it reads to one row, as `count(*)` does."""


def table_name(parts: Sequence[str], default_schema: str) -> str:
    """One spelling for a table: in lower case, without its catalog, and without its schema if that is the default."""
    *schema, name = (part if "$" in part else part.lower() for part in parts[-2:])
    return name if schema in ([], [default_schema.lower()]) else f"{schema[0]}.{name}"


def name_parts(written: str) -> list[str]:
    """Those of a name as it is spelt in SQL. A dot in a placeholder does not divide it."""
    parts = ["".join(groups).replace('""', '"').strip() for groups in _PART.findall(written)]
    return [part for part in parts if part] or [written]
