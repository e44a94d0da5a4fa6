"""`dawnline sql`: querying a connection."""

from json import dumps
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.admin.connections import post_with_settings
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import Record, count, print_json, print_table, say, warn
from dawnline.errors import InputError

_ROWS_SHOWN = 1000
_ROWS_AS_JSON = 1_000_000


def sql(
    context: CliContext,
    query: Annotated[str, Argument(help="The SQL to run.")],
    connection: Annotated[str | None, Option(metavar="NAME", help="Default: the space's default connection.")] = None,
    limit: Annotated[
        int | None,
        Option(min=1, max=_ROWS_AS_JSON, metavar="N", help=f"At most this many rows: {_ROWS_SHOWN:,} unless --json."),
    ] = None,
) -> None:
    """Run SQL on a connection."""
    if not query.strip():
        raise InputError("the query is empty")
    limit = limit or (_ROWS_AS_JSON if context.json else _ROWS_SHOWN)
    result = post_with_settings(context, "/queries", {"connection": connection, "sql": query, "max_rows": limit})
    if context.json:
        print_json(result)
    elif result["columns"]:
        print_rows(result)
    else:
        say("Done.")
    if result["truncated"]:
        warn(f"These are the first {count(limit, 'row')}; there are more. See --limit.")


def print_rows(result: Record) -> None:
    def text(value: object) -> str:
        return "NULL" if value is None else value if isinstance(value, str) else dumps(value, ensure_ascii=False)

    print_table(result["columns"], ([text(value) for value in row] for row in result["rows"]))
