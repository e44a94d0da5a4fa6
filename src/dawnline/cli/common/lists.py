"""Fetches and prints the lists that `dawnline.server.lists` declares."""

from collections.abc import Iterable, Iterator
from typing import Any

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import print_json, print_table, say
from dawnline.server.lists.declaration import Columns, ListRoute, NameInSpace, Row

_DICT_ATTRIBUTES = frozenset(dir(dict))


class _JsonObject(dict[str, Any]):
    """Stands in for a response model of the server. Importing the model itself would slow down every command."""

    def __getattribute__(self, name: str) -> Any:
        """Not `__getattr__`: the failed lookup before each call of that would slow down a long table."""
        if name not in self or name in _DICT_ATTRIBUTES:
            return super().__getattribute__(name)
        value = self[name]
        return with_attributes(value) if value and isinstance(value, (list, dict)) else value


def with_attributes(value: Any) -> Any:
    """Makes the keys of a JSON value readable as attributes. Annotate the result with its response model."""
    if isinstance(value, list):
        return [with_attributes(each) for each in value]
    return _JsonObject(value) if isinstance(value, dict) else value


def fetch_rows(
    context: CliContext, route: ListRoute[Any, Row], page_size: int | None = None, /, **query: object
) -> Iterator[Row]:
    """Fetches all rows, one page at a time. `page_size` asks for smaller pages than the route's."""
    if route.method == "POST":
        rows = context.client.post(route.path, query)
    elif route.page_size is None:
        rows = context.client.get(route.path, **query)
    else:
        rows = context.client.every(route.path, min(page_size or route.page_size, route.page_size), **query)
    return map(with_attributes, rows)


def fetch_page(context: CliContext, route: ListRoute[Any, Row], /, **query: object) -> tuple[list[Row], bool]:
    """Fetches one page. Returns its rows, and whether there can be more."""
    page = context.client.get(route.path, **query)
    return with_attributes(page["items"]), page["next"] is not None


def print_list(context: CliContext, route: ListRoute[Any, Row], rows: Iterable[Row], if_empty: str = "") -> None:
    """Prints the rows as JSON or as a table. `if_empty` replaces a table that has no rows."""
    found = list(rows)
    if context.json:
        print_json(found)
    elif if_empty and not found:
        say(if_empty)
    else:
        print_columns(context, route.columns, found)


def fetch_and_print(context: CliContext, route: ListRoute[Any, Any], /, **query: object) -> None:
    print_list(context, route, fetch_rows(context, route, **query))


def print_columns(context: CliContext, columns: Columns[Row], rows: Iterable[Row]) -> None:
    def text(cell: object) -> object:
        return context.reference(*cell) if isinstance(cell, NameInSpace) else cell

    print_table([title for title, _ in columns], ([text(cell_of(row)) for _, cell_of in columns] for row in rows))
