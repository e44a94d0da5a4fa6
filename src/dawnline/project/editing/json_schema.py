"""JSON Schemas of the files as people write them, for editors."""

from functools import reduce
from operator import or_
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from dawnline.connectors.flink.definition import Stream
from dawnline.model.dates.parsing import format_duration
from dawnline.model.fields import read_duration
from dawnline.project.load.dataset_models import DatasetForm, TransformForm
from dawnline.project.load.file_models import SpaceForm, WorkflowForm, defaults_form, task_form, written_types


def json_schema(kind: Literal["workflow", "space", "dataset", "transform", "stream"]) -> dict[str, Any]:
    forms: dict[str, type[BaseModel]] = {"dataset": DatasetForm, "transform": TransformForm, "stream": Stream}
    form = forms.get(kind) or (_workflow_form() if kind == "workflow" else _space_form())
    schema = {"$schema": _AsWritten.schema_dialect, **form.model_json_schema(schema_generator=_AsWritten)}
    if kind in ("space", "dataset"):
        schema["type"] = ["object", "null"]  # the file may be empty
    elif kind == "workflow":
        for name in written_types():
            task = schema["$defs"][task_form(name).__name__]
            task["required"] = list(dict.fromkeys([name, *task.get("required", ())]))
    return schema


def _workflow_form() -> type[BaseModel]:
    any_task = reduce(or_, map(task_form, written_types()))
    tasks = Field(min_length=1, description=WorkflowForm.model_fields["tasks"].description)
    return _narrow(WorkflowForm, "Workflow", tasks=(dict[str, any_task], tasks))  # type: ignore[valid-type]


def _space_form() -> type[BaseModel]:
    return _narrow(SpaceForm, "Space")


def _narrow(form: type[BaseModel], title: str, **fields: Any) -> type[BaseModel]:
    """Adds the real types of the keys that the loader validates separately."""
    defaults = (defaults_form(), form.model_fields["defaults"])
    return create_model(title, __base__=form, __doc__=form.__doc__, defaults=defaults, **fields)


class _AsWritten(GenerateJsonSchema):
    """An editor infers a scalar's type from its text: `0123` is a number there, and `no` may be a string."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"enum": [True, False, "yes", "no", "on", "off"]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        if schema["function"]["function"] is read_duration:
            return {
                "anyOf": [{"type": "string", "pattern": r"\d\s*[^\d\s.]"}, {"const": 0}],
                "examples": ["30s", "1h30m"],
            }
        return super().function_before_schema(schema)

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Lets an optional key be empty. Shows only scalar defaults, because others differ from the written form."""
        written, default = self.generate_inner(schema["schema"]), schema.get("default")
        optional = self.get_flattened_anyof([written, {"type": "null"}])
        if default in (None, "") or not isinstance(default, str | int | float):
            return optional
        is_duration = "30s" in written.get("examples", ())
        return optional | {"default": format_duration(float(default)) if is_duration else default}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False
