"""Passes values to scripts, arguments and HTTP requests, in such a way that a value is never parsed as code."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote as percent_encode

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import SYSTEM_NAMES, system_values
from dawnline.model.dates.macros.expansion import Macro, expand_value, find_macros, find_references
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.workflow import LABEL_NAME
from dawnline.model.fields import quote
from dawnline.model.params.values import Value, required

_UNDOTTED_NAMES = tuple(sorted(name for name in SYSTEM_NAMES if "." not in name))
_DOTTED_NAME = re.compile(r"\$\{(\w+\.[\w.]+)\}")
_BRACKETS = re.compile(r"\${1,3}\[[^$\[\]\n]+\]")
_VARIABLE = re.compile(r"\$(?P<escaped>\$)?\{(?P<braced>[\w.]+)\}|\$(?P<bare>[A-Za-z_][A-Za-z0-9_]*)")

_LEADING = re.compile(r"\$\{\w+\}")
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")', re.DOTALL)
_JSON_GAP = re.compile(r"\$\{[^}]*\}|\$\[[^\]]*\]|\$\w+")
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def render_script(text: str, slot: Slot, now: float) -> str:
    """Fills in a script's dotted system names and date macros. Everything else is left to the shell or Python."""
    gaps = _gaps(text) if "$" in text else ()
    if not gaps:
        return text
    system = system_values(slot, now)
    pieces: list[str] = []
    position = 0
    for start, end, filler in gaps:
        filling = "" if filler is None else system[filler] if isinstance(filler, str) else filler.value(slot)
        pieces += (text[position:start], filling)
        position = end
    return "".join(pieces) + text[position:]


def script_names(text: str) -> list[tuple[int, str]]:
    """The offset of each dotted system name in a script, mistyped ones included."""
    return [(match.start(), match[1]) for match in _DOTTED_NAME.finditer(text) if looks_like_system_name(match[1])]


def looks_like_system_name(name: str) -> bool:
    """Whether the name is a system name, or a mistyped one."""
    return name in SYSTEM_NAMES or name.lower().startswith(("bdp.system.", "system.biz."))


def refused_macros(text: str, slot: Slot) -> Iterator[tuple[int, int, str]]:
    """The start and end of every macro that cannot be filled in, and why. Rendering would stop at the first."""
    for match in _BRACKETS.finditer(text):
        try:
            for macro in find_macros(match[0]):
                macro.value(slot)
        except InputError as error:
            yield match.start() + match[0].index("$["), match.end(), str(error)


def environment(values: Mapping[str, Value], slot: Slot, now: float) -> dict[str, str]:
    """The variables of a script: its parameters, and the system names that have no dot."""
    system = system_values(slot, now)
    variables = {name: system[name] for name in _UNDOTTED_NAMES} | {name: value.text for name, value in values.items()}
    # There is no telling whether a script, or a program that it starts, reads a variable.
    required(variables[LABEL_NAME])
    return variables


def fill_argument(text: str, variables: Mapping[str, str], slot: Slot, now: float) -> str:
    """Fills in the variables and dates of an argument or a setting. The inserted text is not expanded again."""
    if "$" not in text:
        return text
    pieces: list[str] = []
    position = 0
    for match in _VARIABLE.finditer(text):
        name = match["braced"] or match["bare"]
        if match["escaped"]:
            filling = match[0][1:]
        elif name in variables:
            filling = variables[name]
        elif match["bare"] or expand_value(match[0], slot, now=0) != match[0]:
            continue  # Left for `expand_value`.
        else:
            raise InputError(Message("params.unknown_in_argument", text=match[0]))
        pieces += (expand_value(text[position : match.start()], slot, now=now, declared=variables), filling)
        position = match.end()
    return "".join(pieces) + expand_value(text[position:], slot, now=now, declared=variables)


def argument_names(text: str, declared: Collection[str], slot: Slot) -> list[tuple[int, str]]:
    """Finds each `${name}` in an argument, including unknown names but not date formats. Any slot will do."""
    return [
        (match.start(), name)
        for match in _VARIABLE.finditer(text)
        if (name := match["braced"])
        and not match["escaped"]
        and (name in declared or name in SYSTEM_NAMES or expand_value(match[0], slot, now=0) == match[0])
    ]


@lru_cache(maxsize=4096)
def _gaps(text: str) -> tuple[tuple[int, int, str | Macro | None], ...]:
    """None stands for the first `$` of `$$[…]`, which is dropped."""
    gaps: list[tuple[int, int, str | Macro | None]] = [(macro.start, macro.end, macro) for macro in find_macros(text)]
    escaped = (each for each in find_references(text) if each.is_escaped and each.text.startswith("$["))
    gaps += ((each.start - 1, each.start, None) for each in escaped)
    gaps += ((*match.span(), match[1]) for match in _DOTTED_NAME.finditer(text) if match[1] in SYSTEM_NAMES)
    return tuple(sorted(gaps, key=lambda gap: gap[0]))


def fill_url(text: str, variables: Mapping[str, str], slot: Slot, now: float) -> str:
    """Percent-encodes the values, except a value at the start of the URL, which is an address."""
    leading = match[0] if (match := _LEADING.match(text)) else ""
    # With its dots too, a value cannot lead to another path.
    encoded = {name: percent_encode(value, safe="").replace("..", "%2E%2E") for name, value in variables.items()}
    return fill_argument(leading, variables, slot, now) + fill_argument(text[len(leading) :], encoded, slot, now)


def fill_json(text: str, variables: Mapping[str, str], slot: Slot, now: float) -> str:
    """Outside a string, a value must be a number, true, false or null."""
    escaped = {name: json.dumps(value, ensure_ascii=False)[1:-1] for name, value in variables.items()}

    def scalar(gap: re.Match[str]) -> str:
        if not _JSON_SCALAR.fullmatch(value := fill_argument(gap[0], variables, slot, now)):
            raise InputError(Message("params.not_a_json_number", text=gap[0], value=quote(value)))
        return value

    pieces = enumerate(_JSON_STRING.split(text))
    filled = "".join(
        fill_argument(each, escaped, slot, now) if n % 2 else _JSON_GAP.sub(scalar, each) for n, each in pieces
    )
    try:
        json.loads(filled)
    except (ValueError, RecursionError) as error:
        raise InputError(Message("params.not_json", error=error)) from None
    return filled
