"""The value of a workflow's label."""

from collections.abc import Mapping

from dawnline.errors import InputError
from dawnline.model.dates.macros.expansion import expand_value
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.label import LABEL_NAME, Label
from dawnline.model.definitions.task import LABEL_TASK
from dawnline.model.fields import quote

_MISSING = ""
"""No label is empty. So an attempt's stored values can say that there should be one, and is none."""


def label_text(label: Label | None, slot: Slot, now: float, outputs: Mapping[str, str]) -> str | None:
    """None if the workflow has no label. What uses the result passes it through `required`."""
    if label is None:
        return None
    return format_label(label, slot, now) if isinstance(label, str) else outputs.get(LABEL_NAME, _MISSING)


def required(label: str) -> str:
    if label == _MISSING:
        raise InputError(
            f'{LABEL_NAME} has no value, as task "{LABEL_TASK}" has not made the label; rerun that task, then this one'
        )
    return label


def format_label(written: str, slot: Slot, now: float) -> str:
    """A label that is a format, or text with date macros."""
    text = expand_value(written if "$" in written else f"$[{written}]", slot, now=now)
    # Taken as text, a line of shell or a mistyped macro would give every task a wrong label.
    if "$" in text or LABEL_NAME in written:
        raise InputError(
            f"the label {quote(written)} is neither a date format nor text with date macros; "
            'write it like yyyy-MM-dd or "day_$[yyyyMMdd-1]", or a command as {shell: LINE}'
        )
    return text
