"""Reading a row of the settings of a workflow or of a task."""

from dawnline.model.fields import quote
from dawnline.project.excel import layout
from dawnline.project.excel.cells import from_yaml
from dawnline.project.excel.diagnostics import Remarks
from dawnline.project.excel.layout import Choices
from dawnline.project.excel.rows import SheetRow
from dawnline.project.excel.workflow_builder import WorkflowBuilder
from dawnline.project.yaml.documents import MAX_DEPTH

_At = tuple[str, ...]

_RETRY_KEYS = Choices(
    {
        "times": "retry,retries,retry times,重试,重试次数,次数",
        "delay": "interval,retry interval,retry delay,重试时间,重试间隔,间隔",
        "backoff": "",
        "max_delay": "",
        "matching": "keyword,关键字,错误关键字",
    }
)
_TIME_UNITS = Choices(
    dict(zip(layout.TIME_UNITS, ("月,月份", "日,天", "week,周,星期", "时,小时", "分,分钟"), strict=True))
)
_OTHERWISE = Choices({"skip": "跳过,跳过并执行下游", "fail": "失败,失败并忽略下游"})


def read_setting(sketch: WorkflowBuilder, at: _At, row: SheetRow, remarks: Remarks) -> None:
    """`at` leads to the task, and is empty for the workflow."""
    match row.word("kind"):
        case layout.INPUT:
            _read_input(sketch, at, row)
        case layout.OUTPUT:
            _read_output(sketch, at, row)
        case layout.ON_ERROR:
            _read_retry(sketch, (*(at or ("defaults",)), "retry"), row, remarks)
        case layout.CONDITION:
            row.required("name")
            unit = str(row.word("name", _TIME_UNITS))
            sketch.add((*at, "precondition", unit), row.required("value"), row.place("value"))
        case layout.OTHERWISE:
            column = "name" if row["name"] and not row["value"] else "value"
            row.required(column)
            sketch.put((*at, "precondition", "otherwise"), row.word(column, _OTHERWISE), row.place(column))
        case None:
            raise row.error("kind", 'the type is empty; write 1 for a parameter, or "setting" for any other key')
        case kind:
            _read_key(sketch, at, row, is_yaml=kind == layout.YAML)


def _read_input(sketch: WorkflowBuilder, at: _At, row: SheetRow) -> None:
    keys, source = (*at, "params", row.required("name")), row.word("source") or "value"
    if source not in ("value", "query"):
        raise row.error("source", f"only an output can be a {source}; empty the cell, or make the type 0")
    if keys not in sketch.origins:
        sketch.put(keys, {}, row.place("value"), row.place("name"))
    if row["value"] or source == "query" or row.word("required") == "false":
        value = row.required("value") if source == "query" else row["value"]
        sketch.put((*keys, source), value, row.place("value"), row.place("name"))


def _read_output(sketch: WorkflowBuilder, at: _At, row: SheetRow) -> None:
    source = row.word("source" if row["source"] else "value", layout.SOURCES)
    if row["source"] and row["value"] and layout.SOURCES.meaning(row["value"]) != source:
        raise row.error("value", "an output gets its value when the task runs; empty the cell")
    measure = source if source in ("result", "duration") else None
    sketch.put((*at, "outputs", row.required("name")), measure, row.place("name"))


def _read_retry(sketch: WorkflowBuilder, at: _At, row: SheetRow, remarks: Remarks) -> None:
    name, value, place = row.required("name"), row.required("value"), row.place("value")
    key = _RETRY_KEYS.meaning(name)
    if key == "matching":
        sketch.add((*at, key), value, place)
    elif key:
        sketch.put((*at, key), value, place, row.place("name"))
    elif value.isdecimal():
        if sketch.get(*at, "times") != value:
            sketch.put((*at, "times"), value, place)
        sketch.add((*at, "matching"), name, row.place("name"))
        remarks.note(row.place("name"), f"{quote(name)} is taken as a keyword: only an error that holds it is retried")
    else:
        choices = ", ".join(_RETRY_KEYS.choices)
        raise row.error("name", f"{quote(name)} is not one of {choices}, nor a keyword with a number of retries")


def _read_key(sketch: WorkflowBuilder, at: _At, row: SheetRow, *, is_yaml: bool) -> None:
    steps = tuple(step.strip() for step in row.required("name").split("."))
    if not all(steps) or len(steps) > MAX_DEPTH // 2:
        raise row.error("name", f"{quote(row['name'])} is not a key; write one such as timeout, or retry.delay")
    if not at and steps[0] == "tasks":
        raise row.error("name", "tasks have sheets of their own; move the row there")
    text = row.required("value")
    with row.blamed("value"):
        sketch.put((*at, *steps), from_yaml(text) if is_yaml else text, row.place("value"), row.place("name"))
