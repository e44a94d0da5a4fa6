"""`shell`: a script for bash."""

import posixpath
import re
from collections.abc import Iterator

from dawnline.messages import Message
from dawnline.model.definitions.task import Script, ScriptFile, Task
from dawnline.model.definitions.workflow import LABEL_NAME
from dawnline.model.diagnostics import Diagnostic
from dawnline.tasks.base import ExcelForm, Scope, SqlOn, TaskDisplay, Use
from dawnline.tasks.common.process import PreparedProcess, ProcessSettings, ProcessTaskType

_PIPEFAIL = ("-eo", "pipefail")
_STRICT_OPTIONS = {"bash": _PIPEFAIL, "ksh": _PIPEFAIL, "zsh": _PIPEFAIL, "dash": ("-e",), "sh": ("-e",)}
_COMMENT_OR_VARIABLE = re.compile(r"^[ \t]*#.*|(?<!\\)\$\{?(?P<name>\w+)", re.MULTILINE)


class ShellSettings(ProcessSettings):
    shell: Script
    """A script for bash, or `{file: path}`."""

    @property
    def script(self) -> str | ScriptFile:
        return self.shell


class Shell(ProcessTaskType):
    name = "shell"
    settings = ShellSettings
    display = TaskDisplay(label={"en": "Shell", "zh": "Shell"}, icon="code", language="shell")
    excel = ExcelForm("command", "shell,shell任务")
    inherits = ("files", "env", "cwd", "strict", "on_kill")

    def prepare(self, task: Task) -> PreparedProcess:
        settings = ShellSettings.model_validate(task.settings)
        command = settings.command("bash")
        shell = next((name for name in map(posixpath.basename, command) if name in _STRICT_OPTIONS), None)
        if shell and settings.strict:
            command += _STRICT_OPTIONS[shell]
        is_bash = shell == "bash"
        is_strict = is_bash and settings.strict
        return PreparedProcess(task, settings, settings.shell, command, "inline.sh", is_bash, is_strict)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        settings = ShellSettings.model_validate(task.settings)
        yield from self.check_process(settings, scope)
        if LABEL_NAME not in task.outputs:  # A label's line is checked as it was written.
            yield from scope.check_shell((self.name,), scope.script, settings.env)
        for match in _COMMENT_OR_VARIABLE.finditer(scope.script or ""):
            if (name := match["name"]) and not name.isascii() and name in scope.declared:
                yield Diagnostic((self.name,), Message("tasks.name_not_ascii", name=name), match.start())

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        yield Message("tasks.runs_script", language="shell")
