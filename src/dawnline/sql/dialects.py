"""The dialects that SQL may be written in."""

from sqlglot.dialects import DIALECT_MODULE_NAMES

from dawnline.errors import InputError, did_you_mean
from dawnline.model.fields import quote

_DIALECTS = frozenset(DIALECT_MODULE_NAMES)
_OTHER_SPELLINGS = {"hiveql": "hive", "postgresql": "postgres", "sparksql": "spark", "sqlserver": "tsql"}


def check_dialect(name: str) -> str:
    """The name by which sqlglot knows the dialect."""
    folded = "".join(name.lower().split())
    dialect = _OTHER_SPELLINGS.get(folded, folded)
    if dialect not in _DIALECTS:
        remedy = did_you_mean(dialect, _DIALECTS) or "; use one such as duckdb, hive, spark, postgres or mysql"
        raise InputError(f"{quote(name)} is not a SQL dialect{remedy}")
    return dialect
