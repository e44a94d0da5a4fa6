"""The values of a task's parameters and label: which value wins, and whether it has the declared type."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import SYSTEM_NAMES
from dawnline.model.dates.macros.expansion import expand_value
from dawnline.model.dates.parsing import parse_date
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.param_names import ParamKey, most_specific_last, parse_address
from dawnline.model.definitions.task import LABEL_TASK, Param, ParamType, SharedParam
from dawnline.model.definitions.workflow import LABEL_NAME, LABEL_PLACEHOLDER, Label, ShellLabel, Workflow
from dawnline.model.fields import check_text, quote
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.model.params.unresolved import unfilled_in_value

MAX_VALUE_BYTES = MAX_OUTPUT_BYTES
NO_VALUES: Mapping[str, str] = MappingProxyType({})

_LABEL = re.compile(rf"(?<!\$){re.escape(LABEL_PLACEHOLDER)}")
NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")

_MISSING = ""
"""A label is never empty, so an empty text in an attempt's stored values means that the label is missing."""


@dataclass(frozen=True, slots=True)
class Value:
    text: str
    type: ParamType = "text"


def resolve(
    declared: Mapping[str, Param],
    slot: Slot,
    now: float,
    *,
    outputs: Mapping[str, str],
    given: Mapping[str, str],
    shared: Mapping[str, str] = NO_VALUES,
    label: Label | None = None,
    is_passed_on: bool = False,
    queried: Mapping[str, str] = NO_VALUES,
) -> dict[str, Value]:
    """A given value beats an output, which beats the declared one. Outputs are data, and are never expanded.

    `shared` replaces the declared values that came from the space. With a `label`, the result has `flow_batch_date`.
    Given values that a caller has passed on are data too, as is what the parameters' queries gave.
    """
    values = {name: constant(name, "text", text, "output") for name, text in outputs.items() if name not in declared}
    batch = _label_text(label, slot, now, outputs)
    if batch is not None:
        values[LABEL_NAME] = Value(batch)
    for name, param in declared.items():
        if name in given and is_passed_on:
            values[name] = constant(name, param.type, given[name], "output")
        elif name in given:
            values[name] = _evaluate(name, param.type, given[name], slot, now, batch, declared)
        elif name in outputs:
            values[name] = constant(name, param.type, outputs[name], "output")
        elif (text := _declared_text(name, param, shared)) is not None:
            values[name] = _evaluate(name, param.type, text, slot, now, batch, declared)
        elif param.query is not None and name in queried:
            values[name] = constant(name, param.type, queried[name], "output")
        else:
            raise InputError(Message("params.no_value", name=name))
    return values


def given_for(given: Mapping[str, str], workflow_name: str, task_name: str) -> Mapping[str, str]:
    """Picks the values for one task from those given as `[[WORKFLOW:]TASK:]name`. The most specific key wins."""
    if not any(":" in key for key in given):
        return given
    return {
        address.name: given[address.key]
        for address in most_specific_last(given)
        if address.reaches(workflow_name) and address.task in (None, task_name)
    }


def check_given(
    workflows: Mapping[str, Workflow], given: Mapping[str, str], slot: Slot, *, shared: Mapping[str, str] = NO_VALUES
) -> None:
    """Refuse values for a run of these workflows, or the lack of one, before any task would fail on it.

    The workflows are by `name` or by `space/name`, whichever `given_for` will be told.
    """
    check_given_values(workflows, given, slot)
    for workflow_name, workflow in workflows.items():
        for task_name, task in workflow.tasks.items():
            for name, param in workflow.params_for(task_name).items():
                if (
                    _declared_text(name, param, shared) is None
                    and param.query is None
                    and not task.disabled
                    and name not in workflow.output_sources(task_name)
                    and name not in given_for(given, workflow_name, task_name)
                ):
                    raise InputError(Message("params.no_value", name=name))


def check_given_values(workflows: Mapping[str, Workflow], given: Mapping[str, str], slot: Slot) -> None:
    """Refuse a value that no workflow declares, or that is not of its type."""
    for key, text in given.items():
        address = parse_address(key)
        for kind, label in _uses(address, workflows):
            check_value(address.name, kind, text, slot, label)
        for _, problem in unfilled_in_value(text, ()):
            raise InputError(Message("params.in_parameter", name=address.name, problem=problem))


def check_value(name: str, kind: ParamType, text: str, slot: Slot, label: Label | None) -> None:
    """Tries a value before its run. A shell label's output is not known yet, so a value that uses it is only text."""
    now = slot.at.timestamp()
    if isinstance(label, ShellLabel) and LABEL_PLACEHOLDER in text and kind != "sql":
        kind = "text"
    _evaluate(name, kind, text, slot, now, _label_text(label, slot, now, {LABEL_NAME: LABEL_NAME}), ())


