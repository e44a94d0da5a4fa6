"""Pydantic's complaints, in plain words."""

import re
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from dawnline.model.characters import describe_character, first_suspect
from dawnline.model.fields import Keys, quote
from dawnline.project.problems import NameSuggestions

_LONGEST_SEARCHED = 200
_KINDS = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "date": "a date, such as 2026-03-05",
    "dict": 'a mapping of "name: value"',
    "model": 'a mapping of "key: value"',
    "tuple": "a list, such as [a, b]",
    "list": "a list, such as [a, b]",
}
_BOUNDS = {
    "greater_than": "more than",
    "greater_than_equal": "at least",
    "less_than": "less than",
    "less_than_equal": "at most",
}


def describe(error: ErrorDetails, way: Keys, model: type[BaseModel], hints: NameSuggestions) -> str:
    """`way` leads to the value as it was written, which may be a shorthand for what the error's own location names."""
    message = _complaint(error, way, model, hints)
    given = error["loc"][-1] if error["type"] == "extra_forbidden" else error["input"]
    suspect = first_suspect(given) if isinstance(given, str) and len(given) <= _LONGEST_SEARCHED else None
    return f"{message} (it has {describe_character(suspect)})" if suspect and "U+" not in message else message


def _complaint(error: ErrorDetails, way: Keys, model: type[BaseModel], hints: NameSuggestions) -> str:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    subject = _subject(way)
    if kind == "value_error":
        return str(context["error"])
    if kind == "extra_forbidden":
        return unknown_key(str(error["loc"][-1]), known_keys(model, error["loc"][:-1]), hints)
    if kind == "missing":
        return f'"{error["loc"][-1]}" is missing or has no value; give it one'
    if given is None:
        return f'{subject} has no value; give it one, or write "" or "null" in quotes if that text is meant'
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        hint = hints.nearest(given, choices) if isinstance(given, str) else ""
        return f"{subject} must be {_either(choices)}, not {_shown(given)}{hint}"
    if kind in _BOUNDS:
        (bound,) = context.values()
        return f"{subject} must be {_BOUNDS[kind]} {bound:,.15g}"
    if kind == "string_too_short":
        return f"{subject} is empty; fill it in or remove it"
    if kind == "string_type":
        return f'{subject} must be text, not {_shown(given)}; put it in quotes if it starts with "[" or "{{"'
    if wanted := _KINDS.get(kind.partition("_")[0]):
        return f"{subject} must be {wanted}, not {_shown(given)}"
    return f"{subject} cannot be {_shown(given)}; the JSON Schema says what it takes"


def unknown_key(key: str, known: list[str], hints: NameSuggestions) -> str:
    return f"unknown key {quote(key)}" + (hints.nearest(key, known) or f"; remove it, or use {_either(known)}")


def known_keys(model: type[BaseModel], keys: Keys) -> list[str]:
    """The keys of the mapping that `keys` lead to."""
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


def _subject(way: Keys) -> str:
    names = [key for key in way if isinstance(key, str)]
    if not names:
        return "the file"
    return quote(names[-1]) if isinstance(way[-1], str) else f"an item of {quote(names[-1])}"


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "a mapping"
    return "a list" if isinstance(value, list) else quote(str(value))


def _either(choices: list[str]) -> str:
    return f"{', '.join(choices[:-1])} or {choices[-1]}" if len(choices) > 1 else "".join(choices)
