"""The task that parameters with a `query` become, since no user's code runs in the engine."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dawnline.connectors.base.stage import Done, Stage
from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_date
from dawnline.model.definitions.task import ParamType, Task
from dawnline.model.definitions.variable_names import ParamName
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, Model, Name, Text, check_text, quote
from dawnline.model.jobs import MAX_OUTPUT_BYTES, RoutineJob
from dawnline.model.params.values import NUMBER
from dawnline.tasks.base import Context, Scope, Settings, TaskType, Use
from dawnline.tasks.common.routines import routine_job
from dawnline.tasks.common.templates import check_sql, fill_sql

NOT_GIVEN = "(from its query)"
"""The value that the task itself declares for each of them. Any other was given for the run, and beats the query."""


class ParamQuery(Model):
    query: Text
    connection: Name
    type: ParamType = "text"


class ParamQuerySettings(Settings):
    queries: dict[ParamName, ParamQuery]

    @property
    def named_connections(self) -> Mapping[Keys, str]:
        return {("queries", name, "connection"): each.connection for name, each in self.queries.items()}


@dataclass(frozen=True, slots=True)
class PreparedParamQueries:
    queries: Mapping[str, ParamQuery]

    def render(self, context: Context) -> str:
        return "\n".join(f"-- {name}\n{each['query']}\n" for name, each in self._asked(context).items())

    def job(self, context: Context) -> RoutineJob:
        asked = self._asked(context)
        given = {name: context.values[name].text for name in self.queries if name not in asked}
        connections = (each["connection"] for each in asked.values())
        return routine_job(f"{__name__}:read_values", {"asked": asked, "given": given}, context, connections)

    def _asked(self, context: Context) -> dict[str, dict[str, str]]:
        return {
            name: dict(each) | {"query": fill_sql(each.query, context.dialect(each.connection), context)}
            for name, each in self.queries.items()
            if context.values[name].text == NOT_GIVEN
        }


class ParamQueries(TaskType):
    name = "_params"
    only_reads = True
    settings = ParamQuerySettings

    def prepare(self, task: Task) -> PreparedParamQueries:
        return PreparedParamQueries(ParamQuerySettings.model_validate(task.settings).queries)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        queries = self.prepare(task).queries
        for name, each in queries.items():
            keys = ("queries", name, "query")
            for remark in check_sql(keys, each.query, scope.dialect(each.connection), scope):
                if isinstance(remark, Use) and remark.name in queries:
                    message = f'a query cannot use "{remark.name}", which is read beside it; use a subquery instead'
                    yield Diagnostic(keys, message, remark.offset)
                else:
                    yield remark


def read_values(arguments: Mapping[str, Any], stage: Stage) -> Done:
    values = dict(arguments["given"])
    for name in values:
        stage.log(f"{name} has a value for this run, so its query is not run.")
    for name, each in arguments["asked"].items():
        try:
            values[name] = _first_cell(stage.query(each["connection"], each["query"], 1)["rows"], each["type"])
        except InputError as error:
            raise InputError(f'the query of parameter "{name}" failed: {error}') from None
        stage.log(f"{name} = {quote(values[name])}")
    return Done(outputs=values)


def _first_cell(rows: list[list[Any]], kind: ParamType) -> str:
    if not rows or not rows[0]:
        raise InputError("it gave no row; make it give one, or give the value with -p")
    if (cell := rows[0][0]) is None:
        raise InputError("its first cell is NULL; say what that should be with coalesce")
    text = check_text(cell) if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    if len(text.encode()) > MAX_OUTPUT_BYTES:
        raise InputError(f"its first cell is over {MAX_OUTPUT_BYTES // 1024} KiB; pass that in a table")
    if kind == "number" and not NUMBER.fullmatch(text.strip()):
        raise InputError(f'it gave {quote(text)}, which is not a number; mend it, or the parameter\'s "type"')
    if kind == "date":
        parse_date(text.strip())
    return text
