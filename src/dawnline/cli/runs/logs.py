"""Reading a task's log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import SlotOptions, TaskName, WorkflowName
from dawnline.cli.common.output import Record, count, print_json, warn
from dawnline.errors import InputError, NotFoundError, did_you_mean

_POLL_SECONDS = 0.2
_PAGE_BYTES = 2**20
_PENDING_STATES = ("waiting", "queued", "retrying")


def logs(
    context: CliContext,
    workflow: WorkflowName,
    task: TaskName,
    slot_options: SlotOptions,
    follow: Annotated[bool, Option("--follow", "-f", help="Keep printing until the task ends.")] = False,
    attempt: Annotated[int | None, Option(min=1, metavar="N", help="Print this attempt, not the latest.")] = None,
    offset: Annotated[int, Option(metavar="BYTES", help="Start at this byte. Negative counts from the end.")] = 0,
    limit: Annotated[int | None, Option(min=1, metavar="BYTES", help="Print at most this many bytes.")] = None,
) -> None:
    """Print a task's log."""
    if follow and (context.json or limit):
        raise InputError("--follow goes with neither --json nor --limit")

    def fetch_task() -> Record:
        tasks = context.client.get("/instance", space=context.space, workflow=workflow, **slot_options.fields())[
            "tasks"
        ]
        if task not in tasks:
            raise NotFoundError(f'{workflow} has no task "{task}"{did_you_mean(task, tasks)}')
        found: Record = tasks[task]
        return found

    for chosen in (
        _follow_attempts(task, fetch_task) if follow and attempt is None else [_choose(task, fetch_task(), attempt)]
    ):
        reader = _Reader(context, chosen["id"], offset)
        if context.json:
            text = b"".join(reader.pages(limit, follow=False)).decode(errors="replace")
            print_json({"attempt": chosen["number"], "text": text, "next_offset": reader.offset, "size": reader.size})
            continue
        with suppress(NotFoundError):  # The attempt was a poll, and the next poll has replaced it.
            for page in reader.pages(limit, follow=follow):
                sys.stdout.buffer.write(page)
                sys.stdout.buffer.flush()
        if chosen["message"]:
            warn(f"Attempt {chosen['number']}: {chosen['message']}")


def _choose(name: str, task: Record, number: int | None) -> Record:
    history: list[Record] = task["history"]
    if not history or task["called"]:
        raise _no_log(name, task)
    purged = max(task["attempts"] - len(history), 0)
    if number is not None and number > purged + len(history):
        raise NotFoundError(f'task "{name}" has had only {count(purged + len(history), "attempt")}')
    if number is not None and number <= purged:
        raise NotFoundError(f'attempt {number} of task "{name}" has been purged, with its log')
    return history[-1 if number is None else number - purged - 1]


def _follow_attempts(name: str, fetch_task: Callable[[], Record]) -> Iterator[Record]:
    """Yields the current or last attempt, or the next attempt if the task has not started. Then yields its retries."""
    task = fetch_task()
    # Compare ids, not counts, because each poll of a waiting task replaces the previous poll.
    seen = max((each["id"] for each in task["history"][: None if task["state"] in _PENDING_STATES else -1]), default=0)
    while (unseen := [each for each in task["history"] if each["id"] > seen]) or task["state"] in (
        *_PENDING_STATES,
        "running",
    ):
        if unseen:
            seen = unseen[0]["id"]
            yield unseen[0]
        else:
            time.sleep(_POLL_SECONDS)
        task = fetch_task()
    if not seen:
        raise _no_log(name, task)


def _no_log(name: str, task: Record) -> NotFoundError:
    if called := task["called"]:
        return NotFoundError(f'task "{name}" has no log; see `dawnline show {called["workflow"]} --id {called["id"]}`')
    if task["attempts"]:
        return NotFoundError(f'the attempts of task "{name}" have been purged, with their logs')
    state = "it was marked as a success" if task["cause"] == "marked" else f"its state is {task['state']}"
    return NotFoundError(f'task "{name}" has not run, so it has no log; {state}')


class _Reader:
    def __init__(self, context: CliContext, attempt: int, offset: int) -> None:
        self.offset = offset
        self.size = 0
        self._client = context.client
        self._path = f"/attempts/{attempt}/log"

    def pages(self, limit: int | None, *, follow: bool) -> Iterator[bytes]:
        left, end = limit or sys.maxsize, None
        while left > 0:
            reply = self._client.request("GET", self._path, {"offset": self.offset, "limit": min(left, _PAGE_BYTES)})
            self.offset, self.size = int(reply.headers["Log-Next-Offset"]), int(reply.headers["Log-Size"])
            yield reply.body
            # A short last page ends at a character boundary. Asking for the remaining bytes would split a character.
            left = left - len(reply.body) if left > _PAGE_BYTES else 0
            end = self.size if follow or end is None else end  # Without --follow, stop at the initial size.
            if self.offset >= end:
                if not follow or reply.headers["Log-Ended"] == "true":
                    return
                time.sleep(_POLL_SECONDS)
