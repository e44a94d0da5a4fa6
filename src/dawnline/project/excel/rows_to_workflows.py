"""Converts the rows of the six sheets to the workflows that they describe."""

import re
from collections.abc import Callable, Iterable

from dawnline.messages import Message
from dawnline.model.fields import check_name, quote
from dawnline.project.excel import layout
from dawnline.project.excel.rows import CellError, Remarks, Rows, SheetRow, fits, trimmed
from dawnline.project.excel.sources import clean_folder
from dawnline.project.excel.workflow_builder import KeyPath, WorkflowBuilder, read_setting, read_timing
from dawnline.project.load.file_models import written_types
from dawnline.project.problems import NameSuggestions
from dawnline.project.yaml.patch import Plain
from dawnline.tasks.shell import Shell

_LONGEST_PATH = 1024
_SUFFIXES = (".sh", ".bash", ".py", ".sql", ".hql")
_ROOT = re.compile(r"(\w+://[^/]*|[A-Za-z]:)?/+")
_WORD = re.compile(r"[^\s<>|;&$`'\"=*]+")


class Decoder:
    def __init__(self, has_file: Callable[[str], bool], remarks: Remarks) -> None:
        self._has_file = has_file
        self._remarks = remarks
        self._hints = NameSuggestions()
        self._builders: dict[str, WorkflowBuilder] = {}
        self._kinds: dict[tuple[str, str], str] = {}
        """The type, as the sheet names it, of each task that has been read."""

    def decode(self, rows: Rows, zone: str) -> dict[str, WorkflowBuilder]:
        """A row with a problem is reported and left out, so that all problems are found at once."""
        remarks = self._remarks
        self._each(rows[layout.WORKFLOWS], self._name_workflow)
        own_rows = [builder.row for builder in self._builders.values()]
        self._each(own_rows, self._read_workflow)
        self._each(rows[layout.WORKFLOW_SETTINGS], lambda row: read_setting(self._builder(row), (), row, remarks))
        self._each(own_rows, lambda row: read_timing(self._builder(row), zone, remarks))
        self._each(rows[layout.TASKS], self._read_task)
        self._each(rows[layout.DEPENDENCIES], self._read_edge)
        self._each(
            rows[layout.TASK_SETTINGS], lambda row: read_setting(self._builder(row), self._task(row), row, remarks)
        )
        self._each(rows[layout.TASKS], self._complete_task)
        groups = {(row["workflow"], row["group"]) for row in rows[layout.TASKS]}
        self._each(rows[layout.GROUPS], lambda row: self._read_group(row, groups))
        self._each(own_rows, self._complete_workflow)
        return self._builders

    def _each(self, rows: Iterable[SheetRow], read: Callable[[SheetRow], None]) -> None:
        for row in rows:
            try:
                read(row)
            except CellError as error:
                self._remarks.refuse(error.place, str(error))
                if builder := self._builders.get(row["workflow"]):
                    builder.is_complete = False

    def _builder(self, row: SheetRow) -> WorkflowBuilder:
        if (name := row.required("workflow")) not in self._builders:
            remedy = self._hints.nearest(name, self._builders) or Message("excel.add_it")
            raise row.error("workflow", Message("excel.unknown_workflow", name=quote(name)) + remedy)
        return self._builders[name]

    def _task(self, row: SheetRow) -> tuple[str, str]:
        builder, name = self._builder(row), row.required("task")
        if ("tasks", name) not in builder.origins:
            tasks = builder.get("tasks")
            remedy = self._hints.nearest(name, tasks if isinstance(tasks, dict) else ()) or Message("excel.add_it")
            message = Message("excel.unknown_task", name=quote(name), workflow=quote(builder.name))
            raise row.error("task", message + remedy)
        return "tasks", name

    def _name_workflow(self, row: SheetRow) -> None:
        name = row.required("workflow")
        if (first := self._builders.setdefault(name, WorkflowBuilder(name, row))).row is not row:
            raise row.error("workflow", Message("excel.duplicate_workflow", name=quote(name), row=first.row.number))
        with row.errors_at("workflow"):
            check_name(name)

    def _read_workflow(self, row: SheetRow) -> None:
        builder = self._builder(row)
        self._copy(builder, (), row, "description", "owner", "task_limit", "priority")
        with row.errors_at("folder"):
            builder.folder = clean_folder(row["folder"])
        if row.word("state") == "unpublished":
            self._remarks.note(row.place("state"), Message("excel.unpublished"))

    def _copy(self, builder: WorkflowBuilder, at: KeyPath, row: SheetRow, *columns: str) -> None:
        for column in columns:
            if row[column]:
                builder.put((*at, column), row[column], row.place(column))

    def _read_task(self, row: SheetRow) -> None:
        builder, name = self._builder(row), row.required("task")
        builder.put(at := ("tasks", name), {}, row.place("task"))
        self._copy(builder, at, row, "description")
        written = row.required("kind")
        word = written if written in layout.TYPE_OF_WORD else str(row.word("kind"))
        self._read_command(builder, at, row, word)
        self._kinds[builder.name, name] = word
        self._copy(builder, at, row, "group")
        if row["position"]:
            numbers = re.split(r"\s*[,，]\s*", row["position"])
            if len(numbers) not in (2, 4):  # Four numbers include a width and a height, which a task does not have.
                raise row.error("position", Message("excel.not_a_position", text=quote(row["position"])))
            builder.put((*at, "position"), [*numbers[:2]], row.place("position"))
        kind = layout.TYPE_OF_WORD[word]
        for column in filter(row.__getitem__, ("method", "workspace", "hdfs_workspace", "token")):
            if column == "method" and column in kind.excel.columns:
                builder.put((*at, kind.name, kind.excel.columns["method"]), row[column], row.place(column))
            else:
                self._remarks.note(row.place(column), Message(f"excel.ignored_{column}"))

    def _read_command(self, builder: WorkflowBuilder, at: tuple[str, str], row: SheetRow, word: str) -> None:
        kind, command, place = layout.TYPE_OF_WORD[word], row["command"], row.place("command")
        if word == "merge":
            builder.put((*at, "join"), "any", row.place("kind"))
        if not command:
            return
        if word == "trigger":
            kind = written_types()[Shell.name]
        if kind.runs_nothing:
            raise row.error("command", Message("excel.runs_nothing", type=word))
        if kind.key_is_script:
            builder.put((*at, kind.name), read_script(row, kind.display.language, self._has_file, self._remarks), place)
        elif key := kind.excel.columns.get("command"):
            builder.put((*at, kind.name, key), command, place)
        else:
            builder.put((*at, kind.excel.type_with_command or kind.name), command, place)

    def _complete_task(self, row: SheetRow) -> None:
        """Checks a task after its settings are read, because they may supply the command that its row lacks."""
        if (word := self._kinds.pop((row["workflow"], row["task"]), None)) is None:
            return
        builder, at = self._builder(row), self._task(row)
        kind = layout.TYPE_OF_WORD[word]
        if row["command"] or (*at, kind.name) in builder.origins:
            return
        if kind.runs_nothing:
            builder.put((*at, kind.name), "true", row.place("kind"))
        elif example := kind.excel.example_setting:
            raise row.error("kind", Message("excel.needs_settings", example=example))
        else:
            row.required("command")

    def _read_edge(self, row: SheetRow) -> None:
        builder, at, word = self._builder(row), self._task(row), row.word("kind") or "strong"
        for name in filter(None, re.split(r"[\s,，;；、]+", row.required("upstream"))):
            is_trigger = self._kinds.get((builder.name, name)) == "trigger" and word != "failure"
            edge = "trigger" if is_trigger else layout.EDGE_OF_WORD.get(word, word)
            if builder.get(*at, "after", name) != edge:
                builder.put((*at, "after", name), edge, row.place("upstream"))

    def _read_group(self, row: SheetRow, used: set[tuple[str, str]]) -> None:
        if (self._builder(row).name, row["group"]) not in used and row["group"]:
            self._remarks.note(row.place("group"), Message("excel.empty_group"))

    def _complete_workflow(self, row: SheetRow) -> None:
        if "tasks" not in self._builder(row).keys:
            raise row.error("workflow", Message("excel.no_tasks"))


