"""Reads the statements of a Hive script in order, for a database that is neither Hive nor DuckDB."""

from functools import partial

from dawnline.connectors.base.steps import QUERY_WORDS, FunctionStep, SkippedStep, SqlStep, Step
from dawnline.connectors.hiveql.catalog import schema_of
from dawnline.connectors.hiveql.inserts import parse_inserts
from dawnline.connectors.hiveql.partitions import read_spec
from dawnline.connectors.hiveql.portable.inserts import load
from dawnline.connectors.hiveql.portable.literals import name_sql, table_sql, text_sql
from dawnline.connectors.hiveql.portable.queries import PortableTranspiler
from dawnline.connectors.hiveql.portable.tables import create_table, empty_partitions
from dawnline.connectors.hiveql.script import UPKEEP
from dawnline.connectors.hiveql.tables import STORAGE_CHANGES, read_definition, read_specs
from dawnline.connectors.hiveql.variables import HiveVariables
from dawnline.errors import InputError
from dawnline.model.jobs import DatabaseKind
from dawnline.sql.tokens.quoting import MAIN
from dawnline.sql.tokens.words import WordReader


class PortableScript:
    def __init__(self, dialect: str, kind: DatabaseKind) -> None:
        self._dialect = dialect
        self._kind = kind
        self._porter = PortableTranspiler(dialect, kind)
        self._names = self._porter.names
        self._variables = HiveVariables(dialect)

    def step(self, written: str) -> Step:
        """What the script's next statement comes to."""
        text, words = self._variables.fill(written)
        statement = WordReader(text, words)
        if statement.peek() in ("INSERT", "WITH", "FROM") and any(w.key == "INSERT" and not w.depth for w in words):
            inserts = parse_inserts(statement, self._porter)
            return FunctionStep(partial(load, inserts), tuple(insert.table for insert in inserts))
        if statement.accept(*UPKEEP):
            return SkippedStep("this database has no need of it")
        if statement.peek() in {*QUERY_WORDS, "UPDATE", "DELETE", "MERGE"} - {"DESC", "DESCRIBE", "SHOW"}:
            return self._sql(self._porter.generate(self._porter.parse(text)))
        read = {
            "ALTER": self._alter,
            "CREATE": self._create,
            "DROP": self._drop,
            "SET": self._set,
            "TRUNCATE": self._truncate,
            "USE": self._use,
        }.get(statement.peek() or "")
        if read is None:
            raise statement.unexpected()
        statement.take()
        step = read(statement)
        statement.finish()
        return step

    def _set(self, statement: WordReader) -> Step:
        zone = self._variables.assign(statement)
        if zone is None:
            return SkippedStep("it changes no setting of this database")
        if self._kind == "sqlite":
            raise InputError("SQLite has no time zone to set; remove it")
        return self._sql(f"SET {'time_zone' if self._kind == 'mysql' else 'TimeZone'} = {text_sql(zone, self._kind)}")

    def _use(self, statement: WordReader) -> Step:
        self._names.schema = schema_of(statement.identifier())
        return SkippedStep("the later statements name that database")

    def _create(self, statement: WordReader) -> Step:
        if statement.accept("DATABASE", "SCHEMA"):
            return self._create_database(statement)
        if (replaces := statement.accept("OR REPLACE VIEW")) or statement.accept("VIEW"):
            return self._create_view(statement, replaces=replaces)
        temporary = statement.accept("TEMPORARY", "TEMP")
        external = statement.accept("EXTERNAL")
        statement.accept("TRANSACTIONAL")
        statement.expect("TABLE")
        if_not_exists = statement.accept("IF NOT EXISTS")
        name = statement.name()
        definition = read_definition(statement, self._porter, external=external)
        if (definition.partitions and not definition.elements) or (definition.like and self._kind == "sqlite"):
            raise InputError("this database cannot make such a table from another; list its columns, and then INSERT")
        table = self._names.create(name, temporary=temporary)
        return FunctionStep(partial(create_table, table, definition, if_not_exists), (table,))

    def _create_view(self, statement: WordReader, *, replaces: bool) -> Step:
        name = statement.name()
        statement.expect("AS")
        query = self._porter.query(statement.until(()).rest)
        view = table_sql(self._names.create(name, temporary=False), self._kind)
        return self._sql(f"CREATE {'OR REPLACE ' * replaces}VIEW {view} AS {query}")

    def _create_database(self, statement: WordReader) -> Step:
        if_not_exists = "IF NOT EXISTS " * statement.accept("IF NOT EXISTS")
        schema = schema_of(statement.identifier())
        while statement.accept("COMMENT", "LOCATION", "MANAGEDLOCATION"):
            statement.string()
        if schema == MAIN and if_not_exists:
            return SkippedStep("the database exists")
        if self._kind == "sqlite":
            raise InputError("a SQLite file is one database; name its tables without one")
        return self._sql(f"CREATE SCHEMA {if_not_exists}{name_sql(schema, self._kind)}")

    def _drop(self, statement: WordReader) -> Step:
        what = statement.peek()
        statement.expect("TABLE", "VIEW")
        # Hive, unlike Spark, does not mind if there is no such table.
        forgiving = statement.accept("IF EXISTS") or self._dialect == "hive"
        table = table_sql(self._names.drop(statement.name()), self._kind)
        statement.accept("PURGE")
        return self._sql(f"DROP {what} {'IF EXISTS ' * forgiving}{table}")

    def _truncate(self, statement: WordReader) -> Step:
        statement.accept("TABLE")
        table = self._names.resolve(statement.name())
        spec = read_spec(statement) if statement.accept("PARTITION") else ()
        return FunctionStep(partial(empty_partitions, table, [spec]), (table,))

    def _alter(self, statement: WordReader) -> Step:
        statement.expect("TABLE")
        table = self._names.resolve(statement.name())
        if statement.accept("DROP IF EXISTS", "DROP"):
            specs = read_specs(statement, ranges=True)
            statement.accept("PURGE")
            return FunctionStep(partial(empty_partitions, table, specs), (table,))
        if statement.accept("ADD IF NOT EXISTS", "ADD"):
            read_specs(statement, ranges=False)
            return SkippedStep("a partition exists as soon as it has rows")
        statement.expect(*STORAGE_CHANGES)
        statement.until(())
        return SkippedStep("this database stores tables in its own way")

    def _sql(self, text: str) -> SqlStep:
        return SqlStep(text, self._kind)
