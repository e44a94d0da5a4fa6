"""Starting and stopping streams, and waiting for the result."""

import time
from dataclasses import dataclass
from typing import Annotated

import typer
from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.output import FAILED, Record, can_ask, warn
from dawnline.cli.project.activation import print_with_warnings
from dawnline.cli.project.apply import apply_project, describe, require_stream_online
from dawnline.cli.streams import listing
from dawnline.cli.streams.listing import StreamName
from dawnline.errors import InputError

_Detach = Annotated[bool, Option("--detach", help="Do not wait for the result.")]
_Version = Annotated[int | None, Option(min=1, metavar="N", help="The version. Default: the latest.")]
_NO_ANSWER_SECONDS = 20
"""How long to wait for a cluster that does not answer."""
_NOTE_SECONDS = 45


@dataclass(frozen=True)
class StreamStateOptions:
    """Options that start a job from another state than the stream's latest state."""

    savepoint: Annotated[str | None, Option(metavar="URL", help="Restore this savepoint or checkpoint.")] = None
    drop_state: Annotated[bool, Option("--drop-state", help="Start with no state, and read the sources again.")] = False
    drop_unmatched: Annotated[
        bool, Option("--drop-unmatched", help="Leave out the state of operators that are gone.")
    ] = False


@dataclass(frozen=True)
class StreamApplyOptions:
    """What to do if the stream's files differ from the published version."""

    apply: Annotated[bool, Option("--apply", help="Publish the stream's files first.")] = False
    as_online: Annotated[bool, Option("--as-online", help="Run what is online, even if the files differ.")] = False

    def apply_or_check(self, context: CliContext, name: str, *, is_latest: bool) -> None:
        if self.apply and self.as_online:
            raise InputError("--apply and --as-online contradict each other; keep one")
        if self.apply:  # An upgrade puts the version online itself, once Flink has accepted it.
            warn(describe(apply_project(context, [name], streams_only=True, online=not is_latest)))
        elif context.in_project and not self.as_online:
            require_stream_online(context, name, is_latest=is_latest)


def start(
    context: CliContext,
    name: StreamName,
    state_options: StreamStateOptions,
    files: StreamApplyOptions,
    detach: _Detach = False,
) -> None:
    """Start the online version, from the stream's saved state."""
    files.apply_or_check(context, name, is_latest=False)
    _request_and_wait(context, "start", name, vars(state_options), detach=detach)


def restart(context: CliContext, name: StreamName, state_options: StreamStateOptions, detach: _Detach = False) -> None:
    """Restart a stream from a new savepoint, with the space's current values."""
    _request_and_wait(context, "restart", name, vars(state_options), detach=detach)


def upgrade(
    context: CliContext,
    name: StreamName,
    state_options: StreamStateOptions,
    files: StreamApplyOptions,
    version: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Default: the online version, or the latest if the online one is running."),
    ] = None,
    detach: _Detach = False,
) -> None:
    """Stop a stream with a savepoint, and start another version from it.

    The job keeps running if Flink refuses the SQL, or if a class, folder or savepoint is wrong. If the new version
    cannot restore the state, the savepoint is kept; use --version to go back.
    """
    if version is None or files.apply:
        files.apply_or_check(context, name, is_latest=True)
    if version is None and files.apply:
        version = context.client.get("/stream", stream=name, space=context.space)["latest"]["number"]
    _request_and_wait(context, "upgrade", name, {**vars(state_options), "version": version}, detach=detach)


def stop(
    context: CliContext,
    name: StreamName,
    cancel: Annotated[bool, Option("--cancel", help="Take no savepoint; keep the last checkpoint.")] = False,
    forget: Annotated[bool, Option("--forget", help="Forget a dead job whose cluster is silent.")] = False,
    detach: _Detach = False,
) -> None:
    """Stop a stream with a savepoint."""
    if cancel and forget:
        raise InputError("--cancel and --forget contradict each other; keep one")
    how = "cancel" if cancel else "forget" if forget else "savepoint"
    _request_and_wait(context, "stop", name, {"how": how}, detach=detach)


