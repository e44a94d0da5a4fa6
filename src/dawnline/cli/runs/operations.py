"""Commands that list, follow, pause and resume operations, such as runs, backfills and repairs."""

import re
from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.lists import fetch_page, print_list
from dawnline.cli.common.options import SomeWorkflow
from dawnline.cli.common.output import Record
from dawnline.cli.runs.follow import follow_to_end, how_to_follow, title
from dawnline.cli.runs.submit import SubmitOptions
from dawnline.errors import InputError, NotFoundError
from dawnline.server.lists.declaration import state_counts
from dawnline.server.lists.runs import OPERATIONS

_PAGE = 1000
_MATCHES_SHOWN = 5

OperationOption = Annotated[
    str | None, Option("--operation", metavar="N", help="A whole run or backfill, by its number or name.")
]
_Limit = Annotated[int, Option(min=1, max=_PAGE, metavar="N", help="Show at most N.")]


def operations(context: CliContext, workflow: SomeWorkflow = None, limit: _Limit = 20) -> None:
    """List runs, backfills and other operations, newest first."""
    _list(context, workflow, limit, kinds=())


def backfills(context: CliContext, workflow: SomeWorkflow = None, limit: _Limit = 20) -> None:
    """List backfills, catch-ups and repairs, newest first."""
    _list(context, workflow, limit, kinds=("backfill", "catchup", "repair"))


def _list(context: CliContext, workflow: str | None, limit: int, kinds: Sequence[str]) -> None:
    found, _ = fetch_page(context, OPERATIONS, space=context.space, workflow=workflow, kind=kinds, limit=limit)
    print_list(context, OPERATIONS, found, if_empty="There are none yet.")


def follow(context: CliContext, operation: Annotated[str, Argument(help="An operation's number or name.")]) -> None:
    """Show an operation's progress until it ends."""
    follow_to_end(context, find_operation(context, operation))


def pause(
    context: CliContext,
    named: Annotated[str | None, Argument(metavar="OPERATION", help="An operation's number or name.")] = None,
    operation: OperationOption = None,
) -> None:
    """Pause an operation. Its running instances still finish."""
    given = [each for each in (named, operation) if each is not None]
    if len(given) != 1:
        raise InputError("name one operation, by its number or name; `dawnline operations` lists them")
    paused = control_operation(context, given[0], "pause")
    advice = f"`dawnline resume --operation {paused['id']}` resumes it."
    context.print_result(paused, f"{title(paused)} is paused: {state_counts(paused['counts'])}. {advice}")


def resume_operation(context: CliContext, operation: str, submit_options: SubmitOptions) -> None:
    with engine_in_use(context, starts_work=True):
        resumed = control_operation(context, operation, "resume")
    if submit_options.detach:
        context.print_result(resumed, f"{title(resumed)} is resumed. {how_to_follow(resumed['id'])}")
    else:
        follow_to_end(context, resumed["id"])


def control_operation(context: CliContext, operation: str, verb: str) -> Record:
    answer: Record = context.client.post(f"/operations/{find_operation(context, operation)}/{verb}", repeatable=False)
    return answer


def find_operation(context: CliContext, text: str) -> int:
    """Finds an operation by number or name. If several have the name, it prefers the unfinished one."""
    if re.fullmatch("[0-9]{1,18}", text.strip()):
        return int(text)
    found, _ = fetch_page(context, OPERATIONS, name=text, limit=_PAGE)
    numbers = [each.id for each in found if not each.ended] or [each.id for each in found]
    if not numbers:
        raise NotFoundError(f'there is no operation "{text}"; `dawnline operations` lists them')
    if len(numbers) > 1:
        newest = ", ".join(map(str, numbers[:_MATCHES_SHOWN]))
        raise InputError(f'several operations are named "{text}"; give the number of one, such as {newest}')
    return numbers[0]
