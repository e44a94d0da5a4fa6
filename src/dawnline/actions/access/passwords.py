"""Hashes passwords with Argon2id, and limits how often they may be guessed, also for names that do not exist."""

import math
import secrets
import unicodedata
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from ipaddress import ip_address, ip_network

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from dawnline.errors import InputError, ThrottledError
from dawnline.messages import Message
from dawnline.store.accounts import sessions
from dawnline.store.accounts.tokens import hashed

SHORTEST, LONGEST = 8, 256
AT_ONCE = 2
"""Each hash takes 64 MiB, so only this many are computed at once."""

_HASHER = PasswordHasher()
_THREADS = ThreadPoolExecutor(AT_ONCE, "passwords")
WINDOW_SECONDS = 15 * 60
PER_GUESSER = 5
PER_ADDRESS = 50
PER_NAME = 100
"""Far above the limit for one address, so that one address alone cannot lock a user out of a new browser."""

Allowances = Mapping[str, int]
"""The failures that each counter allows, by key. Keys are hashed, because a user may type a password as the name."""


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(Message("access.password_length", least=SHORTEST, most=LONGEST))
    return _THREADS.submit(_HASHER.hash, _normal(password)).result()


def matches(stored: str | None, password: str) -> bool:
    """The check takes just as long without a stored hash, so its duration does not reveal which names exist."""
    decoy = _dummy_hash()
    try:
        return _THREADS.submit(_HASHER.verify, stored or decoy, _normal(password)).result()
    except VerificationError:
        return False


@cache
def _dummy_hash() -> str:
    return hash_password(secrets.token_urlsafe(32))


def _normal(password: str) -> bytes:
    """Normalizes the password, because keyboards encode the same letter in different ways."""
    return unicodedata.normalize("NFKC", password).encode(errors="backslashreplace")


def for_unknown_browser(name: str, address: str) -> Allowances:
    network = _network(address)
    return {
        hashed(f"both {network} {name}"): PER_GUESSER,
        hashed(f"address {network}"): PER_ADDRESS,
        hashed(f"name {name}"): PER_NAME,
    }


def for_known(proof: str) -> Allowances:
    """A browser or user that has given the right password before has its own counter, which others cannot use up."""
    return {hashed(f"known {proof}"): PER_GUESSER}


def refuse_if_spent(connection: Connection, allowances: Allowances, now: float, ahead: int = 0) -> None:
    """`ahead` is 1 once this try has been counted."""
    counts = sessions.failures(connection, allowances, now)
    if ends := [expires for key, (count, expires) in counts.items() if count - ahead >= allowances[key]]:
        seconds = math.ceil(max(ends) - now)
        raise ThrottledError(Message("access.throttled", minutes=math.ceil(seconds / 60)), seconds)


def spend(connection: Connection, allowances: Allowances, now: float) -> None:
    """Counts a try as a failure until it succeeds, so that parallel tries cannot get past the limit."""
    refuse_if_spent(connection, allowances, now)
    sessions.count_failure(connection, allowances, now, WINDOW_SECONDS)
    refuse_if_spent(connection, allowances, now, ahead=1)  # Another server may have counted meanwhile.


def _network(address: str) -> str:
    """Groups IPv6 addresses by network, because one subscriber has a whole network."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    return str(parsed if parsed.version == 4 else parsed.ipv4_mapped or ip_network((parsed, 64), strict=False))
