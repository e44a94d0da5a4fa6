"""The variables that a Hive script sets with SET, and their substitution into later statements."""

import re

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.sql.tokens.words import Word, WordReader, read_words

_VARIABLE = re.compile(r"\$\{(?:(?P<namespace>hivevar|hiveconf):)?(?P<name>[\w.-]+)\}")
_ASSIGNMENT = re.compile(r"(?:(?P<namespace>hivevar|hiveconf):)?(?P<name>[^=]+)=(?P<value>.*)", re.DOTALL)
_ZONE_SETTINGS = ("hive.local.time.zone", "spark.sql.session.timezone", "odps.sql.timezone")


class HiveVariables:
    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self._values: dict[str, dict[str, str]] = {"hivevar": {}, "hiveconf": {}}

    def fill(self, written: str) -> tuple[str, list[Word]]:
        """Substitutes the variables. An unset variable is refused: Hive would load a partition with its name."""
        text = _VARIABLE.sub(self._value, written)
        words = read_words(text, self._dialect)
        for reference in _VARIABLE.finditer("".join(text[word.start : word.end] for word in words)):
            if reference["namespace"]:
                raise InputError(Message("hiveql.unset_variable", reference=reference[0], name=reference["name"]))
        return text, words

    def assign(self, statement: WordReader) -> str | None:
        """Reads the words after SET. Returns the new time zone if the statement sets the time zone."""
        if statement.accept("TIME ZONE"):
            return statement.string()
        assignment = _ASSIGNMENT.fullmatch(statement.until(()).rest)
        if assignment is None:
            return None
        name, value = assignment["name"].strip(), assignment["value"].strip()
        if len(value) > MAX_OUTPUT_BYTES:
            raise InputError(Message("hiveql.variable_too_long", name=name, limit=MAX_OUTPUT_BYTES // 1024))
        self._values[assignment["namespace"] or "hiveconf"][name] = value
        if (name.lower(), value.lower()) == ("spark.sql.sources.partitionoverwritemode", "static"):
            raise InputError(Message("hiveql.static_overwrite_mode"))
        return value if name.lower() in _ZONE_SETTINGS else None

    def _value(self, reference: re.Match[str]) -> str:
        for namespace in (reference["namespace"] or "hivevar", *self._values):
            if reference["name"] in self._values[namespace]:
                return self._values[namespace][reference["name"]]
        return reference[0]
