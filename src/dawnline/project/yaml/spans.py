"""Finds the character positions of each value in a YAML text."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from dawnline.model.fields import Keys

# The type stubs lack the marks of the C parser's events.
_Event = Any


@dataclass
class TextSpan:
    lead: int
    """The position of the value's key or dash. For an item in brackets, it equals `start`."""
    gap: int
    """The position after the key's colon, or after the dash."""
    start: int
    end: int
    in_brackets: bool
    style: str = ""
    """The value's first character, if that is one of `"'|>[{*`."""
    parts: dict[str | int, "TextSpan"] = field(default_factory=dict)
    """The children that are written here, without those that an alias or "<<" adds."""

    def find(self, keys: Keys) -> "TextSpan":
        return self.parts[keys[0]].find(keys[1:]) if keys else self

    @property
    def is_block(self) -> bool:
        """Whether the value is in block style, which uses indentation instead of brackets."""
        return self.style in ("|", ">") or (bool(self.parts) and not self.style)


def read_spans(text: str) -> TextSpan:
    """The text must have passed `read_document`. An empty text gives an empty span at its end."""
    events: Any = yaml.CBaseLoader(text)

    def value(event: _Event, lead: int, gap: int, in_brackets: bool) -> TextSpan:
        span = TextSpan(lead, gap, event.start_mark.index, event.end_mark.index, in_brackets)
        if type(event) is yaml.AliasEvent:
            span.style = "*"
        elif type(event) is yaml.ScalarEvent:
            span.style = event.style or ""
            if span.start == span.end:
                span.start = span.end = gap
            while text[span.end - 1].isspace() and span.end > span.start:  # The blank lines after a block.
                span.end -= 1
        else:
            collection(span, event)
        return span

    def collection(span: TextSpan, first: _Event) -> None:
        is_mapping = type(first) is yaml.MappingStartEvent
        span.style = ("{" if is_mapping else "[") if first.flow_style else ""
        position = span.start + (len(first.anchor) + 1 if first.anchor else 0)
        while not isinstance(event := events.get_event(), yaml.CollectionEndEvent):
            lead = gap = event.start_mark.index
            key: str | int = len(span.parts)
            if is_mapping:
                key, gap = getattr(event, "value", "*"), event.end_mark.index
                colon = _next_token(text, gap)
                gap, event = colon + 1 if text.startswith(":", colon) else gap, events.get_event()
            elif not span.style:
                lead = _next_token(text, position)
                gap = lead + 1
            span.parts[key] = part = value(event, lead, gap, bool(span.style))
            span.end = position = part.end
        if span.style and event.end_mark:
            span.end = event.end_mark.index

    events.get_event()
    if isinstance(events.get_event(), yaml.StreamEndEvent):
        return TextSpan(0, len(text), len(text), len(text), False)
    first = events.get_event()
    return value(first, 0, first.start_mark.index, False)


def _next_token(text: str, position: int) -> int:
    while position < len(text) and (text[position].isspace() or text[position] == "#"):
        position = text.index("\n", position) if text[position] == "#" else position + 1
    return position
