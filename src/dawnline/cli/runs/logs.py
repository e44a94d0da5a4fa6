"""Reading a task's log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server, SlotOptions, TaskName, WorkflowName
from dawnline.cli.common.output import Record, count, print_json, warn
from dawnline.errors import InputError, NotFoundError, did_you_mean

_POLL_SECONDS = 0.2
_PAGE_BYTES = 2**20
_TO_COME = ("waiting", "queued", "retrying")


def logs(
    workflow: WorkflowName,
    task: TaskName,
    moment: SlotOptions,
    follow: Annotated[bool, Option("--follow", "-f", help="Keep printing until the task ends.")] = False,
    attempt: Annotated[int | None, Option(min=1, metavar="N", help="This attempt, not the latest.")] = None,
    offset: Annotated[int, Option(metavar="BYTES", help="Start here; a negative one counts from the end.")] = 0,
    limit: Annotated[int | None, Option(min=1, metavar="BYTES", help="Print no more than this.")] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Print a task's log."""
    if follow and (json or limit):
        raise InputError("--follow goes with neither --json nor --limit")
    context = CliContext(server)

    def look() -> Record:
        tasks = context.client.get("/instance", space=context.space, workflow=workflow, **moment.fields())["tasks"]
        if task not in tasks:
            raise NotFoundError(f'{workflow} has no task "{task}"{did_you_mean(task, tasks)}')
        found: Record = tasks[task]
        return found

    for chosen in (
        _attempts_as_they_come(task, look) if follow and attempt is None else [_choose(task, look(), attempt)]
    ):
        reader = _Reader(context, chosen["id"], offset)
        if json:
            text = b"".join(reader.pages(limit, follow=False)).decode(errors="replace")
            print_json({"attempt": chosen["number"], "text": text, "next_offset": reader.offset, "size": reader.size})
            continue
        with suppress(NotFoundError):  # It was a look, and the next has replaced it.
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


def _attempts_as_they_come(name: str, look: Callable[[], Record]) -> Iterator[Record]:
    """The one that is running or ran last or, if the task is yet to start, the next; and then its retries."""
    task = look()
    # By id, since a task that waits replaces its latest look.
    seen = max((each["id"] for each in task["history"][: None if task["state"] in _TO_COME else -1]), default=0)
    while (unseen := [each for each in task["history"] if each["id"] > seen]) or task["state"] in (
        *_TO_COME,
        "running",
    ):
        if unseen:
            seen = unseen[0]["id"]
            yield unseen[0]
        else:
            time.sleep(_POLL_SECONDS)
        task = look()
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
            # A short last page ends between characters; asking for its remainder would cut one.
            left = left - len(reply.body) if left > _PAGE_BYTES else 0
            end = self.size if follow or end is None else end  # Or a task that prints without end would be followed.
            if self.offset >= end:
                if not follow or reply.headers["Log-Ended"] == "true":
                    return
                time.sleep(_POLL_SECONDS)
