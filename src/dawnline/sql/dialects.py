"""The dialects that SQL may be written in."""

from sqlglot.dialects import DIALECT_MODULE_NAMES

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import quote

_DIALECTS = frozenset(DIALECT_MODULE_NAMES)
_OTHER_SPELLINGS = {"hiveql": "hive", "postgresql": "postgres", "sparksql": "spark", "sqlserver": "tsql"}


def check_dialect(name: str) -> str:
    """Returns sqlglot's name for the dialect, and refuses an unknown dialect."""
    folded = "".join(name.lower().split())
    dialect = _OTHER_SPELLINGS.get(folded, folded)
    if dialect not in _DIALECTS:
        remedy = did_you_mean(dialect, _DIALECTS) or Message("sql.dialect_examples")
        raise InputError(Message("sql.unknown_dialect", name=quote(name)) + remedy)
    return dialect
