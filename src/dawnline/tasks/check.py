"""`check`: tests data. The task fails if any assertion fails, which stops its downstream tasks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from json import dumps
from typing import Annotated, Any, Self, TypedDict

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from dawnline.connectors.base.stage import Done, Stage
from dawnline.errors import InputError, error_of
from dawnline.messages import Message
from dawnline.model.definitions.precondition import check_comparison, holds
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, Model, OneOrMany, Text
from dawnline.model.jobs import RoutineJob
from dawnline.sql.lineage.effects import TableEffect
from dawnline.tasks.base import Context, ExcelForm, LineageScope, Scope, Settings, SqlOn, TaskDisplay, TaskType, Use
from dawnline.tasks.common.context import reading_job

_ROWS_SHOWN = 5
_CHARACTERS_SHOWN = 300

_Sql = Annotated[Text, Field(min_length=1)]
_Columns = Annotated[tuple[_Sql, ...], OneOrMany, Field(min_length=1)]


def _keys(value: object) -> object:
    """A list of columns is one key, as in `sync`."""
    is_one = isinstance(value, str) or (isinstance(value, list) and all(isinstance(each, str) for each in value))
    return [value] if is_one else value


class Assertions(Model):
    table: _Sql | None = None
    """The table that `rows`, `not_null` and `unique` check."""
    where: _Sql | None = None
    """A SQL condition that selects the rows of the table to check, such as ds = '${bizdate}'."""
    rows: Annotated[tuple[Text, ...], OneOrMany] = ()
    """A comparison that the number of rows must pass, such as "> 0". With a list, all comparisons must pass."""
    not_null: Annotated[tuple[_Sql, ...], OneOrMany] = ()
    """The columns that must not be NULL."""
    unique: Annotated[
        tuple[_Columns, ...], BeforeValidator(_keys, json_schema_input_type=str | list[str] | list[list[str]])
    ] = ()
    """The columns of a key that no two rows may share, or a list of such lists."""
    query: _Sql | None = None
    """A query that must return no rows. With `expect`, its first cell must pass those comparisons instead."""
    expect: Annotated[tuple[Text, ...], OneOrMany] = ()
    """A comparison that the first cell of `query` must pass, such as "> 0". With a list, all must pass."""

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        of_table = self.rows or self.not_null or self.unique
        if not (of_table or self.query):
            raise InputError(Message("tasks.check_is_empty"))
        if bool(of_table) != bool(self.table) or (self.where and not self.table):
            raise InputError(Message("tasks.check_is_incomplete"))
        if self.expect and not self.query:
            raise InputError(Message("tasks.expect_without_query"))
        return self

    def fragments(self) -> Iterator[tuple[Keys, str]]:
        """Yields each piece of SQL, with its keys."""
        yield from (((key,), text) for key in ("table", "where", "query") if (text := getattr(self, key)))
        yield from ((("not_null", index), text) for index, text in enumerate(self.not_null))
        yield from ((("unique",), text) for key in self.unique for text in key)


class CheckSettings(Settings):
    check: Assertions
    """The assertions about a table or about a query's result."""


class _Probe(TypedDict):
    subject: str
    sql: str
    expect: list[str]
    """The comparisons for the first cell. If there are none, the query must give no row."""


