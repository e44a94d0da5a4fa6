"""How often a password may be guessed. Names that do not exist are counted like those that do."""

import math
from collections.abc import Mapping
from ipaddress import ip_address, ip_network

from sqlalchemy import Connection

from dawnline.errors import ThrottledError
from dawnline.messages import Message
from dawnline.store.accounts import sessions
from dawnline.store.accounts.tokens import hashed

WINDOW_SECONDS = 15 * 60
PER_GUESSER = 5
PER_ADDRESS = 50
PER_NAME = 100
"""Far above the limit for one address, so that only many addresses together can lock out a user's new browser."""

Allowances = Mapping[str, int]
"""The failures that each counter allows, by key. Keys are hashed, as a name may be a password in the wrong field."""


def for_stranger(name: str, address: str) -> Allowances:
    network = _network(address)
    return {
        hashed(f"both {network} {name}"): PER_GUESSER,
        hashed(f"address {network}"): PER_ADDRESS,
        hashed(f"name {name}"): PER_NAME,
    }


def for_known(proof: str) -> Allowances:
    """A browser or user that has given the right password before has its own counter, which no stranger can fill."""
    return {hashed(f"known {proof}"): PER_GUESSER}


def refuse_if_spent(connection: Connection, allowances: Allowances, now: float, ahead: int = 0) -> None:
    """`ahead` is 1 once this try has been counted."""
    counts = sessions.failures(connection, allowances, now)
    if ends := [expires for key, (count, expires) in counts.items() if count - ahead >= allowances[key]]:
        seconds = math.ceil(max(ends) - now)
        raise ThrottledError(Message("access.throttled", minutes=math.ceil(seconds / 60)), seconds)


def spend(connection: Connection, allowances: Allowances, now: float) -> None:
    """A try counts as a failure until it has proved right, so that tries at the same time gain nothing."""
    refuse_if_spent(connection, allowances, now)
    sessions.count_failure(connection, allowances, now, WINDOW_SECONDS)
    refuse_if_spent(connection, allowances, now, ahead=1)  # Another server may have counted meanwhile.


def _network(address: str) -> str:
    """One subscriber has a whole IPv6 network."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    return str(parsed if parsed.version == 4 else parsed.ipv4_mapped or ip_network((parsed, 64), strict=False))
