"""`forecast`: when today's instances will end, and the critical path."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import SomeWorkflow
from dawnline.cli.common.output import Record, count, label, print_json, print_table, say
from dawnline.model.dates.parsing import format_duration
from dawnline.server.lists.declaration import short_time

_EXPLAINED = 3
_ALL = 100_000


def forecast(
    context: CliContext,
    workflow: SomeWorkflow = None,
    tomorrow: Annotated[bool, Option("--tomorrow", help="Forecast tomorrow's slots instead.")] = False,
    deadlines: Annotated[bool, Option("--deadlines", help="Only workflows that have a deadline.")] = False,
) -> None:
    """Forecast when today's instances end, with the critical path.

    The forecast uses recent durations and today's limits, and assumes that no more tasks fail.
    """
    chosen = {"workflow": workflow, "tomorrow": tomorrow, "deadlines": deadlines}
    answer = context.client.get("/forecast", space=context.space, limit=_ALL, **chosen)
    if context.json:
        print_json(answer)
        return
    instances, last = answer["instances"], answer["last"]
    if instances:
        print_table(("WORKFLOW", "SLOT", "BIZDATE", "STATE", "ENDS", "DEADLINE", "OUTLOOK"), map(_row, instances))
    troubled = [each for each in instances if each["verdict"] in ("missed", "stuck", "late")]
    worst: dict[str, Record] = {}
    for instance in (each for each in troubled if each["path"] or each["obstacles"]):
        worst.setdefault(instance["workflow"], instance)
    for instance in list(worst.values())[:_EXPLAINED] or ([last] if last else []):
        say("\n".join(["", *_explain(instance)]))
    if len(worst) > _EXPLAINED:
        say(f"\n{count(len(worst), 'workflow')} are in trouble; `dawnline forecast WORKFLOW` explains one.")
    if not (last or troubled):
        say("Nothing fires tomorrow." if tomorrow else "Nothing more runs today; --tomorrow looks further.")
    for note in answer["notes"]:
        say(note)


def _row(each: Record) -> list[str]:
    times = (short_time(each[key]) for key in ("expected", "deadline"))
    verdict = (each["verdict"] or "").replace("_", " ")
    return [each["workflow"], short_time(each["slot"]), each["bizdate"], each["state"] or "not due", *times, verdict]


def _explain(instance: Record) -> Iterator[str]:
    if instance["obstacles"]:
        yield f"{label(instance)} will not succeed as things stand:"
    else:
        yield f"The critical path to the end of {label(instance)}:"
    for obstacle in instance["obstacles"]:
        yield f"  {obstacle['message']}" + ("" if obstacle["kind"] == "hidden" else f"\n    {obstacle['fix']}")
    for leg in instance["path"]:
        name = f"{label(leg['instance'])}  {leg['task']}" if leg["instance"] else "(work that you may not see)"
        queued = f"  (queued for {format_duration(round(leg['queued']))})" if leg["queued"] >= 1 else ""
        yield f"  {leg['started'][11:19]}-{leg['ended'][11:19]}  {name}{queued}"
