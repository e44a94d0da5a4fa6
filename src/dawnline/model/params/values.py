"""The values of a task's parameters and label: which value wins, and whether it has the declared type."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from dawnline.errors import InputError, did_you_mean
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
"""No label is empty. So an attempt's stored values can say that there should be one, and is none."""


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
    values = {name: _output(name, "text", text) for name, text in outputs.items() if name not in declared}
    batch = label_text(label, slot, now, outputs)
    if batch is not None:
        values[LABEL_NAME] = Value(batch)
    for name, param in declared.items():
        if name in given and is_passed_on:
            values[name] = _output(name, param.type, given[name])
        elif name in given:
            values[name] = _evaluate(name, param.type, given[name], slot, now, batch, declared)
        elif name in outputs:
            values[name] = _output(name, param.type, outputs[name])
        elif (text := _declared_text(name, param, shared)) is not None:
            values[name] = _evaluate(name, param.type, text, slot, now, batch, declared)
        elif param.query is not None and name in queried:
            values[name] = _output(name, param.type, queried[name])
        else:
            raise _missing(name)
    return values


def given_for(given: Mapping[str, str], workflow_name: str, task_name: str) -> Mapping[str, str]:
    """The values that reach one task, of those given as `[[WORKFLOW:]TASK:]name`. The most specific wins.

    The task `*` is any.
    """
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
                    raise _missing(name)


def check_given_values(workflows: Mapping[str, Workflow], given: Mapping[str, str], slot: Slot) -> None:
    """Refuse a value that no workflow declares, or that is not of its type."""
    for key, text in given.items():
        address = parse_address(key)
        for kind, label in _uses(address, workflows):
            check_value(address.name, kind, text, slot, label)
        for _, problem in unfilled_in_value(text, ()):
            raise InputError(f'parameter "{address.name}": {problem}')


def check_value(name: str, kind: ParamType, text: str, slot: Slot, label: Label | None) -> None:
    """Try a value ahead of its run. What a shell line will print is unknown, and so is the type of what holds that."""
    now = slot.at.timestamp()
    if isinstance(label, ShellLabel) and LABEL_PLACEHOLDER in text and kind != "sql":
        kind = "text"
    _evaluate(name, kind, text, slot, now, label_text(label, slot, now, {LABEL_NAME: LABEL_NAME}), ())


def _uses(address: ParamKey, workflows: Mapping[str, Workflow]) -> Iterable[tuple[ParamType, Label | None]]:
    """The types that a given value must have, each with the label that it may hold."""
    chosen = [workflow for name, workflow in workflows.items() if address.reaches(name)]
    if address.workflow and not chosen:
        raise _not_in_run("workflow", address.workflow, workflows)
    tasks = [(workflow, name) for workflow in chosen for name in workflow.tasks if address.task in (None, name)]
    if address.task and not tasks:
        raise _not_in_run("task", address.task, {name for workflow in chosen for name in workflow.tasks})
    uses = {
        (param.type, workflow.label_for(task)): None
        for workflow, task in tasks
        if (param := workflow.params_for(task).get(address.name))
    }
    if not uses:
        raise _undeclared(address, {name for workflow, task in tasks for name in workflow.params_for(task)})
    return uses


def _declared_text(name: str, param: Param, shared: Mapping[str, str]) -> str | None:
    return shared[name] if name in shared and isinstance(param, SharedParam) else param.value


def constant(name: str, kind: ParamType, text: str) -> Value:
    try:
        return _typed(kind, text)
    except InputError as error:
        raise InputError(f'parameter "{name}": {error}') from None


def unknown_constant(name: str, known: Iterable[str]) -> InputError:
    if name in SYSTEM_NAMES or name.startswith("$["):
        return InputError(f"a stream has no business date for {quote(name)}; use the time of its records")
    remedy = did_you_mean(name, known) or f'; declare it under "params", or write $${{{name}}}'
    return InputError(f"there is no parameter {quote(name)}{remedy}")


def _evaluate(
    name: str, kind: ParamType, text: str, slot: Slot, now: float, label: str | None, declared: Collection[str]
) -> Value:
    try:
        return _typed(kind, _expand(kind, _bounded(text), slot, now, label, declared) if "$" in text else text)
    except InputError as error:
        raise InputError(f'parameter "{name}": {error}') from None


def _expand(kind: ParamType, text: str, slot: Slot, now: float, label: str | None, declared: Collection[str]) -> str:
    if label is None or LABEL_PLACEHOLDER not in text:
        return expand_value(text, slot, now=now, declared=declared)
    if kind == "sql":
        raise InputError(f"the label would enter SQL unescaped; put {LABEL_PLACEHOLDER} in the task's own SQL instead")
    # The label is data, so it is put between the expanded pieces and never searched for macros itself.
    pieces = _LABEL.split(text)
    return required(label).join(expand_value(piece, slot, now=now, declared=declared) for piece in pieces)


def _output(name: str, kind: ParamType, text: str) -> Value:
    try:
        return _typed(kind, text)
    except InputError as error:
        raise InputError(f'output "{name}": {error}') from None


def _typed(kind: ParamType, text: str) -> Value:
    _bounded(text)
    if kind in ("number", "date"):
        text = text.strip()
    if kind == "number" and not NUMBER.fullmatch(text):
        raise InputError(f"{quote(text)} is not a number; write one such as 42 or -0.5")
    if kind == "date":
        parse_date(text)
    return Value(text, kind)


def _bounded(text: str) -> str:
    if len(check_text(text).encode()) > MAX_VALUE_BYTES:
        raise InputError(f"the value is over {MAX_VALUE_BYTES // 1024} KiB; pass it in a file or a table")
    return text


def _missing(name: str) -> InputError:
    return InputError(f'parameter "{name}" has no value; give one with -p {name}=VALUE, or declare one under "params"')


def _not_in_run(kind: str, name: str, known: Iterable[str]) -> InputError:
    remedy = did_you_mean(name, known) or "; write -p [WORKFLOW:]TASK:name=VALUE"
    return InputError(f"the run has no {kind} {quote(name)} to give a value to{remedy}")


def _undeclared(address: ParamKey, declared: Iterable[str]) -> InputError:
    name = address.name
    if name in SYSTEM_NAMES:
        return InputError(f'"{name}" is a system name, which comes from the schedule; choose the date with --date')
    owner = f' of task "{address.task}"' if address.task else ""
    remedy = did_you_mean(name, declared) or '; declare it under "params" first'
    return InputError(f"there is no parameter {quote(name)}{owner}{remedy}")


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
