"""Builds a workflow's file from its schedule and its rows of settings, and keeps the cell of each value."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_date, parse_time, parse_zone, tidy
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.diagnostics import CellLocation
from dawnline.model.fields import Keys, quote
from dawnline.project.excel import layout
from dawnline.project.excel.layout import Choices
from dawnline.project.excel.rows import CellError, Remarks, SheetRow, from_yaml
from dawnline.project.load.file_models import WorkflowForm, written_types
from dawnline.project.yaml.documents import MAX_DEPTH
from dawnline.project.yaml.patch import Plain

_KEY_ORDER = {key: index for index, key in enumerate(WorkflowForm.model_fields)}
KeyPath = tuple[str, ...]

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


@dataclass
class WorkflowBuilder:
    """Builds one workflow. Values are kept in their long forms, so that several rows can add to the same value."""

    name: str
    row: SheetRow
    folder: str = ""
    keys: dict[str, Plain] = field(default_factory=dict)
    origins: dict[Keys, CellLocation] = field(default_factory=dict)
    name_origins: dict[Keys, CellLocation] = field(default_factory=dict)
    """The cell that holds a key's name, if that differs from the cell of its value."""
    is_complete: bool = True
    """False if one of the workflow's rows was left out because of a problem."""

    def get(self, *keys: str) -> Plain:
        return value_at(self.keys, keys)

    def put(self, keys: KeyPath, value: Plain, place: CellLocation, named_at: CellLocation | None = None) -> None:
        holder = self.keys
        for depth, key in enumerate(keys, 1):
            key_path, is_last = keys[:depth], depth == len(keys)
            if key in holder and (is_last or not isinstance(holder[key], dict)):
                message = Message("excel.given_twice", key=quote(key), place=str(self.origin(key_path)))
                raise CellError(named_at or place, message)
            inner = holder.setdefault(key, value if is_last else {})
            self.origins.setdefault(key_path, place)
            if named_at:
                self.name_origins.setdefault(key_path, named_at)
            if isinstance(inner, dict):
                holder = inner

    def add(self, keys: KeyPath, text: str, place: CellLocation) -> None:
        """Adds one of several values, each of which has its own row."""
        before, holder = self.get(*keys), self.get(*keys[:-1])
        if isinstance(holder, dict) and isinstance(before, str | list):
            holder[keys[-1]] = [*(before if isinstance(before, list) else [before]), text]
        else:
            self.put(keys, text, place)

    def origin(self, keys: Keys) -> CellLocation:
        """Returns the cell of a value, or else of its nearest parent."""
        key_paths = (keys[:length] for length in range(len(keys), 0, -1))
        return next(
            (self.origins[key_path] for key_path in key_paths if key_path in self.origins), self.row.place("workflow")
        )

    def document(self) -> dict[str, Plain]:
        """Returns the document in the short forms and the key order that a person would use."""
        keys = _shortened(self.keys)
        if isinstance(defaults := keys.get("defaults"), dict):
            keys["defaults"] = _shortened(defaults)
        if isinstance(tasks := keys.get("tasks"), dict):
            keys["tasks"] = {name: _shortened(task) if isinstance(task, dict) else task for name, task in tasks.items()}
        return dict(sorted(keys.items(), key=lambda item: _KEY_ORDER.get(item[0], -1)))


def value_at(document: Plain, keys: KeyPath) -> Plain:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _shortened(keys: dict[str, Plain]) -> dict[str, Plain]:
    short = dict(keys)
    commands = ((name, kind.excel.columns.get("command")) for name, kind in written_types().items())
    for key, only in (("retry", "times"), *commands):
        if only and key in keys:
            short[key] = _alone(keys[key], only)
    if isinstance(params := keys.get("params"), dict):
        short["params"] = {name: None if each == {} else _alone(each, "value") for name, each in params.items()}
    if isinstance(after := keys.get("after"), dict) and after and all(each == "success" for each in after.values()):
        short["after"] = [*after] if len(after) > 1 else next(iter(after))
    if isinstance(outputs := keys.get("outputs"), dict) and outputs:
        short["outputs"] = [name if how is None else {name: how} for name, how in outputs.items()]
    return short


def _alone(value: Plain, key: str) -> Plain:
    return value[key] if isinstance(value, dict) and value.keys() == {key} and isinstance(value[key], str) else value


def read_timing(builder: WorkflowBuilder, zone: str, remarks: Remarks) -> None:
    """Call this after the workflow's settings, some of which affect its business dates. `zone` is the space's."""
    row = builder.row
    kind, has_interval = row.word("kind"), row["interval"] not in ("", "0")
    if row["schedule"] and has_interval:
        raise row.error("interval", Message("excel.cron_and_interval"))
    if row["schedule"]:
        builder.put(("schedule",), row["schedule"], row.place("schedule"))
    elif has_interval:
        _read_interval(builder, row)
    if kind == "scheduled" and not builder.keys.keys() & {"schedule", "on_datasets"}:
        raise row.error("kind", Message("excel.no_schedule"))
    if kind == "ad-hoc" and "schedule" in builder.keys:
        builder.put(("timer",), "off", row.place("kind"))
    for bound in ("end",) if has_interval else ("start", "end"):
        if row[bound]:
            with row.errors_at(bound):
                builder.put((bound,), _read_bound(builder, bound, zone, remarks), row.place(bound))


