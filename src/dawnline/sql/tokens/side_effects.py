"""What a statement may change. This decides whether a script that stopped halfway may be retried."""

from enum import Enum, auto

from dawnline.sql.tokens.words import Word


class SideEffect(Enum):
    NONE = auto()
    """The statement changes only its own session."""
    QUERY = auto()
    """It changes nothing, unless it calls a function that writes."""
    REPEATABLE = auto()
    """Running it again does no harm, as with CREATE TABLE IF NOT EXISTS."""
    ROWS = auto()
    SCHEMA = auto()
    FILES = auto()
    """It appends to files, which no rollback undoes."""
    UNKNOWN = auto()
    """A procedure, a block or a whole script. It may commit some of its work and then fail."""

    @property
    def changes_data(self) -> bool:
        return self not in (SideEffect.NONE, SideEffect.QUERY, SideEffect.REPEATABLE)


_FIRST_WORDS = {
    SideEffect.NONE: "SET RESET USE SHOW DESC DESCRIBE ADD LIST INSTALL LOAD ATTACH DETACH PRAGMA PREPARE DEALLOCATE "
    "SAVEPOINT RELEASE ROLLBACK CACHE UNCACHE",
    SideEffect.QUERY: "( SELECT FROM VALUES TABLE WITH PIVOT UNPIVOT SUMMARIZE EXPLAIN COPY",
    SideEffect.REPEATABLE: "VACUUM ANALYZE OPTIMIZE CHECKPOINT REINDEX MSCK REFRESH LOCK UNLOCK GRANT COMMENT",
    SideEffect.ROWS: "INSERT UPDATE DELETE MERGE REPLACE",
    SideEffect.SCHEMA: "CREATE DROP ALTER TRUNCATE RENAME",
}
_BY_FIRST_WORD = {word: effect for effect, words in _FIRST_WORDS.items() for word in words.split()}
_OPENING_WORDS = 8


def effect_of(words: list[Word]) -> SideEffect:
    keys = [word.key for word in words[:_OPENING_WORDS]] or [""]
    opening = " ".join(keys)
    effect = _BY_FIRST_WORD.get(keys[0], SideEffect.UNKNOWN)
    if opening.startswith("LOAD DATA"):
        return SideEffect.ROWS
    if keys[0] == "SET" and ("AUTOCOMMIT" in keys or opening.startswith("SET STATEMENT")):
        return SideEffect.UNKNOWN
    if keys[0] == "COPY" and any(word.key == "FROM" and not word.depth for word in words):
        return SideEffect.ROWS
    if keys[0] == "COPY" and any(word.key == "APPEND" for word in words):
        return SideEffect.FILES
    if effect is SideEffect.QUERY and _writes_rows(words):
        return SideEffect.ROWS
    if effect is SideEffect.SCHEMA:
        opening = opening.replace("CREATE OR REPLACE ", "CREATE ")
        if opening.startswith(("CREATE TEMP ", "CREATE TEMPORARY ", "DROP TEMPORARY ")):
            return SideEffect.NONE
        if opening.startswith("CREATE VIEW ") or (keys[0] == "CREATE" and " IF NOT EXISTS " in opening):
            return SideEffect.REPEATABLE
    return effect


def _writes_rows(words: list[Word]) -> bool:
    """As in `WITH moved AS (DELETE ...)` and `SELECT ... INTO t`, but not `FOR UPDATE` or `INTO @variable`."""
    keys = [word.key for word in words]
    return any(
        key in ("INSERT", "UPDATE", "DELETE", "MERGE", "INTO")
        and before not in ("FOR", "KEY")
        and after not in ("(", "@")
        for before, key, after in zip(keys, keys[1:], keys[2:], strict=False)
    )
