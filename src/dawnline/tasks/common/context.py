"""The values of one attempt, and how they are filled into a task's texts."""

import posixpath
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dawnline.connectors.base.stage import Routine
from dawnline.connectors.registry import EMBEDDED, connector_named
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import ScriptFile
from dawnline.model.fields import local_path
from dawnline.model.jobs import RoutineJob, Target
from dawnline.model.params.binding import environment, fill_argument
from dawnline.model.params.values import Value


def _only_the_warehouse(connection: str) -> Target:
    return Target(kind=EMBEDDED.name, url="", password=None)


@dataclass(frozen=True, slots=True)
class Context:
    """Everything that the job of one attempt is made from."""

    slot: Slot
    now: float
    values: Mapping[str, Value]
    workdir: str
    files: str
    """The folder of the published files."""
    space: str
    workflow: str
    task: str
    read: Callable[[str], str]
    """Returns the text of a published file, by its path in the project."""
    python: str = sys.executable
    """The Python interpreter. Like the paths above, it is on the machine that runs the attempt."""
    user_home: str = posixpath.expanduser("~")
    target: Callable[[str], Target] = _only_the_warehouse
    """Returns a connection of the space, by its name."""
    memo: str = ""
    """The poll state: the `memo` that the task's previous poll returned."""

    def dialect(self, connection: str) -> str:
        return connector_named(self.target(connection)["kind"]).dialect

    def text(self, script: str | ScriptFile) -> str:
        return script if isinstance(script, str) else self.read(script.file)

    def variables(self) -> dict[str, str]:
        return environment(self.values, self.slot, self.now)

    def fill_text(self, text: str) -> str:
        return fill_argument(text, self.variables(), self.slot, self.now) if "$" in text else text

    def fill_sql(self, text: str, dialect: str) -> str:
        from dawnline.sql.binding.render import render_sql  # sqlglot is slow to import.

        return render_sql(text, dialect, self.values, self.slot, self.now)

    def from_workdir(self, path: str) -> str:
        if local_path(path).partition("/")[0] == "~":
            return self.user_home + path[1:]
        return posixpath.join(self.workdir, posixpath.expanduser(path))

    def routine_job(
        self, routine: Routine, arguments: Mapping[str, Any], connections: Iterable[str] = ()
    ) -> RoutineJob:
        """Returns a job that calls `routine`, a function at the top level of a module, with JSON `arguments`."""
        return {
            "kind": "routine",
            "routine": f"{routine.__module__}:{routine.__name__}",
            "arguments": dict(arguments),
            "targets": {name: self.target(name) for name in connections},
            "cwd": self.workdir,
            "timezone": str(self.slot.at.tzinfo),
        }


def reading_job(job: RoutineJob) -> RoutineJob:
    """Marks a job that changes nothing and reads only a little data."""
    return {**job, "uses_little_memory": True, "can_restart": True}
