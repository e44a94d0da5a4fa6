"""Access to the tables that the scheduler does not keep in memory, such as users, drafts and streams."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from dawnline.core.state.history import Event


@dataclass
class Transaction:
    """A part of one of the engine's batches. It gives no access to the scheduler's state."""

    connection: Connection
    now: float
    events: list[Event] = field(default_factory=list)
    """They are stored in the same commit."""
    changes_streams: bool = False
    """Set this when a stream version goes online, so that the secrets it names are hidden from scripts."""
