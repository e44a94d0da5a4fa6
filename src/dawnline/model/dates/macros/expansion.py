"""Date macros in scripts and in the values of parameters, and the text that only looks like one."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import BARE_NAMES, SYSTEM_NAMES, system_values
from dawnline.model.dates.macros.expressions import FUNCTION_NAMES, Expression, parse_from_bizdate, parse_from_slot
from dawnline.model.dates.slots import Slot

MAX_LENGTH = 120
"""Longer text between brackets is not taken for a macro."""

_REFERENCE = re.compile(
    r"(?P<escape>(?<!\$)\$)?\$(?:"
    rf"\[(?P<square>[^$\[\]\n]{{1,{MAX_LENGTH}}})\]"
    rf"|\{{(?P<braced>[^${{}}\n]{{1,{MAX_LENGTH}}})\}}"
    r"|\((?P<round>(?i:yyyy)[^$()\n]{0,40}|\w{1,128})\)"
    r"|(?P<bare>[A-Za-z_][A-Za-z0-9_]*|[^\W\d]\w*)"
    r"|[\[{(【［｛（] ?(?P<unclosed>(?:\w{1,20}[(（]){0,2}(?i:yyyy)[\w-]{0,40})"
    r")"
)
_DATE_FIELDS = re.compile(
    rf"yyy|(?<![a-z])(yy\W?mm|mm\W?dd|dd\W?mm|hh\W?m[mi]|hh24|({'|'.join(FUNCTION_NAMES)}) *\()", re.I
)
_SHORT_FIELDS = re.compile(r"[MdH]([-/:.][Mdm])?( *[-+] *[0-9]+)?|hh|.*\b(MMM+|EEE+)\b.*|%[YymdH].*")
_FIRST_NAME = re.compile(r" *([\w.]*)")
_RUN_ON_NAME = re.compile(rf"({'|'.join(BARE_NAMES)})(_\w*)?", re.I)


@dataclass(frozen=True, slots=True)
class Macro:
    start: int
    end: int
    value: Expression


@dataclass(frozen=True, slots=True)
class Reference:
    """Text that looks like a date macro, a system name or a parameter. Its place decides whether it is filled in."""

    start: int
    text: str
    """The whole text, starting with `$`."""
    form: str
    """The kind of brackets: square, braced, round, bare (none) or unclosed."""
    body: str
    name: str | None
    """The parameter or system name at the start of the body."""
    is_escaped: bool
    """Another `$` comes first, so the text is to be kept as it is."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_macro(self) -> bool:
        """Whether it is a `$[…]` that is either filled in or refused as ambiguous."""
        return self.form == "square" and _is_claimed(parse_from_slot, self.body)

    @property
    def is_filled_in_values(self) -> bool:
        if self.form == "braced":
            return self.body in SYSTEM_NAMES or _is_claimed(parse_from_bizdate, self.body)
        return self.is_macro or (self.form == "bare" and self.body in BARE_NAMES)

    @property
    def has_date_fields(self) -> bool:
        return _DATE_FIELDS.search(self.body) is not None


def find_macros(text: str) -> list[Macro]:
    """Finds the valid `$[…]` macros, except those written `$$[…]`. Raises `InputError` for an ambiguous macro."""
    matches = (match for match in _REFERENCE.finditer(text) if match["square"] and not match["escape"])
    parsed = ((match, _parse(parse_from_slot, match["square"], match[0])) for match in matches)
    return [Macro(*each.span(), value) for each, value in parsed if value]


def find_references(text: str, declared: Collection[str] = ()) -> Iterator[Reference]:
    """`$HOME`, `$[n - 1]` and the JSON path `$[0]` are not references, unless such a name is declared."""
    matches = _REFERENCE.finditer(text) if "$" in text else ()
    return filter(None, (_reference(match, declared) for match in matches))


def expand_value(text: str, slot: Slot, *, now: float, declared: Collection[str] = ()) -> str:
    """Fills in the macros and system names of a parameter's value. Other text stays as it is."""

    def fill(match: re.Match[str]) -> str:
        if match["escape"]:
            return match[0][1:] if _reference(match, declared) else match[0]
        if match["braced"] in SYSTEM_NAMES or match["bare"] in BARE_NAMES:
            return system_values(slot, now)[match["braced"] or match["bare"]]
        body = match["braced"] or match["square"]
        expression = body and _parse(parse_from_bizdate if match["braced"] else parse_from_slot, body, match[0])
        return expression(slot) if expression else match[0]

    return _REFERENCE.sub(fill, text) if "$" in text else text


def _reference(match: re.Match[str], declared: Collection[str]) -> Reference | None:
    form = str(match.lastgroup)
    body = match[form]
    first = _FIRST_NAME.findall(body)[0]
    name = first if first in declared or first in SYSTEM_NAMES else None
    is_escaped = match["escape"] is not None
    found = Reference(match.start() + is_escaped, match[0][is_escaped:], form, body, name, is_escaped)
    is_mistyped = _RUN_ON_NAME.fullmatch(first) or (form == "square" and _SHORT_FIELDS.fullmatch(body))
    return found if name or is_mistyped or found.has_date_fields or found.is_filled_in_values else None


def _is_claimed(parser: Callable[[str], Expression | None], body: str) -> bool:
    try:
        return parser(body) is not None
    except InputError:
        return True


def _parse(parser: Callable[[str], Expression | None], body: str, macro: str) -> Expression | None:
    try:
        return parser(body)
    except InputError as error:
        raise InputError(Message("dates.macro_refused", macro=macro, error=error)) from None
