"""The useful part of a Java stack trace."""

import re

from dawnline.messages import Message

HIDDEN = "***"
_CAUSE = re.compile(r"^Caused by: ", re.MULTILINE)
_PACKAGE = re.compile(r"\b(?:[a-z]\w*\.)+(?=[\w$]+(?:Exception|Error)\b)")
_DETAILS = re.compile(
    r"^(\s+at |\s+\.\.\. \d+ |\s*Suppressed: |Was expecting|Supported options|Available factory|Table options are)",
    re.MULTILINE,
)
_POSITIONS = (re.compile(r"line \d+, column \d+"), re.compile(r"the statement on line \d+"))
_MAX_CHARACTERS = 400


def reason(trace: str) -> str:
    """Returns the last cause on one line, without the lists that Flink appends, and with any position in the SQL."""
    last = " ".join(_PACKAGE.sub("", _DETAILS.split(_CAUSE.split(trace)[-1])[0]).split())
    last = last if len(last) <= _MAX_CHARACTERS else f"{last[:_MAX_CHARACTERS]}…"
    place = next((found[0] for pattern in _POSITIONS if (found := pattern.search(trace))), "")
    return last if place in last else Message("flink.reason_at", reason=last, position=place)
