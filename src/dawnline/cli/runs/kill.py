"""Commands that end instances, or remove them."""

import time
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from dawnline.cli.common.confirmation import post_confirmed
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import InstanceSetOptions, Json, Server
from dawnline.cli.common.output import Record, print_json, print_table, say
from dawnline.cli.common.progress import breakdown
from dawnline.cli.runs.follow import look_up, wait_for
from dawnline.cli.runs.operations import OperationOption, steer
from dawnline.cli.runs.plans import summary
from dawnline.cli.runs.submit import DryRun
from dawnline.errors import InputError, NotFoundError

_POLL_SECONDS = 0.05


def kill(
    chosen: InstanceSetOptions,
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Only this task, and what follows it.")] = None,
    operation: OperationOption = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Kill instances, a task or a whole operation.

    Returns when its processes are gone.
    """
    context = CliContext(server)
    if operation is not None:
        if chosen != InstanceSetOptions() or task is not None:
            raise InputError("name either an instance or an --operation, not both")
        answer = wait_for(context, steer(context, operation, "kill")["id"])
        lines = [f"Killed {answer['kind']} {answer['name']}: {breakdown(answer)}."]
    elif chosen == InstanceSetOptions():
        raise InputError("name what to kill: WORKFLOW --date DATE, or --operation N")
    else:
        request = {"space": context.space, **chosen.fields(), "task": task}
        answer = context.client.post("/instances/kill", request, repeatable=False)
        stopped = [_wait_until_stopped(context, instance) for instance in answer["instances"]]
        lines = [f"Killed {f'task {task} of ' if task else ''}{summary(stopped)}."]
        if task is None:
            lines += _what_goes_on(context, stopped)
    if json:
        print_json(answer)
    else:
        say("\n".join(lines))


def _wait_until_stopped(context: CliContext, instance: Record) -> Record:
    while True:
        try:
            now = look_up(context, instance)
        except NotFoundError:  # A plan had yet to reach it, so it has never run.
            return {**instance, "operation": None}
        if not any(
            each["stopping"] and not each["ended"] for task in now["tasks"].values() for each in task["history"]
        ):
            return now
        time.sleep(_POLL_SECONDS)


def _what_goes_on(context: CliContext, killed: list[Record]) -> Iterator[str]:
    """The plan that an instance belonged to moves on to its next."""
    for number in sorted({each["operation"] for each in killed} - {None}):
        operation = context.client.get(f"/operations/{number}")
        if not operation["ended"]:
            yield f"The rest of its {operation['kind']} goes on; `dawnline kill --operation {number}` ends that too."


def delete(
    chosen: InstanceSetOptions,
    dry_run: DryRun = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Delete instances, with their runs and logs.

    They then count as never having run, and the timer does not make them again.
    """
    context = CliContext(server)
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
    if json:
        print_json(answer)
    elif dry_run:
        rows = (
            (context.reference(each["space"], each["workflow"]), each["bizdate"], each["slot"]) for each in instances
        )
        print_table(("WORKFLOW", "BIZDATE", "SLOT"), rows)
        say(f"{summary(instances)}. Nothing was deleted.")
    else:
        say(f"Deleted {summary(instances)}.")
