"""`sql`: statements for a database.

sqlglot is slow to import and most commands only load a project, so what needs it is imported where it is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from dawnline.errors import InputError
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.script import Script, ScriptFile
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import AnyCase
from dawnline.model.jobs import SqlJob
from dawnline.model.params.script_binding import refused_macros
from dawnline.sql.binding.pasted_characters import pasted_in_sql
from dawnline.tasks.base import Context, Scope, Settings, TaskType, Use, check_not_a_path


class SqlSettings(Settings):
    sql: Script
    """One statement or several, or `{file: path}`."""
    dialect: Annotated[str, AnyCase] | None = None
    """What the SQL is written in, such as `hive`, where that is not the connection's own."""
    transaction: bool = True
    """All statements take effect, or none."""
    stop_on_error: bool = True
    """Off goes on to the next statement after one fails."""
    split: bool = True
    """Off sends the text as it is, without cutting it into statements."""
    idempotent: bool = False
    """Running it twice does no harm, so it is retried even if some of its changes may be committed."""

    @property
    def script(self) -> str | ScriptFile:
        return self.sql


@dataclass(frozen=True, slots=True)
class PreparedSql:
    task: Task
    settings: SqlSettings
    dialect: str | None

    @property
    def connection(self) -> str:
        return self.task.connection or WAREHOUSE

    def render(self, context: Context) -> str:
        from dawnline.sql.binding.render import render_sql

        dialect = self.dialect or context.dialect(self.connection)
        return render_sql(context.text(self.settings.sql), dialect, context.values, context.slot, context.now)

    def job(self, context: Context) -> SqlJob:
        return {
            "kind": "sql",
            "targets": {self.connection: context.target(self.connection)},
            "text": self.render(context),
            "dialect": self.dialect,
            "transaction": self.settings.transaction,
            "stop_on_error": self.settings.stop_on_error,
            "split": self.settings.split,
            "cwd": context.workdir,
            "timezone": str(context.slot.at.tzinfo),
            "outputs": self.task.own_outputs,
        }


class Sql(TaskType):
    name = "sql"
    settings = SqlSettings
    inherits = ("dialect", "transaction", "stop_on_error", "split", "idempotent")
    needs_connection = True

    def prepare(self, task: Task) -> PreparedSql:
        from dawnline.sql.dialects import check_dialect

        settings = SqlSettings.model_validate(task.settings)
        return PreparedSql(task, settings, None if settings.dialect is None else check_dialect(settings.dialect))

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        from dawnline.sql.binding.placeholders import check_readable
        from dawnline.sql.binding.render import sql_names, unfilled_in_sql
        from dawnline.sql.tokens.tokenizer import UnreadableSqlError

        settings = SqlSettings.model_validate(task.settings)
        yield from check_not_a_path(self.name, settings.sql)
        try:
            dialect = self.prepare(task).dialect or scope.dialect(task.connection or WAREHOUSE)
        except InputError as error:
            yield Diagnostic(("dialect",), str(error))
            return
        text, refused = _set_aside_refused_macros(scope.script or "", scope.slot)
        try:
            if settings.split:
                check_readable(text, dialect)
            names = sql_names(text, dialect, scope.declared)
            unfilled = [*unfilled_in_sql(text, dialect, scope.declared), *pasted_in_sql(text, dialect)]
        except InputError as error:
            yield Diagnostic((self.name,), str(error), error.offset if isinstance(error, UnreadableSqlError) else 0)
            return
        yield from (Diagnostic((self.name,), problem, offset, "suspect") for offset, problem in unfilled)
        for offset, name in names:
            yield (
                Diagnostic((self.name,), refused[offset], offset)
                if offset in refused
                else Use((self.name,), name, offset)
            )


def _set_aside_refused_macros(text: str, slot: Slot) -> tuple[str, dict[int, str]]:
    """Put a name of the same length in the place of each. The scan then finds all that are outside comments."""
    pieces: list[str] = []
    reasons = {}
    position = 0
    for start, end, reason in refused_macros(text, slot):
        pieces += (text[position:start], "${", "_" * (end - start - len("${}")), "}")
        reasons[start] = reason
        position = end
    return "".join(pieces) + text[position:], reasons
