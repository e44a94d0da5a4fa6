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
    """The retry rule of a `refresh` task that sets no `retry`. It overrides `defaults`."""


class DatasetForm(Model):
    """A file under datasets/: one dataset, named by the file."""

    description: Text = ""
    """What the dataset holds."""
    connection: Name | None = None
    """The connection of the dataset's table. The default is the space's default connection."""
    table: Filled | None = None
    """The table, as `name` or `schema.name`. The default is the dataset's name."""
    key: ColumnNames = ()
    """The columns that identify a row."""
    refresh: RefreshForm | None = None
    """How a `refresh` task loads the dataset."""


class OutputForm(UpdateMode):
    sql: Script
    """One query, or `{file: path}`. The query uses each input's name as a table name."""
    dataset: Name | None = None
    """The dataset to write. The default is the dataset with the output's name."""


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
    """What the transform does."""
    inputs: Annotated[_Inputs, BeforeValidator(_inputs, json_schema_input_type=_Inputs | list[str] | str)] = {}
    """The datasets to read: a list, or a mapping from the name that the SQL uses to the dataset."""
    outputs: dict[Name, _Output]
    """The outputs by name, each as SQL or as a mapping. They are written in this order."""
    dialect: Annotated[str, AnyCase] | None = None
    """The dialect of the SQL, such as `hive`. The default is the connection's own dialect."""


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
