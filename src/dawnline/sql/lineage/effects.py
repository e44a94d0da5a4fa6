"""What a task does to tables. It is all plain data, so that the parse cache can store it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dawnline.messages import Message
from dawnline.model.fields import Keys

FILES = ""
"""Stands for the connection of a file that a sync reads or writes."""

How = Literal["append", "merge", "replace", "overwrite", "delete", "empty"]
"""`append` adds rows, and adds them again on a rerun. `merge` depends on the existing rows. `replace` replaces some
rows, and `overwrite` replaces all. `delete` only removes some rows, and `empty` removes all."""

_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|((?:\$\{[^}]*\}|\$\[[^]]*\]|\[DYNAMIC_PARAMS\.\w+\]|[^."`])+)')


class TableRef(NamedTuple):
    connection: str
    name: str
    """In the form that `table_name` returns."""

    def __str__(self) -> str:
        return Message("plans.the_file" if self.connection == FILES else "plans.the_table", name=self.name)


class Write(NamedTuple):
    table: TableRef
    how: How

    @property
    def fills(self) -> bool:
        return self.how not in ("delete", "empty")


class TableEffect(NamedTuple):
    """The effect of one statement, or of one load."""

    reads: Sequence[TableRef] = ()
    writes: Sequence[Write] = ()
    keys: Keys = ()
    """The YAML keys of the statement's text, within its task."""
    offset: int | None = None
    """The statement's offset in that text."""
    is_dated: bool = False
    """Its task's result depends on the business date."""
    is_unknown: bool = False
    """The statement could not be parsed."""
    is_total: bool = False
    """The statement aggregates everything that it reads to one row, as `count(*)` does."""


def table_name(parts: Sequence[str], default_schema: str) -> str:
    """Returns a table's standard name: in lower case, without its catalog, and without the default schema."""
    *schema, name = (part if "$" in part else part.lower() for part in parts[-2:])
    return name if schema in ([], [default_schema.lower()]) else f"{schema[0]}.{name}"


def name_parts(written: str) -> list[str]:
    """Splits a SQL name into its parts. A dot inside a placeholder does not split it."""
    parts = ["".join(groups).replace('""', '"').strip() for groups in _PART.findall(written)]
    return [part for part in parts if part] or [written]
