"""What the loading of a table and the saving of a file both start from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from zoneinfo import ZoneInfo

from dawnline.connectors.base.stage import Stage
from dawnline.connectors.transfer.batches import ColumnMapping, RowSource
from dawnline.connectors.transfer.column_mapping import key_of, proposed_links, typed_links
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.row_cleaner import RowCleaner
from dawnline.connectors.transfer.row_counts import RowCounter
from dawnline.connectors.transfer.types import NUMBERS, parse_type
from dawnline.connectors.transfer.values.formats import ValueFormat
from dawnline.errors import InputError
from dawnline.messages import Message


@dataclass(frozen=True, slots=True)
class TransferBase:
    plan: TransferPlan
    stage: Stage
    source: RowSource
    tally: RowCounter
    before_commit: Callable[[int], None]
    """Takes the number of rows that the commit will write."""

    def proposed_links(self) -> list[ColumnMapping]:
        return proposed_links(self.source.fields, self.plan, self.stage.log) if self.source.fields else []

    def typed(self, links: list[ColumnMapping]) -> list[ColumnMapping]:
        return typed_links(links, self.source, self.plan, self._spelling(), self.stage.stop)

    def cleaner(self, links: list[ColumnMapping]) -> RowCleaner:
        for link in links:
            if link.column.type.kind == "json":
                self.source.keep_as_json(link.field.name)
        names = [link.column.name for link in links]
        declared = (
            find_name(name, names) for name, kind in self.plan.types.items() if parse_type(kind).kind in NUMBERS
        )
        key = key_of(links, self.plan) if links else []
        return RowCleaner(self.source, links, key, self._spelling(), self.stage.stop, set(filter(None, declared)))

    def has_rows(self) -> bool:
        return any(len(batch.lines) or batch.rejects for batch in self.source.batches())

    def refuse_emptying(self, target: str) -> None:
        """For a load that has nothing to write, and would remove what is there."""
        if not self.plan.allow_empty:
            raise InputError(Message("sync.all_dirty" if self.tally.dirty else "sync.empty_source", target=target))

    def _spelling(self) -> ValueFormat:
        return ValueFormat(
            ZoneInfo(self.stage.timezone),
            cache(self.stage.log),
            self.plan.source.date_order,
            self.plan.source.decimal,
            self.source.separator,
            self.source.is_typed_by_hand,
        )
