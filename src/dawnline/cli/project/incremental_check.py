"""Surveying the project that a command is run in, and keeping the receipt for the next command."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from dawnline.cli.common.context import CliContext
from dawnline.errors import InputError
from dawnline.project.cache.parse_cache import ParseCache, read_receipt

if TYPE_CHECKING:
    from dawnline.project.checks.incremental import IncrementalCheck

_OBJECTS_PER_COLLECTION = 200_000


def last_receipt(context: CliContext) -> ParseCache | None:
    # Nearly all that is made from here on is kept, so the usual search for cycles would cost a third of the time.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    root = context.root
    with suppress(InputError):  # With --server, a command needs no home.
        return read_receipt(context.home.cache, root)
    return None


@contextmanager
def surveyed(context: CliContext, before: ParseCache | None) -> Iterator["IncrementalCheck"]:
    """The receipt is kept last, as starting an engine may make the home; and also after a refusal, as it is as true."""
    from dawnline.project.checks.incremental import survey_project

    project = survey_project(context.root, before)
    try:
        yield project
    finally:
        with suppress(InputError, OSError):
            if project.cache != before and (context.server or context.home.root.exists()):
                context.home.create()
                project.cache.save(context.home.cache)
