"""How values reach an HTTP request: each is written for the place in which it stands, so that it stays data."""

import json
import re
from collections.abc import Mapping
from urllib.parse import quote as percent_encode

from dawnline.errors import InputError
from dawnline.model.dates.slots import Slot
from dawnline.model.fields import quote
from dawnline.model.params.script_binding import fill_argument

_LEADING = re.compile(r"\$\{\w+\}")
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")', re.DOTALL)
_JSON_GAP = re.compile(r"\$\{[^}]*\}|\$\[[^\]]*\]|\$\w+")
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def fill_url(text: str, variables: Mapping[str, str], slot: Slot, now: float) -> str:
    """A value that the URL begins with is an address, and is taken as it is."""
    leading = match[0] if (match := _LEADING.match(text)) else ""
    # With its dots too, a value cannot lead to another path.
    encoded = {name: percent_encode(value, safe="").replace("..", "%2E%2E") for name, value in variables.items()}
    return fill_argument(leading, variables, slot, now) + fill_argument(text[len(leading) :], encoded, slot, now)


def fill_json(text: str, variables: Mapping[str, str], slot: Slot, now: float) -> str:
    """Outside a string, a value must be a number, true, false or null."""
    escaped = {name: json.dumps(value, ensure_ascii=False)[1:-1] for name, value in variables.items()}

    def scalar(gap: re.Match[str]) -> str:
        if not _JSON_SCALAR.fullmatch(value := fill_argument(gap[0], variables, slot, now)):
            raise InputError(f"the value of {gap[0]}, {quote(value)}, is no number of JSON's; put it in double quotes")
        return value

    pieces = enumerate(_JSON_STRING.split(text))
    filled = "".join(
        fill_argument(each, escaped, slot, now) if n % 2 else _JSON_GAP.sub(scalar, each) for n, each in pieces
    )
    try:
        json.loads(filled)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON: {error}") from None
    return filled
