"""`python`: a script for the interpreter of the server or worker, or for the task's own."""

from collections.abc import Iterator

from dawnline.model.definitions.script import Script, ScriptFile
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.params.unresolved_python import unfilled_in_python
from dawnline.tasks.base import Scope, TaskType, Use, check_not_a_path
from dawnline.tasks.common.process import PreparedProcess, ProcessSettings, check_process
from dawnline.tasks.python.exports import with_exports

# Variables rather than options, so that they also pass through a launcher such as `uv run`.
_LIVE_UTF8_LOG = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}


class PythonSettings(ProcessSettings):
    python: Script
    """A Python script, or `{file: path}`."""

    @property
    def script(self) -> str | ScriptFile:
        return self.python


class Python(TaskType):
    name = "python"
    settings = PythonSettings
    inherits = ("files", "env", "cwd", "interpreter", "on_kill")
    takes_warehouse_file = True

    def prepare(self, task: Task) -> PreparedProcess:
        settings = PythonSettings.model_validate(task.settings)
        command = with_exports(settings.command(""), task.own_outputs)
        return PreparedProcess(task, settings, settings.python, command, "inline.py", env=_LIVE_UTF8_LOG)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        settings = PythonSettings.model_validate(task.settings)
        yield from check_not_a_path(self.name, settings.python)
        yield from check_process(self.name, settings, scope)
        for offset, problem in unfilled_in_python(scope.script or "", {*scope.declared, *settings.env}):
            yield Diagnostic((self.name,), problem, offset, "suspect")
