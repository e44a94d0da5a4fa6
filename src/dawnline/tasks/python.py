"""`python`: runs a script with the Python of the server or worker, or with the task's `interpreter`."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from dawnline.messages import Message
from dawnline.model.definitions.task import Script, ScriptFile, Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.params.unresolved import unfilled_in_python
from dawnline.tasks.base import ExcelForm, Scope, SqlOn, TaskDisplay, Use
from dawnline.tasks.common.process import PreparedProcess, ProcessSettings, ProcessTaskType
from dawnline.tasks.common.scope import check_not_a_path, suspects

# Variables rather than options, so that they also pass through a launcher such as `uv run`.
_LIVE_UTF8_LOG = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
# Lets a script give an output by assigning to `os.environ`, as a shell script does with `export`.
# It is text, because the task's interpreter may be any Python, on a machine or account that cannot read this package.
_PROLOGUE = """\
def _dawnline(names):
    import atexit, os, sys
    from io import open  # The script shares these globals, and may have an `open` of its own.
    del globals()["_dawnline"], sys.argv[0]
    output, pid, putenv, assigned = os.environ["DAWNLINE_OUTPUT"], os.getpid(), os.putenv, set()

    # Only an assignment counts, or a parameter of the same name would hide that the script gave nothing.
    def note(name, value):
        putenv(name, value)
        assigned.add(name)

    def save():
        end = os.urandom(16).hex()
        given = [name for name in names if os.fsencode(name) in assigned and name in os.environ]
        if given and os.getpid() == pid:
            text = "".join("%s<<%s\\n%s\\n%s\\n" % (name, end, os.environ[name], end) for name in given)
            with open(output, "a+b") as file:
                file.seek(0)
                written = file.read()
                file.truncate(0)
                # What the script wrote itself comes last, so that it wins.
                file.write(text.encode("utf-8", "surrogateescape") + written)

    if sys.version_info[0] > 2:
        os.putenv = note
        atexit.register(save)
    # Not runpy, which takes `__main__` away before the script's threads and exit handlers have ended.
    path = globals()["__file__"] = sys.argv[0]
    if sys.path[0] == "":
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    try:
        with open(path, "rb") as file:
            source = file.read()
        eval(compile(source, path, "exec"), globals())
    except Exception:
        kind, error, trace = sys.exc_info()
        error.__traceback__ = trace.tb_next
        sys.excepthook(kind, error, trace.tb_next)
        sys.exit(1)
"""
_PYTHON = re.compile(r"(python[\d.]*)?")
_PLAIN_OPTIONS = re.compile(r"-[bBEIOPsSu]+")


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
        command = _with_exports(settings.command(""), task.own_outputs)
        return PreparedProcess(task, settings, settings.python, command, "inline.py", env=_LIVE_UTF8_LOG)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        settings = PythonSettings.model_validate(task.settings)
        yield from check_not_a_path((self.name,), self.name, settings.python)
        yield from self.check_process(settings, scope)
        yield from suspects((self.name,), unfilled_in_python(scope.script or "", {*scope.declared, *settings.env}))

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        yield Message("tasks.runs_script", language="Python")


def _with_exports(command: Sequence[str], outputs: Sequence[str]) -> list[str]:
    """Adds the prologue to a Python command. Another program, such as `spark-submit`, has no `-c` and is unchanged."""
    program = next((word for word in reversed(command) if not _PLAIN_OPTIONS.fullmatch(word)), "-")
    if not (outputs and _PYTHON.fullmatch(posixpath.basename(program))):
        return list(command)
    return [*command, "-c", f"{_PROLOGUE}_dawnline({list(outputs)!a})"]
