"""Showing a plan: what runs, what is left out and why, and what becomes stale."""

from collections import Counter
from collections.abc import Iterator

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import Record, count, label, print_table, say

_NAMED = 3


def print_plan(context: CliContext, plan: Record) -> None:
    def columns(each: Record) -> tuple[str, ...]:
        return context.reference(each["space"], each["workflow"]), each["bizdate"], each["slot"]

    if instances := plan["instances"]:
        values_title = ["VALUES"] if any(map(_values, instances)) else []
        header = ["ORDER", "WORKFLOW", "BIZDATE", "SLOT", "TASKS", *values_title]
        rows = [(*columns(each), ", ".join(each["tasks"] or ["all"]), _values(each)) for each in instances]
        print_table(header, ((order, *row)[: len(header)] for order, row in enumerate(rows, 1)))
    if plan["left_out"]:
        say("\nLeft out:")
        left_out = ((*columns(each), each["reason"]) for each in plan["left_out"])
        print_table(("WORKFLOW", "BIZDATE", "SLOT", "BECAUSE"), left_out)
    if plan["stale"]:
        say("\nWill become stale:")
        print_table(("WORKFLOW", "BIZDATE", "SLOT"), map(columns, plan["stale"]))
    if plan["left_out"] or plan["stale"]:
        say()
    for note in _plan_notes(plan):
        say(note)
    say(f"{summary(instances)}. Nothing was run." if instances else "Nothing to do.")


def _plan_notes(plan: Record) -> Iterator[str]:
    if restoring := [each for each in plan["instances"] if each.get("restores")]:
        yield (
            f"An old date replaces a whole table, so the plan ends by restoring the latest date: {summary(restoring)}."
        )
    if any(each.get("code") == "plans.not_due" for each in plan["left_out"]):
        yield "The plan stops at what is due; --include-future includes the rest."


def _values(instance: Record) -> str:
    given = [f"{name}={value}" for name, value in (instance.get("params") or {}).items()]
    return ", ".join([*given, *(f"{name} is dropped" for name in instance.get("dropped_params") or ())])


def summary(instances: list[Record]) -> str:
    if not instances:
        return "No instance"
    if len(instances) == 1:
        return f"1 instance, {label(instances[0])}"
    workflows = {(each["space"], each["workflow"]) for each in instances}
    first, last = min(each["bizdate"] for each in instances), max(each["bizdate"] for each in instances)
    dates = first if first == last else f"{first} to {last}"
    return f"{count(len(instances), 'instance')} of {count(len(workflows), 'workflow')}, {dates}"


def side_notes(plan: Record) -> Iterator[str]:
    """Summarizes the left-out and stale instances, which a dry run lists in full."""
    reasons = Counter(each["reason"] for each in plan["left_out"])
    for reason, number in reasons.most_common(_NAMED):
        first = next(each for each in plan["left_out"] if each["reason"] == reason)
        yield f"Left out {label(first)}{f' and {number - 1:,} more' if number > 1 else ''}: {reason}."
    if rest := sum(number for _, number in reasons.most_common()[_NAMED:]):
        yield f"Left out {rest:,} more, for other reasons; --dry-run lists them."
    if losing := [each for each in plan["instances"] if each.get("dropped_params")]:
        names = ", ".join(sorted({name for each in losing for name in each["dropped_params"]}))
        yield f"The new version does not take the values that were given for {names}: {summary(losing)}."
    yield from _plan_notes(plan)
    if plan["stale"]:
        yield f"Will become stale: {summary(plan['stale'])}. `dawnline repair` reruns what is stale."
