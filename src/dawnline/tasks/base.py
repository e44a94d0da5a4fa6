"""The interface of a task type. A package that adds a type can import all that it needs from this module."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Protocol, get_args

from pydantic import JsonValue

from dawnline.connectors.base.stage import Done as Done
from dawnline.connectors.base.stage import Stage as Stage
from dawnline.core.state.instances import TaskRun
from dawnline.core.state.workflows import Polling as Polling
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError as InputError
from dawnline.messages import Language, Message
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import ScriptFile
from dawnline.model.definitions.task import Task as Task
from dawnline.model.diagnostics import Diagnostic as Diagnostic
from dawnline.model.fields import Keys, Model
from dawnline.model.jobs import Job as Job
from dawnline.model.yaml_nodes import YamlNode
from dawnline.sql.lineage.effects import TableEffect as TableEffect
from dawnline.sql.lineage.effects import Write as Write
from dawnline.tasks.common.context import Context as Context
from dawnline.tasks.common.scope import LineageScope as LineageScope
from dawnline.tasks.common.scope import Scope as Scope
from dawnline.tasks.common.scope import Use as Use

if TYPE_CHECKING:
    from dawnline.tasks.common.datasets import DatasetFinder

ScriptLanguage = Literal["sql", "shell", "python", "text"]
Icon = Literal["app", "api", "box", "clock", "code", "formula", "python", "reload", "shield", "sql", "swap", "tree"]


class Settings(Model):
    """The keys that a type adds to a task, which also make its form. The key with the type's name selects the type."""

    @property
    def script(self) -> str | ScriptFile | None:
        """The task's script, if it has one. A script file is published with the workflow."""
        return None

    @property
    def patterns(self) -> tuple[str, ...]:
        """The value of the key `files`: more files to publish."""
        return ()

    @property
    def named_connections(self) -> Mapping[Keys, str]:
        """The connections that the settings name, by the path of the key."""
        return {}

    @property
    def needs_connection(self) -> bool:
        """False if this task needs no connection, although its type usually does."""
        return True

    @property
    def callee(self) -> str | None:
        """The workflow that the task runs."""
        return None


class TaskDisplay(Model):
    """How the console shows a task type."""

    label: dict[Language, str] = {}
    """The type's name is shown for a language that has no label."""
    icon: Icon = "app"
    language: ScriptLanguage = "text"
    """The language of the task's script and of its rendered text."""
    initial: JsonValue = ""
    """The value of the type's own key in a new task."""


class ExcelForm(NamedTuple):
    """How a task is written in a workbook. Keys that have no column go to the sheet of task settings."""

    word: str = ""
    """The text in the type column, if that is not the type's name."""
    other_words: str = ""
    """More spellings that an import accepts, separated by commas."""
    columns: Mapping[Literal["command", "method"], str] = {}
    """The key under the type's own key that each column holds. By default `command` holds the type's own key."""
    type_with_command: str = ""
    """The type that a row becomes if it has a command, if that is another type."""
    example_setting: str = ""
    """For a type that needs task settings instead of a command: the setting that an error suggests."""


class SqlOn(NamedTuple):
    """A task runs SQL on this connection. That is a privilege if the database runs inside Dawnline's process."""

    connection: str


class Prepared(Protocol):
    def render(self, context: Context) -> str:
        """Returns the task's text with its values filled in."""

    def job(self, context: Context) -> Job:
        """Returns what a runner needs for one attempt."""


class TaskType(ABC):
    """A subclass must give `name`, `settings` and `prepare`. All other members have a safe default."""

    name: ClassVar[str]
    settings: ClassVar[type[Settings]]
    display: ClassVar[TaskDisplay] = TaskDisplay()
    excel: ClassVar[ExcelForm] = ExcelForm()
    inherits: ClassVar[tuple[str, ...]] = ()
    """The settings that `defaults` may supply."""
    refers_to: ClassVar[Literal["workflow", "dataset", "transform"] | None] = None
    """The kind of object that the type's own key names. The editor suggests such names, and a rename updates them."""
    needs_worker: ClassVar[bool] = True
    needs_connection: ClassVar[bool] = False
    """A task that names no connection gets the space's default."""
    names_secrets: ClassVar[bool] = True
    """The settings may have `*_env` keys. False saves the engine from searching each task for them."""
    runs_nothing: ClassVar[bool] = False
    runs_process: ClassVar[bool] = False
    """The job is always a script in its own process, which gets the parameters as environment variables."""
    takes_warehouse_file: ClassVar[bool] = False
    """With `connection: warehouse`, a task gets exclusive use of the warehouse's file."""
    guards_data: ClassVar[bool] = False
    """An update of a dataset counts only after its downstream tasks of this type have passed."""
    only_reads: ClassVar[bool] = False
    """A task writes no data, so it is safe to repeat, and an ad hoc run of it makes nothing stale."""
    writes_files: ClassVar[bool] = False
    """A task without a connection may still commit a change, so a lost attempt is not simply retried."""
    awaits_event: ClassVar[bool] = False
    """A task polls for an external event, so forecasts expect the event at its usual time of day."""

    def __init_subclass__(cls) -> None:
        if "privileges" not in vars(cls):  # A subclass adds code, so it does not inherit its base class's privileges.
            cls.privileges = TaskType.privileges  # type: ignore[method-assign]

    @abstractmethod
    def prepare(self, task: Task) -> Prepared:
        """Does the work that all attempts of a task share."""

    def expand(self, task: YamlNode, finder: "DatasetFinder") -> dict[str, YamlNode] | None:
        """Returns keys to set in a task that is being loaded, to copy in the datasets that the task names.

        The values are nodes, so a later problem is reported at the line that its value came from. None means that a
        problem was reported.
        """
        return {}

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        """Yields the problems that the settings' model cannot find, and the names that the task's texts use."""
        return iter(())

    def lineage(self, task: Task, scope: LineageScope) -> Iterator[TableEffect]:
        """Yields the tables and files that a task reads and writes, in order.

        `lineage`, `depends_on: auto`, dataset updates and the rules for safe reruns all follow from these effects.
        """
        return iter(())

    def rerun_advice(self, how: Literal["append", "overwrite"]) -> str:
        """Tells how to fix a task that only appends to a table, or overwrites all of it with one date's rows."""
        return Message("tasks.replace_only_that_date")

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        """Yields what a task does with the OS account that it runs under. A text is a phrase after the task's name."""
        yield Message("tasks.runs_own_code", type=task.type)

    def transform(self, task: Task) -> str | None:
        """Returns the name of the transform that a task applies."""
        return None

    def chosen_datasets(self, task: Task) -> list[str]:
        """Returns the input datasets that the task itself chooses. Publishing the task needs the right to use them."""
        return []

    def polling(self, task: Task) -> Polling | None:
        """Returns how to poll, for a task whose job may answer "not yet"."""
        return None

    def pass_on(self, task: TaskRun, callee: Version, space: Space, now: float) -> dict[str, str]:
        """Returns the parameter values for the workflow that a task calls."""
        return {}

    @cached_property
    def has_lineage(self) -> bool:
        return type(self).lineage is not TaskType.lineage

    @cached_property
    def key_is_script(self) -> bool:
        """Whether the type's own key holds a script: text, or `{file: path}`."""
        field = self.settings.model_fields.get(self.name)
        return field is not None and ScriptFile in get_args(field.annotation)
