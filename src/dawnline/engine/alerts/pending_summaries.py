"""Events that have been read and wait for a summary alert. They are stored with the reader's cursor."""

from pydantic import BaseModel

from dawnline.model.definitions.alerts import AlertKind

_PERIODS_KEPT = 5


class WorkflowFailures(BaseModel):
    """The failures of one workflow within an operation."""

    kinds: list[AlertKind] = []
    count: int = 0
    first: list[tuple[int, int | None]] = []
    """Periods, each with its instance's id if that is ad hoc."""
    span: tuple[int, int] | None = None
    """The earliest and the latest period."""

    def add(self, kinds: list[AlertKind], period: int, adhoc: int | None) -> None:
        self.kinds = sorted({*self.kinds, *kinds})
        self.count += 1
        periods = [period, *(self.span or (each for each, _ in self.first))]
        self.span = min(periods), max(periods)
        self.first = [*self.first, (period, adhoc)][:_PERIODS_KEPT]


class FailingOperation(BaseModel):
    """An operation, from its first failure to its end."""

    since: float
    workflows: dict[int, WorkflowFailures] = {}
    told: list[tuple[str, str]] = []
    """The channels that have had its summary."""


class StaleSummary(BaseModel):
    """One spread of staleness, which moves downstream over many batches."""

    after: int
    """The sequence number before its first event."""
    since: float
    latest: float


class PendingSummaries(BaseModel):
    operations: dict[int, FailingOperation] = {}
    stale: StaleSummary | None = None

    @property
    def has_pending_alerts(self) -> bool:
        """Whether an alert may become due without a new event. A reported operation may stay stuck for weeks."""
        return self.stale is not None or any(not each.told for each in self.operations.values())
