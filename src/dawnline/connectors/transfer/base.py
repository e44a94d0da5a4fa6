"""The state and the steps that loading a table and saving a file share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from zoneinfo import ZoneInfo

from dawnline.connectors.base.stage import Stage
from dawnline.connectors.transfer.batches import ColumnMapping, RowSource
from dawnline.connectors.transfer.column_mapping import add_types, key_of, propose_mappings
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
    counter: RowCounter
    before_commit: Callable[[int], None]
    """Takes the number of rows that the commit will write."""

    def propose_mappings(self) -> list[ColumnMapping]:
        return propose_mappings(self.source.fields, self.plan, self.stage.log) if self.source.fields else []

    def typed(self, mappings: list[ColumnMapping]) -> list[ColumnMapping]:
        return add_types(mappings, self.source, self.plan, self._spelling(), self.stage.stop)

    def cleaner(self, mappings: list[ColumnMapping]) -> RowCleaner:
        for mapping in mappings:
            if mapping.column.type.kind == "json":
                self.source.keep_as_json(mapping.field.name)
        names = [mapping.column.name for mapping in mappings]
        declared = (
            find_name(name, names) for name, kind in self.plan.types.items() if parse_type(kind).kind in NUMBERS
        )
        key = key_of(mappings, self.plan) if mappings else []
        return RowCleaner(self.source, mappings, key, self._spelling(), self.stage.stop, set(filter(None, declared)))

    def has_rows(self) -> bool:
        return any(len(batch.lines) or batch.rejects for batch in self.source.batches())

    def refuse_emptying(self, target: str) -> None:
        """Refuses a load that has no rows and would empty the target, unless the task allows that."""
        if not self.plan.allow_empty:
            raise InputError(Message("sync.all_dirty" if self.counter.dirty else "sync.empty_source", target=target))

    def _spelling(self) -> ValueFormat:
        return ValueFormat(
            ZoneInfo(self.stage.timezone),
            cache(self.stage.log),
            self.plan.source.date_order,
            self.plan.source.decimal,
            self.source.separator,
            self.source.is_typed_by_hand,
        )
