"""Makes a text with placeholders parsable before the values are known."""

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
_DUMMY_WORD = re.compile(r"__dawnline_(\d+)__")


class FilledText(NamedTuple):
    text: str
    """Constants that can be part of a name are filled in. Every other placeholder is replaced with a dummy word."""
    placeholders: list[str]
    is_dated: bool

    def restore(self, name: str) -> str:
        """Puts the original placeholders back into a name from `text`."""
        return _DUMMY_WORD.sub(lambda word: self.placeholders[int(word[1])], name)


def fill(text: str, params: Mapping[str, Param]) -> FilledText:
    """Replaces the placeholders without changing any line number."""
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
        written = match[0] if name is None else f"${{{name}}}"
        return f"__dawnline_{placeholders.setdefault(written, len(placeholders))}__"

    filled = _PLACEHOLDER.sub(replacement, text)
    return FilledText(filled, list(placeholders), dated)