def may_be_path(text: str) -> bool:
    """Whether a text could be read as a path if "Is file" is empty."""
    return len(text) <= _LONGEST_PATH and "\n" not in text.strip() and text.strip().lower().endswith(_SUFFIXES)


def is_script_path(text: str) -> bool:
    """Whether a text is read as exactly this path, in any project."""
    is_plain = fits(text) and "\\" not in text and not _ROOT.match(text)
    return is_plain and may_be_path(text) and bool(_WORD.fullmatch(text))


def read_script(row: SheetRow, language: str, has_file: Callable[[str], bool], remarks: Remarks) -> Plain:
    """Returns a script or a file reference. A missing file's path is kept, so that the check reports it."""
    text, is_file = row["command"], row.word("is_file")
    script = trimmed(row.texts["command"], is_script=True)
    if is_file == "false" or "\n" in text or len(text) > _LONGEST_PATH or not (is_file or may_be_path(text)):
        return script
    written = text.replace("\\", "/")
    root = _ROOT.match(written)
    steps = written[root.end() if root else 0 :].split("/")
    # A path from another machine may start with folders above the project, so try it without them.
    paths = ["/".join(steps[start:]) for start in range(len(steps) if root else 1)]
    if found := next(filter(has_file, paths), None):
        if found != text:
            remarks.note(row.place("command"), Message("excel.script_found", text=quote(text), path=quote(found)))
        return {"file": found}
    if _WORD.fullmatch(text) and (may_be_path(text) or "/" in written):
        return {"file": paths[0]}
    # In a shell task, a name with a space could be a command with an argument.
    is_spaced_name = _WORD.fullmatch(text.replace(" ", "")) and not text.startswith("--")
    if is_spaced_name and may_be_path(text) and language != "shell":
        return {"file": paths[0]}
    if "/" in written.split()[0] and language == "shell":
        remarks.note(row.place("command"), Message("excel.script_is_command"))
    return script
