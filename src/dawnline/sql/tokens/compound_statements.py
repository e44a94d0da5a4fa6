"""Finds the semicolon that ends a statement, where the statement has others inside it.

BEGIN, END, IF and the like are also names of columns and functions. They open or close a block only where a statement
may start, so this follows the grammar instead of counting words.
"""

from collections.abc import Collection

from dawnline.sql.tokens.tokenizer import OWN_DIALECT, is_hive
from dawnline.sql.tokens.words import Word

_ROUTINES = ("PROCEDURE", "FUNCTION", "TRIGGER", "EVENT")
_OPENING_WORDS = 16
"""Enough to get past `CREATE OR REPLACE DEFINER = user@host`."""
_BODY_AFTER = {"IF": "THEN", "CASE": "THEN", "WHILE": "DO", "FOR": "DO"}
_FUNCTION_BODIES = frozenset({"BEGIN", "LOOP", "REPEAT", "RETURN", "AS", *_BODY_AFTER})
_CHARACTERISTICS = frozenset(
    {"", "COMMENT", "LANGUAGE", "SQL", "NOT", "DETERMINISTIC", "CONTAINS", "NO", "READS", "MODIFIES", "DATA"}
    | {"SECURITY", "DEFINER", "INVOKER", "AS", "IS"}
)
_BEFORE_OPERAND = frozenset({"CASE", "WHEN", "THEN", "ELSE", "AND", "OR", "XOR", "NOT", "BETWEEN", "LIKE"})


def end_of_statement(words: list[Word], first: int, dialect: str | None) -> int:
    """The index of the semicolon that ends the statement which starts at `first`, or else the number of words."""
    scanner = _Scanner(words, first)
    if dialect == "postgres":
        scanner.skip_postgres()
    elif dialect == "sqlite":
        scanner.skip_sqlite()
    elif (dialect or OWN_DIALECT) != OWN_DIALECT:
        scanner.skip_compound(has_bare_blocks=is_hive(dialect))
    scanner.find(())
    return min(scanner.index, len(words))


class _Scanner:
    def __init__(self, words: list[Word], index: int) -> None:
        self._words = words
        self.index = index
        self._depth = words[index - 1].depth if index else 0
        """An earlier statement may have left a parenthesis open."""

    def skip_postgres(self) -> None:
        kind = self._created(("RULE", "FUNCTION", "PROCEDURE"))
        if kind == "RULE":  # DO ALSO (first; second)
            while not self._is_done and not (self._key() == ";" and self._words[self.index].depth <= self._depth):
                self.index += 1
        while kind and self.find(("BEGIN",)):
            if self._accept("ATOMIC"):
                self._skip_to_end()
                return

    def skip_sqlite(self) -> None:
        self._accept("EXPLAIN QUERY PLAN", "EXPLAIN")
        if self._created(("TRIGGER",)) and self.find(("BEGIN",)):
            self._skip_to_end()

    def skip_compound(self, *, has_bare_blocks: bool) -> None:
        """Stored programs as MySQL, MariaDB and Spark have them. `has_bare_blocks`: BEGIN is no transaction."""
        if self._accept("EXECUTE STATEMENT SET BEGIN"):  # Flink's
            self._skip_to_end()
            return
        is_block = self._skip_routine_header() or self._key(1) == "NOT"
        is_block |= has_bare_blocks and self._key(1) not in (";", None, "TRANSACTION", "WORK", "STATEMENT")
        if self._key() == "BEGIN" and not is_block:
            return
        blocks = 0 if self._key() == ";" else self._enter_statement()
        while blocks > 0 and not self._is_done:
            blocks += self._enter_statement()

    def find(self, keys: Collection[str]) -> str | None:
        """Move past the first of these keywords that is outside parentheses. Stop at a semicolon if none comes."""
        cases = 0
        while (key := self._key()) not in (";", None):
            word, before = self._words[self.index], self._words[self.index - 1]
            self.index += 1
            if not keys or word.depth > self._depth or before.key in (".", "@"):
                continue
            if not cases and key in keys:
                return key
            if key == "CASE":
                cases += 1
            elif key == "END" and cases and (before.is_name or before.key == ")") and before.key not in _BEFORE_OPERAND:
                cases -= 1
        return None

    def _enter_statement(self) -> int:
        """Move from the start of a statement to the start of the next. Returns the blocks opened, or -1 for an end."""
        if self._key(1) == ":":  # A label.
            self.index += 2
        key = self._key()
        if key in ("BEGIN", "LOOP", "REPEAT"):
            self.index += 1
            self._accept("NOT ATOMIC", "ATOMIC")
            return 1
        if key in ("END", "UNTIL"):
            self.find(())
            return -1
        if key in ("CREATE", "ALTER") and self._skip_routine_header():
            return 0
        self.index += 1
        if key in _BODY_AFTER:
            return 1 if self.find((_BODY_AFTER[key],)) else 0
        if key in ("ELSEIF", "WHEN"):
            self.find(("THEN",))
        elif key == "DECLARE" and self._key(1) == "HANDLER" and self._key(2) == "FOR":
            self.index += 3
            self._skip_conditions()
        elif key not in ("ELSE", ";"):
            self.find(())
        return 0

    def _skip_conditions(self) -> None:
        """Those of a handler, which its statement follows."""
        while True:
            self._accept("NOT", "SQLSTATE VALUE", "SQLSTATE")
            self.index += 1
            if not self._accept(","):
                return

    def _skip_routine_header(self) -> bool:
        """Move to the body, if this statement defines a routine."""
        kind = self._created(_ROUTINES)
        if kind == "EVENT":
            self.find(("DO",))
        elif kind == "TRIGGER":
            if self.find(("EACH", "AS")) == "EACH":
                self.index += 1
            if self._accept("FOLLOWS", "PRECEDES"):
                self.index += 1
        elif kind:
            self.find((")", "AS"))
            if kind == "FUNCTION" and self.find(_FUNCTION_BODIES):  # Its type may be any number of words.
                self.index -= 1
            while self._key() in _CHARACTERISTICS and self._key(1) != ":":
                self.index += 1
        return kind is not None

    def _created(self, kinds: Collection[str]) -> str | None:
        """If the statement creates or alters one of these, move past that word."""
        if self._key() in ("CREATE", "ALTER"):
            for ahead in range(1, _OPENING_WORDS):
                key, is_account = self._key(ahead), self._key(ahead - 1) in ("=", "@", ".")
                if key in kinds and not is_account:
                    self.index += ahead + 1
                    return key
                if key in (";", None) or (key in ("TABLE", "VIEW", "INDEX", "AS") and not is_account):
                    break
        return None

    def _skip_to_end(self) -> None:
        """Move past a body without nested blocks, to its END."""
        while not self._is_done and self._key() != "END":
            self.find(())
            self.index += 1

    @property
    def _is_done(self) -> bool:
        return self.index >= len(self._words)

    def _key(self, ahead: int = 0) -> str | None:
        index = self.index + ahead
        return self._words[index].key if index < len(self._words) else None

    def _accept(self, *phrases: str) -> bool:
        for keys in map(str.split, phrases):
            if all(self._key(ahead) == key for ahead, key in enumerate(keys)):
                self.index += len(keys)
                return True
        return False
