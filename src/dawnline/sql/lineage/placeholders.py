"""Making a text with placeholders fit to be parsed, before their values are known."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dawnline.model.dates.macros.builtin_names import BARE_NAMES, RUNTIME, SYSTEM_NAMES
from dawnline.model.definitions.task import Param

_PLACEHOLDER = re.compile(
    r"(?<!\$)\$\{ ?(?:hiveconf:|hivevar:)?(?P<braced>[^${}\n]{1,200}?) ?\}"
    r"|\[DYNAMIC_PARAMS\.(?P<bracketed>\w{1,200})\]"
    r"|\$\[(?![\d*:,\s-]+\])[^$\[\]\n'\"]{1,120}\]"
    rf"|(?<!\$)\$(?P<bare>{'|'.join(BARE_NAMES)})(?![A-Za-z0-9_$])"
    r"|(?<![\w:'\"`)\]]):(?P<quote>'?)(?P<colon>[^\W\d]\w*)(?P=quote)"
)
_NAME = re.compile(r"[\w.]+")
_STAND_IN = re.compile(r"__dawnline_(\d+)__")


class FilledText(NamedTuple):
    text: str
    """A constant that can be part of a name is filled in. Any other placeholder has become a word."""
    placeholders: list[str]
    is_dated: bool

    def restore(self, name: str) -> str:
        """A name from the text, with the placeholders that it was written with."""
        return _STAND_IN.sub(lambda word: self.placeholders[int(word[1])], name)


def fill(text: str, params: Mapping[str, Param]) -> FilledText:
    """Each line stays the line that it was."""
    placeholders: dict[str, int] = {}
    dated = False

    def replacement(match: re.Match[str]) -> str:
        nonlocal dated
        name = match["braced"] or match["bracketed"] or match["bare"] or match["colon"]
        param = params.get(name)
        if match["colon"] and param is None:
            return match[0]
        value = (param and param.value) or ""
        dated |= (name is None or (name in SYSTEM_NAMES and param is None)) and name != RUNTIME
        dated |= "$" in value or (param is not None and param.type == "date" and not value)
        if param and param.type == "sql" and value and not re.search(r"\$|--|['\"]", value):
            return " ".join(value.split())
        if _NAME.fullmatch(value) and not match["quote"]:
            return value
        spelt = match[0] if name is None else f"${{{name}}}"
        return f"__dawnline_{placeholders.setdefault(spelt, len(placeholders))}__"

    filled = _PLACEHOLDER.sub(replacement, text)
    return FilledText(filled, list(placeholders), dated)
