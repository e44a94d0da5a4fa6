"""Starting and stopping streams, and waiting for what comes of it."""

import time
from dataclasses import dataclass
from typing import Annotated

import typer
from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import FAILED, Record, can_ask, tell, warn
from dawnline.cli.project.activation import conclude
from dawnline.cli.project.apply import apply_project, describe, require_stream_online
from dawnline.cli.streams import listing
from dawnline.cli.streams.listing import StreamName
from dawnline.errors import InputError

_Detach = Annotated[bool, Option("--detach", help="Do not wait for it.")]
_Version = Annotated[int | None, Option(min=1, metavar="N", help="By default, the latest.")]
_PATIENCE_SECONDS = 20
"""With a cluster that does not answer."""
_NOTE_SECONDS = 45


@dataclass(frozen=True)
class StreamStateOptions:
    """Which state a job starts with, if not the stream's own."""

    savepoint: Annotated[str | None, Option(metavar="URL", help="Restore this savepoint or checkpoint.")] = None
    drop_state: Annotated[bool, Option("--drop-state", help="Start with no state, and read the sources anew.")] = False
    drop_unmatched: Annotated[
        bool, Option("--drop-unmatched", help="Leave out the state of operators that are gone.")
    ] = False


@dataclass(frozen=True)
class StreamApplyOptions:
    """What to do if the stream's files are not what has been published."""

    apply: Annotated[bool, Option("--apply", help="Publish its files first.")] = False
    as_online: Annotated[bool, Option("--as-online", help="Do not look at its files.")] = False

    def settle(self, context: CliContext, name: str, *, is_latest: bool) -> None:
        if self.apply and self.as_online:
            raise InputError("--apply and --as-online contradict each other; keep one")
        if self.apply:  # An upgrade puts it online itself, once Flink has accepted it.
            warn(describe(apply_project(context, [name], streams_only=True, online=not is_latest)))
        elif context.in_project and not self.as_online:
            require_stream_online(context, name, is_latest=is_latest)


