"""Shared steps of the commands that put versions online: asking about running catch-ups, and reporting."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer
from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.output import Record, can_ask, count, warn
from dawnline.errors import InputError
from dawnline.server.lists.declaration import short_time

StopCatchup = Annotated[bool, Option("--stop-catchup", help="Stop a running catch-up whose settings change.")]
KeepCatchup = Annotated[bool, Option("--keep-catchup", help="Keep that catch-up running. Default: ask.")]


def stops_catchup(stop: bool, keep: bool) -> bool | None:
    """Returns None if the user gave neither option."""
    if stop and keep:
        raise InputError("--stop-catchup and --keep-catchup contradict each other; keep one")
    return stop if stop or keep else None


def post_activation(context: CliContext, path: str, request: Record, *, stop_catchup: bool | None) -> dict[str, Any]:
    if stop_catchup is None and request["workflows"] and not request.get("dry_run") and can_ask():
        running = context.client.post(path, {**request, "dry_run": True})["running_catchups"]
        for each in running:
            warn(f"The catch-up of {each['workflow']} (operation {each['operation']}) runs under the old settings.")
        stop_catchup = bool(running) and typer.confirm(f"Stop {'them' if len(running) > 1 else 'it'}?", err=True)
    # A rollback that arrived twice would go back two versions.
    is_repeatable = not request.get("previous")
    with engine_in_use(context, starts_work=not request.get("dry_run")):  # Going online may start a catch-up.
        answer: dict[str, Any] = context.client.post(
            path, {**request, "stop_catchup": stop_catchup}, repeatable=is_repeatable
        )
    return answer


def catchup_lines(answer: Record, *, dry_run: bool = False) -> Iterator[str]:
    for each in answer["stopped_catchups"]:
        subject = f"the catch-up of {each['workflow']} (operation {each['operation']})"
        yield f"{'Would stop' if dry_run else 'Stopped'} {subject}; its running instances finish."
    for each in answer["catchups"]:
        when = f", not before {short_time(each['start_at'])}" if each["start_at"] else ""
        yield (
            f"Started the catch-up of {each['workflow']}: {count(each['instances'], 'instance')}{when}. "
            f"Follow it with `dawnline follow {each['operation']}`."
        )


def print_with_warnings(context: CliContext, answer: Record, text: str) -> None:
    context.print_result(answer, text)
    for warning in answer["warnings"]:
        warn(f"Note: {warning}")
