"""From the rows of the six sheets to the workflows that they describe."""

import re
from collections.abc import Callable, Iterable

from dawnline.model.fields import check_name, quote
from dawnline.project.excel import layout
from dawnline.project.excel.diagnostics import CellError, Remarks
from dawnline.project.excel.rows import Rows, SheetRow
from dawnline.project.excel.schedules import read_timing
from dawnline.project.excel.scripts import Exists, read_script
from dawnline.project.excel.settings import read_setting
from dawnline.project.excel.sources import clean_folder
from dawnline.project.excel.workflow_builder import WorkflowBuilder
from dawnline.project.load.file_models import written_types
from dawnline.project.problems import NameSuggestions
from dawnline.tasks.shell.task import Shell

_WITHOUT_EFFECT = {
    "workspace": "it is not imported: tasks run in the space's workdir, or in the setting cwd",
    "hdfs_workspace": "it is not imported: scripts are files of the project",
    "token": "it is not imported: keep a token as a secret, and name that in the setting http.headers_env",
}


class Decoder:
    def __init__(self, rows: Rows, exists: Exists, zone: str, remarks: Remarks) -> None:
        self._rows = rows
        self._exists = exists
        self._zone = zone
        self._remarks = remarks
        self._hints = NameSuggestions()
        self._sketches: dict[str, WorkflowBuilder] = {}
        self._kinds: dict[tuple[str, str], str] = {}
        """The type's word of each task that has been read."""

    def decode(self) -> dict[str, WorkflowBuilder]:
        """A row with a problem is reported and left out, so that all of them are told at once."""
        self._each(self._rows[layout.WORKFLOWS], self._name_workflow)
        own_rows = [sketch.row for sketch in self._sketches.values()]
        self._each(own_rows, self._read_workflow)
        self._each(self._rows[layout.WORKFLOW_SETTINGS], lambda row: self._read_setting(row, ()))
        self._each(own_rows, lambda row: read_timing(self._sketch(row), self._zone, self._remarks))
        self._each(self._rows[layout.TASKS], self._read_task)
        self._each(self._rows[layout.DEPENDENCIES], self._read_edge)
        self._each(self._rows[layout.TASK_SETTINGS], lambda row: self._read_setting(row, self._task(row)))
        self._each(self._rows[layout.TASKS], self._complete_task)
        groups = {(row["workflow"], row["group"]) for row in self._rows[layout.TASKS]}
        self._each(self._rows[layout.GROUPS], lambda row: self._read_group(row, groups))
        self._each(own_rows, self._complete_workflow)
        return self._sketches

    def _each(self, rows: Iterable[SheetRow], read: Callable[[SheetRow], None]) -> None:
        for row in rows:
            try:
                read(row)
            except CellError as error:
                self._remarks.refuse(error.place, str(error))
                if sketch := self._sketches.get(row["workflow"]):
                    sketch.is_whole = False

    def _sketch(self, row: SheetRow) -> WorkflowBuilder:
        if (name := row.required("workflow")) not in self._sketches:
            remedy = self._hints.nearest(name, self._sketches) or "; add it there"
            raise row.error("workflow", f"the sheet of workflows has no {quote(name)}{remedy}")
        return self._sketches[name]

    def _task(self, row: SheetRow) -> tuple[str, str]:
        sketch, name = self._sketch(row), row.required("task")
        if ("tasks", name) not in sketch.origins:
            tasks = sketch.get("tasks")
            remedy = self._hints.nearest(name, tasks if isinstance(tasks, dict) else ()) or "; add it there"
            raise row.error("task", f"the sheet of tasks has no {quote(name)} in {quote(sketch.name)}{remedy}")
        return "tasks", name

    def _name_workflow(self, row: SheetRow) -> None:
        name = row.required("workflow")
        if (first := self._sketches.setdefault(name, WorkflowBuilder(name, row))).row is not row:
            raise row.error("workflow", f"{quote(name)} is also in row {first.row.number}; rename or delete one")
        with row.blamed("workflow"):
            check_name(name)

    def _read_workflow(self, row: SheetRow) -> None:
        sketch = self._sketch(row)
        self._copy(sketch, (), row, "description", "owner", "task_limit", "priority")
        with row.blamed("folder"):
            sketch.folder = clean_folder(row["folder"])
        if row.word("state") == "unpublished":
            message = "an import publishes nothing, but the next `dawnline apply` publishes this one with the rest"
            self._remarks.note(row.place("state"), message)

    def _copy(self, sketch: WorkflowBuilder, at: tuple[str, ...], row: SheetRow, *columns: str) -> None:
        for column in columns:
            if row[column]:
                sketch.put((*at, column), row[column], row.place(column))

    def _read_setting(self, row: SheetRow, at: tuple[str, ...]) -> None:
        read_setting(self._sketch(row), at, row, self._remarks)

    def _read_task(self, row: SheetRow) -> None:
        sketch, name = self._sketch(row), row.required("task")
        sketch.put(at := ("tasks", name), {}, row.place("task"))
        self._copy(sketch, at, row, "description")
        written = row.required("kind")
        word = written if written in layout.TYPE_OF_WORD else str(row.word("kind"))
        self._read_command(sketch, at, row, word)
        self._kinds[sketch.name, name] = word
        self._copy(sketch, at, row, "group")
        if row["position"]:
            numbers = re.split(r"\s*[,，]\s*", row["position"])
            if len(numbers) not in (2, 4):  # Four give a width and a height too, which a task does not have.
                raise row.error("position", f"{quote(row['position'])} is not a position; write x and y, as in 298, 45")
            sketch.put((*at, "position"), [*numbers[:2]], row.place("position"))
        kind = layout.TYPE_OF_WORD[word]
        if row["method"] and "method" in kind.excel.columns:
            sketch.put((*at, kind.name, kind.excel.columns["method"]), row["method"], row.place("method"))
        elif row["method"]:
            self._remarks.note(row.place("method"), "it is not imported: only an http task has a method")
        for column in filter(row.__getitem__, _WITHOUT_EFFECT):
            self._remarks.note(row.place(column), _WITHOUT_EFFECT[column])

    def _read_command(self, sketch: WorkflowBuilder, at: tuple[str, str], row: SheetRow, word: str) -> None:
        kind, command, place = layout.TYPE_OF_WORD[word], row["command"], row.place("command")
        if word == "merge":
            sketch.put((*at, "join"), "any", row.place("kind"))
        if not command:
            return
        if word == "trigger":
            kind = written_types()[Shell.name]
        if kind.runs_nothing:
            raise row.error("command", f"a {word} task runs nothing; empty the cell, or choose another type")
        if kind.key_is_script:
            sketch.put((*at, kind.name), read_script(row, kind.display.language, self._exists, self._remarks), place)
        elif key := kind.excel.columns.get("command"):
            sketch.put((*at, kind.name, key), command, place)
        else:
            sketch.put((*at, kind.excel.type_with_command or kind.name), command, place)

    def _complete_task(self, row: SheetRow) -> None:
        """Its settings may have given what its row did not."""
        if (word := self._kinds.pop((row["workflow"], row["task"]), None)) is None:
            return
        sketch, at = self._sketch(row), self._task(row)
        kind = layout.TYPE_OF_WORD[word]
        if row["command"] or (*at, kind.name) in sketch.origins:
            return
        if kind.runs_nothing:
            sketch.put((*at, kind.name), "true", row.place("kind"))
        elif example := kind.excel.example_setting:
            raise row.error("kind", f"nothing says what this task does; add task settings such as {example}")
        else:
            row.required("command")

    def _read_edge(self, row: SheetRow) -> None:
        sketch, at, word = self._sketch(row), self._task(row), row.word("kind") or "strong"
        for name in filter(None, re.split(r"[\s,，;；、]+", row.required("upstream"))):
            is_trigger = self._kinds.get((sketch.name, name)) == "trigger" and word != "failure"
            edge = "trigger" if is_trigger else layout.EDGE_OF_WORD.get(word, word)
            if sketch.get(*at, "after", name) != edge:
                sketch.put((*at, "after", name), edge, row.place("upstream"))

    def _read_group(self, row: SheetRow, used: set[tuple[str, str]]) -> None:
        if (self._sketch(row).name, row["group"]) not in used and row["group"]:
            self._remarks.note(row.place("group"), "no task is in this group, so it is not kept")

    def _complete_workflow(self, row: SheetRow) -> None:
        if "tasks" not in self._sketch(row).keys:
            raise row.error("workflow", "the workflow has no tasks; add one to the sheet of tasks")
