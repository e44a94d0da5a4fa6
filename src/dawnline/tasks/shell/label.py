"""The task that runs the shell line of a `label`. It exists because the engine runs no user code."""

from dawnline.model.definitions.task import Task
from dawnline.model.definitions.workflow import LABEL_NAME, ShellLabel
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.tasks.shell.task import Shell

TIMEOUT_SECONDS = 60.0

# The line has a shell of its own, so that its `exit`, its variables and its syntax errors stay there. The dot keeps
# `$(...)` from dropping every final newline. `head` ends a line that never stops printing, past an output's limit.
_SCRIPT = """\
IFS= read -r -d '' _dawnline_line <<'{end}' || true
{line}
{end}
_dawnline_label=$("$BASH" -eo pipefail -c "$_dawnline_line" | head -c {most} && echo .)
_dawnline_label=${{_dawnline_label%.}}
export {name}="${{_dawnline_label%$'\\n'}}"
[ -n "${name}" ] || {{ echo "the label's line printed nothing; make it print the label" >&2; exit 1; }}
printf '%s\\n' "${name}"
"""


def label_task(label: ShellLabel) -> Task:
    """Returns a task that prints the label and gives it as an output."""
    end = "END_OF_LABEL"
    while end in label.shell:
        end += "_"
    script = _SCRIPT.format(line=label.shell, end=end, name=LABEL_NAME, most=MAX_OUTPUT_BYTES + 2)
    return Task(
        description=f"Makes the label, {LABEL_NAME}.",
        type=Shell.name,
        settings={Shell.name: script},
        outputs=(LABEL_NAME,),
        timeout=TIMEOUT_SECONDS,
    )
