"""`dawnline simulate`: runs the timer on a virtual clock. It needs only the project's files."""

from collections import Counter
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json
from dawnline.cli.common.output import Record, count, print_json, print_table, say, warn
from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_duration, parse_time, parse_zone
from dawnline.server.lists.declaration import elapsed, short_time

if TYPE_CHECKING:
    from dawnline.core.simulation.timer_preview import TimerPreview
    from dawnline.core.state.instances import Instance

_INSTANCES_EXPLAINED = 5
_CAUSES_SHOWN = 3


def simulate(
    start: Annotated[str, Option("--from", metavar="TIME", help="Start here. A date alone means 00:00.")],
    end: Annotated[str, Option("--to", metavar="TIME", help="Stop just before this time.")],
    fail: Annotated[list[str] | None, Option(metavar="WF[:TASK]", help="Make this workflow or task fail.")] = None,
    duration: Annotated[
        list[str] | None, Option(metavar="WF[:TASK]=10m", help="The duration of each attempt. Default: 1s.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, max=4096, metavar="N", help="Concurrent tasks. Default: DAWNLINE_WORKERS, or 8.")
    ] = None,
    json: Json = False,
) -> None:
    """Show what the timer would do with these files.

    It runs nothing. Slots that were due before --from count as successful.
    """
    from dawnline.core.simulation.timer_preview import Assumptions, TimeRange, caveats, link_space, simulate_timer
    from dawnline.project.checks.checker import check_project
    from dawnline.server.process.settings import read_settings
    from dawnline.tasks.registry import task_type

    settings, durations = read_settings(), [_duration(text) for text in duration or ()]
    project = check_project(CliContext().root)
    space = project.space.for_environment(settings.env)
    span = TimeRange(*_range(start, end, space.timezone))
    definitions = {name: file.definition for name, file in project.workflows.items()}
    versions = link_space(space.name, definitions, task_type)
    result = simulate_timer(
        space, versions, span, Assumptions(versions, fail or (), durations), workers or settings.workers
    )
    for caveat in caveats(space.name, definitions, span):
        warn(f"Note: {caveat}")
    records = [_record(instance) for instance in result.instances]
    if json:
        print_json(records)
    elif records:
        print_table(("WORKFLOW", "SLOT", "BIZDATE", "STATE", "STARTED", "ENDED", "TOOK"), map(_row, records))
        _summarise(result)
    else:
        say("The timer fires nothing in that range.")


def _range(start: str, end: str, zone: str) -> tuple[float, float]:
    first, last = (parse_time(text, parse_zone(zone)) for text in (start, end))
    if last.timestamp() <= first.timestamp():
        raise InputError(
            f"--to {last.isoformat()} is not after --from {first.isoformat()}; "
            "give a later time, or the next date for a whole day"
        )
    return first.timestamp(), last.timestamp()


def _duration(text: str) -> tuple[str, float]:
    name, _, length = text.rpartition("=")
    if not name.strip():
        raise InputError(f'--duration takes WORKFLOW=10m or WORKFLOW:TASK=10m, and "{text}" is not that')
    return name, parse_duration(length)


def _record(instance: "Instance") -> Record:
    def local(time: float | None) -> str | None:
        zone = instance.version.timetable.zone
        return None if time is None else datetime.fromtimestamp(time, zone).isoformat(timespec="milliseconds")

    return {
        "workflow": instance.version.name.name,
        "slot": instance.slot.at.isoformat(),
        "bizdate": instance.slot.bizdate.isoformat(),
        "state": instance.state.value,
        "stale": instance.stale,
        "started": local(instance.run.started),
        "ended": local(instance.run.ended),
    }


def _row(record: Record) -> list[str]:
    named = [record[key] for key in ("workflow", "slot", "bizdate", "state")]
    return [
        *named,
        short_time(record["started"]),
        short_time(record["ended"]),
        elapsed(record["started"], record["ended"]),
    ]


def _summarise(result: "TimerPreview") -> None:
    from dawnline.core.state.descriptions import describe_instance
    from dawnline.core.state.states import InstanceState

    states = Counter(instance.state for instance in result.instances)
    tally = ", ".join(f"{number:,} {state}" for state, number in states.most_common())
    say(f"\n{count(states.total(), 'instance')}: {tally}")
    unsuccessful = [instance for instance in result.instances if instance.state is not InstanceState.SUCCESS]
    for instance in unsuccessful[:_INSTANCES_EXPLAINED]:
        say(f"\n{describe_instance(instance.version, instance.slot)}: {instance.state}")
        causes = result.causes(instance)
        for cause in causes[:_CAUSES_SHOWN]:
            say(f"  {cause}")
        if rest := causes[_CAUSES_SHOWN:]:
            say(f"  and {count(len(rest), 'more cause')}")
    if others := unsuccessful[_INSTANCES_EXPLAINED:]:
        say(f"\n{len(others):,} more did not succeed.")
