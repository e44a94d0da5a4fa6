"""Showing one instance."""

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import SlotOptions, WorkflowName
from dawnline.cli.common.output import Record, print_json, print_table, say
from dawnline.cli.runs.why import describe_causes
from dawnline.server.lists.declaration import elapsed, join_notes, short_time

_VALUE_SHOWN = 60
_HALTS = {
    "terminated": "A task failed, and on_failure ended the rest.",
    "killed": "It was killed.",
    "missed": "Its slot was missed, and `missed` says not to run it afterwards.",
    "withdrawn": "Its workflow went offline, or its schedule changed, before it began.",
    "nothing_selected": "One of its offsets selects no upstream instance.",
}
_WITHOUT_RUNNING = {"marked": "marked by an operator", "unselected": "not selected, and has never run"}
_ORIGINS = {None: "the timer", "call": "its caller", "datasets": "updates of its datasets"}


def show(context: CliContext, workflow: WorkflowName, slot_options: SlotOptions) -> None:
    """Show an instance's tasks, its runs and why it waits."""
    instance = context.client.get("/instance", space=context.space, workflow=workflow, **slot_options.fields())
    if context.json:
        print_json(instance)
        return
    flags = "".join(f", {word}" for key, word in (("stale", "stale"), ("adhoc", "ad hoc")) if instance[key])
    say(f"{instance['workflow']} for {instance['bizdate']}: {instance['state']}{flags}")
    origin = f"id {instance['id']}, run {instance['run']}, opened by {_run_origin(instance)}"
    say(f"Slot {instance['slot']}, version {instance['version']}, {origin if instance['id'] else 'still to come'}.")
    if instance["halt"] in _HALTS:
        say(_HALTS[instance["halt"]])
    if instance["causes"]:
        say("\n".join(["It waits because:", *describe_causes(context, instance["causes"])]))
    say()
    rows = (_task_row(name, task) for name, task in instance["tasks"].items())
    print_table(("TASK", "STATE", "ATTEMPTS", "STARTED", "TOOK", ""), rows)
    if len(instance["runs"]) > 1 or any(run["params"] for run in instance["runs"]):
        say()
        print_table(("RUN", "STATE", "VERSION", "OPENED BY", "STARTED", "TOOK", ""), map(_run_row, instance["runs"]))


def _run_origin(run: Record) -> str:
    return f"operation {run['operation']}" if run["operation"] else _ORIGINS[run["origin"]]


def _task_row(name: str, task: Record) -> tuple[object, ...]:
    ran = (task["state"] in ("running", "success") or task["cause"]) and task["cause"] not in _WITHOUT_RUNNING
    ran = ran and task["state"] != "skipped" and not (task["called"] and task["state"] == "running")
    attempt = task["history"][-1] if ran and task["history"] else {"started": None, "ended": None, "message": ""}
    called = task["called"]
    notes = [
        "stale" if task["stale"] else "",
        _WITHOUT_RUNNING.get(task["cause"], attempt["message"]),
        "its precondition is unmet" if task["state"] == "skipped" and task["cause"] else "",
        task["waiting_for"],
        called and f"`dawnline show {called['space']}/{called['workflow']} --id {called['id']}`",
        _rows(attempt),
        f"next try at {short_time(task['retry_at'])}" if task["retry_at"] else "",
        _values(task["outputs"]),
    ]
    times = short_time(attempt["started"]), elapsed(attempt["started"], attempt["ended"])
    return name, task["state"], task["attempts"], *times, join_notes(*notes)


def _rows(attempt: Record) -> str:
    if attempt.get("rows_read") is None:
        return ""
    return "rows: " + ", ".join(f"{attempt[f'rows_{each}']:,} {each}" for each in ("read", "written", "dirty"))


def _run_row(run: Record) -> tuple[object, ...]:
    times = short_time(run["started"]), elapsed(run["started"], run["ended"])
    return run["number"], run["state"], run["version"], _run_origin(run), *times, _values(run["params"])


def _values(values: Record) -> str:
    return "; ".join(
        f"{name}={text[:_VALUE_SHOWN]}{'…' if text[_VALUE_SHOWN:] else ''}" for name, text in values.items()
    )
