"""A project's datasets and transforms.

Each lookup that a file makes is called a question, and the parse cache keeps its answer. The file need not be loaded
again while it is unchanged and each question still has the same answer.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from dawnline.errors import InputError, error_of
from dawnline.messages import Message
from dawnline.model.definitions.task import MAX_SCRIPT_BYTES, ScriptFile
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Model, check_name, quote
from dawnline.model.yaml_nodes import YamlNode
from dawnline.project.load.file_reader import FileReader
from dawnline.project.load.space_file import SpaceFile
from dawnline.project.load.task_lineage import table_of
from dawnline.project.parse_cache import Answers, CachedEntry
from dawnline.project.root import DATASETS_FOLDER, TRANSFORMS_FOLDER
from dawnline.project.yaml.documents import MAX_YAML_BYTES
from dawnline.project.yaml.validation import Validator
from dawnline.sql.lineage.effects import TableRef
from dawnline.tasks.common.datasets import DatasetFile, DatasetForm, TransformFile, TransformForm

_Form = TypeVar("_Form", bound=Model)

# A question is `topic/subject`. The topic is one of these, or a folder.
_FILE, _TABLE, _ANY = "file", "table", "any"


class DatasetLibrary:
    def __init__(self, space: SpaceFile, contents: FileReader) -> None:
        self.space = space
        self.contents = contents
        self.params = space.form.params
        self.paths: dict[str, dict[str, str]] = {DATASETS_FOLDER: {}, TRANSFORMS_FOLDER: {}}
        """The paths of the files, by folder and name."""
        self.tables: dict[TableRef, str] = {}
        """The name of each table's dataset."""
        self.entries: dict[str, CachedEntry] = {}
        """The valid files, by path."""
        self.files: set[str] = set()
        """The paths of all files that answers were read from."""
        self._datasets: dict[str, DatasetFile | None] = {}
        self._transforms: dict[str, TransformFile | None] = {}
        self._problems: dict[str, list[Diagnostic]] = {}

    def read(self, found: Mapping[str, list[str]], before: Mapping[str, CachedEntry]) -> list[Diagnostic]:
        """Registers the files that were found in each folder, and returns their problems."""
        problems = [
            problem for folder, paths in found.items() for path in paths if (problem := self._add(folder, path))
        ]
        for folder, paths in self.paths.items():
            for name, path in paths.items():
                cached = before.get(path)
                if cached is None or not self.has_same(cached.answers):
                    cached = self._check(folder, name, own := self._problems.setdefault(path, []))
                    problems += own
                else:
                    self.contents.charge(path, cached.size)
                if not self._problems.get(path):
                    self.entries[path] = cached
                if cached.table and (first := self.tables.setdefault(TableRef(*cached.table), name)) != name:
                    message = Message("datasets.same_table", first=first, second=name, table=cached.table[1])
                    problems.append(Diagnostic.at_line(path, 1, message))
        return problems

    def has_same(self, answers: Answers) -> bool:
        return all(self.answer(question) == answer for question, answer in answers.items())

    def answer(self, question: str) -> str:
        topic, _, subject = question.partition("/")
        if topic == _ANY:
            return str(bool(self.tables))
        if topic == _TABLE:
            return self.tables.get(TableRef(*subject.split("/", 1)), "")
        path = subject if topic == _FILE else self.paths[topic].get(subject)
        if path is None:
            return ""
        self.files.add(path)
        return path if error_of(self.contents.read, path, MAX_YAML_BYTES) else f"{path} {self.contents.seen[path]}"

    def files_named(self, answers: Answers) -> set[str]:
        """Returns the files that the questions ask for, by name or by path."""
        asked = (question.partition("/") for question in answers)
        found = (name if topic == _FILE else self.paths.get(topic, {}).get(name) for topic, _, name in asked)
        return set(filter(None, found))

    def dataset(self, name: str) -> DatasetFile | None:
        """Returns None if the file has a problem."""
        if name not in self._datasets:
            form, node, validator = self._load(DatasetForm, self.paths[DATASETS_FOLDER][name])
            self._datasets[name] = None if form is None else self._dataset(name, form, node, validator)
        return self._datasets[name]

    def transform(self, name: str) -> TransformFile | None:
        """Returns None if the file has a problem."""
        if name not in self._transforms:
            form, node, validator = self._load(TransformForm, self.paths[TRANSFORMS_FOLDER][name])
            if form and not form.outputs:
                validator.report(node.child("outputs"), Message("tasks.transform_without_outputs"))
            self._transforms[name] = TransformFile(form, node) if form and form.outputs else None
        return self._transforms[name]

    def _add(self, folder: str, path: str) -> Diagnostic | None:
        if error := error_of(check_name, name := path.rpartition("/")[2].rpartition(".")[0]):
            return Diagnostic.at_line(path, 1, Message(f"datasets.bad_name_of_{folder[:-1]}", error=error))
        if (first := self.paths[folder].setdefault(name, path)) != path:
            return Diagnostic.at_line(path, 1, Message("project.duplicate_name", first=first, name=name))
        return None

    def _load(self, model: type[_Form], path: str) -> tuple[_Form | None, YamlNode, Validator]:
        validator = Validator(self._problems.setdefault(path, []), self.contents.hints)
        node = self.contents.document(path, validator)
        form = None if validator.invalid_keys.covers() else validator.validate(model, node)[0]
        return None if validator.problems else form, node, validator

    def _dataset(self, name: str, form: DatasetForm, node: YamlNode, validator: Validator) -> DatasetFile | None:
        space = self.space
        connection = form.connection or space.form.default_connection
        if not space.space.is_database(connection):
            if not any(keys[0] == "connections" for keys in space.lost):
                validator.report(node.child("connection"), space.space.no_connection(connection))
            return None
        if form.refresh and form.refresh.pre_clean and form.refresh.mode == "full":
            validator.report(node.child("refresh").child("pre_clean"), Message("datasets.pre_clean_of_full_load"))
            return None
        return DatasetFile(name, form, node, connection, form.table or name.replace("-", "_"))

    def _check(self, folder: str, name: str, problems: list[Diagnostic]) -> CachedEntry:
        """Checks that the datasets and scripts that a file names exist, even if no task uses the file."""
        lookup = DatasetLookup(self, Validator(problems, self.contents.hints))
        lookup.ask(f"{folder}/{name}")
        table, size = None, 0
        if folder == DATASETS_FOLDER and (dataset := self.dataset(name)):
            table = table_of(self.space.space, dataset.connection, dataset.table, self.params)
            source, size = dataset.node.child("refresh").child("from"), dataset.node.size
            if (refresh := dataset.form.refresh) and refresh.source.dataset:
                lookup.exists(DATASETS_FOLDER, refresh.source.dataset, source.child("dataset"))
            if refresh and isinstance(refresh.source.query, ScriptFile):
                lookup.script(refresh.source.query.file, source.child("query"))
        elif folder == TRANSFORMS_FOLDER and (transform := self.transform(name)):
            size = transform.node.size
            for key, source_name in transform.form.inputs.items():
                lookup.exists(DATASETS_FOLDER, source_name, transform.node.find(("inputs", key))[0])
            for key, output in transform.form.outputs.items():
                node = transform.node.child("outputs").child(key)
                if output.dataset:  # Without a dataset here, each task may choose its own.
                    lookup.exists(DATASETS_FOLDER, output.dataset, node.child("dataset"))
                if isinstance(output.sql, ScriptFile):
                    lookup.script(output.sql.file, node.entries.get("sql", node))
        self.contents.charge(self.paths[folder][name], size)
        return CachedEntry(table, size, lookup.answers)


