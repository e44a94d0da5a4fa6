"""What shell and Python tasks share: each runs a script in its own process."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import DECLARABLE_NAMES
from dawnline.model.definitions.param_names import VariableName
from dawnline.model.definitions.script_mentions import FileUse, named_files
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import ScriptFile, Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import OneOrMany, ProjectPath, Text, quote
from dawnline.model.jobs import ProcessJob
from dawnline.model.params.binding import fill_argument, render_script
from dawnline.tasks.base import Context, Scope, Settings, TaskType, Use
from dawnline.tasks.common.scope import JOB_VARIABLES


def _check_command(text: str) -> str:
    try:
        words = shlex.split(text)
    except ValueError:
        raise InputError(Message("tasks.unclosed_command", command=quote(text))) from None
    if not words:
        raise InputError(Message("tasks.empty_interpreter"))
    return text


class ProcessSettings(Settings):
    files: Annotated[tuple[ProjectPath, ...], OneOrMany] = ()
    """Files, folders and patterns of the project to publish with the script. They are in $DAWNLINE_FILES."""
    args: tuple[Text, ...] = ()
    """The script's arguments. Each may use `${name}` and date macros, and is never split at spaces."""
    env: dict[VariableName, Text] = Field(default_factory=dict)
    """More environment variables. Their values may use `${name}` and date macros."""
    cwd: Text | None = None
    """The script's working directory, relative to the space's `workdir`."""
    interpreter: Annotated[Text, AfterValidator(_check_command)] | None = None
    """The program that runs the script, with any options."""
    strict: bool = True
    """Stops a shell script at the first command or pipeline that fails. Python always stops at an uncaught error."""
    on_kill: Text | None = None
    """A shell command that runs when the task is killed, to stop work that the task started on other systems."""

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
    """An empty program name means the Python of the machine that runs the task."""
    inline_name: str
    exports: bool = False
    is_strict_bash: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    """The variables that the type sets. The task's own `env` may override them."""

    def render(self, context: Context) -> str:
        return render_script(context.text(self.script), context.slot, context.now)

    def job(self, context: Context) -> ProcessJob:
        settings, slot, now = self.settings, context.slot, context.now
        variables = context.variables()
        for name in DECLARABLE_NAMES.intersection(self.task.outputs).difference(context.values):
            del variables[name]  # Otherwise the built-in value would count as an output of the script.
        variables.update(
            zip(JOB_VARIABLES, (context.files, context.space, context.workflow, context.task), strict=True)
        )
        own = {name: fill_argument(text, variables, slot, now) for name, text in settings.env.items()}
        cwd = context.workdir
        if settings.cwd is not None:
            cwd = context.from_workdir(fill_argument(settings.cwd, variables, slot, now))
        program, *options = self.command
        written = context.text(self.script)
        path = self.inline_name if isinstance(self.script, str) else self.script.file
        text = render_script(written, slot, now)
        return {
            "kind": "process",
            "command": [context.from_workdir(program) if "/" in program else program or context.python, *options],
            "script": f"{context.files}/{path}",
            "text": None if isinstance(self.script, ScriptFile) and text == written else text,  # None runs the file.
            "args": [fill_argument(argument, variables, slot, now) for argument in settings.args],
            "env": {**self.env, **variables, **own},
            "cwd": cwd,
            "outputs": self.task.own_outputs,
            "exports": self.exports,
            "checks_substitutions": self.is_strict_bash and _may_substitute(written),
            "warehouse": self.task.connection == WAREHOUSE,
            "replaced_files": _replaced_files(written, cwd, context),
            "on_kill": None if settings.on_kill is None else render_script(settings.on_kill, slot, now),
        }


@lru_cache(maxsize=256)
def _may_substitute(script: str) -> bool:
    """Whether a script, or a file that it sources, may substitute commands. Only then is the slow check needed."""
    return bool(re.search(r"[$<]\(|`|\b(source|eval)\b|(?<![\w.])\.\s", script))


def _replaced_files(script: str, cwd: str, context: Context) -> dict[str, bool]:
    """Maps each file that the script overwrites to whether it also reads it. Skips the attempt's private files."""
    uses = {(posixpath.normpath(posixpath.join(cwd, path)), use) for path, use in _file_uses(script)}
    replaced = (path for path, use in uses if use == "overwrite" and not path.startswith(f"{context.files}/"))
    return {path: (path, "read") in uses for path in replaced}


@lru_cache(maxsize=256)
def _file_uses(script: str) -> frozenset[tuple[str, FileUse]]:
    return frozenset(named_files(script))


class ProcessTaskType(TaskType):
    runs_process = True
    takes_warehouse_file = True
    names_secrets = False

    def check_process(self, settings: ProcessSettings, scope: Scope) -> Iterator[Diagnostic | Use]:
        yield from scope.check_script((self.name,), scope.script)
        yield from scope.check_script(("on_kill",), settings.on_kill)
        yield from scope.check_shell(("on_kill",), settings.on_kill, settings.env)
        yield from scope.check_text(("cwd",), settings.cwd)
        yield from scope.check_local_path(("cwd",), settings.cwd)
        yield from scope.check_local_path(("interpreter",), settings.command("")[0])
        for index, text in enumerate(settings.args):
            yield from scope.check_text(("args", index), text)
        for name, text in settings.env.items():
            if name not in scope.declared and re.search(rf"(?<!\$)\$\{{?{name}\b", text):
                yield Diagnostic(("env", name), Message("tasks.env_reads_server", name=name))
            else:
                yield from scope.check_text(("env", name), text)
