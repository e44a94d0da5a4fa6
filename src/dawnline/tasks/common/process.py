"""What shell and Python tasks share: both are a script, run as a process."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

from dawnline.errors import InputError
from dawnline.model.dates.macros.builtin_names import DECLARABLE_NAMES
from dawnline.model.definitions.script import ScriptFile
from dawnline.model.definitions.script_mentions import FileUse, named_files
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import Task
from dawnline.model.definitions.variable_names import VariableName
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, OneOrMany, ProjectPath, Text, local_path, quote
from dawnline.model.jobs import ProcessJob
from dawnline.model.params.script_binding import (
    argument_names,
    environment,
    fill_argument,
    refused_macros,
    render_script,
    script_names,
)
from dawnline.model.params.unresolved import unfilled_in_argument
from dawnline.model.params.unresolved_shell import unfilled_in_shell
from dawnline.sql.binding.pasted_characters import pasted_in_shell
from dawnline.tasks.base import Context, Scope, Settings, Use

_JOB_VARIABLES = ("DAWNLINE_FILES", "DAWNLINE_SPACE", "DAWNLINE_WORKFLOW", "DAWNLINE_TASK")
_PARAMETER = re.compile(r"\$\{(\w+)\}|\$(\w+)")


def _check_command(text: str) -> str:
    try:
        words = shlex.split(text)
    except ValueError:
        raise InputError(f"{quote(text)} has an unclosed quote or ends in a backslash; complete it") from None
    if not words:
        raise InputError('"interpreter" is empty; name a program, or remove the key')
    return text


class ProcessSettings(Settings):
    files: Annotated[tuple[ProjectPath, ...], OneOrMany] = ()
    """Files, folders and patterns of the project to publish with the script. They are found in $DAWNLINE_FILES."""
    args: tuple[Text, ...] = ()
    """The script's arguments. Each takes `${name}` and date macros, and stays one argument."""
    env: dict[VariableName, Text] = Field(default_factory=dict)
    """More environment variables. Their values take `${name}` and date macros."""
    cwd: Text | None = None
    """Where it runs, from the space's `workdir`."""
    interpreter: Annotated[Text, AfterValidator(_check_command)] | None = None
    """The program that runs the script, with any options."""
    strict: bool = True
    """Shell stops at the first command or pipeline that fails. Python always stops at an uncaught error."""
    on_kill: Text | None = None
    """A line of shell that is run when the task is killed, to end what it started elsewhere."""

    @property
    def patterns(self) -> tuple[str, ...]:
        return self.files

    def command(self, default: str) -> list[str]:
        return [default] if self.interpreter is None else shlex.split(self.interpreter)


@dataclass(frozen=True, slots=True)
class PreparedProcess:
    task: Task
    settings: ProcessSettings
    script: str | ScriptFile
    command: list[str]
    """An empty program is the Python of the machine that runs it."""
    inline_name: str
    exports: bool = False
    is_strict_bash: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    """What the type sets, and the task's own `env` may override."""

    def render(self, context: Context) -> str:
        return render_script(context.text(self.script), context.slot, context.now)

    def job(self, context: Context) -> ProcessJob:
        settings, slot, now = self.settings, context.slot, context.now
        variables = environment(context.values, slot, now)
        for name in DECLARABLE_NAMES.intersection(self.task.outputs).difference(context.values):
            del variables[name]  # The system's value must not pass for an output that the script did not set.
        variables.update(
            zip(_JOB_VARIABLES, (context.files, context.space, context.workflow, context.task), strict=True)
        )
        own = {name: fill_argument(text, variables, slot, now) for name, text in settings.env.items()}
        cwd = context.workdir
        if settings.cwd is not None:
            cwd = from_workdir(context, fill_argument(settings.cwd, variables, slot, now))
        program, *options = self.command
        path, text = self._runnable(context)
        return {
            "kind": "process",
            "command": [from_workdir(context, program) if "/" in program else program or context.python, *options],
            "script": f"{context.files}/{path}",
            "text": text,
            "args": [fill_argument(argument, variables, slot, now) for argument in settings.args],
            "env": {**self.env, **variables, **own},
            "cwd": cwd,
            "outputs": self.task.own_outputs,
            "exports": self.exports,
            "checks_substitutions": self.is_strict_bash and _may_substitute(context.text(self.script)),
            "warehouse": self.task.connection == WAREHOUSE,
            "replaced_files": _replaced_files(context.text(self.script), cwd, context),
            "on_kill": None if settings.on_kill is None else render_script(settings.on_kill, slot, now),
        }

    def _runnable(self, context: Context) -> tuple[str, str | None]:
        """The script's path among the published files, and its text unless that file can run as it is."""
        written = context.text(self.script)
        text = render_script(written, context.slot, context.now)
        if isinstance(self.script, str):
            return self.inline_name, text
        return self.script.file, None if text == written else text