@dataclass
class DatasetLookup:
    """Looks up datasets for one file and records the answers. A failed lookup is reported, and returns None."""

    library: DatasetLibrary
    validator: Validator
    answers: dict[str, str] = field(default_factory=dict)
    updated: list[str] = field(default_factory=list)

    def report(self, node: YamlNode, message: str) -> None:
        self.validator.report(node, message)

    def nearest(self, name: str, known: Iterable[str]) -> str:
        return self.validator.hints.nearest(name, known)

    def ask(self, question: str) -> str:
        self.answers[question] = answer = self.library.answer(question)
        return answer

    def has_datasets(self) -> bool:
        return self.ask(_ANY) == str(True)

    def dataset_of(self, table: TableRef) -> str | None:
        return self.ask(f"{_TABLE}/{table.connection}/{table.name}") or None

    def exists(self, folder: str, name: str, node: YamlNode) -> bool:
        if self.ask(f"{folder}/{name}"):
            return True
        remedy = self.nearest(name, self.library.paths[folder]) or Message(
            "datasets.add_file", path=f"{folder}/{name}.yaml"
        )
        self.validator.report(node, Message(f"datasets.no_{folder[:-1]}", name=quote(name), remedy=remedy))
        return False

    def dataset(self, name: str, node: YamlNode) -> DatasetFile | None:
        return self.library.dataset(name) if self.exists(DATASETS_FOLDER, name, node) else None

    def transform(self, name: str, node: YamlNode) -> TransformFile | None:
        return self.library.transform(name) if self.exists(TRANSFORMS_FOLDER, name, node) else None

    def script(self, path: str, node: YamlNode) -> YamlNode | None:
        """Returns the script's text as a node, so that its problems are reported in the script's file."""
        self.ask(f"{_FILE}/{path}")
        try:
            source = self.library.contents.source(path, MAX_SCRIPT_BYTES)
        except InputError as error:
            self.validator.report(node, error)
            return None
        return YamlNode(source, 1, source.text, len(source.text))
