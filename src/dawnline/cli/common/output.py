"""Writing to the terminal. Results go to standard output, and everything else to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer

FAILED = 1
REFUSED = 2

Record = Mapping[str, Any]
"""A JSON object from the API."""

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_COLOURS = {
    "success": "green",
    "online": "green",
    "running": "cyan",
    "failed": "red",
    "blocked": "red",
    "suspended": "yellow",
    "frozen": "blue",
    "paused": "yellow",
    "retrying": "yellow",
    "not_triggered": "yellow",
    "not_run": "yellow",
    "cancelled": "magenta",
}


def plain(text: str) -> str:
    """Escapes control characters, so that text from users cannot move the cursor or change colours."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str = "") -> None:
    typer.echo(plain(text))


def warn(text: str) -> None:
    typer.echo(plain(text), err=True)


def can_ask() -> bool:
    """Whether the user is at a terminal, and so can confirm."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def print_json(value: object) -> None:
    # JSON has control characters only inside strings, where this escape is valid.
    text = json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None)
    typer.echo(_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode())  # Always UTF-8.


def print_result(answer: object, text: str, *, json: bool) -> None:
    if json:
        print_json(answer)
    else:
        say(text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row on one line, however wide, so that `grep` works."""
    from rich.cells import cell_len

    table = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        cells = (
            (typer.style(cell, fg=_COLOURS[cell]) if cell in _COLOURS and title == "STATE" else cell)
            + " " * (width - cell_len(cell))
            for cell, width, title in zip(row, widths, header, strict=True)
        )
        lines.append("  ".join(cells).rstrip())
    typer.echo("\n".join([typer.style(lines[0], bold=True), *lines[1:]]))


def _cell(value: object) -> str:
    return "" if value is None else plain(str(value)).replace("\n", "\\n").replace("\t", "\\t")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label(instance: Record) -> str:
    return f"{instance['workflow']} {instance['bizdate'] if instance['grain'] == 'day' else instance['slot']}"


def instance_option(instance: Record) -> str:
    """The option that names an instance in a command."""
    if instance.get("adhoc"):
        return f"--id {instance['id']}"
    return f"--date {instance['bizdate']}" if instance["grain"] == "day" else f"--slot {instance['slot']}"
