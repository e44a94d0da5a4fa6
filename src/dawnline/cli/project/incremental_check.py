"""Checks the project that a command runs in, and saves the parse cache for the next command."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from dawnline.cli.common.context import CliContext
from dawnline.errors import InputError
from dawnline.gc_tuning import collecting_rarely
from dawnline.project.parse_cache import ParseCache, read_cache

if TYPE_CHECKING:
    from dawnline.project.checks.checker import ProjectCheck


def saved_cache(context: CliContext) -> ParseCache | None:
    root = context.root
    with collecting_rarely(), suppress(InputError):  # With --server, a command needs no home.
        return read_cache(context.home.cache, root)
    return None


@contextmanager
def checked_project(context: CliContext, before: ParseCache | None) -> Iterator["ProjectCheck"]:
    """Saves the cache last, because starting an engine may create the home. The cache stays valid after a refusal."""
    from dawnline.project.checks.checker import check_source
    from dawnline.project.load.file_sources import FolderSource

    with collecting_rarely():
        project = check_source(FolderSource(context.root), before)
        try:
            yield project
        finally:
            with suppress(InputError, OSError):
                if project.cache != before and (context.server or context.home.root.exists()):
                    context.home.create()
                    project.cache.save(context.home.cache)
