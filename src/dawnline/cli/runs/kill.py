"""Commands that end instances, or remove them."""

import time
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import print_columns, with_attributes
from dawnline.cli.common.options import InstanceSetOptions
from dawnline.cli.common.output import Record, print_json, say
from dawnline.cli.common.prompts import post_confirmed
from dawnline.cli.runs.follow import fetch_instance, wait_for
from dawnline.cli.runs.operations import OperationOption, control_operation
from dawnline.cli.runs.plans import summary
from dawnline.cli.runs.submit import DryRun
from dawnline.errors import InputError, NotFoundError
from dawnline.server.lists.declaration import state_counts
from dawnline.server.lists.runs import SLOT_COLUMNS

_POLL_SECONDS = 0.05


def kill(
    context: CliContext,
    chosen: InstanceSetOptions,
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Only this task and its downstream.")] = None,
    operation: OperationOption = None,
) -> None:
    """Kill instances, a task or a whole operation.

    The command returns when the processes have ended.
    """
    if operation is not None:
        if chosen != InstanceSetOptions() or task is not None:
            raise InputError("name either an instance or an --operation, not both")
        answer = wait_for(context, control_operation(context, operation, "kill")["id"])
        lines = [f"Killed {answer['kind']} {answer['name']}: {state_counts(answer['counts'])}."]
    elif chosen == InstanceSetOptions():
        raise InputError("name what to kill: WORKFLOW --date DATE, or --operation N")
    else:
        request = {"space": context.space, **chosen.fields(), "task": task}
        answer = context.client.post("/instances/kill", request, repeatable=False)
        stopped = [_wait_until_stopped(context, instance) for instance in answer["instances"]]
        lines = [f"Killed {f'task {task} of ' if task else ''}{summary(stopped)}."]
        if task is None:
            lines += _continuing_operations(context, stopped)
    context.print_result(answer, "\n".join(lines))


def _wait_until_stopped(context: CliContext, instance: Record) -> Record:
    while True:
        try:
            now = fetch_instance(context, instance)
        except NotFoundError:  # The operation had not started this instance, so it has never run.
            return {**instance, "operation": None}
        if not any(
            each["stopping"] and not each["ended"] for task in now["tasks"].values() for each in task["history"]
        ):
            return now
        time.sleep(_POLL_SECONDS)


def _continuing_operations(context: CliContext, killed: list[Record]) -> Iterator[str]:
    """Says which operations continue with their other instances."""
    for number in sorted({each["operation"] for each in killed} - {None}):
        operation = context.client.get(f"/operations/{number}")
        if not operation["ended"]:
            yield f"The rest of its {operation['kind']} goes on; `dawnline kill --operation {number}` ends that too."


def delete(
    context: CliContext,
    chosen: InstanceSetOptions,
    dry_run: DryRun = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
) -> None:
    """Delete instances, with their runs and logs.

    They then count as never having run, and the timer does not create them again.
    """
    request = {"space": context.space, **chosen.fields()}
    answer = post_confirmed(
        context,
        "/instances/delete",
        {**request, "dry_run": dry_run},
        lambda found: f"This deletes {summary(found['instances'])}, with all runs and logs. It cannot be undone.",
        declined="Nothing was deleted.",
        asks=not (dry_run or yes),
        repeatable=dry_run,
    )
    instances = answer["instances"]
    if context.json:
        print_json(answer)
    elif dry_run:
        print_columns(context, SLOT_COLUMNS, with_attributes(instances))
        say(f"{summary(instances)}. Nothing was deleted.")
    else:
        say(f"Deleted {summary(instances)}.")
