"""The result of one try to send an alert."""

import hashlib
from typing import NamedTuple

ACCEPTED = 0

Answers = dict[str, int]
"""For an address with several recipients: `ACCEPTED`, or the code of a permanent refusal, by `recipient_key`."""


class SendResult(NamedTuple):
    error: str | None
    """Contains no part of the address."""
    answers: Answers = {}
    """With those of earlier tries. These recipients are not sent the message again."""
    is_final: bool = False
    """Every recipient has the message or has refused it permanently."""


def recipient_key(recipient: str) -> str:
    """No part of an address is stored with a message."""
    return hashlib.sha256(recipient.lower().encode()).hexdigest()[:16]


def has_reached_anyone(answers: Answers) -> bool:
    return ACCEPTED in answers.values()
