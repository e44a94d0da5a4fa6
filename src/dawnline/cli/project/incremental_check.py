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


def last_receipt(site: CliContext) -> ParseCache | None:
    # Nearly all that is made from here on is kept, so the usual search for cycles would cost a third of the time.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    root = site.root
    with suppress(InputError):  # With --server, a command needs no home.
        return read_receipt(site.home.receipt, root)
    return None


@contextmanager
def surveyed(site: CliContext, before: ParseCache | None) -> Iterator["IncrementalCheck"]:
    """The receipt is kept last, as starting an engine may make the home; and also after a refusal, as it is as true."""
    from dawnline.project.checks.incremental import survey_project

    project = survey_project(site.root, before)
    try:
        yield project
    finally:
        with suppress(InputError, OSError):
            if project.receipt != before and (site.server or site.home.root.exists()):
                site.home.create()
                project.receipt.save(site.home.receipt)
