"""Replaces a calendar's name in a workflow with its definition from dawnline.yaml."""

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.schedules.calendars import parse_country
from dawnline.model.fields import quote
from dawnline.project.load.space_file import SpaceFile
from dawnline.project.yaml.nodes import YamlNode
from dawnline.project.yaml.validation import Validator

_LISTS = ("holidays", "workdays", "years")


def with_named_calendar(document: YamlNode, space: SpaceFile, validator: Validator) -> YamlNode:
    """Returns the workflow's document with the named calendar written out. A country's name is left as it is."""
    node = document.child("calendar")
    own = _entries(node)
    written = own.pop("name", node).value
    if not isinstance(written, str):
        return document
    calendars = space.form.calendars
    names = {name.lower(): name for name in calendars}
    name = written if written in calendars else names.get(written.strip().lower())
    if name and not any(keys[:2] == ("calendars", name) for keys in space.lost):
        return document.holding(document.entries | {"calendar": node.holding(_extended(space, name, own))})
    if not name and _is_country(written):
        return document
    # The name may mean a calendar that was dropped as invalid.
    if not any(keys[0] == "calendars" for keys in space.lost):
        hint = validator.hints.nearest(written, calendars)
        if not hint:
            return document
        validator.report(node, Message("project.no_calendar", name=quote(written), hint=hint))
    validator.invalid_keys.add(("calendar",))
    return document.without([("calendar",)])


def _extended(space: SpaceFile, name: str, own: dict[str, YamlNode]) -> dict[str, YamlNode]:
    """A workflow's days are added to the calendar's, and its other keys replace the calendar's."""
    node = space.node.child("calendars").child(name)
    base = _entries(node)
    # List the years, so that one added holiday does not make its whole year count as known.
    years = sorted(space.form.calendars[name].working_days().declared_years)
    base["years"] = YamlNode(node.source, node.line, [YamlNode(node.source, node.line, str(year)) for year in years])
    joined = {
        key: YamlNode(own[key].source, own[key].line, _items(base[key]) + _items(own[key]))
        for key in _LISTS
        if key in base and key in own
    }
    return base | own | joined


def _entries(node: YamlNode) -> dict[str, YamlNode]:
    if isinstance(node.value, str):
        return {"name": node}
    return {key: value for key, value in node.entries.items() if value.value is not None}


def _items(node: YamlNode) -> list[YamlNode]:
    return node.value if isinstance(node.value, list) else [node]


def _is_country(name: str) -> bool:
    try:
        parse_country(name)
    except InputError:
        return False
    return True
