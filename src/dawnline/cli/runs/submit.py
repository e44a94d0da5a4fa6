"""The steps of every command that starts work: check the files, plan, ask, submit and follow."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.options import given_values
from dawnline.cli.common.output import Record, count, print_json, say, warn
from dawnline.cli.common.prompts import post_confirmed
from dawnline.cli.project.apply import apply_project, describe, require_online
from dawnline.cli.project.incremental_check import saved_cache
from dawnline.cli.runs.follow import follow_to_end, how_to_follow
from dawnline.cli.runs.plans import print_plan, side_notes, summary
from dawnline.errors import InputError

LARGE_PLAN = 500
"""At a terminal, the user must confirm a plan that has more instances than this."""
_FEW_WORKFLOWS = 300
"""A project of up to this many workflows loads quickly."""

DryRun = Annotated[bool, Option("--dry-run", help="Print the plan, and change nothing.")]
IncludeFuture = Annotated[bool, Option("--include-future", help="Include slots that are not due yet.")]


@dataclass(frozen=True)
class RunOptions:
    """How the instances run."""

    param: Annotated[
        list[str] | None,
        Option("--param", "-p", metavar="NAME=VALUE", help="A parameter's value; [WORKFLOW:]TASK:NAME for one task."),
    ] = None
    upstream: Annotated[
        bool, Option("--upstream", help="Also run upstream instances that are missing or unsuccessful.")
    ] = False
    ignore_dependencies: Annotated[
        bool, Option("--ignore-dependencies", help="Run even if upstream instances have not succeeded.")
    ] = False
    no_retry: Annotated[bool, Option("--no-retry", help="Do not retry failed tasks.")] = False

    def fields(self) -> Record:
        return {
            "params": given_values(self.param),
            "upstream": self.upstream,
            "ignore_dependencies": self.ignore_dependencies,
            "no_retry": self.no_retry,
        }


@dataclass(frozen=True)
class SubmitOptions:
    """How the command behaves."""

    dry_run: DryRun = False
    detach: Annotated[bool, Option("--detach", help="Do not wait for the work to end.")] = False
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before a large plan.")] = False


@dataclass(frozen=True)
class ApplyOptions:
    """What to do if the project's files differ from what is online."""

    apply: Annotated[bool, Option("--apply", help="Publish changed files first.")] = False
    as_online: Annotated[bool, Option("--as-online", help="Run what is online, even if the files differ.")] = False

    def apply_or_check(self, context: CliContext, *, parts: Iterable[str], dry_run: bool) -> None:
        names = [part.partition(":")[0] for part in parts]
        if self.apply and self.as_online:
            raise InputError("--apply and --as-online contradict each other; keep one")
        if self.apply and dry_run:
            raise InputError(
                "--dry-run changes nothing and --apply does; run `dawnline apply` first, or add --as-online"
            )
        if self.apply:
            applied = apply_project(context, wanted=[name for name in names if "/" not in name])
            warn("\n".join([describe(applied), *(f"Note: {warning}" for warning in applied["warnings"])]))
        elif context.in_project and not self.as_online:
            require_online(context, names)


def due_fields(include_future: bool) -> Record:
    return {"only_due": False} if include_future else {}


def note_edits(context: CliContext) -> None:
    """Warns if files differ from what is online. It skips slow checks and never refuses, as a fix may be urgent."""
    if context.server or not context.in_project or not (cache := saved_cache(context)):
        return
    current = cache if cache.is_current() else None
    if current or len(cache.workflows) <= _FEW_WORKFLOWS:
        try:
            require_online(context, [], current)
        except InputError:
            warn("Note: the project's files differ from what is online; no edit runs until `dawnline apply`.")


def submit(
    context: CliContext,
    path: str,
    request: Record,
    submit_options: SubmitOptions,
    files: ApplyOptions | None = None,
    parts: Iterable[str] = (),
) -> None:
    request = {**request, "space": request.get("space") or context.space, "request_id": os.urandom(16).hex()}
    with engine_in_use(context, starts_work=not submit_options.dry_run):
        if files:
            files.apply_or_check(context, parts=parts, dry_run=submit_options.dry_run)
        else:
            note_edits(context)
        plan = (
            context.client.post(path, {**request, "dry_run": True})
            if submit_options.dry_run
            else _start(context, path, request, submit_options)
        )
    operation = plan["operation"]
    for note in () if submit_options.dry_run else side_notes(plan):
        warn(note)
    if operation is not None and not submit_options.detach:
        follow_to_end(context, operation, plan=plan)
    elif context.json:
        print_json(plan)
    elif submit_options.dry_run:
        print_plan(context, plan)
    elif operation is None:
        say("Nothing to do.")
    else:
        say(f"Submitted {count(len(plan['instances']), 'instance')}. {how_to_follow(operation)}")


def _start(context: CliContext, path: str, request: Record, submit_options: SubmitOptions) -> Record:
    try:
        return post_confirmed(
            context,
            path,
            request,
            lambda plan: "\n".join([f"{summary(plan['instances'])}.", *side_notes(plan)]),
            declined="Nothing was started.",
            asks=not submit_options.yes,
            only_if=lambda plan: len(plan["instances"]) > LARGE_PLAN,
        )
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Interrupted, but the request may have arrived; see `dawnline operations`.") from None
