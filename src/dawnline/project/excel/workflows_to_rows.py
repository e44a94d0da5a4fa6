"""Converts a workflow's file, as it is written, to rows. A value that no column holds exactly becomes a setting."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_date
from dawnline.model.fields import check_name, quote
from dawnline.project.excel import layout
from dawnline.project.excel.layout import Record, Records
from dawnline.project.excel.rows import fits, to_yaml
from dawnline.project.excel.rows_to_workflows import is_script_path, may_be_path
from dawnline.project.load.file_models import TaskForm, written_types
from dawnline.project.yaml.patch import Plain

_Keys = dict[str, Plain]

_WORD_OF_EDGE = {name: word for word, name in layout.EDGE_OF_WORD.items()}
_UNIT_OF_LETTER = {unit[0].lower(): unit for unit in layout.UNITS.choices}
_INTERVAL = re.compile(r"([1-9][0-9]*)([hmsd])")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def encode(name: str, folder: str, document: Plain, records: Records) -> None:
    """Adds to `records`. The document need not be valid, but must have the shape of a workflow."""
    keys = _set_keys(document, quote(name))
    entries = _set_keys(keys.pop("tasks", {}), '"tasks"', keep_empty=True)
    tasks = {check_name(task): _set_keys(entry, quote(f"tasks.{task}")) for task, entry in entries.items()}
    own = {"workflow": check_name(name)}
    columns = _take_timing(keys) | _take_texts(keys, "description", "owner", "task_limit", "priority")
    records[layout.WORKFLOWS].append(own | columns | {"folder": folder})
    records[layout.WORKFLOW_SETTINGS] += (own | each for each in _workflow_settings(keys))

    edges = {task: _take_edges(entry) for task, entry in tasks.items()}
    outgoing: dict[str, set[str]] = {}
    for upstream, edge in (pair for each in edges.values() for pair in each.items()):
        outgoing.setdefault(upstream, set()).add(edge)
    rows = {task: _take_task(task, entry, outgoing.get(task) == {"trigger"}) for task, entry in tasks.items()}
    triggers = {task for task, row in rows.items() if row["kind"] == "trigger"}
    for task, row in rows.items():
        where = own | {"task": task}
        records[layout.TASKS].append(where | row)
        records[layout.TASK_SETTINGS] += (where | each for each in _task_settings(tasks[task]))
        for upstream, edge in edges[task].items():
            word = "strong" if upstream in triggers else _WORD_OF_EDGE.get(edge, edge)
            records[layout.DEPENDENCIES].append(where | {"upstream": upstream, "kind": word})
    groups = dict.fromkeys(row["group"] for row in rows.values() if "group" in row)
    records[layout.GROUPS] += (own | {"group": group, "kind": "basic"} for group in groups)


def _set_keys(value: Plain, what: str, *, keep_empty: bool = False) -> _Keys:
    """Returns a copy. Each key is removed from the copy when it is written to a cell."""
    if not isinstance(value, dict):
        raise InputError(Message("excel.not_a_mapping", what=what))
    return {key: each for key, each in value.items() if each is not None or keep_empty}


def _take_texts(keys: _Keys, *names: str) -> Record:
    taken = {name: text for name in names if isinstance(text := keys.get(name), str) and fits(text)}
    for name in taken:
        del keys[name]
    return taken


def _take_timing(keys: _Keys) -> Record:
    schedule, timer = keys.get("schedule"), keys.get("timer")
    is_off = isinstance(timer, str) and timer.lower() in ("off", "false", "no")
    if schedule is not None and is_off:
        del keys["timer"]
    columns = {"kind": "ad-hoc" if schedule is None or is_off else "scheduled"} | _take_texts(keys, "schedule")
    if isinstance(schedule, dict) and schedule.keys() == {"interval", "from"}:
        interval, anchor = _INTERVAL.fullmatch(str(schedule["interval"])), schedule["from"]
        if interval and isinstance(anchor, str) and fits(anchor):
            del keys["schedule"]
            columns |= {"interval": interval[1], "unit": _UNIT_OF_LETTER[interval[2]], "start": anchor}
    for bound in {"start", "end"} - columns.keys():
        with suppress(InputError):
            parse_date(str(keys.get(bound)))
            columns |= _take_texts(keys, bound)
    return columns


def _take_edges(keys: _Keys) -> dict[str, str]:
    if edges := dict[str, str](_parse_key(keys, "after").after):
        del keys["after"]
    return edges


def _parse_key(keys: _Keys, key: str) -> TaskForm:
    """Parses one key of a task into its long form. An invalid value gives the default."""
    if key in keys:
        with suppress(ValidationError):
            return TaskForm.model_validate({key: keys[key]})
    return TaskForm()


def _take_task(name: str, keys: _Keys, only_triggers: bool) -> Record:
    types = [key for key in keys if key in written_types()]
    if len(types) != 1:
        raise InputError(Message("excel.several_types" if types else "excel.no_type", task=quote(name)))
    (kind,) = types
    task_type = written_types()[kind]
    form = task_type.excel
    row = {"kind": form.word or kind} | _take_texts(keys, "description", "group") | _take_position(keys)
    value = keys[kind]
    if task_type.runs_nothing:
        if str(value).lower() in ("true", "yes", "on"):
            del keys[kind]
            if keys.get("join") == "any":
                del keys["join"]
                row["kind"] = "merge"
            elif only_triggers:
                row["kind"] = "trigger"
    elif task_type.key_is_script:
        row |= _take_script(keys, kind)
    elif not form.type_with_command and isinstance(value, str) and fits(value):
        row["command"] = value
        del keys[kind]
    elif (key := form.columns.get("command")) and (taken := _take_texts(rest := _plain_mapping(value), key)):
        row["command"] = taken[key]
        _leave(keys, kind, rest)
    return row


def _take_script(keys: _Keys, kind: str) -> Record:
    value = keys[kind]
    if isinstance(value, str) and fits(value, is_script=True):
        del keys[kind]
        return {"command": value} | ({"is_file": "false"} if may_be_path(value) else {})
    if isinstance(value, dict) and value.keys() == {"file"} and is_script_path(path := str(value["file"])):
        del keys[kind]
        return {"command": path, "is_file": "true"}
    return {}


def _take_position(keys: _Keys) -> Record:
    value = keys.get("position")
    pair = [value["x"], value["y"]] if isinstance(value, dict) and value.keys() == {"x", "y"} else value
    if isinstance(pair, list) and len(pair) == 2 and all(_NUMBER.fullmatch(str(each)) for each in pair):
        del keys["position"]
        return {"position": f"{pair[0]}, {pair[1]}"}
    return {}


def _leave(keys: _Keys, key: str, rest: _Keys) -> None:
    if rest:
        keys[key] = rest
    else:
        del keys[key]


def _workflow_settings(keys: _Keys) -> Iterator[Record]:
    yield from _take_params(keys)
    if rest := _plain_mapping(keys.get("defaults")):
        yield from _take_retry(rest)
        _leave(keys, "defaults", rest)
    yield from _settings(keys)


def _task_settings(keys: _Keys) -> Iterator[Record]:
    yield from _take_params(keys)
    if outputs := _parse_key(keys, "outputs").outputs:
        del keys["outputs"]
        yield from ({"kind": layout.OUTPUT, "name": name, "source": how or ""} for name, how in outputs.items())
    yield from _take_retry(keys)
    if rest := _plain_mapping(keys.get("precondition")):
        for name, text in _take_texts(rest, *layout.TIME_UNITS).items():
            yield {"kind": layout.CONDITION, "name": name, "value": text}
        if rest.get("otherwise") in ("skip", "fail"):
            yield {"kind": layout.OTHERWISE, "name": "otherwise", "value": str(rest.pop("otherwise"))}
        _leave(keys, "precondition", rest)
    yield from _settings(keys)


def _take_params(keys: _Keys) -> Iterator[Record]:
    if not (params := _plain_mapping(keys.get("params"))):
        return
    del keys["params"]
    for name, param in params.items():
        if isinstance(param, list) or (isinstance(param, dict) and not all(map(_is_step, param))):
            yield from _flattened(f"params.{name}", param)
            continue
        rest = _set_keys(param if isinstance(param, dict) else {"value": param}, name)
        row = {"kind": layout.INPUT, "name": name}
        if "value" not in rest and (query := _take_texts(rest, "query")):
            yield row | {"value": query["query"], "source": "query"}
        else:
            yield row | _take_texts(rest, "value")
        yield from _settings(rest, f"params.{name}.")


def _take_retry(keys: _Keys) -> Iterator[Record]:
    retry = keys.get("retry")
    rest = _plain_mapping(retry if isinstance(retry, dict) else {"times": retry})
    if taken := _take_texts(rest, "times", "delay", "backoff", "max_delay", "matching"):
        yield from ({"kind": layout.ON_ERROR, "name": name, "value": text} for name, text in taken.items())
        _leave(keys, "retry", rest)


def _plain_mapping(value: Plain) -> _Keys:
    """Returns a copy of a mapping whose keys can all be parts of a setting's name, or else an empty mapping."""
    return dict(value) if isinstance(value, dict) and all(map(_is_step, value)) else {}


def _is_step(key: str) -> bool:
    """Whether a key can be one part of a setting's dotted name."""
    return fits(key) and "." not in key and "\n" not in key


def _settings(keys: _Keys, prefix: str = "") -> Iterator[Record]:
    for key, value in keys.items():
        if not _is_step(key):
            raise InputError(Message("excel.not_a_key", key=quote(key)))
        yield from _flattened(prefix + key, value)


def _flattened(name: str, value: Plain) -> Iterator[Record]:
    if isinstance(value, str) and fits(value):
        yield {"kind": layout.SETTING, "name": name, "value": value}
    elif entries := _plain_mapping(value):
        yield from _settings(entries, f"{name}.")
    else:
        yield {"kind": layout.YAML, "name": name, "value": to_yaml(value)}