@dataclass(frozen=True, slots=True)
class PreparedCheck:
    connection: str
    assertions: Assertions

    def render(self, context: Context) -> str:
        return "\n".join(f"{probe['sql']};" for probe in self._probes(context))

    def job(self, context: Context) -> RoutineJob:
        arguments = {"connection": self.connection, "probes": list(self._probes(context))}
        return reading_job(context.routine_job(run, arguments, [self.connection]))

    def _probes(self, context: Context) -> Iterator[_Probe]:
        wanted = self.assertions

        def sql(text: str) -> str:
            return context.fill_sql(text, context.dialect(self.connection))

        def expected(texts: tuple[str, ...]) -> list[str]:
            return [check_comparison(context.fill_text(text)) for text in texts]

        if wanted.table:
            table = sql(wanted.table)
            source = f"FROM {table} WHERE ({sql(wanted.where or '1 = 1')}\n)"  # `where` may end in a comment.
            if wanted.rows:
                count = f"SELECT count(*) {source}"
                yield _Probe(subject=f"the number of rows in {table}", sql=count, expect=expected(wanted.rows))
            for column in map(sql, wanted.not_null):
                count = f"SELECT count(*) {source} AND {column} IS NULL"
                yield _Probe(subject=f"the number of NULLs in {column} of {table}", sql=count, expect=["0"])
            for key in (", ".join(map(sql, columns)) for columns in wanted.unique):
                repeats = f"SELECT {key}, count(*) AS times {source} GROUP BY {key} HAVING count(*) > 1"
                yield _Probe(subject=f"the search for repeats of {key} in {table}", sql=repeats, expect=[])
        if wanted.query:
            subject = "the query's first cell" if wanted.expect else "the query"
            yield _Probe(subject=subject, sql=sql(wanted.query), expect=expected(wanted.expect))


def run(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """Tests all assertions, so that one failure does not hide another."""
    failures = []
    for probe in arguments["probes"]:
        found = stage.query(arguments["connection"], probe["sql"], _ROWS_SHOWN)
        passed, verdict = _judge(probe, found["columns"], found["rows"])
        stage.log(f"{'ok' if passed else 'FAILED'}: {verdict}")
        if not passed:
            failures.append(verdict)
            for row in () if probe["expect"] else found["rows"]:
                cells = dumps(dict(zip(found["columns"], row, strict=True)), ensure_ascii=False)
                stage.log(f"  {cells[:_CHARACTERS_SHOWN]}")
    if failures:
        raise InputError("; ".join(failures))
    return Done()


def _judge(probe: _Probe, columns: list[str], rows: list[list[JsonValue]]) -> tuple[bool, str]:
    subject = probe["subject"]
    if not probe["expect"]:
        if not columns:
            return False, f"{subject} is no SELECT"
        return not rows, f"{subject} gave rows, and should give none" if rows else f"{subject} gave no row"
    if not rows or rows[0][0] is None:
        return False, f"{subject} is {'NULL' if rows else 'missing, as there is no row'}"
    value = cell if isinstance(cell := rows[0][0], str) else dumps(cell)
    try:
        unmet = [each for each in probe["expect"] if not holds(each, value)]
    except InputError as error:
        return False, f"{subject}: {error}"
    if unmet:
        return False, f"{subject} is {value[:_CHARACTERS_SHOWN]}, not {unmet[0]}"
    return True, f"{subject} is {value[:_CHARACTERS_SHOWN]}"


class Check(TaskType):
    name = "check"
    settings = CheckSettings
    display = TaskDisplay(label={"en": "Check", "zh": "质量检查"}, icon="shield", language="sql", initial={})
    excel = ExcelForm(example_setting="check.query")
    only_reads = True
    needs_connection = True
    guards_data = True

    def prepare(self, task: Task) -> PreparedCheck:
        return PreparedCheck(task.sql_connection, CheckSettings.model_validate(task.settings).check)

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        prepared = self.prepare(task)
        if task.own_outputs:
            yield Diagnostic(("outputs",), Message("tasks.check_has_no_outputs"))
        for keys, text in prepared.assertions.fragments():
            yield from scope.check_sql((self.name, *keys), text, scope.dialect(prepared.connection))
        for key in ("rows", "expect"):
            for text in getattr(prepared.assertions, key):
                yield from scope.check_text((self.name, key), text)
                if error := error_of(check_comparison, "0" if "$" in text else text):
                    yield Diagnostic((self.name, key), error)

    def lineage(self, task: Task, scope: LineageScope) -> Iterator[TableEffect]:
        wanted = self.prepare(task).assertions
        if wanted.table:
            yield TableEffect([scope.table(task.sql_connection, wanted.table)], keys=(self.name, "table"))
        if wanted.query:
            yield from scope.sql((self.name, "query"), wanted.query, task.sql_connection)

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        yield SqlOn(task.sql_connection)
