"""Turns the names and the SQL in a task's settings into the tables and files of lineage."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dawnline.connectors.registry import connector_of
from dawnline.model.connections import address_of
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Param, ScriptFile
from dawnline.model.fields import Keys
from dawnline.sql.lineage.effects import FILES, TableEffect, TableRef, name_parts, table_name
from dawnline.sql.lineage.placeholders import fill


@dataclass(frozen=True, slots=True)
class LineageScope:
    """What is known about a task before it runs. All texts may hold parameters and date macros."""

    space: Space
    params: Mapping[str, Param]
    scripts: Mapping[str, bytes] = field(default_factory=dict)
    """The content of the workflow's files, by path."""

    def table(self, connection: str, written: str) -> TableRef:
        filled = fill(written, self.params)
        parts = [filled.restore(part.lower()) for part in name_parts(filled.text)]
        return TableRef(connection, table_name(parts, self._default_schema(connection)))

    def file(self, path: str) -> TableRef:
        filled = fill(path, self.params)
        return TableRef(FILES, filled.restore(filled.text).removeprefix("./"))

    def sql(
        self, keys: Keys, script: str | ScriptFile, connection: str, dialect: str | None = None
    ) -> list[TableEffect]:
        """Returns the effect of each statement of the script, which is at `keys` in the task."""
        from dawnline.sql.lineage.scripts import script_effects  # sqlglot is slow to import.

        text, schema = self._text(script), self._default_schema(connection)
        effects = script_effects(
            text, dialect or connector_of(self.space, connection).dialect, self.params, connection, schema
        )
        return [effect._replace(keys=keys) for effect in effects]

    def is_dated(self, script: str | ScriptFile) -> bool:
        """Whether the text differs from one business date to the next."""
        return fill(self._text(script), self.params).is_dated

    def _text(self, script: str | ScriptFile) -> str:
        return script if isinstance(script, str) else self.scripts.get(script.file, b"").decode()

    def _default_schema(self, connection: str) -> str:
        """A database without a default schema uses the database that its URL names."""
        url = next((each.url for each in self.space.variants(connection) if each.url), "")
        return connector_of(self.space, connection).default_schema or address_of(url).database or "default"
