"""The files under datasets/ and transforms/, and how a task type looks them up while a task is loaded."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple, Protocol

from pydantic import AfterValidator, BeforeValidator, Field

from dawnline.connectors.transfer.plan import ColumnNames, Filled
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import Retry, Script
from dawnline.model.fields import AnyCase, Model, Name, Text, quote, shorthand_for
from dawnline.model.yaml_nodes import YamlNode
from dawnline.tasks.sync import SyncSource, UpdateMode


class RefreshForm(UpdateMode):
    source: SyncSource = Field(alias="from")
    """A file, a table, a query or a dataset. A table or a query is on this dataset's connection by default."""
    retry: Annotated[Retry, shorthand_for("times", str, Retry | int)] | None = None
    """For a `refresh` task that has none of its own, in place of any default."""


class DatasetForm(Model):
    """A file under datasets/: one dataset, named by the file."""

    description: Text = ""
    connection: Name | None = None
    """Where its table is, if not on the space's default."""
    table: Filled | None = None
    """`name` or `schema.name`, if not the dataset's name."""
    key: ColumnNames = ()
    """The columns that identify a row."""
    refresh: RefreshForm | None = None
    """What a `refresh` task does."""


class OutputForm(UpdateMode):
    sql: Script
    """One query, or `{file: path}`. It reads each input by its name."""
    dataset: Name | None = None
    """The one that it writes, if that does not have the output's name."""


def _output(value: object) -> object:
    is_script = isinstance(value, str) or (isinstance(value, dict) and list(value) == ["file"])
    return {"sql": value} if is_script else value


def _inputs(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    is_listed = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return {name: name for name in names} if is_listed and isinstance(names, list) else value


def _check_input(name: str) -> str:
    if not name.isidentifier():
        raise InputError(Message("datasets.bad_input_name", quoted=quote(name), name=name))
    return name


_Inputs = dict[Annotated[str, AfterValidator(_check_input)], Name]


_Output = Annotated[OutputForm, BeforeValidator(_output, json_schema_input_type=OutputForm | Script)]


class TransformForm(Model):
    """A file under transforms/: one transform, named by the file."""

    description: Text = ""
    inputs: Annotated[_Inputs, BeforeValidator(_inputs, json_schema_input_type=_Inputs | list[str] | str)] = {}
    """The datasets that it reads: a list, or a mapping from the name that its SQL uses."""
    outputs: dict[Name, _Output]
    """The SQL of each, or a mapping. They are written in this order."""
    dialect: Annotated[str, AnyCase] | None = None
    """What the SQL is written in, such as `hive`, where that is not the connection's own."""


class DatasetFile(NamedTuple):
    name: str
    form: DatasetForm
    node: YamlNode
    connection: str
    table: str

    @property
    def end(self) -> dict[str, YamlNode]:
        """The keys that replace the dataset's name in a sync's `from` or `to`."""
        values = {"connection": self.connection, "table": self.table}
        return {key: self.node.given.get(key) or self.node.holding(text) for key, text in values.items()}


class TransformFile(NamedTuple):
    form: TransformForm
    node: YamlNode


class DatasetFinder(Protocol):
    """A failed lookup is reported at `node`, and returns None."""

    updated: list[str]
    """The task type adds each dataset that the task writes."""

    def dataset(self, name: str, node: YamlNode) -> DatasetFile | None: ...

    def transform(self, name: str, node: YamlNode) -> TransformFile | None: ...

    def script(self, path: str, node: YamlNode) -> YamlNode | None: ...

    def report(self, node: YamlNode, message: str) -> None: ...

    def nearest(self, name: str, known: Iterable[str]) -> str: ...
