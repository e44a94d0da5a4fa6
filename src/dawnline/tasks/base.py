"""What a task type is: its settings, its checks and its job."""

import posixpath
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from dawnline.core.state.instances import TaskRun
from dawnline.core.state.workflows import Polling, Version
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.script import ScriptFile
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Param, Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, Model
from dawnline.model.jobs import Job, Target
from dawnline.model.params.values import Value

_SCRIPT_PATH = re.compile(r"[\w./-]{1,1000}\.(py|sql|hql)")


class Settings(Model):
    """The keys that a type adds to a task. One of them has the type's name, and selects it."""

    @property
    def script(self) -> str | ScriptFile | None:
        """What the key with the type's name holds, if that is a script."""
        return None

    @property
    def patterns(self) -> tuple[str, ...]:
        """What the key `files` holds, if there is one: further files to publish."""
        return ()

    @property
    def named_connections(self) -> Mapping[Keys, str]:
        """The connections that these keys name, by where."""
        return {}

    @property
    def needs_connection(self) -> bool:
        """False where these keys make a task of a type that needs one do without."""
        return True

    @property
    def callee(self) -> str | None:
        """The workflow that they run."""
        return None


def dialect_of(target: Target) -> str:
    """A connection's own, as sqlglot names it."""
    return "duckdb" if target["kind"] == "warehouse" else target["kind"]


def _only_the_warehouse(connection: str) -> Target:
    return Target(kind="warehouse", url="", password=None)


@dataclass(frozen=True, slots=True)
class Context:
    """All that one attempt's job is made from."""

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
    """The text of a published file, by its path in the project."""
    python: str = sys.executable
    """This and the paths above are those of the machine that runs it."""
    user_home: str = posixpath.expanduser("~")
    target: Callable[[str], Target] = _only_the_warehouse
    """A connection of the space, by its name."""
    memo: str = ""
    """What the last look of a task that waits has left for this one."""

    def dialect(self, connection: str) -> str:
        return dialect_of(self.target(connection))

    def text(self, script: str | ScriptFile) -> str:
        return script if isinstance(script, str) else self.read(script.file)


class Prepared(Protocol):
    def render(self, context: Context) -> str:
        """The task's text with its values filled in."""

    def job(self, context: Context) -> Job:
        """What a runner needs for one attempt."""


@dataclass(frozen=True, slots=True)
class Scope:
    """What a task's checks know of its surroundings."""

    script: str | None
    """The text of its script, unless it has none or the file cannot be read."""
    declared: Collection[str]
    """Its parameters, and the outputs that reach it."""
    slot: Slot
    """A slot to try date macros on."""
    dialect: Callable[[str], str] = lambda connection: "duckdb"
    """That of a connection, as sqlglot names it."""
    params: Mapping[str, Param] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Use:
    """A name that is filled in at `offset` in the text at `keys`, so it must have a value."""

    keys: Keys
    name: str
    offset: int


def check_not_a_path(key: str, script: str | ScriptFile) -> Iterator[Diagnostic]:
    """For a language in which a file's name alone is never a program."""
    if isinstance(script, str) and _SCRIPT_PATH.fullmatch(path := script.strip()):
        yield Diagnostic(
            (key,), f"this would run the text {path} itself; to run that file, write {key}: {{file: {path}}}"
        )


class TaskType(ABC):
    name: ClassVar[str]
    settings: ClassVar[type[Settings]]
    inherits: ClassVar[tuple[str, ...]] = ()
    """The settings that `defaults` may supply."""
    needs_worker: ClassVar[bool] = True
    needs_connection: ClassVar[bool] = False
    """A task that names no connection gets the space's default."""
    takes_warehouse_file: ClassVar[bool] = False
    """With `connection: warehouse`, a task gets the file to itself."""
    guards_data: ClassVar[bool] = False
    """An update of a dataset counts only once the tasks of this type that follow it have passed."""
    only_reads: ClassVar[bool] = False
    """It writes no data, so an ad hoc run of it makes nothing stale."""

    @abstractmethod
    def prepare(self, task: Task) -> Prepared:
        """Do once what all of a task's attempts share."""

    def polling(self, task: Task) -> Polling | None:
        """For a task whose job may answer "not yet"."""
        return None

    def pass_on(self, task: TaskRun, callee: Version, space: Space, now: float) -> dict[str, str]:
        """The values for a workflow that the task calls."""
        return {}

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        """What the settings' model cannot see: the problems in the task's texts, and the names that they use."""
        return iter(())
