"""Listing streams, and showing one."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import Record, print_json, print_table, say, short_time, tell
from dawnline.model.dates.parsing import format_duration

StreamName = Annotated[str, Argument(metavar="STREAM", show_default=False)]
_Limit = Annotated[int, Option(min=1, max=1000, metavar="N", help="How many, from the newest.")]


def list_streams(server: Server = None, json: Json = False) -> None:
    """List the streams, and what each is doing."""
    context = CliContext(server)
    found = context.client.get("/streams", space=context.space)
    if json:
        return print_json(found)
    rows = (
        (
            context.reference(each["space"], each["name"]),
            *(each["kind"], each["status"], (each["online"] or each["latest"])["number"], each["state"]),
            *(_figures(each["instance"]) if each["instance"] else ("", "", "")),
        )
        for each in found
    )
    return print_table(("STREAM", "KIND", "STATUS", "VERSION", "STATE", "UPTIME", "RESTARTS", "CHECKPOINTS"), rows)


def status(
    name: Annotated[str | None, Argument(metavar="[STREAM]")] = None, server: Server = None, json: Json = False
) -> None:
    """Show a stream's state, checkpoints and exceptions."""
    if name is None:
        return list_streams(server, json)
    context = CliContext(server)
    stream = context.client.get("/stream", stream=name, space=context.space)
    return tell(stream, "\n".join(describe(stream)), json=json)


def describe(stream: Record) -> Iterator[str]:
    online, instance = stream["online"], stream["instance"]
    standing = f"version {online['number']} is online" if online else "it is not online"
    newer = f", and {stream['latest']['number']} is published" if online and online != stream["latest"] else ""
    yield f"{stream['name']} ({stream['kind']}): {stream['state']}; {standing}{newer}"
    if instance:
        uptime, restarts, checkpoints = _figures(instance)
        yield f"Instance {instance['number']}: version {instance['version']}, Flink job {instance['job']}"
        if online and not instance["ended"] and instance["version"] != online["number"]:
            yield f"That is not the online version; `dawnline stream upgrade {stream['name']}` moves it to that."
        if instance["started"]:
            last = f", the last at {short_time(instance['saved'])}" if instance["saved"] else ""
            yield f"Up for {uptime}; restarts: {restarts}; checkpoints: {checkpoints}{last}"
        if instance["restored_from"]:
            yield f"{'Restored' if instance['started'] else 'To restore'} from {instance['restored_from']}"
        if instance["message"]:
            yield f"Reason: {instance['message']}"
        for each in instance["exceptions"]:
            if each["reason"] != instance["message"]:
                yield f"{short_time(each['time'])}  {each['reason']}"
    if stream["savepoint"]:
        yield f"Its state is kept in {stream['savepoint']}"
    if stream["no_state"]:
        yield f"It has no state to go on from, as {stream['no_state']}; starting it takes --drop-state or --savepoint"


def history(name: StreamName, limit: _Limit = 20, server: Server = None, json: Json = False) -> None:
    """List a stream's instances."""
    context = CliContext(server)
    found = context.client.get("/stream/instances", stream=name, space=context.space, limit=limit)["items"]
    if json:
        return print_json(found)
    rows = (
        (
            *(each["number"], each["version"], each["state"], short_time(each["created"]), *_figures(each)),
            each["message"] or next((fault["reason"] for fault in each["exceptions"]), ""),
        )
        for each in found
    )
    return print_table(("INSTANCE", "VERSION", "STATE", "CREATED", "UPTIME", "RESTARTS", "CHECKPOINTS", "REASON"), rows)


def versions(name: StreamName, server: Server = None, json: Json = False) -> None:
    """List a stream's versions."""
    context = CliContext(server)
    found = context.client.get("/stream/versions", stream=name, space=context.space)
    if json:
        return print_json(found)
    rows = (
        (it["number"], short_time(it["published_at"]), it["published_by"], short_time(it["online_at"]), it["online_by"])
        for it in found
    )
    return print_table(("VERSION", "PUBLISHED", "BY", "PUT ONLINE", "BY"), rows)


def diff(name: StreamName, old: int, new: int, server: Server = None, json: Json = False) -> None:
    """Compare two versions of a stream."""
    context = CliContext(server)
    found = context.client.get("/stream/versions/diff", stream=name, space=context.space, old=old, new=new)
    tell(found, found["diff"].rstrip("\n") or "There is no difference.", json=json)


def log(name: StreamName, limit: _Limit = 50, server: Server = None, json: Json = False) -> None:
    """Show who did what to a stream, and what came of it."""
    context = CliContext(server)
    found = list(islice(context.client.every("/stream/events", limit, stream=name, space=context.space), limit))
    if json:
        print_json(found)
    elif found:
        details = (", ".join(f"{key} {value}" for key, value in each["detail"].items()) for each in found)
        rows = ((short_time(it["time"]), it["user"], it["kind"], text) for it, text in zip(found, details, strict=True))
        print_table(("TIME", "USER", "WHAT", "DETAIL"), rows)
    else:
        say("Nothing is on record.")


def _figures(instance: Record) -> tuple[str, int, int]:
    uptime = "" if instance["uptime"] is None else format_duration(round(instance["uptime"]))
    return uptime, instance["restarts"], instance["checkpoints"]
