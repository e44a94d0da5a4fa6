"""A workflow's `label`, which replaces the value of `flow_batch_date`."""

from typing import Annotated, Final

from pydantic import BeforeValidator, field_validator

from dawnline.errors import InputError
from dawnline.model.fields import Model, Text, check_text

LABEL_NAME: Final = "flow_batch_date"
LABEL_PLACEHOLDER = f"${{{LABEL_NAME}}}"

MAX_LABEL_CHARACTERS = 10_000


class ShellLabel(Model):
    shell: Text
    """A line for bash that prints the label. In it, $flow_batch_date is still the slot."""

    @field_validator("shell")
    @classmethod
    def _check_line(cls, line: str) -> str:
        return _check_length(line)


def _check_length(text: str) -> str:
    if not text.strip():
        raise InputError("the label is empty; write one, or remove the key")
    if len(text) > MAX_LABEL_CHARACTERS:
        raise InputError(f"the label is over {MAX_LABEL_CHARACTERS:,} characters; shorten it")
    return text


def _label(value: object) -> object:
    # Choosing here, not in the union, gives one error for a mistake rather than one for each alternative.
    if isinstance(value, str):
        return _check_length(check_text(value)).strip()
    if isinstance(value, dict | ShellLabel):
        return ShellLabel.model_validate(value)
    raise InputError('"label" is a format such as yyyy-MM-dd, or {shell: LINE}')


Label = Annotated[str | ShellLabel, BeforeValidator(_label)]
