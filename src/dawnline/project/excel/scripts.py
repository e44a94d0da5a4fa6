"""Telling a script from the path of one, and finding that in the project."""

import re
from collections.abc import Callable

from dawnline.model.fields import quote
from dawnline.project.excel.cells import fits, trimmed
from dawnline.project.excel.diagnostics import Remarks
from dawnline.project.excel.rows import SheetRow
from dawnline.project.yaml.patch import Plain

Exists = Callable[[str], bool]
"""Whether the project has a file at a path."""

_LONGEST_PATH = 1024
_SUFFIXES = (".sh", ".bash", ".py", ".sql", ".hql")
_ROOT = re.compile(r"(\w+://[^/]*|[A-Za-z]:)?/+")
_WORD = re.compile(r"[^\s<>|;&$`'\"=*]+")


def may_be_path(text: str) -> bool:
    """Whether, with no word on that, it could be read as one."""
    return len(text) <= _LONGEST_PATH and "\n" not in text.strip() and text.strip().lower().endswith(_SUFFIXES)


def is_script_path(text: str) -> bool:
    """Whether it is read as just this path, in any project."""
    is_plain = fits(text) and "\\" not in text and not _ROOT.match(text)
    return is_plain and may_be_path(text) and bool(_WORD.fullmatch(text))


def read_script(row: SheetRow, language: str, exists: Exists, remarks: Remarks) -> Plain:
    """A path that leads nowhere is kept, for the check of the project to name."""
    text, is_file = row["command"], row.word("is_file")
    script = trimmed(row.texts["command"], is_script=True)
    if is_file == "false" or "\n" in text or len(text) > _LONGEST_PATH or not (is_file or may_be_path(text)):
        return script
    written = text.replace("\\", "/")
    root = _ROOT.match(written)
    steps = written[root.end() if root else 0 :].split("/")
    # A path from another machine begins with folders that are above the project here.
    paths = ["/".join(steps[start:]) for start in range(len(steps) if root else 1)]
    if found := next(filter(exists, paths), None):
        if found != text:
            remarks.note(row.place("command"), f"{quote(text)} is taken to be the project's {quote(found)}")
        return {"file": found}
    if _WORD.fullmatch(text) and (may_be_path(text) or "/" in written):
        return {"file": paths[0]}
    # Elsewhere a name with a space in it could as well be a command with an argument.
    if (
        may_be_path(text)
        and language != "shell"
        and _WORD.fullmatch(text.replace(" ", ""))
        and not text.startswith("--")
    ):
        return {"file": paths[0]}
    if "/" in written.split()[0] and language == "shell":
        remarks.note(row.place("command"), "the project has no file of this name, so it is taken as a line of shell")
    return script
