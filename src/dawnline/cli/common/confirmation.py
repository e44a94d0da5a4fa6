"""Asks a terminal before a request, and makes sure that the request then does what was shown."""

from collections.abc import Callable

import typer

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import Record, can_ask, warn
from dawnline.errors import ConflictError, InputError


def post_confirmed(
    context: CliContext,
    path: str,
    request: Record,
    describe: Callable[[Record], str],
    *,
    declined: str,
    asks: bool,
    only_if: Callable[[Record], bool] = lambda _: True,
    repeatable: bool = True,
) -> Record:
    """`describe` and `only_if` get the answer of a dry run. If that changes meanwhile, the user is asked again."""

    def post(**more: object) -> Record:
        answer: Record = context.client.post(path, {**request, **more}, repeatable=repeatable)
        return answer

    preview = context.client.post(path, {**request, "dry_run": True}) if asks and can_ask() else None
    if preview is None or not only_if(preview):
        return post()
    while True:
        warn(describe(preview))
        if not typer.confirm("Go on?", err=True):
            raise InputError(declined)
        try:
            return post(confirmed=preview["digest"])
        except ConflictError:
            warn("That changed while you were asked, so nothing has been done yet.")
            preview = context.client.post(path, {**request, "dry_run": True})
