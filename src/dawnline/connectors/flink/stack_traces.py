"""The useful part of a Java stack trace."""

import re

HIDDEN = "***"
_CAUSE = re.compile(r"^Caused by: ", re.MULTILINE)
_PACKAGE = re.compile(r"\b(?:[a-z]\w*\.)+(?=[\w$]+(?:Exception|Error)\b)")
_CHAFF = re.compile(
    r"^(\s+at |\s+\.\.\. \d+ |\s*Suppressed: |Was expecting|Supported options|Available factory|Table options are)",
    re.MULTILINE,
)
_PLACES = (re.compile(r"line \d+, column \d+"), re.compile(r"the statement on line \d+"))
_MOST_CHARACTERS = 400


def reason(trace: str) -> str:
    """Its last cause, on one line and without the lists that Flink appends; and the place in the SQL, if any."""
    last = " ".join(_PACKAGE.sub("", _CHAFF.split(_CAUSE.split(trace)[-1])[0]).split())
    last = last if len(last) <= _MOST_CHARACTERS else f"{last[:_MOST_CHARACTERS]}…"
    place = next((found[0] for pattern in _PLACES if (found := pattern.search(trace))), "")
    return last if place in last else f"{last} (at {place})"
