"""The base of all definitions, and the kinds of value that they share."""

import posixpath
import re
from collections.abc import Callable
from datetime import date
from types import UnionType
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_date, parse_duration, parse_zone
from dawnline.model.dates.wall_clock import check_year

Keys = tuple[str | int, ...]
"""The path to a value: the keys and list positions that lead to it."""

NEVER_PUBLISHED = frozenset({".dawnline", "__pycache__"})

_NAME = re.compile(r"\w[\w.-]{0,127}")
_UNDECODED = re.compile("[\ud800-\udfff]")  # what Python makes of other bytes in an argument or a file's name
_MAX_PATH_BYTES = 1024
_MAX_QUOTED = 130
_MAX_SEARCHED = 1000
_NOT_LOCAL = re.compile(r"://|^[^/]+:[/\\]|^\\\\")  # s3://a, dbfs:/a, host:/a, C:\a and \\host\a
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)\S*@")


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _omit_empty(cls, data: object) -> object:
        """Treats a key without a value as not set. An unknown key is kept, so that it is refused."""
        if isinstance(data, dict) and None in data.values():
            known = cls.__pydantic_fields__
            return {key: value for key, value in data.items() if value is not None or key not in known}
        return data


def quote(text: str) -> str:
    """Formats a user's text for a message: in quotes, on one line, truncated, and without a URL's password."""
    text = _URL_PASSWORD.sub(r"\1***@", text[:_MAX_SEARCHED])
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:_MAX_QUOTED])
    return f'"{shown}…"' if len(text) > _MAX_QUOTED else f'"{shown}"'


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(Message("fields.not_a_name", name=quote(name)))
    return name


def check_text(text: str) -> str:
    if "\0" in text:
        raise InputError(Message("fields.nul_character"))
    if not text.isascii() and _UNDECODED.search(text):
        raise InputError(Message("fields.not_utf8", text=quote(text)))
    return text


def local_path(text: str) -> str:
    """Refuses a URL, which would otherwise name a local folder such as `s3:`."""
    if _NOT_LOCAL.search(text):
        raise InputError(Message("fields.not_local", text=quote(text)))
    return text


def project_path(text: str) -> str:
    """Normalizes a path or a pattern of paths, and refuses one that leaves the project."""
    path = posixpath.normpath(check_text(text))
    parts = path.split("/")
    if "://" in text:
        raise InputError(Message("fields.path_is_url", text=quote(text)))
    if not text.strip():
        raise InputError(Message("fields.path_empty"))
    if len(path.encode()) > _MAX_PATH_BYTES:
        raise InputError(Message("fields.path_too_long", text=quote(text), limit=_MAX_PATH_BYTES))
    if "\\" in path:
        raise InputError(Message("fields.path_backslash", text=quote(text)))
    if parts[0] in ("", "..", "~"):
        raise InputError(Message("fields.path_outside", text=quote(text)))
    if private := NEVER_PUBLISHED.intersection(parts):
        raise InputError(Message("fields.path_not_published", text=quote(text), folder=min(private)))
    return path


def read_duration(value: object) -> object:
    if isinstance(value, list | dict):
        raise InputError(Message("fields.duration_not_one"))
    return parse_duration(value) if isinstance(value, str) else value


def one_or_many(item_types: type | UnionType, schema: object) -> BeforeValidator:
    """Lets a list of one item be written without brackets. `schema` is the type of all that may be written."""
    return BeforeValidator(lambda value: [value] if isinstance(value, item_types) else value, schema)


def shorthand_for(key: str, value_types: type | UnionType, schema: object) -> BeforeValidator:
    """Lets a mapping that has only `key` be written as that key's value."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, value_types) else value, schema)


def checked_by(parse: Callable[[Any], object]) -> AfterValidator:
    """Keeps a value as it is written, if `parse` accepts it."""

    def check(value: object) -> object:
        parse(value)
        return value

    return AfterValidator(check)


# Without this, pydantic would read a number as a timestamp.
_AsDate = BeforeValidator(lambda value: parse_date(str(value)) if isinstance(value, str | int | float) else value, str)
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
"""Lets a choice among words be written in any letter case."""
OneOrMany = one_or_many(str, str | list[str])

Name = Annotated[str, AfterValidator(check_name)]
Text = Annotated[str, AfterValidator(check_text)]
ProjectPath = Annotated[str, AfterValidator(project_path)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Priority = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]
Seconds = Annotated[float, BeforeValidator(read_duration)]
Date = Annotated[date, _AsDate, AfterValidator(check_year)]
ZoneName = Annotated[str, AfterValidator(lambda name: parse_zone(name).key)]
