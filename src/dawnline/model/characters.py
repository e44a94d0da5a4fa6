"""Characters that come with pasted text, and that cannot be seen or look like others."""

import re
import unicodedata

from dawnline.messages import Message

ODD_SPACES = "\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
ZERO_WIDTH = "\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
JOINERS = "\u200c\u200d"
"""Emoji and some scripts need these joiners between their characters."""
INVISIBLE = ODD_SPACES + ZERO_WIDTH + JOINERS
LINE_BREAKS = "\x85\u2028\u2029"
CURLY_QUOTES = "\u2018\u2019\u201c\u201d"
DASHES = "\u2010-\u2015\u2212"
"""The constants above are the contents of regular expression character classes."""

HIDDEN = rf"[{ZERO_WIDTH}]|(?<![^\0-\x7f])[{JOINERS}]|[{JOINERS}](?![^\0-\x7f])"
"""Matches a zero-width character that has no purpose in its position."""

_SUSPECT = re.compile(rf"[{INVISIBLE}{LINE_BREAKS}{CURLY_QUOTES}{DASHES}\uff01-\uff5e\u3001\u3010\u3011]")
_MEANT = {
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    "\u3001": ",",
    "\u3010": "[",
    "\u3011": "]",
}


def describe_character(char: str) -> Message:
    """Names the character, and says what to type instead."""
    name = f"U+{ord(char):04X} {unicodedata.name(char, 'next line').lower()}".replace("fullwidth", "full-width")
    if re.match(f"[{ODD_SPACES}]", char):
        return Message("fields.odd_space", name=name)
    if char in LINE_BREAKS:
        return Message("fields.odd_line_break", name=name)
    if re.match(f"[{INVISIBLE}]", char):
        return Message("fields.invisible_character", name=name)
    meant = "-" if re.match(f"[{DASHES}]", char) else _MEANT.get(char) or unicodedata.normalize("NFKC", char)
    return Message("fields.lookalike_character", name=name, character=char, meant=meant)


def first_suspect(text: str) -> str | None:
    match = _SUSPECT.search(text)
    return match[0] if match else None