def start(
    name: StreamName,
    origin: StreamStateOptions,
    files: StreamApplyOptions,
    detach: _Detach = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Start the online version, from the state that the stream was left with."""
    files.settle(context := CliContext(server), name, is_latest=False)
    _carry_out(context, "start", name, vars(origin), detach=detach, json=json)


def restart(
    name: StreamName, origin: StreamStateOptions, detach: _Detach = False, server: Server = None, json: Json = False
) -> None:
    """Stop it with a savepoint, and start the same code from that, with the space's present values."""
    _carry_out(CliContext(server), "restart", name, vars(origin), detach=detach, json=json)


def upgrade(
    name: StreamName,
    origin: StreamStateOptions,
    files: StreamApplyOptions,
    version: Annotated[
        int | None, Option(min=1, metavar="N", help="By default the online one, or the latest if that runs already.")
    ] = None,
    detach: _Detach = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Stop it with a savepoint, and start another version from that.

    SQL that Flink refuses, or a wrong class, folder or savepoint, stops nothing. If the version cannot restore the
    state, the savepoint stays, and --version goes back.
    """
    context = CliContext(server)
    if version is None or files.apply:
        files.settle(context, name, is_latest=True)
    if version is None and files.apply:
        version = context.client.get("/stream", stream=name, space=context.space)["latest"]["number"]
    _carry_out(context, "upgrade", name, {**vars(origin), "version": version}, detach=detach, json=json)


def stop(
    name: StreamName,
    cancel: Annotated[bool, Option("--cancel", help="With no savepoint: it keeps its last checkpoint.")] = False,
    forget: Annotated[bool, Option("--forget", help="Its cluster is silent, and you know the job is gone.")] = False,
    detach: _Detach = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Stop it with a savepoint."""
    if cancel and forget:
        raise InputError("--cancel and --forget contradict each other; keep one")
    how = "cancel" if cancel else "forget" if forget else "savepoint"
    _carry_out(CliContext(server), "stop", name, {"how": how}, detach=detach, json=json)


def online(name: StreamName, version: _Version = None, server: Server = None, json: Json = False) -> None:
    """Put a version online. A job that runs keeps its own until it is upgraded."""
    context = CliContext(server)
    done = context.client.post("/stream/online", {"stream": name, "space": context.space, "version": version})
    conclude(done, f"Version {done['version']} of {name} is online.", json=json)


def offline(
    name: StreamName,
    delete: Annotated[bool, Option("--delete", help="Also delete its instances.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Stop it with a savepoint if it runs, and take it offline. Its versions and its state stay."""
    context = CliContext(server)
    naming = {"stream": name, "space": context.space}
    stream = context.client.get("/stream", **naming)
    if stream["role"] not in ("developer", "admin"):
        raise InputError(f"taking {name} offline needs the role developer")
    if delete and not yes and can_ask():
        typer.confirm(f"Take {name} offline and delete its instances?", abort=True, err=True)
    if stream["instance"] and not stream["instance"]["ended"]:
        warn(f"Stopping {name}…")
        instance = _follow(context, context.client.post("/stream/stop", naming), is_stop=True)
        if not instance["ended"]:
            warn(f"{name} stays online: {instance['message']}\nSee --cancel in `dawnline stream stop --help`.")
            raise typer.Exit(FAILED)
    done = context.client.post("/stream/offline", {**naming, "delete": delete})
    tell(done, f"{name} is offline{', and its instances are deleted' * delete}.", json=json)


def _carry_out(context: CliContext, verb: str, name: str, options: Record, *, detach: bool, json: bool) -> None:
    naming = {"stream": name, "space": context.space}
    with engine_in_use(context, starts_work=verb != "stop"):  # It may need a variable that has only just been exported.
        accepted = context.client.post(f"/stream/{verb}", {**naming, **options}, repeatable=False)
    for warning in accepted["warnings"]:
        warn(warning)
    if detach:
        return tell(accepted, f"Asked for; `dawnline stream status {name}` shows what comes of it.", json=json)
    instance = _follow(context, accepted, is_stop=verb == "stop")
    stream = context.client.get("/stream", **naming)
    lines = list(listing.describe(stream))
    if stream["instance"]["number"] != instance["number"]:
        lines.append(f"Instance {instance['number']} is {instance['state']}: {instance['message']}")
    tell(stream, "\n".join(lines), json=json)
    wanted = ("stopped", "finished", "cancelled", *(["lost"] if options.get("how") == "forget" else []))
    if instance["state"] not in (wanted if verb == "stop" else ("running", "finished")):
        if json:
            warn(instance["message"])
        elif verb == "stop" and instance["state"] in ("starting", "running", "restarting"):
            warn("Add --cancel to end it at its last checkpoint.")
        elif instance["state"] == "unknown":
            warn("The request stands, and is carried out once the cluster answers a server or a command.")
        raise typer.Exit(FAILED)
    return None


def _follow(context: CliContext, accepted: Record, *, is_stop: bool) -> Record:
    """The instance, once it is no longer on its way."""
    query = {"stream": accepted["stream"], "space": accepted["space"], "limit": 2}
    heard = told = time.monotonic()
    while True:
        latest = context.client.get("/stream/instances", **query, after=accepted["instance"] + 1)["items"]
        instance: Record = latest[0]
        if all(each["state"] != "unknown" for each in latest):
            heard = time.monotonic()
        moving = ("unknown", "stopping") if is_stop else ("unknown", "stopping", "starting")
        if instance["state"] not in moving or time.monotonic() - heard > _PATIENCE_SECONDS:
            return instance
        if time.monotonic() - told > _NOTE_SECONDS:
            told, slots = time.monotonic(), "" if is_stop else ", or may be waiting for free slots"
            warn(f"It is still {instance['state']}{slots}. Ctrl+C stops the waiting, and not that.")
        time.sleep(0.3)
