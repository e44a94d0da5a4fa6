"""The dialects that SQL may be written in, and the rules in which they differ."""

from typing import Literal, NamedTuple

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import quote

OWN_DIALECT = "duckdb"
"""The default dialect."""
_OTHER_SPELLINGS = {"hiveql": "hive", "postgresql": "postgres", "sparksql": "spark", "sqlserver": "tsql"}


class DialectRules(NamedTuple):
    """The facts about a dialect that sqlglot lacks or has wrong."""

    compound_statements: Literal["stored_programs", "atomic_bodies", "triggers"] | None = "stored_programs"
    """The kind of statement that has semicolons inside it."""
    executable_comments: tuple[str, ...] = ()
    """A comment that starts with one of these is run as code."""
    may_nest_comments: bool = True
    skips_unicode_spaces: bool = True
    has_transaction_options: bool = True
    """BEGIN and ROLLBACK may have more words, such as an isolation level or a savepoint."""
    has_integer_division: bool = False
    """`//` drops the fraction if both sides turn out to be integers at run time."""
    stored_table_prefix: str = ""
    """A prefix that selects the stored table in a WITH clause, where a later name of the clause would hide it."""


_RULES = {
    "duckdb": DialectRules(None, has_transaction_options=False, has_integer_division=True),
    "hive": DialectRules(may_nest_comments=False),
    "mysql": DialectRules(executable_comments=("/*!", "/*M!"), skips_unicode_spaces=False),
    "postgres": DialectRules("atomic_bodies", skips_unicode_spaces=False),
    "sqlite": DialectRules("triggers", skips_unicode_spaces=False, stored_table_prefix="main."),
}


def rules_of(dialect: str | None) -> DialectRules:
    return _RULES.get(dialect or OWN_DIALECT) or DialectRules()


def check_dialect(name: str) -> str:
    """Returns sqlglot's name for the dialect, and refuses an unknown dialect."""
    from sqlglot.dialects import DIALECT_MODULE_NAMES  # sqlglot is slow to import.

    folded = "".join(name.lower().split())
    dialect = _OTHER_SPELLINGS.get(folded, folded)
    if dialect not in DIALECT_MODULE_NAMES:
        remedy = did_you_mean(dialect, DIALECT_MODULE_NAMES) or Message("sql.dialect_examples")
        raise InputError(Message("sql.unknown_dialect", name=quote(name)) + remedy)
    return dialect
