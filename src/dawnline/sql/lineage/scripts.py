"""Finds the tables that each statement of a script reads and writes. An unparsable statement is marked unknown."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp

from dawnline.errors import InputError
from dawnline.model.definitions.task import Param
from dawnline.sql.dialects import check_dialect
from dawnline.sql.lineage.effects import TableEffect, TableRef, Write, name_parts, table_name
from dawnline.sql.lineage.placeholders import fill
from dawnline.sql.lineage.statements import is_temporary, is_total, sources, targets
from dawnline.sql.tokens.splitter import split
from dawnline.sql.tokens.words import Word, read_words
from dawnline.sql.translation import parse

# These move no rows, and sqlglot parses few of their forms.
_WITHOUT_EFFECT = re.compile(
    r"(SET|RESET|USE|BEGIN|START|COMMIT|END|ROLLBACK|SAVEPOINT|RELEASE|ANALYZE|VACUUM|CHECKPOINT|OPTIMIZE|REINDEX|MSCK"
    r"|ADD|GRANT|REVOKE|COMMENT|PRAGMA|SHOW|DESCRIBE|DESC|INSTALL|ATTACH|DETACH|LOCK|UNLOCK|LOAD(?! DATA)"
    r"|(CREATE|DROP)( OR REPLACE)?( UNIQUE| TEMP| TEMPORARY)? (INDEX|SCHEMA|DATABASE|SEQUENCE|TYPE|EXTENSION|MACRO"
    r"|FUNCTION|PROCEDURE|TRIGGER)|ALTER TABLE(?!.* (RENAME TO|DROP|EXCHANGE) )"
    r"|CREATE( EXTERNAL)? TABLE(?!.* (SELECT|FROM) )) "
)
_CHOOSES_SCHEMA = re.compile(r"(USE|SET (LOCAL |SESSION )?(SEARCH_PATH|SCHEMA)( TO| =)?) ")
_REPLACES = re.compile(r"REPLACE(?=\s+INTO\b)", re.IGNORECASE)
# Alibaba's dialect of Hive adds this to a table's definition.
_LIFECYCLE = re.compile(r"\bLIFECYCLE\s+\d+", re.IGNORECASE)


def script_effects(
    text: str, dialect: str, params: Mapping[str, Param], connection: str, default_schema: str
) -> list[TableEffect]:
    """Temporary tables are left out: reading one counts as reading the tables that filled it."""
    script = _Script(text, params, connection, default_schema)
    try:
        return list(script.effects(check_dialect(dialect)))
    except InputError:
        return [TableEffect(offset=0, is_unknown=True)]


class _Script:
    def __init__(self, text: str, params: Mapping[str, Param], connection: str, default_schema: str) -> None:
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._filled = fill(text, params)
        self._connection = connection
        self._default_schema = self._schema = default_schema
        self._temporaries: dict[TableRef, list[TableRef]] = {}

    def effects(self, dialect: str) -> Iterator[TableEffect]:
        text, position, line = self._filled.text, 0, 0
        for statement in split(text, dialect):
            if not (words := read_words(statement, dialect)):
                continue
            start = text.find(statement, position)
            offset = self._line_starts[line + text.count("\n", position, start + words[0].start)]
            line += text.count("\n", position, start + len(statement))
            position = start + len(statement)
            effect = self._effect(statement, words, dialect)
            if effect.reads or effect.writes or effect.is_unknown:
                yield effect._replace(offset=offset, is_dated=self._filled.is_dated)

    def _effect(self, statement: str, words: list[Word], dialect: str) -> TableEffect:
        outline = "".join(f"{word.key or '?'} " for word in words)
        if (choice := _CHOOSES_SCHEMA.match(outline)) and (rest := words[choice[0].count(" ") :]):
            first = "".join(word.text for word in rest).partition(",")[0]
            self._schema = self._filled.restore(name_parts(first)[-1])
        if _WITHOUT_EFFECT.match(outline):
            return TableEffect()
        text = _LIFECYCLE.sub("", statement[words[0].start :])
        if _REPLACES.match(text):
            text = _REPLACES.sub("INSERT OR REPLACE", text, count=1)
        try:
            return self._of_tree(parse(text, dialect))
        except InputError:
            return TableEffect(is_unknown=True)

    def _of_tree(self, tree: exp.Expr) -> TableEffect:
        written = targets(tree)
        named = map(self._table, sources(tree, written))
        reads = list(dict.fromkeys(each for table in named for each in self._temporaries.get(table, [table])))
        writes = []
        for node, how in written:
            table = self._table(node)
            if is_temporary(node) or table in self._temporaries:
                self._temporaries[table] = [*self._temporaries.get(table, ()), *reads]
            elif how:
                # Assume that an append which reads its own table checks for rows that already exist.
                writes.append(Write(table, "merge" if how == "append" and table in reads else how))
        return TableEffect(reads, writes, is_total=is_total(tree))

    def _table(self, node: exp.Table) -> TableRef:
        parts = [self._filled.restore(part.lower()) for part in (node.db or self._schema, node.name) if part]
        return TableRef(self._connection, table_name(parts, self._default_schema))
