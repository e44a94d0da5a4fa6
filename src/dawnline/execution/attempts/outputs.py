"""Reads the outputs that a script wrote to `$DAWNLINE_OUTPUT` or exported."""

import os
import re
import stat
from collections.abc import Iterator

from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.model.jobs import MAX_OUTPUT_BYTES, ProcessJob

MAX_FILE_BYTES = 16 * 1024 * 1024

_SHOWN_CHARACTERS = 60


def exports_path(output: str) -> str:
    """Where `exports.bash` saves variables, as `name=value` and a NUL each."""
    return f"{output}.exports"


def failure_path(folder: str) -> str:
    """Where `strict.bash` notes a failed substitution, in an attempt's folder."""
    return f"{folder}/.failure"


def is_bash_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def read_outputs(attempt: RunningAttempt, job: ProcessJob, owner: int | None = None) -> dict[str, str]:
    """Reads every declared output. `owner` is the script's OS user, if that differs from this process's user."""
    # A script that exited with status 0 has still failed if a substitution in its last command failed.
    if failure := _read(failure_path(attempt.folder), owner):
        raise InputError(failure.partition(" ")[2].encode(errors="replace").decode())
    values = _exported(attempt.output, job, owner) if job["exports"] else {}
    values |= parse_outputs(_read(attempt.output, owner), job["outputs"])
    for name in job["outputs"]:
        if name not in values:
            ways = f"export {name}, or append" if job["exports"] and is_bash_name(name) else "append"
            raise InputError(f'output "{name}" was not set; {ways} a line {name}=value to $DAWNLINE_OUTPUT')
        _check(name, values[name])
    return values


def parse_outputs(text: str, declared: list[str]) -> dict[str, str]:
    """`name=value`, continued by the lines that follow, or `name<<END`, lines, `END`. The last of a name wins."""
    names = "|".join(map(re.escape, declared))
    header = re.compile(rf"(?P<name>{names}|[^\W\d]\w*)=(?P<first>.*)|(?P<block>{names})<<(?P<end>.+)")
    values: dict[str, list[str]] = {}
    continued: list[str] | None = None
    lines = iter(text.removesuffix("\n").split("\n"))
    for line in lines:
        match = header.fullmatch(line)
        if match and match["block"]:
            values[match["block"]] = list(_block(lines, match["block"], match["end"]))
            continued = None
        elif match:
            if match["name"] not in declared:
                raise InputError(
                    f"$DAWNLINE_OUTPUT sets {match['name'][:_SHOWN_CHARACTERS]!r}, which is not among the task's "
                    f"outputs ({', '.join(declared) or 'none'}); declare it, "
                    "or write a value that has such a line between name<<END and END"
                )
            continued = values[match["name"]] = [match["first"]]
        elif continued is not None:
            continued.append(line)
        elif line.strip():
            raise InputError(f"$DAWNLINE_OUTPUT has the line {line[:_SHOWN_CHARACTERS]!r}; write name=value")
    return {name: "\n".join(value) for name, value in values.items()}


def _block(lines: Iterator[str], name: str, end: str) -> Iterator[str]:
    for line in lines:
        if line == end:
            return
        yield line
    raise InputError(f'output "{name}" has no closing line {end[:_SHOWN_CHARACTERS]!r} in $DAWNLINE_OUTPUT')


def _check(name: str, value: str) -> None:
    try:
        size = len(value.encode())
    except UnicodeEncodeError:
        raise InputError(f'output "{name}" is not UTF-8; convert it, with iconv or base64 for example') from None
    if size > MAX_OUTPUT_BYTES:
        raise InputError(f'output "{name}" has {size:,} bytes, over the limit of {MAX_OUTPUT_BYTES:,}; use a file')
    if "\0" in value:
        raise InputError(f'output "{name}" holds a NUL character, which cannot be passed to a task')


def _exported(output: str, job: ProcessJob, owner: int | None) -> dict[str, str]:
    # Bash passes on a variable with a Chinese name, say, but cannot change it.
    values = {name: job["env"][name] for name in job["outputs"] if name in job["env"] and not is_bash_name(name)}
    for entry in _read(exports_path(output), owner).split("\0")[:-1]:
        name, _, value = entry.partition("=")
        values[name] = value
    return values


def _read(path: str, owner: int | None) -> str:
    # Opening a pipe must not block. Another user could also leave a link to a file that only this one may read.
    flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if owner is None else os.O_NOFOLLOW)
    try:
        with open(path, "rb", opener=lambda name, _: os.open(name, flags)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or owner not in (None, status.st_uid):
                raise InputError("$DAWNLINE_OUTPUT is not a plain file of the task's own; only append to it")
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InputError(f"cannot read the outputs: {error}") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"the outputs are too large; each may have {MAX_OUTPUT_BYTES:,} bytes")
    return data.decode(errors="surrogateescape")
