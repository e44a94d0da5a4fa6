"""How long logs, history and audit records are kept."""

import math
from typing import NamedTuple

from dawnline.model.dates.parsing import parse_duration

_DAY = 86400.0


class Retention(NamedTuple):
    """In seconds."""

    logs: float = 90 * _DAY
    history: float = 400 * _DAY
    """Over a year, so that the last run of a yearly workflow is still there."""
    audit: float = math.inf


def parse_age(text: str) -> float:
    """A duration, or `forever`."""
    return math.inf if text.strip().casefold() == "forever" else parse_duration(text)
