"""Freezing workflows and tasks, and releasing the held instances."""

from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.options import Date, Slot
from dawnline.cli.common.output import Record, count, instance_option, label
from dawnline.errors import InputError

_NAMED = 5

_Targets = Annotated[list[str], Argument(metavar="WORKFLOW[:TASK]...", help="Workflows, or single tasks of them.")]
_Tasks = Annotated[list[str] | None, Option("--task", metavar="TASK", help="Only this task, of each workflow.")]


def freeze(context: CliContext, workflows: _Targets, task: _Tasks = None) -> None:
    """Freeze workflows or tasks, so that no new task starts.

    Slots still become instances, and their downstream instances wait.
    """
    targets = _targets(workflows, task)
    answer = context.client.post("/workflows/freeze", {"space": context.space, "workflows": targets})
    context.print_result(
        answer, f"Froze {', '.join(targets)}. What is running finishes; the rest waits for `dawnline unfreeze`."
    )


def unfreeze(
    context: CliContext,
    workflows: _Targets,
    task: _Tasks = None,
    skip_held: Annotated[bool, Option("--skip-held", help="Cancel the instances that were held.")] = False,
    date: Date = None,
    slot: Slot = None,
) -> None:
    """Unfreeze workflows or tasks, and release held instances.

    With a date or a slot, release only that instance; the workflow stays frozen.
    """
    targets = _targets(workflows, task)
    request = {"space": context.space, "workflows": targets, "skip_held": skip_held}
    if (date, slot) == (None, None):
        with engine_in_use(context, starts_work=True):
            answer = context.client.post("/workflows/unfreeze", request, repeatable=False)
        lines = [f"Unfroze {', '.join(targets)}.", *_outcomes(context, answer)]
    elif any(":" in each for each in targets):
        raise InputError("a date or a slot releases a whole instance; leave out either that or the task")
    else:
        with engine_in_use(context, starts_work=True):
            answer = context.client.post(
                "/instances/release", {**request, "date": date, "slot": slot}, repeatable=False
            )
        lines = [_summary("Cancelled" if skip_held else "Released", answer["instances"]), "All else stays as it was."]
    context.print_result(answer, "\n".join(lines))


def _targets(workflows: list[str], tasks: list[str] | None) -> list[str]:
    if tasks and any(":" in each for each in workflows):
        raise InputError("name a task either as WORKFLOW:TASK or with --task, not both")
    return list(dict.fromkeys((f"{each}:{task}" for each in workflows for task in tasks) if tasks else workflows))


def _outcomes(context: CliContext, answer: Record) -> Iterator[str]:
    groups: dict[str, list[Record]] = {"Released": [], "Cancelled": [], "Still holding": []}
    for each in answer["instances"]:
        groups[{"cancelled": "Cancelled", "frozen": "Still holding"}.get(each["state"], "Released")].append(each)
    yield from (_summary(verb, instances) for verb, instances in groups.items() if instances)
    for number in answer["operations"]:
        yield f"Operation {number} goes on with its plan; `dawnline kill --operation {number}` ends it."
    if not (answer["instances"] or answer["operations"]):
        yield "No instance was held."
    if answer["still_frozen"]:
        yield f"Still frozen: {', '.join(answer['still_frozen'])}."
    elif held := groups["Still holding"]:
        command = f"dawnline unfreeze {context.reference(held[0]['space'], held[0]['workflow'])}"
        yield (
            f"They are too many or too old to run automatically. `{command}` again releases them, with --skip-held it "
            f"cancels them, and with {instance_option(held[0])} it releases one."
        )


def _summary(verb: str, instances: list[Record]) -> str:
    more = f" and {len(instances) - _NAMED:,} more" if len(instances) > _NAMED else ""
    return f"{verb} {count(len(instances), 'instance')}: {', '.join(map(label, instances[:_NAMED]))}{more}."
