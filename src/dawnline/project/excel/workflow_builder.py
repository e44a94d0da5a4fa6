"""A workflow's file as rows build it up, with the cell that each value came from."""

from dataclasses import dataclass, field

from dawnline.model.diagnostics import CellLocation
from dawnline.model.fields import Keys, quote
from dawnline.project.excel.diagnostics import CellError
from dawnline.project.excel.rows import SheetRow
from dawnline.project.load.file_models import WorkflowForm, written_types
from dawnline.project.yaml.patch import Plain

_KEY_ORDER = {key: index for index, key in enumerate(WorkflowForm.model_fields)}


@dataclass
class WorkflowBuilder:
    """Values are put in their long forms, so that several rows can add to one."""

    name: str
    row: SheetRow
    folder: str = ""
    keys: dict[str, Plain] = field(default_factory=dict)
    origins: dict[Keys, CellLocation] = field(default_factory=dict)
    name_origins: dict[Keys, CellLocation] = field(default_factory=dict)
    """Where a key was typed, if that is not the cell of its value."""
    is_whole: bool = True
    """No row of it has been lost to a problem."""

    def get(self, *keys: str) -> Plain:
        value: Plain = self.keys
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def put(
        self, keys: tuple[str, ...], value: Plain, place: CellLocation, named_at: CellLocation | None = None
    ) -> None:
        holder = self.keys
        for depth, key in enumerate(keys, 1):
            way, is_last = keys[:depth], depth == len(keys)
            if key in holder and (is_last or not isinstance(holder[key], dict)):
                message = f"{quote(key)} is already given in {self.origin(way)}; keep one of them"
                raise CellError(named_at or place, message)
            inner = holder.setdefault(key, value if is_last else {})
            self.origins.setdefault(way, place)
            if named_at:
                self.name_origins.setdefault(way, named_at)
            if isinstance(inner, dict):
                holder = inner

    def add(self, keys: tuple[str, ...], text: str, place: CellLocation) -> None:
        """One of several alternatives, each in a row of its own."""
        before, holder = self.get(*keys), self.get(*keys[:-1])
        if isinstance(holder, dict) and isinstance(before, str | list):
            holder[keys[-1]] = [*(before if isinstance(before, list) else [before]), text]
        else:
            self.put(keys, text, place)

    def origin(self, keys: Keys) -> CellLocation:
        """That of the value, or of the nearest that holds it."""
        ways = (keys[:length] for length in range(len(keys), 0, -1))
        return next((self.origins[way] for way in ways if way in self.origins), self.row.place("workflow"))

    def document(self) -> dict[str, Plain]:
        """In the short forms and the order in which a person would write it."""
        keys = _shortened(self.keys)
        if isinstance(defaults := keys.get("defaults"), dict):
            keys["defaults"] = _shortened(defaults)
        if isinstance(tasks := keys.get("tasks"), dict):
            keys["tasks"] = {name: _shortened(task) if isinstance(task, dict) else task for name, task in tasks.items()}
        return dict(sorted(keys.items(), key=lambda item: _KEY_ORDER.get(item[0], -1)))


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
