"""Waits for an operation to end, and reports the result."""

import typer

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import FAILED, Record, count, instance_option, label, print_json, say
from dawnline.cli.common.progress import activity, count_ended, progress_display
from dawnline.cli.runs.why import describe_causes
from dawnline.server.lists.declaration import elapsed, state_counts

_POLL_SECONDS = 0.25
_UNSUCCESSFUL = ("failed", "cancelled", "not_triggered", "not_run")
_EXPLAINED = 5
_LOG_LINES = 8
_LOG_BYTES = 2000


def how_to_follow(operation: int) -> str:
    return f"Follow it with `dawnline follow {operation}`, or kill it with `dawnline kill --operation {operation}`."


def title(operation: Record) -> str:
    return f"{operation['kind'].capitalize()} {operation['name']} (operation {operation['id']})"


def fetch_instance(context: CliContext, item: Record) -> Record:
    """Fetches the details of an instance. In a plan, only ad hoc instances have an id."""
    which = {"slot": item["slot"]} if item["id"] is None else {"id": item["id"]}
    instance: Record = context.client.get("/instance", workflow=f"{item['space']}/{item['workflow']}", **which)
    return instance


def follow_to_end(context: CliContext, operation_id: int, *, plan: Record | None = None) -> None:
    operation = wait_for(context, operation_id)
    if context.json:
        instances = list(context.client.every(f"/operations/{operation_id}/items"))
        result = {"state": operation["state"], "instances": instances, "causes": operation["causes"]}
        print_json({"operation": operation_id, **(plan or {}), **result})
    else:
        report(context, operation)
    if operation["state"] != "success":
        raise typer.Exit(FAILED)


def wait_for(context: CliContext, operation_id: int) -> Record:
    """Waits until the operation ends or needs an operator. Ctrl-C stops the waiting, but not the operation."""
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
        heading = f"Stopped waiting; the {latest['kind']} is still running: {state_counts(latest['counts'])}."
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
        duration = elapsed(operation["created"], operation["ended"])
        instances = count(count_ended(operation)[1], "instance")
        say(f"{title(operation)}: {instances} in {duration}: {state_counts(operation['counts'])}.")
    else:
        say(f"{title(operation)} is held up: {state_counts(operation['counts'])}.")
        say("\n".join([*describe_causes(context, operation["causes"]), how_to_follow(operation["id"])]))


def _name_adhoc(context: CliContext, operation: Record) -> None:
    for item in context.client.every(f"/operations/{operation['id']}/items"):
        if item["id"] is not None:
            workflow = context.reference(item["space"], item["workflow"])
            say(f"{label(item)} ran ad hoc; see `dawnline show {workflow} --id {item['id']}`.")


def _explain(context: CliContext, operation: Record) -> None:
    """Explains the first few unsuccessful instances. Failures come before their consequences."""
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
    instance = fetch_instance(context, item)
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
        say(
            f"    dawnline logs {context.reference(item['space'], item['workflow'])} {name} {instance_option(instance)}"
        )
