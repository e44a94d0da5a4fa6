"""What text a cell stands for, and what text a cell can hold."""

import json
import re
from datetime import datetime, time, timedelta

from dawnline.errors import InputError
from dawnline.project.problems import ProjectError
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import Plain, read_plain

CELL_CHARACTERS = 32_767

_EXACT_NUMBERS = 1e15
_INVISIBLE = "\u200b\ufeff"
_UNFIT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
"""What spreadsheets do not show or do not keep, and YAML does not take as it is."""


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        if abs(value) >= _EXACT_NUMBERS:
            raise InputError("a cell keeps only 15 digits of a number; format it as text, and type the number again")
        return f"{value:.15g}"
    if isinstance(value, datetime | time):
        return str(value.replace(microsecond=0)).removesuffix(":00")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    return str(value)


def trimmed(text: str, *, is_script: bool = False) -> str:
    """A text of several lines is taken as it is, but for Windows' line ends. One line loses the spaces around it."""
    text = text.replace("\r\n", "\n")
    bare = text.strip().strip(_INVISIBLE).strip()
    return text if bare and "\n" in (text if is_script else bare) else bare


def fits(text: str, *, is_script: bool = False) -> bool:
    """Whether a cell that holds it is read as just that."""
    return bool(text) and trimmed(text, is_script=is_script) == text and not _UNFIT.search(text)


def to_yaml(value: Plain, indent: int | None = None) -> str:
    """In the part of YAML that is JSON, which fits a cell whatever the value holds."""
    return _UNFIT.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False, indent=indent))


def from_yaml(text: str) -> Plain:
    try:
        document = read_plain(SourceFile("", "value:\n " + text.replace("\n", "\n ")))
    except ProjectError as error:
        raise InputError(error.problems[0].message) from None
    return document["value"] if isinstance(document, dict) else None
