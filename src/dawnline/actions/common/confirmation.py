"""Makes sure that a confirmed request does what its dry run showed."""

from collections.abc import Iterable
from hashlib import sha256

from pydantic import Field

from dawnline.actions.common.requests import ApiRequest
from dawnline.errors import PlanChangedError
from dawnline.messages import Message


class Confirmable(ApiRequest):
    dry_run: bool = False
    confirmed: str | None = Field(default=None, min_length=1, max_length=200)
    """The `digest` of a dry run. The request is refused if it would now do something else."""


def settle(request: Confirmable, effects: Iterable[object]) -> str | None:
    """Refuses effects other than those that were confirmed. Returns the digest of a dry run's effects."""
    if not (request.dry_run or request.confirmed):
        return None
    digest = sha256("\n".join(map(repr, effects)).encode()).hexdigest()
    if request.confirmed not in (None, digest):
        raise PlanChangedError(Message("runs.plan_changed"))
    return digest if request.dry_run else None
