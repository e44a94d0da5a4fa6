"""What a task that runs a sub-workflow passes and takes, held against what that workflow declares and gives."""

from collections.abc import Iterator

from dawnline.model.diagnostics import Diagnostic
from dawnline.project.cache.parse_cache import Call
from dawnline.project.check_subjects import WorkflowSummary
from dawnline.project.problems import NameSuggestions


def check_call(
    caller: WorkflowSummary, call: Call, callee: WorkflowSummary, hints: NameSuggestions
) -> Iterator[Diagnostic]:
    if callee.doubts.lost:  # What it lacks may only have been lost to a problem of its own.
        return
    (*at, key), reference, passed, at_hand, taken = call
    declared, required, outputs = callee.signature
    for name in passed:
        if name not in declared:
            remedy = hints.nearest(name, declared) or '; declare it under "params" there, or remove it here'
            yield Diagnostic((*at, "params", name), f'workflow "{reference}" has no parameter "{name}"{remedy}')
    for name in required:
        if name not in passed and name not in at_hand and not caller.doubts.lost:
            message = (
                f'parameter "{name}" of workflow "{reference}" would have no value; '
                'give one under this task\'s "params", or a default there'
            )
            yield Diagnostic((*at, key), message)
    for name in taken:
        if name not in outputs:
            remedy = hints.nearest(name, outputs) or '; add it to the "outputs" of one there, or remove it here'
            message = f'no task of workflow "{reference}" has the output "{name}"{remedy}'
            yield Diagnostic((*at, "outputs", name), message)