@lru_cache(maxsize=256)
def _may_substitute(script: str) -> bool:
    """The check slows every command a little, so a script without substitutions, even in other files, runs without."""
    return bool(re.search(r"[$<]\(|`|\b(source|eval)\b|(?<![\w.])\.\s", script))


def _replaced_files(script: str, cwd: str, context: Context) -> dict[str, bool]:
    """Each attempt has its own copy of the published files, so paths in there are left out."""
    uses = {(posixpath.normpath(posixpath.join(cwd, path)), use) for path, use in _file_uses(script)}
    replaced = (path for path, use in uses if use == "overwrite" and not path.startswith(f"{context.files}/"))
    return {path: (path, "read") in uses for path in replaced}


@lru_cache(maxsize=256)
def _file_uses(script: str) -> frozenset[tuple[str, FileUse]]:
    return frozenset(named_files(script))


def from_workdir(context: Context, path: str) -> str:
    if local_path(path).partition("/")[0] == "~":
        return context.user_home + path[1:]
    return posixpath.join(context.workdir, posixpath.expanduser(path))


def check_process(key: str, settings: ProcessSettings, scope: Scope) -> Iterator[Diagnostic | Use]:
    """`key` is the one that holds the script."""
    yield from check_script((key,), scope.script or "", scope)
    yield from check_script(("on_kill",), settings.on_kill or "", scope)
    yield from check_shell(("on_kill",), settings.on_kill or "", {*scope.declared, *settings.env})
    yield from check_argument(("cwd",), settings.cwd or "", scope)
    yield from check_local_path(("cwd",), settings.cwd or "", scope)
    yield from check_local_path(("interpreter",), settings.command("")[0], scope)
    for index, text in enumerate(settings.args):
        yield from check_argument(("args", index), text, scope)
    for name, text in settings.env.items():
        if name not in scope.declared and re.search(rf"(?<!\$)\$\{{?{name}\b", text):
            yield Diagnostic(
                ("env", name), f'"env" cannot read the server\'s own ${name}; extend it in the script instead'
            )
        else:
            yield from check_argument(("env", name), text, scope)


def check_local_path(keys: Keys, text: str, scope: Scope) -> Iterator[Diagnostic]:
    """Checks the path as it is written, and with the values that the project gives its parameters."""

    def filled(key: str) -> str:
        return _PARAMETER.sub(lambda use: getattr(scope.params.get(use[1] or use[2]), key, None) or use[0], text)

    try:
        for path in (text, filled("value"), filled("scheduled")):
            local_path(path)
    except InputError as error:
        yield Diagnostic(keys, str(error))


def check_script(keys: Keys, text: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    for offset, name in script_names(text):
        yield Use(keys, name, offset)
    for start, _, reason in refused_macros(text, scope.slot):
        yield Diagnostic(keys, reason, start)


def check_shell(keys: Keys, text: str, variables: Collection[str]) -> Iterator[Diagnostic]:
    for offset, problem in (*unfilled_in_shell(text, variables), *pasted_in_shell(text)):
        yield Diagnostic(keys, problem, offset, "suspect")


def check_argument(keys: Keys, text: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    if "$" not in text:
        return
    try:
        yield from (
            Diagnostic(keys, problem, offset, "suspect")
            for offset, problem in unfilled_in_argument(text, scope.declared)
        )
        names = argument_names(text, scope.declared, scope.slot)
        yield from (Use(keys, name, offset) for offset, name in names if name not in _JOB_VARIABLES)
        fill_argument(text, {name: "" for _, name in names}, scope.slot, 0)
    except InputError as error:
        yield Diagnostic(keys, str(error))
