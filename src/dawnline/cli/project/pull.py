"""Writing the edits that were made on the server back to the project's files."""

import hashlib
import os
import posixpath
import re
from base64 import b64decode
from dataclasses import dataclass
from json import loads
from pathlib import Path
from typing import Annotated

from typer import Option

from dawnline.cli.common.atomic_files import check_free, replace_files, resolve_in_project
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import Record, count, print_json, say, warn
from dawnline.errors import InputError
from dawnline.project.root import SPACE_FILE

_ONLY_NAME = re.compile(rb"\s*(space: *\S+\s*)?")


@dataclass(frozen=True)
class _Edit:
    draft: Record
    file: Path
    local: str | None
    """The hash of the file as it is now."""
    is_placeholder: bool
    """The file is missing in a new folder, or is a dawnline.yaml with only the space's name. It is safe to write."""

    @property
    def change(self) -> str:
        if self.local == self.draft["hash"]:
            return "same"
        return "removed" if self.draft["hash"] is None else "new" if self.local is None else "changed"

    @property
    def content(self) -> bytes | None:
        return None if self.draft["hash"] is None else b64decode(self.draft["content"] or "")

    @property
    def is_conflict(self) -> bool:
        if self.is_placeholder:
            return False
        return self.local not in (self.draft["base"], self.draft["hash"]) and not _is_outdated(self.draft, self.local)


def pull(
    context: CliContext,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would change.")] = False,
    force: Annotated[bool, Option("--force", help="Overwrite files that have changed here too.")] = False,
    space: Annotated[
        str | None, Option(metavar="NAME", help="Outside a project: the space to pull into this folder.")
    ] = None,
) -> None:
    """Write edits made on the server to the files: all or none.

    A new folder gets all the files of the space.
    """
    if not context.in_project and space is not None:
        context.root, context.space = Path.cwd().resolve(), space
    elif not context.in_project and (context.server or "DAWNLINE_HOME" in os.environ):
        raise InputError(f"there is no {SPACE_FILE} here or above; go to a project, or make one here with --space NAME")
    elif space is not None and context.space not in (None, space):
        raise InputError(
            f'{context.root} is the project of the space "{context.space}"; pull "{space}" into another folder'
        )
    edits = _find_edits(context)
    if not force and (conflicts := [each.draft for each in edits if each.is_conflict]):
        lines = (
            f"{each['path']} has changed here, and {each['edited_by']} edited it on the server" for each in conflicts
        )
        remedy = "`dawnline pull --force` keeps the server's, and `dawnline apply --force` keeps yours."
        raise InputError("\n".join([*lines, f"Nothing was pulled. {remedy}"]))
    if edits and not dry_run:
        replace_files({each.file: each.content for each in edits if each.change != "same"})
        pulled = {each.draft["path"]: each.draft["hash"] for each in edits if each.draft["edited"]}
        for draft in context.client.post("/drafts/pulled", {"space": context.space, "files": pulled}) if pulled else ():
            warn(f"Note: {draft['path']} was edited on the server meanwhile; pull again")
    if context.json:
        print_json({"files": [{"path": each.draft["path"], "change": each.change} for each in edits]})
    elif edits:
        say("\n".join(f"{each.change:8} {each.draft['path']}" for each in edits))
        say(f"{'Would pull' if dry_run else 'Pulled'} {count(len(edits), 'file')}.")
    else:
        say("Nothing to pull: no file has been edited on the server.")


def _is_outdated(draft: Record, local: str | None) -> bool:
    """Whether the local file lacks only an edit that has been pulled into another checkout."""
    return local in draft["outdated"]


def _find_edits(context: CliContext) -> list[_Edit]:
    if context.root and context.space is None:
        raise InputError(f"the space's name cannot be read from {SPACE_FILE}; `dawnline check` says why")
    edits: dict[Path, _Edit] = {}
    drafts, missing = (
        context.client.every("/drafts", space=context.space, edited=True, or_pulled=True),
        _missing_drafts(context),
    )
    for path, listed in ({each["path"]: each for each in drafts} | missing).items():
        file = resolve_in_project(context, path)
        local = hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None
        if not (listed["edited"] or _is_outdated(listed, local) or (path in missing and local != listed["hash"])):
            continue
        check_free(path, file)
        draft = loads(context.client.request("GET", "/draft", {"space": context.space, "path": path}).body)
        if draft["hash"] is None:  # Remove the link, not its target.
            file = resolve_in_project(context, posixpath.dirname(path) or ".") / posixpath.basename(path)
        if file in edits:
            raise InputError(f"{edits[file].draft['path']} and {path} are one file here, and both were edited")
        edits[file] = _Edit(draft, file, local, path in missing)
    return list(edits.values())


def _missing_drafts(context: CliContext) -> dict[str, Record]:
    """Returns the drafts to write even if they were not edited, by path.

    If the local dawnline.yaml only names the space, it is written. So are all other drafts, if none exists locally.
    """
    file = context.root / SPACE_FILE
    if file.exists() and not _ONLY_NAME.fullmatch(file.read_bytes()):
        return {}
    drafts = {each["path"]: each for each in context.client.every("/drafts", space=context.space) if each["hash"]}
    is_new = not any(path != SPACE_FILE and os.path.lexists(context.root / path) for path in drafts)
    return {path: each for path, each in drafts.items() if is_new or path == SPACE_FILE}
