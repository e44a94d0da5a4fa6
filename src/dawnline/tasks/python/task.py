"""`python`: a script for the interpreter of the server or worker, or for the task's own."""

from collections.abc import Iterator

from dawnline.messages import Message
from dawnline.model.definitions.task import Script, ScriptFile, Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.params.unresolved import unfilled_in_python
from dawnline.tasks.base import ExcelForm, Scope, SqlOn, TaskDisplay, Use
from dawnline.tasks.common.process import PreparedProcess, ProcessSettings, ProcessTaskType
from dawnline.tasks.common.scope import check_not_a_path, suspects
from dawnline.tasks.python.exports import with_exports

# Variables rather than options, so that they also pass through a launcher such as `uv run`.
_LIVE_UTF8_LOG = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}


class PythonSettings(ProcessSettings):
    python: Script
    """A Python script, or `{file: path}`."""

    @property
    def script(self) -> str | ScriptFile:
        return self.python


class Python(ProcessTaskType):
    name = "python"
    settings = PythonSettings
    display = TaskDisplay(label={"en": "Python", "zh": "Python"}, icon="python", language="python")
    excel = ExcelForm(other_words="python任务")
    inherits = ("files", "env", "cwd", "interpreter", "on_kill")

    def prepare(self, task: Task) -> PreparedProcess:
        settings = PythonSettings.model_validate(task.settings)
        command = with_exports(settings.command(""), task.own_outputs)
        return PreparedProcess(task, settings, settings.python, command, "inline.py", env=_LIVE_UTF8_LOG)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        settings = PythonSettings.model_validate(task.settings)
        yield from check_not_a_path((self.name,), self.name, settings.python)
        yield from self.check_process(settings, scope)
        yield from suspects((self.name,), unfilled_in_python(scope.script or "", {*scope.declared, *settings.env}))

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        yield Message("tasks.runs_script", language="Python")
