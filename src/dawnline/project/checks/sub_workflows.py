"""Checks a sub-workflow task's parameters and outputs against the workflow that it calls."""

from collections.abc import Iterator

from dawnline.messages import Message
from dawnline.model.diagnostics import Diagnostic
from dawnline.project.cache.parse_cache import Call
from dawnline.project.check_subjects import WorkflowSummary
from dawnline.project.problems import NameSuggestions


def check_call(
    caller: WorkflowSummary, call: Call, callee: WorkflowSummary, hints: NameSuggestions
) -> Iterator[Diagnostic]:
    if callee.invalid_keys.lost:  # A missing name may only be the result of a problem in the callee.
        return
    (*at, key), reference, passed, passable, taken = call
    declared, required, outputs = callee.signature
    for name in passed:
        if name not in declared:
            remedy = hints.nearest(name, declared) or Message("project.declare_in_callee")
            yield Diagnostic(
                (*at, "params", name), Message("project.no_callee_param", reference=reference, name=name, remedy=remedy)
            )
    for name in required:
        if name not in passed and name not in passable and not caller.invalid_keys.lost:
            message = Message("project.callee_param_missing", name=name, reference=reference)
            yield Diagnostic((*at, key), message)
    for name in taken:
        if name not in outputs:
            remedy = hints.nearest(name, outputs) or Message("project.add_callee_output")
            message = Message("project.no_callee_output", reference=reference, name=name, remedy=remedy)
            yield Diagnostic((*at, "outputs", name), message)
