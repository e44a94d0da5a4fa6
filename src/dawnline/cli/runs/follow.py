"""Waiting for an operation's end, and saying what came of it."""

import typer

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import FAILED, Record, count, label, naming, print_json, say, took
from dawnline.cli.common.progress import activity, breakdown, progress_display, tally
from dawnline.cli.runs.why import describe_causes

_POLL_SECONDS = 0.25
_UNSUCCESSFUL = ("failed", "cancelled", "not_triggered", "not_run")
_EXPLAINED = 5
_LOG_LINES = 8
_LOG_BYTES = 2000


def how_to_follow(operation: int) -> str:
    return f"Follow it with `dawnline follow {operation}`, or kill it with `dawnline kill --operation {operation}`."


def title(operation: Record) -> str:
    return f"{operation['kind'].capitalize()} {operation['name']} (operation {operation['id']})"


def look_up(context: CliContext, item: Record) -> Record:
    """An instance in full. Of those that a plan lists, only an ad hoc one has an id."""
    which = {"slot": item["slot"]} if item["id"] is None else {"id": item["id"]}
    instance: Record = context.client.get("/instance", workflow=f"{item['space']}/{item['workflow']}", **which)
    return instance


def follow_to_end(context: CliContext, operation_id: int, *, json: bool, plan: Record | None = None) -> None:
    operation = wait_for(context, operation_id)
    if json:
        instances = list(context.client.every(f"/operations/{operation_id}/items"))
        result = {"state": operation["state"], "instances": instances, "causes": operation["causes"]}
        print_json({"operation": operation_id, **(plan or {}), **result})
    else:
        report(context, operation)
    if operation["state"] != "success":
        raise typer.Exit(FAILED)


def wait_for(context: CliContext, operation_id: int) -> Record:
    """Until it ends, or can go no further without an operator. Ctrl-C ends only the waiting."""
    path = f"/operations/{operation_id}"
    try:
        with progress_display() as show:
            while True:
                operation: Record = context.client.get(path, wait=_POLL_SECONDS, space=context.space)
                if operation["ended"] or operation["needs_operator"]:
                    return operation
                show(operation)
    except KeyboardInterrupt:
        latest: Record = context.client.get(path)
        if latest["ended"]:
            return latest
        heading = f"Stopped waiting; the {latest['kind']} is still running: {breakdown(latest)}."
        lines = [heading, *(f"  {line}" for line in activity(latest)), how_to_follow(operation_id)]
        raise KeyboardInterrupt("\n".join(lines)) from None


def report(context: CliContext, operation: Record) -> None:
    if operation["state"] != "success":
        _explain(context, operation)
    if operation["state"] == "failed" and operation["kind"] in ("backfill", "catchup", "repair"):
        say(f"`dawnline resume --operation {operation['id']}` tries again what has not succeeded by then.")
        if "not_run" in operation["counts"]:
            say("What was not run starts by itself once its upstream has succeeded, however you fix that.")
    if operation["kind"] == "run":
        _name_adhoc(context, operation)
    if operation["ended"]:
        duration = took({"started": operation["created"], "ended": operation["ended"]})
        say(f"{title(operation)}: {count(tally(operation)[1], 'instance')} in {duration}: {breakdown(operation)}.")
    else:
        say(f"{title(operation)} is held up: {breakdown(operation)}.")
        say("\n".join([*describe_causes(context, operation["causes"]), how_to_follow(operation["id"])]))


def _name_adhoc(context: CliContext, operation: Record) -> None:
    for item in context.client.every(f"/operations/{operation['id']}/items"):
        if item["id"] is not None:
            workflow = context.reference(item["space"], item["workflow"])
            say(f"{label(item)} ran ad hoc; see `dawnline show {workflow} --id {item['id']}`.")


def _explain(context: CliContext, operation: Record) -> None:
    """The first few that went wrong, failures before what followed from them."""
    path, left = f"/operations/{operation['id']}/items", _EXPLAINED
    for state in ("running", *_UNSUCCESSFUL):
        if left and state in operation["counts"] and not (state == "cancelled" and operation["state"] == "cancelled"):
            for item in context.client.get(path, state=state, limit=left)["items"]:
                left -= 1
                if state == "not_run":
                    say(f"{label(item)} was not run: {item['note']}")
                else:
                    _explain_instance(context, item)


def _explain_instance(context: CliContext, item: Record) -> None:
    instance = look_up(context, item)
    reason = "; one of its offsets selects no instance" if instance["halt"] == "nothing_selected" else ""
    say(f"{label(item)}: {instance['state']}{reason}")
    failed = [(name, task) for name, task in instance["tasks"].items() if task["state"] == "failed"]
    for name, task in failed[:_EXPLAINED]:
        attempt = task["history"][-1]
        say(f"  task {name}: {attempt['message'] or attempt['cause']}")
        if task["called"] and task["called"]["state"] == "failed":
            _explain_instance(context, {**item, **task["called"]})
        if not attempt["worker"]:  # Nothing ran, so there is no log.
            continue
        tail = context.client.request("GET", f"/attempts/{attempt['id']}/log", {"offset": -_LOG_BYTES}).body
        for line in tail.decode(errors="replace").splitlines()[-_LOG_LINES:]:
            say(f"    | {line}")
        say(f"    dawnline logs {context.reference(item['space'], item['workflow'])} {name} {naming(instance)}")
