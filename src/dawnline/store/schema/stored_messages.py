"""Stores the code and arguments of a message beside its English text, so that it can be shown in any language later."""

import json
from contextlib import suppress

from dawnline.messages import Message, from_json, localize, to_json


def encode_message(text: str) -> str | None:
    """Returns None for plain text, the code of a message without arguments, and otherwise JSON."""
    if not isinstance(text, Message):
        return None
    return json.dumps(to_json(text), separators=(",", ":")) if text.arguments else text.code


def decode_message(text: str, encoded: str | None) -> str:
    """Returns the stored text if there is no code, or if this version does not know the code or its arguments."""
    if encoded:
        with suppress(KeyError, ValueError, OSError):
            message: Message = from_json(json.loads(encoded)) if encoded.startswith("{") else Message(encoded)
            localize(message, "en")  # Each wording may need other arguments.
            localize(message, "zh")
            return message
    return text