def _read_interval(builder: WorkflowBuilder, row: SheetRow) -> None:
    if not (number := tidy(row["interval"])).replace(".", "", 1).isdecimal():
        raise row.error("interval", Message("excel.interval_not_a_number", text=quote(number)))
    if not (unit := row.word("unit")):
        raise row.error("unit", Message("excel.interval_needs_unit"))
    if not row["start"]:
        raise row.error("start", Message("excel.interval_needs_start"))
    with row.errors_at("start"):
        parse_time(row["start"], parse_zone("UTC"))
    builder.put(("schedule", "interval"), number + unit[0].lower(), row.place("interval"))
    builder.put(("schedule", "from"), row["start"], row.place("start"))


def _read_bound(builder: WorkflowBuilder, bound: str, zone: str, remarks: Remarks) -> str:
    """A date is a business date. A time of day names a run, and gives that run's business date."""
    text = builder.row[bound]
    with suppress(InputError):
        parse_date(text)
        return text
    with suppress(InputError):
        zone = parse_zone(str(builder.get("timezone") or zone)).key
    moment = parse_time(text, parse_zone(zone))
    # A cell that holds a date looks the same as a cell that holds midnight of that date.
    if moment.time() == time():
        return str(moment.date())
    day = _business_date(builder, bound, moment, zone) or moment.date()
    remarks.note(builder.row.place(bound), Message(f"excel.bound_{bound}", time=text, date=day))
    return str(day)


def _business_date(builder: WorkflowBuilder, bound: str, moment: datetime, zone: str) -> date | None:
    keys = {key: builder.get(key) for key in ("schedule", "lag")} | {"timezone": zone, "tasks": {}}
    # The space's own calendars are not known here. A calendar only skips dates, so the bound is right without it.
    for calendar in (builder.get("calendar"), None):
        with suppress(ValueError):
            timetable = Workflow.model_validate(keys | {"calendar": calendar}).timetable
            at = moment.timestamp()
            slot = next(timetable.after(at - 1), None) if bound == "start" else timetable.latest(at)
            return slot.bizdate if slot and keys["schedule"] else None
    return None


def read_setting(builder: WorkflowBuilder, at: KeyPath, row: SheetRow, remarks: Remarks) -> None:
    """`at` is the key path of the task, and is empty for a setting of the workflow."""
    match row.word("kind"):
        case layout.INPUT:
            _read_input(builder, at, row)
        case layout.OUTPUT:
            _read_output(builder, at, row)
        case layout.ON_ERROR:
            _read_retry(builder, (*(at or ("defaults",)), "retry"), row, remarks)
        case layout.CONDITION:
            row.required("name")
            unit = str(row.word("name", _TIME_UNITS))
            builder.add((*at, "precondition", unit), row.required("value"), row.place("value"))
        case layout.OTHERWISE:
            column = "name" if row["name"] and not row["value"] else "value"
            row.required(column)
            builder.put((*at, "precondition", "otherwise"), row.word(column, _OTHERWISE), row.place(column))
        case None:
            raise row.error("kind", Message("excel.no_setting_type"))
        case kind:
            _read_key(builder, at, row, is_yaml=kind == layout.YAML)


def _read_input(builder: WorkflowBuilder, at: KeyPath, row: SheetRow) -> None:
    keys, source = (*at, "params", row.required("name")), row.word("source") or "value"
    if source not in ("value", "query"):
        raise row.error("source", Message("excel.only_for_outputs", source=source))
    if keys not in builder.origins:
        builder.put(keys, {}, row.place("value"), row.place("name"))
    if row["value"] or source == "query" or row.word("required") == "false":
        value = row.required("value") if source == "query" else row["value"]
        builder.put((*keys, source), value, row.place("value"), row.place("name"))


def _read_output(builder: WorkflowBuilder, at: KeyPath, row: SheetRow) -> None:
    source = row.word("source" if row["source"] else "value", layout.SOURCES)
    if row["source"] and row["value"] and layout.SOURCES.meaning(row["value"]) != source:
        raise row.error("value", Message("excel.output_with_value"))
    measure = source if source in ("result", "duration") else None
    builder.put((*at, "outputs", row.required("name")), measure, row.place("name"))


def _read_retry(builder: WorkflowBuilder, at: KeyPath, row: SheetRow, remarks: Remarks) -> None:
    name, value, place = row.required("name"), row.required("value"), row.place("value")
    key = _RETRY_KEYS.meaning(name)
    if key == "matching":
        builder.add((*at, key), value, place)
    elif key:
        builder.put((*at, key), value, place, row.place("name"))
    elif value.isdecimal():
        if builder.get(*at, "times") != value:
            builder.put((*at, "times"), value, place)
        builder.add((*at, "matching"), name, row.place("name"))
        remarks.note(row.place("name"), Message("excel.retry_keyword", name=quote(name)))
    else:
        raise row.error("name", Message("excel.unknown_retry_key", name=quote(name), choices=_RETRY_KEYS.choices))


def _read_key(builder: WorkflowBuilder, at: KeyPath, row: SheetRow, *, is_yaml: bool) -> None:
    steps = tuple(step.strip() for step in row.required("name").split("."))
    if not all(steps) or len(steps) > MAX_DEPTH // 2:
        raise row.error("name", Message("excel.not_a_key", key=quote(row["name"])))
    if not at and steps[0] == "tasks":
        raise row.error("name", Message("excel.task_in_settings"))
    text = row.required("value")
    with row.errors_at("value"):
        builder.put((*at, *steps), from_yaml(text) if is_yaml else text, row.place("value"), row.place("name"))
