"""The base of all definitions, and the kinds of value that they share."""

import posixpath
import re
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_date, parse_duration, parse_zone
from dawnline.model.dates.wall_clock import check_year

Keys = tuple[str | int, ...]
"""The way to a value: the keys and list positions that lead to it."""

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
        """A key without a value is not set. An unknown one is kept, to be refused."""
        if isinstance(data, dict) and None in data.values():
            known = cls.__pydantic_fields__
            return {key: value for key, value in data.items() if value is not None or key not in known}
        return data


def quote(text: str) -> str:
    """What somebody typed, for a message: in quotes, on one line, cut short, and without a URL's password."""
    text = _URL_PASSWORD.sub(r"\1***@", text[:_MAX_SEARCHED])
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:_MAX_QUOTED])
    return f'"{shown}…"' if len(text) > _MAX_QUOTED else f'"{shown}"'


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f'{quote(name)} is not a name; use up to 128 letters, digits, "_", "-" and "."')
    return name


def check_text(text: str) -> str:
    if "\0" in text:
        raise InputError("the text holds a NUL character, which no process or database takes; remove it")
    if not text.isascii() and _UNDECODED.search(text):
        raise InputError(f"{quote(text)} is not UTF-8; write it in that encoding")
    return text


def local_path(text: str) -> str:
    """Refuses a URL, which would otherwise name a local folder such as `s3:`."""
    if _NOT_LOCAL.search(text):
        raise InputError(
            f"{quote(text)} is a URL or a path of another machine, and Dawnline opens only local files; give a local "
            "path, and mount the storage there or copy the file in a shell task"
        )
    return text


def project_path(text: str) -> str:
    """The plain spelling of a path, or of a pattern of paths, that stays in the project."""
    path = posixpath.normpath(check_text(text))
    parts = path.split("/")
    if "://" in text:
        raise InputError(f"{quote(text)} is a URL; copy the file into the project, and give its path there")
    if not text.strip():
        raise InputError("the path is empty; name a file of the project, such as scripts/load.sh")
    if len(path.encode()) > _MAX_PATH_BYTES:
        raise InputError(f"{quote(text)} is longer than a path may be ({_MAX_PATH_BYTES:,} bytes); shorten it")
    if "\\" in path:
        raise InputError(f'{quote(text)} holds a backslash; separate folders with "/"')
    if parts[0] in ("", "..", "~"):
        raise InputError(f"{quote(text)} leads outside the project; give a path from the folder of dawnline.yaml")
    if private := NEVER_PUBLISHED.intersection(parts):
        raise InputError(f"{quote(text)} is in {min(private)}, which is never published; keep the file elsewhere")
    return path


def read_duration(value: object) -> object:
    if isinstance(value, list | dict):
        raise InputError("a duration is one value; write it like 30s, 5m, 1h30m or 2d")
    return parse_duration(value) if isinstance(value, str) else value


def _date(value: object) -> object:
    """pydantic would take a number for a timestamp."""
    return parse_date(str(value)) if isinstance(value, str | int | float) else value


def _in_range(day: date) -> date:
    check_year(day)
    return day


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
"""For a choice among words, which may then be written in any letter case."""
OneOrMany = BeforeValidator(_listed, json_schema_input_type=str | list[str])
"""For a list of texts, of which one alone needs no brackets."""

Name = Annotated[str, AfterValidator(check_name)]
Text = Annotated[str, AfterValidator(check_text)]
ProjectPath = Annotated[str, AfterValidator(project_path)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Priority = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]
Seconds = Annotated[float, BeforeValidator(read_duration)]
Date = Annotated[date, BeforeValidator(_date, json_schema_input_type=str), AfterValidator(_in_range)]
ZoneName = Annotated[str, AfterValidator(lambda name: parse_zone(name).key)]
