"""Validates nodes against models, and turns pydantic's errors into messages for users.

The valid part of a node is kept, so that later checks can still run.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.characters import describe_character, first_suspect
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, quote
from dawnline.model.yaml_nodes import YamlNode
from dawnline.project.problems import InvalidKeys, NameSuggestions, ProjectError

_M = TypeVar("_M", bound=BaseModel)
_LONGEST_SEARCHED = 200
_EXPECTED_TYPES = {
    "string": "text",
    "int": "integer",
    "float": "number",
    "finite": "number",
    "bool": "flag",
    "date": "date",
    "dict": "names",
    "model": "keys",
    "tuple": "list",
    "list": "list",
}
"""The keys are the first word of pydantic's error type."""
_BOUNDS = ("greater_than", "greater_than_equal", "less_than", "less_than_equal")


@dataclass
class Validator:
    """Validates the parts of one file."""

    problems: list[Diagnostic]
    hints: NameSuggestions
    invalid_keys: InvalidKeys = field(default_factory=InvalidKeys)

    def report(self, node: YamlNode, problem: str | InputError, keys: Keys | None = None) -> None:
        """Reports a problem at the node. A `ProjectError` keeps its own positions."""
        self.problems += problem.problems if isinstance(problem, ProjectError) else [node.problem(str(problem), keys)]

    def validate(self, model: type[_M], node: YamlNode, at: Keys = ()) -> tuple[_M | None, YamlNode]:
        """Reports every problem of the node at `at`. Returns the model and the node without the invalid values."""
        try:
            return model.model_validate(node.plain()), node
        except ValidationError as failure:
            self._report_errors(model, node, at, failure.errors(include_url=False))
        return self.salvage(model, node, at)

    def salvage(self, model: type[_M], node: YamlNode, at: Keys) -> tuple[_M | None, YamlNode]:
        """Drops invalid values until the rest is valid. The model is None if a required value was dropped."""
        while True:
            try:
                return model.model_validate(node.plain()), node
            except ValidationError as failure:
                paths = {node.find(error["loc"])[1] for error in failure.errors(include_url=False)}
            for path in paths:
                self.invalid_keys.add((*at, *path))
            if () in paths:
                return None, node
            node = node.without(paths)

    def _report_errors(self, model: type[BaseModel], node: YamlNode, at: Keys, errors: list[ErrorDetails]) -> None:
        meant = {
            keys for error in errors if error["type"] == "extra_forbidden" for keys in self._meant(model, node, error)
        }
        for keys in meant:
            self.invalid_keys.add((*at, *keys))
        for error in errors:
            if error["type"] != "missing" or error["loc"] not in meant:
                found, path = node.find(error["loc"])
                keys = (*at, *path, *(error["loc"][-1:] if error["type"] == "missing" else ()))
                self.report(found, describe(error, (*at, *path), model, self.hints), keys)

    def _meant(self, model: type[BaseModel], node: YamlNode, error: ErrorDetails) -> list[Keys]:
        """Lists the absent keys of which an unknown key may be a misspelling."""
        parent, name = error["loc"][:-1], str(error["loc"][-1])
        known = known_keys(model, parent)
        present = node.find(parent)[0].entries
        return [
            (*parent, key)
            for key in known
            if key not in present and (len(known) == 1 or self.hints.nearest(name, [key]))
        ]


def describe(error: ErrorDetails, written_keys: Keys, model: type[BaseModel], hints: NameSuggestions) -> str:
    """`written_keys` lead to the value in the file. With a shorthand they differ from the error's own location."""
    message = _message(error, written_keys, model, hints)
    given = error["loc"][-1] if error["type"] == "extra_forbidden" else error["input"]
    suspect = first_suspect(given) if isinstance(given, str) and len(given) <= _LONGEST_SEARCHED else None
    if suspect and "U+" not in message:  # A model's own message may name the character already.
        return message + Message("yaml.has_character", character=describe_character(suspect))
    return message


def _message(error: ErrorDetails, written_keys: Keys, model: type[BaseModel], hints: NameSuggestions) -> str:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    subject = _subject(written_keys)
    if kind == "value_error":
        return str(context["error"])
    if kind == "extra_forbidden":
        return unknown_key(str(error["loc"][-1]), known_keys(model, error["loc"][:-1]), hints)
    if kind == "missing":
        return Message("yaml.missing_key", key=error["loc"][-1])
    if given is None:
        return Message("yaml.no_value", subject=subject)
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        hint = hints.nearest(given, choices) if isinstance(given, str) else ""
        return Message("yaml.not_a_choice", subject=subject, choices=choices, given=_shown(given)) + hint
    if kind in _BOUNDS:
        (bound,) = context.values()
        return Message(f"yaml.bound_{kind}", subject=subject, bound=f"{bound:,.15g}")
    if kind == "string_too_short":
        return Message("yaml.empty", subject=subject)
    if kind == "string_type":
        return Message("yaml.not_text", subject=subject, given=_shown(given))
    if expected := _EXPECTED_TYPES.get(kind.partition("_")[0]):
        return Message(f"yaml.expected_{expected}", subject=subject, given=_shown(given))
    return Message("yaml.not_allowed", subject=subject, given=_shown(given))


def unknown_key(key: str, known: list[str], hints: NameSuggestions) -> str:
    remedy = hints.nearest(key, known) or Message("yaml.use_known_key", keys=known)
    return Message("yaml.unknown_key", key=quote(key)) + remedy


def known_keys(model: type[BaseModel], keys: Keys) -> list[str]:
    """Lists the keys that the model allows in the mapping at `keys`."""
    annotation: Any = model
    for key in keys:
        container = next(_containers(annotation), None)
        if isinstance(container, type) and issubclass(container, BaseModel):
            annotation = _annotations(container).get(str(key))
        elif container:
            annotation = get_args(container)[-1 if get_origin(container) is dict else 0]
    container = next(_containers(annotation), None)
    return list(_annotations(container)) if isinstance(container, type) and issubclass(container, BaseModel) else []


def _containers(annotation: Any) -> Iterator[Any]:
    """The models, mappings and lists that an annotation allows, looking through unions and `Annotated`."""
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    if is_model or get_origin(annotation) in (dict, list, tuple):
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from _containers(argument)


def _annotations(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _subject(written_keys: Keys) -> str:
    names = [key for key in written_keys if isinstance(key, str)]
    if not names:
        return Message("yaml.the_file")
    return quote(names[-1]) if isinstance(written_keys[-1], str) else Message("yaml.an_item", key=quote(names[-1]))


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return Message("yaml.a_mapping")
    return Message("yaml.a_list") if isinstance(value, list) else quote(str(value))
