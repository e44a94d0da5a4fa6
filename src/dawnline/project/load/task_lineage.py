"""Collects the lineage of a workflow from the types of its tasks."""

from collections.abc import Mapping

from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Param
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.sql.lineage.effects import TableEffect, TableRef
from dawnline.tasks.base import LineageScope
from dawnline.tasks.registry import has_lineage, task_type

Trace = dict[str, list[TableEffect]]
"""The effects of each task. Tasks without effects are left out."""

_OUTPUT = Param(type="date")


def trace(space: Space, definition: Definition, blobs: Mapping[str, bytes], given: Mapping[str, Param] = {}) -> Trace:
    """`given` holds the parameters that a calling workflow passes."""
    workflow = definition.workflow
    scripts = {path: blobs[digest] for path, digest in definition.files.items()}
    effects = {
        name: task_type(task.type).lineage(task, LineageScope(space, _with_outputs(workflow, name, given), scripts))
        for name, task in workflow.tasks.items()
        if has_lineage(task)
    }
    return {name: found for name, each in effects.items() if (found := list(each))}


def _with_outputs(workflow: Workflow, task: str, given: Mapping[str, Param]) -> dict[str, Param]:
    """An output of an earlier task may differ from date to date, as a date does."""
    return dict.fromkeys(workflow.output_sources(task), _OUTPUT) | with_given(workflow.params_for(task), given)


def with_given(params: Mapping[str, Param], given: Mapping[str, Param]) -> dict[str, Param]:
    return {
        name: param.model_copy(update={"value": given[name].value}) if name in given else param
        for name, param in params.items()
    }


def table_of(space: Space, connection: str, written: str, params: Mapping[str, Param]) -> TableRef:
    return LineageScope(space, params).table(connection, written)