def online(context: CliContext, name: StreamName, version: _Version = None) -> None:
    """Put a version online. A running job keeps its version until it is upgraded."""
    done = context.client.post("/stream/online", {"stream": name, "space": context.space, "version": version})
    print_with_warnings(context, done, f"Version {done['version']} of {name} is online.")


def offline(
    context: CliContext,
    name: StreamName,
    delete: Annotated[bool, Option("--delete", help="Also delete its instances.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Stop a stream with a savepoint, and take it offline. Versions and state are kept."""
    identity = {"stream": name, "space": context.space}
    stream = context.client.get("/stream", **identity)
    if stream["role"] not in ("developer", "admin"):
        raise InputError(f"taking {name} offline needs the role developer")
    if delete and not yes and can_ask():
        typer.confirm(f"Take {name} offline and delete its instances?", abort=True, err=True)
    if stream["instance"] and not stream["instance"]["ended"]:
        warn(f"Stopping {name}…")
        instance = _follow(context, context.client.post("/stream/stop", identity), is_stop=True)
        if not instance["ended"]:
            warn(f"{name} stays online: {instance['message']}\nSee --cancel in `dawnline stream stop --help`.")
            raise typer.Exit(FAILED)
    done = context.client.post("/stream/offline", {**identity, "delete": delete})
    context.print_result(done, f"{name} is offline{', and its instances are deleted' * delete}.")


def _request_and_wait(context: CliContext, verb: str, name: str, options: Record, *, detach: bool) -> None:
    identity = {"stream": name, "space": context.space}
    with engine_in_use(context, starts_work=verb != "stop"):  # The job may need a newly exported variable.
        accepted = context.client.post(f"/stream/{verb}", {**identity, **options}, repeatable=False)
    for warning in accepted["warnings"]:
        warn(warning)
    if detach:
        return context.print_result(accepted, f"Requested; `dawnline stream status {name}` shows the result.")
    instance = _follow(context, accepted, is_stop=verb == "stop")
    stream = context.client.get("/stream", **identity)
    lines = list(listing.describe(stream))
    if stream["instance"]["number"] != instance["number"]:
        lines.append(f"Instance {instance['number']} is {instance['state']}: {instance['message']}")
    context.print_result(stream, "\n".join(lines))
    wanted = ("stopped", "finished", "cancelled", *(["lost"] if options.get("how") == "forget" else []))
    if instance["state"] not in (wanted if verb == "stop" else ("running", "finished")):
        if context.json:
            warn(instance["message"])
        elif verb == "stop" and instance["state"] in ("starting", "running", "restarting"):
            warn("Add --cancel to end it at its last checkpoint.")
        elif instance["state"] == "unknown":
            warn("The request is kept, and is carried out when a server or a command next reaches the cluster.")
        raise typer.Exit(FAILED)
    return None


def _follow(context: CliContext, accepted: Record, *, is_stop: bool) -> Record:
    """Waits until the instance has finished starting or stopping, and returns it."""
    query = {"stream": accepted["stream"], "space": accepted["space"], "limit": 2}
    last_answer = last_note = time.monotonic()
    while True:
        latest = context.client.get("/stream/instances", **query, after=accepted["instance"] + 1)["items"]
        instance: Record = latest[0]
        if all(each["state"] != "unknown" for each in latest):
            last_answer = time.monotonic()
        moving = ("unknown", "stopping") if is_stop else ("unknown", "stopping", "starting")
        if instance["state"] not in moving or time.monotonic() - last_answer > _NO_ANSWER_SECONDS:
            return instance
        if time.monotonic() - last_note > _NOTE_SECONDS:
            last_note, slots = time.monotonic(), "" if is_stop else ", or may be waiting for free slots"
            warn(f"It is still {instance['state']}{slots}. Ctrl+C stops only the waiting.")
        time.sleep(0.3)
