"""Shows the progress of an operation."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dawnline.cli.common.output import Record, label, plain, warn
from dawnline.server.lists.declaration import state_counts

_SECONDS_BETWEEN_LINES = 2
_LINES_OF_ACTIVITY = 8
_UNFINISHED = ("pending", "running")


def count_ended(operation: Record) -> tuple[int, int]:
    """Returns the number of the operation's instances that have ended, and the total."""
    counts = operation["counts"]
    return sum(number for state, number in counts.items() if state not in _UNFINISHED), sum(counts.values())


def activity(operation: Record) -> list[str]:
    lines = [f"running  {label(task)}  {task['task']}" for task in operation["running"]]
    return lines + [f"waiting  {cause['message']}" for cause in operation["causes"]]


@contextmanager
def progress_display() -> Iterator[Callable[[Record], None]]:
    """Shows a live display on a terminal. Elsewhere it prints a line when the progress changes, at intervals."""
    with (_live if sys.stderr.isatty() else _lines)() as show:
        yield show


@contextmanager
def _live() -> Iterator[Callable[[Record], None]]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def show(operation: Record) -> None:
        ended, total = count_ended(operation)
        heading = Table.grid(padding=(0, 2))
        heading.add_row(ProgressBar(total, ended, width=30), f"{ended:,}/{total:,}", state_counts(operation["counts"]))
        lines = (Text(f"  {plain(line)}", style="dim") for line in activity(operation)[:_LINES_OF_ACTIVITY])
        live.update(Group(heading, *lines), refresh=True)

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        yield show


@contextmanager
def _lines() -> Iterator[Callable[[Record], None]]:
    last_text, last_time = "", time.monotonic() - _SECONDS_BETWEEN_LINES

    def show(operation: Record) -> None:
        nonlocal last_text, last_time
        ended, total = count_ended(operation)
        text = "; ".join([f"[{ended:,}/{total:,}] {state_counts(operation['counts'])}", *activity(operation)[:1]])
        if text != last_text and time.monotonic() - last_time >= _SECONDS_BETWEEN_LINES:
            last_text, last_time = text, time.monotonic()
            warn(text)

    yield show
