"""Parses a Flink SQL script into the statements and settings that the runner takes, and writes a pipeline as SQL."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import NamedTuple

from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from dawnline.connectors.flink.definition import FlinkTable, Pipeline
from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.model.params.values import Value
from dawnline.sql.binding.render import render_constants
from dawnline.sql.tokens.quoting import identifier, literal
from dawnline.sql.tokens.tokenizer import tokenize

_DIALECT = "flinksql"
_DECLARING = ("CREATE", "USE", "LOAD", "UNLOAD", "ALTER", "DROP")
_WRAPPERS = (["EXECUTE", "STATEMENT", "SET", "BEGIN"], ["BEGIN", "STATEMENT", "SET"], ["EXECUTE"], ["END"])
_HINT, _HIDDEN_HINT = "/*+", "\ufdd0\ufdd1\ufdd2"
_name = partial(identifier, mark="`")


class _FlinkTokenizer(Tokenizer):
    COMMENTS = ["--", "//", ("/*", "*/")]
    IDENTIFIERS = ["`"]
    NESTED_COMMENTS = False


class FlinkSql(Dialect):
    """A minimal Flink dialect, which sqlglot lacks. It only needs to recognize strings, names and comments."""

    Tokenizer = _FlinkTokenizer


class FlinkStatementError(InputError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class FlinkScript(NamedTuple):
    statements: list[str]
    """Each is padded to its position in the script, so that Flink's errors give the script's line numbers."""
    settings: dict[str, str]


def render(text: str, values: Mapping[str, Value]) -> str:
    """Fills in the parameters, also inside a hint such as `/*+ OPTIONS('topic' = '${topic}') */`."""
    return render_constants(text.replace(_HINT, _HIDDEN_HINT), _DIALECT, values).replace(_HIDDEN_HINT, _HINT)


def read_script(text: str) -> FlinkScript:
    script, inserts = FlinkScript([], {}), 0
    for tokens, end in _statements(text):
        start, words = tokens[0].start, _outer_words(text, tokens)
        line = text.count("\n", 0, start) + 1
        if words[0] == "SET":
            if [each.token_type for each in tokens[1:]] != [TokenType.STRING, TokenType.EQ, TokenType.STRING]:
                raise FlinkStatementError(Message("flink.unquoted_setting"), line)
            script.settings[tokens[1].text] = tokens[3].text
            continue
        if words[0] != "INSERT" and (words[0] not in _DECLARING or _starts_job(words)):
            raise FlinkStatementError(Message("flink.statement_not_allowed"), line)
        inserts += words[0] == "INSERT"
        script.statements.append("\n" * (line - 1) + " " * (start - text.rfind("\n", 0, start) - 1) + text[start:end])
    if not inserts:
        raise FlinkStatementError(Message("flink.no_insert"), 1)
    return script


def _statements(text: str) -> Iterator[tuple[list[Token], int]]:
    """Yields each statement's tokens and end offset. A statement set is split, as all INSERTs become one job."""
    tokens = tokenize(text, _DIALECT)
    ends = [each.start for each in tokens if each.token_type == TokenType.SEMICOLON] + [len(text)]
    for is_end, group in groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON):
        own = [] if is_end else list(group)
        words = [each.text.upper() for each in own[:4]]
        if own := own[next((len(each) for each in _WRAPPERS if words[: len(each)] == each), 0) :]:
            yield own, next(end for end in ends if end > own[-1].end)


def _outer_words(text: str, tokens: list[Token]) -> list[str]:
    """Returns the words outside parentheses. They keep their quotes, so a quoted name is not a keyword."""
    words, depth = [], 0
    for token in tokens:
        if depth == 0:
            words.append(text[token.start : token.end + 1].upper())
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
    return words


def _starts_job(words: list[str]) -> bool:
    return "MATERIALIZED" in words[:4] or (words[0] == "CREATE" and "TABLE" in words[:4] and "AS" in words)


def pipeline_sql(pipeline: Pipeline) -> str:
    """Returns SQL in which the parameters are not yet filled in."""
    source, sink, mapping = pipeline.source, pipeline.sink, pipeline.mapping
    if not source.columns:
        raise InputError(Message("flink.source_without_columns"))
    if not sink.columns and (expression := next((each for each in mapping if each not in source.columns), None)):
        remedy = did_you_mean(expression, source.columns) or Message("flink.expression_needs_columns")
        raise InputError(Message("flink.no_source_column", column=quote(expression)) + remedy)
    targets = [*mapping.values(), *(() if sink.columns else (name for name in source.columns if name not in mapping))]
    if twice := next((name for name in targets if targets.count(name) > 1), None):
        raise InputError(Message("flink.repeated_sink_column", column=quote(twice)))
    columns = sink.columns or {mapping.get(name, name): kind for name, kind in source.columns.items()}
    if unknown := next((name for name in targets if name not in columns), None):
        raise InputError(Message("flink.no_sink_column", column=quote(unknown)) + did_you_mean(unknown, columns))
    origins = {target: origin for origin, target in mapping.items()}
    selected = ",\n".join(f"  {_value(name, origins, source.columns)} AS {_name(name)}" for name in columns)
    condition = f"\nWHERE (\n  {pipeline.filter}\n)" if pipeline.filter else ""
    insert = f"INSERT INTO `sink`\nSELECT\n{selected}\nFROM `source`{condition}"
    return ";\n\n".join([_table("source", source, source.columns), _table("sink", sink, columns), insert]) + ";\n"


def _value(column: str, origins: Mapping[str, str], available: Mapping[str, str]) -> str:
    if column not in origins and column not in available:
        remedy = did_you_mean(column, available) or Message("flink.add_to_mapping")
        raise InputError(Message("flink.unmapped_sink_column", column=quote(column)) + remedy)
    origin = origins.get(column, column)
    return _name(origin) if origin in available else f"({origin})"


def _table(name: str, table: FlinkTable, columns: Mapping[str, str]) -> str:
    lines = [f"  {_name(column)} {kind}" for column, kind in columns.items()]
    if table.key:
        lines.append(f"  PRIMARY KEY ({', '.join(map(_name, table.key))}) NOT ENFORCED")
    options = {"connector": table.connector} | table.options
    settings = ",\n".join(f"  {literal(key)} = {literal(value)}" for key, value in options.items())
    return f"CREATE TEMPORARY TABLE `{name}` (\n" + ",\n".join(lines) + f"\n) WITH (\n{settings}\n)"
