"""Describes the files' keys: as JSON Schemas for text editors, and as fields for the console's forms."""

from functools import cache, reduce
from operator import or_
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from dawnline.connectors.flink.definition import Stream
from dawnline.model.dates.parsing import format_duration
from dawnline.model.fields import read_duration
from dawnline.project.load.file_models import SpaceForm, TaskForm, WorkflowForm, defaults_form, task_form, written_types
from dawnline.tasks.base import TaskDisplay
from dawnline.tasks.common.datasets import DatasetForm, TransformForm

_Schema = dict[str, Any]
_SHORTHANDS = {"Param": "value", "OutputChange": "dataset"}
"""The key that a plain text stands for, if that is not the model's first required key or its first key."""
_OR_TEXT = ("Interval", "ShellLabel")
"""Models for which a plain text is not a shorthand but a different value."""


def json_schema(kind: Literal["workflow", "space", "dataset", "transform", "stream"]) -> dict[str, Any]:
    forms: dict[str, type[BaseModel]] = {"dataset": DatasetForm, "transform": TransformForm, "stream": Stream}
    form = forms.get(kind) or (_workflow_form() if kind == "workflow" else _narrow(SpaceForm, "Space"))
    schema = {"$schema": _AsWritten.schema_dialect, **form.model_json_schema(schema_generator=_AsWritten)}
    if kind in ("space", "dataset"):
        schema["type"] = ["object", "null"]  # The file may be empty.
    elif kind == "workflow":
        for name in written_types():
            task = schema["$defs"][task_form(name).__name__]
            task["required"] = list(dict.fromkeys([name, *task.get("required", ())]))
    return schema


def _workflow_form() -> type[BaseModel]:
    any_task = reduce(or_, map(task_form, written_types()))
    tasks = Field(min_length=1, description=WorkflowForm.model_fields["tasks"].description)
    return _narrow(WorkflowForm, "Workflow", tasks=(dict[str, any_task], tasks))  # type: ignore[valid-type]


def _narrow(form: type[BaseModel], title: str, **fields: Any) -> type[BaseModel]:
    """Adds the real types of the keys that the loader validates separately."""
    defaults = (defaults_form(), form.model_fields["defaults"])
    return create_model(title, __base__=form, __doc__=form.__doc__, defaults=defaults, **fields)


class _AsWritten(GenerateJsonSchema):
    """Accepts scalars as editors read them: an editor takes `0123` as a number, and may take `no` as a string."""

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


class FormField(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    kind: Literal[
        "text", "number", "duration", "flag", "choice", "script", "list", "mapping", "record", "either", "any"
    ]
    """`either` is a text or a record."""
    help: str = ""
    required: bool = False
    preset: str = ""
    """The field's default as it would be written, if the default is one plain value."""
    choices: list[str] = []
    of: "FormField | None" = None
    """The items of a list, or the values of a mapping."""
    fields: dict[str, "FormField"] = {}
    short: str | None = None
    """The record's field whose value may be written instead of the whole record."""
    is_switch: bool = False
    """The record may be written as `true`, for a record with all defaults, or as `false`, for no record."""
    is_listed: bool = False
    """A mapping whose keys may be written as a list."""


class TaskTypeView(TaskDisplay):
    refers_to: Literal["workflow", "dataset", "transform"] | None = None
    """The kind of object that the type's own key names."""
    runs_nothing: bool
    """The type's own key needs no value from the user."""


class FormFields(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    workflow: dict[str, FormField]
    """The workflow's keys, except `tasks`."""
    task: dict[str, FormField]
    """The keys that all task types share."""
    types: dict[str, dict[str, FormField]]
    """The keys that each task type adds."""
    displays: dict[str, TaskTypeView]
    dataset: dict[str, FormField]
    transform: dict[str, FormField]
    stream: dict[str, FormField]


@cache
def shapes() -> FormFields:
    """Builds the forms from the JSON Schemas, with shorthands merged in."""
    workflow, dataset, transform = json_schema("workflow"), json_schema("dataset"), json_schema("transform")
    models = workflow["$defs"]
    tasks = {name: _fields(models[task_form(name).__name__], models) for name in written_types()}
    del workflow["properties"]["tasks"]
    common = TaskForm.model_fields
    return FormFields(
        workflow=_fields(workflow, models),
        task={key: each for key, each in next(iter(tasks.values())).items() if key in common},
        types={
            name: {name: fields[name]} | {key: each for key, each in fields.items() if key not in common}
            for name, fields in tasks.items()
        },
        displays={
            name: TaskTypeView(**dict(kind.display), refers_to=kind.refers_to, runs_nothing=kind.runs_nothing)
            for name, kind in written_types().items()
        },
        dataset=_fields(dataset, dataset["$defs"]),
        transform=_fields(transform, transform["$defs"]),
        stream=_fields(stream := json_schema("stream"), stream["$defs"]),
    )


def _fields(model: _Schema, models: dict[str, _Schema]) -> dict[str, FormField]:
    """Lists the required fields first."""
    required, fields = model.get("required", ()), {}
    for key, each in sorted(model["properties"].items(), key=lambda pair: pair[0] not in required):
        fields[key] = field = _field(each, models)
        field.help, field.required = " ".join(each.get("description", "").split()), key in required
        field.preset = str(default).lower() if isinstance(default := each.get("default", ""), bool) else str(default)
    return fields


def _field(schema: _Schema, models: dict[str, _Schema]) -> FormField:
    options = _options(schema)
    names = [each["$ref"].rpartition("/")[2] for each in options if "$ref" in each]
    lists = [each for each in options if "items" in each]
    mappings = [each for each in options if each.get("type") == "object"]
    if mappings:
        values = mappings[0].get("additionalProperties") or next(
            iter(mappings[0].get("patternProperties", {}).values())
        )
        of = _field(values, models)
        return FormField(kind="any") if of.kind == "any" else FormField(kind="mapping", of=of, is_listed=bool(lists))
    if lists and not any(map(_is_flag, options)):
        return FormField(kind="list", of=_field(lists[-1]["items"], models))
    if names == ["ScriptFile"]:
        return FormField(kind="script")
    if names and "properties" in (model := models[names[0]]):
        fields, short = _fields(model, models), None
        if names[0] in _OR_TEXT:
            return FormField(kind="either", fields=fields)
        if len(options) > 1 and not any("prefixItems" in each for each in options):
            short = _SHORTHANDS.get(names[0]) or next(iter(model.get("required") or fields))
        return FormField(kind="record", fields=fields, short=short, is_switch=any(map(_is_flag, options)))
    return _scalar(options[0]) if options and not names else FormField(kind="any")


def _scalar(schema: _Schema) -> FormField:
    if _is_flag(schema):
        return FormField(kind="flag")
    if "enum" in schema:
        return FormField(kind="choice", choices=schema["enum"])
    if schema.get("is_duration"):
        return FormField(kind="duration")
    return FormField(kind="number" if schema.get("type") in ("integer", "number") else "text")


def _is_flag(schema: _Schema) -> bool:
    return schema.get("const") is True or schema.get("enum", [None])[0] is True


def _options(schema: _Schema) -> list[_Schema]:
    """Lists the alternatives that a schema allows, except null."""
    if "30s" in schema.get("examples", ()):
        return [{"is_duration": True}]
    if "anyOf" in schema:
        return [option for each in schema["anyOf"] for option in _options(each)]
    return [] if schema.get("type") == "null" or not schema else [schema]
