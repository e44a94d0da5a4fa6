"""`dawnline why`: the root causes for which an instance has not succeeded."""

import shlex
from collections.abc import Iterator

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import SlotOptions, WorkflowName
from dawnline.cli.common.output import Record, label, print_json, say

_LISTED = 3
"""If more causes than this have the same kind, workflow and task, they are shown as one cause."""
_RANGE_FIXES = {
    "failed": "resume {} --state failed",
    "suspended": "resume {} --state suspended",
    "cancelled": "resume {} --state cancelled",
    "missing": "backfill {} --only-unsuccessful",
    "incomplete": "backfill {} --only-unsuccessful",
    "early": "backfill {} --only-unsuccessful",
}


def why(context: CliContext, workflow: WorkflowName, slot_options: SlotOptions) -> None:
    """Explain why an instance has not succeeded, and how to fix it.

    It follows dependencies across tasks, workflows and spaces to the root causes. The default is the latest instance
    that is due.
    """
    answer = context.client.get("/why", space=context.space, workflow=workflow, **slot_options.fields())
    if context.json:
        print_json(answer)
        return
    first, *others = answer["instances"]
    subject = f"{first['workflow']} {first['bizdate']}" if others else label(first)
    if answer["causes"]:
        say("\n".join([f"{subject}:", *describe_causes(context, answer["causes"])]))
    else:
        say(f"{subject} has succeeded, and is not stale.")


def describe_causes(context: CliContext, causes: list[Record]) -> Iterator[str]:
    groups: dict[tuple[str, ...], list[Record]] = {}
    for cause in causes:
        groups.setdefault(tuple(cause[key] for key in ("kind", "space", "workflow", "task")), []).append(cause)
    for group in groups.values():
        for cause in group if len(group) <= _LISTED else [_summarize(context, group)]:
            yield f"  {cause['message']}"
            yield f"    {cause['fix']}"


def _summarize(context: CliContext, group: list[Record]) -> Record:
    first, *others = sorted(group, key=lambda cause: (cause["bizdate"], cause["slot"]))
    fix = first["fix"]
    if command := _RANGE_FIXES.get(first["kind"]):
        workflow = shlex.quote(context.reference(first["space"], first["workflow"]))
        latest = " --latest" if any(cause["remedy"] and cause["remedy"]["latest"] for cause in group) else ""
        dates = f"{workflow} --from {first['bizdate']} --to {others[-1]['bizdate']}"
        fix = f"dawnline {command.format(dates)}{latest}"
    return {"message": f"{first['message']}; likewise {len(others):,} more, up to {label(others[-1])}", "fix": fix}
