"""Replaces several of a project's files: all or none."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from dawnline.cli.common.context import CliContext
from dawnline.errors import InputError


def resolve_in_project(context: CliContext, path: str) -> Path:
    """Resolves a path and checks that it is in the project. A path from a server or a workbook is not trusted."""
    from dawnline.model.fields import project_path
    from dawnline.project.load.file_sources import FolderSource

    file = Path(FolderSource(context.root).locate(project_path(path)))
    if file.is_relative_to(context.home.root) or ".git" in (
        part.lower() for part in file.relative_to(context.root).parts
    ):
        raise InputError(f"{path} is among git's or Dawnline's own files; remove its draft on the server")
    return file


def check_free(path: str, file: Path) -> None:
    in_the_way = [file] if os.path.lexists(file) and not file.is_file() else []
    in_the_way += (folder for folder in file.parents if os.path.lexists(folder) and not folder.is_dir())
    if in_the_way:
        raise InputError(f"{path} cannot be a file here, as {in_the_way[0]} is in the way; move that")


def replace_files(contents: Mapping[Path, bytes | None]) -> None:
    """Writes all contents to disk before replacing any file, so a full disk or a locked folder changes no file.

    A content of None removes the file.
    """
    with ExitStack() as cleanup:
        staged = {}
        for file, content in contents.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            staged[file] = temporary = file.with_name(f".new-{os.urandom(8).hex()}")
            with temporary.open("xb") as output:
                cleanup.callback(temporary.unlink, missing_ok=True)
                output.write(content or b"")
                output.flush()
                os.fsync(output.fileno())
            if file.exists():
                shutil.copymode(file, temporary)
        for file, content in contents.items():
            if content is None:
                file.unlink()
            else:
                staged[file].replace(file)
