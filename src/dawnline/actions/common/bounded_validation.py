"""Keeps the validation of a wrong request cheap. One error takes 300 times the memory of the bytes that cause it."""

from functools import cache
from typing import Any, Self, get_args

from pydantic import BaseModel, GetCoreSchemaHandler, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import CoreSchema

from dawnline.errors import InputError
from dawnline.messages import Message

_MOST_ERRORS = 200
_MOST_VALUES = 500_000
"""In one definition, or in a space's settings."""


def _set_fail_fast(schema: Any, model: type[BaseModel]) -> None:
    if schema["type"] in ("list", "dict"):
        schema["fail_fast"] = True
    elif schema.get("cls", model) is model:  # A nested model's schema is shared with its other users.
        for inner in filter(None, [schema.get("schema"), *schema.get("fields", {}).values()]):
            _set_fail_fast(inner, model)


class BoundedModel(BaseModel):
    """Each of its lists and mappings reports only the first wrong item."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _set_fail_fast(handler.resolve_ref_schema(schema), cls)
        return schema

    @model_validator(mode="wrap")
    @classmethod
    def _limit_errors(cls, data: object, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(data, dict):
            if len(data) > _MOST_ERRORS:
                raise InputError(Message("runs.too_many_fields", count=len(data)))
            for name in _unbounded_fields(cls):
                if _has_too_many_values(data.get(name)):
                    raise InputError(Message("runs.too_many_values", name=name, limit=_MOST_VALUES))
        try:
            return handler(data)
        except ValidationError as error:
            if (count := error.error_count()) <= _MOST_ERRORS:
                raise
        raise InputError(Message("runs.too_many_errors", count=count))


@cache
def _unbounded_fields(model: type[BaseModel]) -> list[str]:
    """Returns the fields that hold a model of the project's files. Such a model reports all its errors."""

    def is_unbounded(kind: object) -> bool:
        return isinstance(kind, type) and issubclass(kind, BaseModel) and not issubclass(kind, BoundedModel)

    fields = model.model_fields.items()
    return [name for name, each in fields if any(map(is_unbounded, (each.annotation, *get_args(each.annotation))))]


def _has_too_many_values(value: object) -> bool:
    pending, count = [value], 0
    while pending:
        if isinstance(value := pending.pop(), dict | list):
            if (count := count + len(value)) > _MOST_VALUES:
                return True
            pending += value.values() if isinstance(value, dict) else value
    return False
