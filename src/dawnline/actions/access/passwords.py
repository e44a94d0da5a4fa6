"""Passwords, hashed with Argon2id."""

import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from dawnline.errors import InputError
from dawnline.messages import Message

SHORTEST, LONGEST = 8, 256
AT_ONCE = 2
"""Each hash takes 64 MiB, so only this many are computed at once."""

_HASHER = PasswordHasher()
_THREADS = ThreadPoolExecutor(AT_ONCE, "passwords")


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(Message("access.password_length", least=SHORTEST, most=LONGEST))
    return _THREADS.submit(_HASHER.hash, _normal(password)).result()


def matches(stored: str | None, password: str) -> bool:
    """Without a stored hash the check takes as long, so its time does not reveal which names exist."""
    decoy = _decoy()
    try:
        return _THREADS.submit(_HASHER.verify, stored or decoy, _normal(password)).result()
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return hash_password(secrets.token_urlsafe(32))


def _normal(password: str) -> bytes:
    """Keyboards encode the same letter in different ways."""
    return unicodedata.normalize("NFKC", password).encode(errors="backslashreplace")