def _uses(key: ParamKey, workflows: Mapping[str, Workflow]) -> Iterable[tuple[ParamType, Label | None]]:
    """Lists the types that a given value must have, each with the label that the value may contain."""
    chosen = [workflow for name, workflow in workflows.items() if key.reaches(name)]
    if key.workflow and not chosen:
        hint = did_you_mean(key.workflow, workflows) or Message("params.key_form")
        raise InputError(Message("params.no_workflow", workflow=quote(key.workflow), hint=hint))
    tasks = [(workflow, name) for workflow in chosen for name in workflow.tasks if key.task in (None, name)]
    if key.task and not tasks:
        hint = did_you_mean(key.task, {name for each in chosen for name in each.tasks}) or Message("params.key_form")
        raise InputError(Message("params.no_task", task=quote(key.task), hint=hint))
    params = ((workflow.params_for(task).get(key.name), workflow.label_for(task)) for workflow, task in tasks)
    if uses := {(param.type, label): None for param, label in params if param}:
        return uses
    if key.name in SYSTEM_NAMES:
        raise InputError(Message("params.given_system_name", name=key.name))
    declared = {name for workflow, task in tasks for name in workflow.params_for(task)}
    hint = did_you_mean(key.name, declared) or Message("params.declare_first")
    code = "params.unknown_for_task" if key.task else "params.unknown"
    raise InputError(Message(code, name=quote(key.name), task=key.task, hint=hint))


def _declared_text(name: str, param: Param, shared: Mapping[str, str]) -> str | None:
    return shared[name] if name in shared and isinstance(param, SharedParam) else param.value


def constant(name: str, kind: ParamType, text: str, source: Literal["parameter", "output"] = "parameter") -> Value:
    """Checks a value's size and type, and fills in nothing."""
    try:
        _check_size(text)
        if kind in ("number", "date"):
            text = text.strip()
        if kind == "number" and not NUMBER.fullmatch(text):
            raise InputError(Message("params.not_a_number", text=quote(text)))
        if kind == "date":
            parse_date(text)
    except InputError as error:
        raise InputError(Message(f"params.in_{source}", name=name, problem=error)) from None
    return Value(text, kind)


def unknown_constant(name: str, known: Iterable[str]) -> InputError:
    if name in SYSTEM_NAMES or name.startswith("$["):
        return InputError(Message("params.date_in_stream", name=quote(name)))
    remedy = did_you_mean(name, known) or Message("sql.declare_parameter", name=name)
    return InputError(Message("params.unknown", name=quote(name), hint=remedy))


def _evaluate(
    name: str, kind: ParamType, text: str, slot: Slot, now: float, label: str | None, declared: Collection[str]
) -> Value:
    if "$" not in text:
        return constant(name, kind, text)
    try:
        _check_size(text)
        if label is None or LABEL_PLACEHOLDER not in text:
            text = expand_value(text, slot, now=now, declared=declared)
        elif kind == "sql":
            raise InputError(Message("params.label_in_sql", placeholder=LABEL_PLACEHOLDER))
        else:
            # The label is data, so it goes between the expanded pieces and is never searched for macros.
            pieces = (expand_value(piece, slot, now=now, declared=declared) for piece in _LABEL.split(text))
            text = required(label).join(pieces)
    except InputError as error:
        raise InputError(Message("params.in_parameter", name=name, problem=error)) from None
    return constant(name, kind, text)


def _check_size(text: str) -> None:
    if len(check_text(text).encode()) > MAX_VALUE_BYTES:
        raise InputError(Message("params.too_long", limit=MAX_VALUE_BYTES // 1024))


def _label_text(label: Label | None, slot: Slot, now: float, outputs: Mapping[str, str]) -> str | None:
    """Returns None if the workflow has no label. Pass the result through `required` before using it."""
    if label is None:
        return None
    return format_label(label, slot, now) if isinstance(label, str) else outputs.get(LABEL_NAME, _MISSING)


def required(label: str) -> str:
    if label == _MISSING:
        raise InputError(Message("params.label_missing", name=LABEL_NAME, task=LABEL_TASK))
    return label


def format_label(written: str, slot: Slot, now: float) -> str:
    """Evaluates a label that is a date format, or text with date macros."""
    text = expand_value(written if "$" in written else f"$[{written}]", slot, now=now)
    # Taken as text, a line of shell or a mistyped macro would give every task a wrong label.
    if "$" in text or LABEL_NAME in written:
        raise InputError(Message("params.bad_label", label=quote(written)))
    return text
