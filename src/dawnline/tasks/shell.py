"""`shell`: a script for bash. A shell `label` also becomes such a task, because the engine runs no user code."""

import posixpath
import re
from collections.abc import Iterator

from dawnline.messages import Message
from dawnline.model.definitions.task import Script, ScriptFile, Task
from dawnline.model.definitions.workflow import LABEL_NAME, ShellLabel
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.tasks.base import ExcelForm, Scope, SqlOn, TaskDisplay, Use
from dawnline.tasks.common.process import PreparedProcess, ProcessSettings, ProcessTaskType

_PIPEFAIL = ("-eo", "pipefail")
_STRICT_OPTIONS = {"bash": _PIPEFAIL, "ksh": _PIPEFAIL, "zsh": _PIPEFAIL, "dash": ("-e",), "sh": ("-e",)}
_COMMENT_OR_VARIABLE = re.compile(r"^[ \t]*#.*|(?<!\\)\$\{?(?P<name>\w+)", re.MULTILINE)
_LABEL_TIMEOUT_SECONDS = 60.0

# The label's command runs in its own shell, so its `exit`, variables and syntax errors do not affect this script. The
# dot stops `$(...)` from dropping all final newlines. `head` stops a command that prints more than an output can hold.
_LABEL_SCRIPT = """\
IFS= read -r -d '' _dawnline_line <<'{end}' || true
{line}
{end}
_dawnline_label=$("$BASH" -eo pipefail -c "$_dawnline_line" | head -c {most} && echo .)
_dawnline_label=${{_dawnline_label%.}}
export {name}="${{_dawnline_label%$'\\n'}}"
[ -n "${name}" ] || {{ echo "the label's line printed nothing; make it print the label" >&2; exit 1; }}
printf '%s\\n' "${name}"
"""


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
        if LABEL_NAME not in task.outputs:  # A label's command is checked separately, as written.
            yield from scope.check_shell((self.name,), scope.script, settings.env)
        for match in _COMMENT_OR_VARIABLE.finditer(scope.script or ""):
            if (name := match["name"]) and not name.isascii() and name in scope.declared:
                yield Diagnostic((self.name,), Message("tasks.name_not_ascii", name=name), match.start())

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        yield Message("tasks.runs_script", language="shell")


def label_task(label: ShellLabel) -> Task:
    """Returns a task that prints the label and gives it as an output."""
    end = "END_OF_LABEL"
    while end in label.shell:
        end += "_"
    script = _LABEL_SCRIPT.format(line=label.shell, end=end, name=LABEL_NAME, most=MAX_OUTPUT_BYTES + 2)
    return Task(
        description=f"Makes the label, {LABEL_NAME}.",
        type=Shell.name,
        settings={Shell.name: script},
        outputs=(LABEL_NAME,),
        timeout=_LABEL_TIMEOUT_SECONDS,
    )
