"""The texts of a routine, such as a `sync`, that take parameters: how each is checked, and how it is filled in."""

import re
from collections.abc import Iterator

from dawnline.connectors.transfer.names import table_parts
from dawnline.errors import InputError
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, local_path, quote
from dawnline.model.params.script_binding import argument_names, environment, fill_argument, refused_macros
from dawnline.model.params.unresolved import jinja_fields, unfilled_in_argument
from dawnline.sql.binding.pasted_characters import pasted_in_sql
from dawnline.tasks.base import Context, Scope, Use

_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\$\[[^\]]*\]|\[DYNAMIC_PARAMS\.\w+\]|[:$]\w+")
_SCRIPT_PATH = re.compile(r"[\w./-]+\.(sql|hql)")
_STATEMENT = re.compile(r"\s*(delete\s+from|where)\s", re.IGNORECASE)


def known_dialect(name: str | None) -> str | None:
    if name is None:
        return None
    from dawnline.sql.dialects import check_dialect

    return check_dialect(name)


def fill_text(text: str, context: Context) -> str:
    if "$" not in text:
        return text
    return fill_argument(text, environment(context.values, context.slot, context.now), context.slot, context.now)


def fill_path(text: str, context: Context) -> str:
    path = local_path(fill_text(text, context))
    if path.split("/").count("..") > text.split("/").count(".."):
        raise InputError(f'a value makes the file name {quote(path)}, which leaves its folder; give one without ".."')
    if not path.strip():
        raise InputError(f"the file name {quote(text)} is empty with these values; give one that names a file")
    return context.user_home + path[1:] if text.startswith("~/") else path


def fill_table(text: str, context: Context) -> str:
    # A name is taken apart and quoted again for its database, so one dialect does for all.
    name = fill_sql(text, "duckdb", context) if _PLACEHOLDER.search(text) else text
    table_parts(name)
    return name


def fill_sql(text: str, dialect: str, context: Context) -> str:
    from dawnline.sql.binding.render import render_sql

    return render_sql(text, dialect, context.values, context.slot, context.now)


def check_text(keys: Keys, text: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    for field in jinja_fields(text, scope.declared):
        offset, problem = field.refusal("a name", "${%s}")
        yield Diagnostic(keys, problem, offset, "suspect")
    if "$" not in text:
        return
    try:
        yield from (
            Diagnostic(keys, problem, offset, "suspect")
            for offset, problem in unfilled_in_argument(text, scope.declared)
        )
        names = argument_names(text, scope.declared, scope.slot)
        yield from (Use(keys, name, offset) for offset, name in names)
        fill_argument(text, {name: "" for _, name in names}, scope.slot, 0)
    except InputError as error:
        yield Diagnostic(keys, str(error))


def check_table(keys: Keys, text: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    try:
        table_parts(_PLACEHOLDER.sub("x", text))
    except InputError as error:
        yield Diagnostic(keys, str(error))
        return
    if _PLACEHOLDER.search(text):
        yield from check_sql(keys, text, "duckdb", scope)


def check_query(keys: Keys, text: str, dialect: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    if _SCRIPT_PATH.fullmatch(path := text.strip()):
        yield Diagnostic(
            keys, f"this would run the text {path} itself; to run that file, write query: {{file: {path}}}"
        )
    yield from check_sql(keys, text, dialect, scope, is_one_statement=True)


def check_condition(keys: Keys, text: str, dialect: str, scope: Scope) -> Iterator[Diagnostic | Use]:
    if _STATEMENT.match(text):
        yield Diagnostic(keys, "\"pre_clean\" is only what follows WHERE; write it like ds = '${bizdate}'")
    else:
        yield from check_sql(keys, text, dialect, scope, is_one_statement=True)


def check_sql(
    keys: Keys, text: str, dialect: str, scope: Scope, *, is_one_statement: bool = False
) -> Iterator[Diagnostic | Use]:
    from dawnline.connectors.transfer.statements import only_statement
    from dawnline.sql.binding.placeholders import check_readable
    from dawnline.sql.binding.render import sql_names, unfilled_in_sql
    from dawnline.sql.tokens.tokenizer import UnreadableSqlError

    # A name of the same length stands in for each refused macro, so the scan tells which are outside comments.
    refused = {}
    for start, end, reason in list(refused_macros(text, scope.slot)):
        text = f"{text[:start]}${{{'_' * (end - start - len('${}'))}}}{text[end:]}"
        refused[start] = reason
    try:
        check_readable(text, dialect)
        names = sql_names(text, dialect, scope.declared)
        yield from (
            Diagnostic(keys, problem, offset, "suspect")
            for offset, problem in unfilled_in_sql(text, dialect, scope.declared)
        )
        yield from (Diagnostic(keys, problem, offset, "suspect") for offset, problem in pasted_in_sql(text, dialect))
        if is_one_statement:
            only_statement(re.sub(r"\$+\{[\w.: -]+\}", "x", text), dialect)
    except InputError as error:
        yield Diagnostic(keys, str(error), error.offset if isinstance(error, UnreadableSqlError) else 0)
        return
    for offset, name in names:
        yield Diagnostic(keys, refused[offset], offset) if offset in refused else Use(keys, name, offset)
