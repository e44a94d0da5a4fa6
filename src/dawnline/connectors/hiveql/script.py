"""Reads the statements of a Hive script in order, keeping what each leaves for the next: variables and names."""

from functools import partial

from dawnline.connectors.base.steps import QUERY_WORDS, FunctionStep, SkippedStep, SqlStep, Step
from dawnline.connectors.hiveql.catalog import Namespace, schema_of
from dawnline.connectors.hiveql.inserts import read_inserts
from dawnline.connectors.hiveql.partitions import empty_partitions, read_spec, show_partitions
from dawnline.connectors.hiveql.queries import HiveTranspiler
from dawnline.connectors.hiveql.tables import read_alter_table, read_create_table
from dawnline.connectors.hiveql.variables import HiveVariables
from dawnline.sql.tokens.quoting import MAIN, identifier, literal
from dawnline.sql.tokens.words import WordReader

UPKEEP = (
    *("ADD JAR", "ADD JARS", "ADD FILE", "ADD FILES", "ADD ARCHIVE", "ADD ARCHIVES"),
    *("ANALYZE TABLE", "MSCK", "REFRESH", "RESET"),
)


class HiveScript:
    def __init__(self, dialect: str, catalog: str) -> None:
        self._dialect = dialect
        self._names = Namespace(catalog)
        self._translator = HiveTranspiler(dialect, self._names)
        self._variables = HiveVariables(dialect)

    def step(self, written: str) -> Step:
        """What the script's next statement comes to."""
        text, words = self._variables.fill(written)
        statement = WordReader(text, words)
        outline = {word.key for word in words if word.depth == 0}
        if statement.peek() in ("INSERT", "WITH", "FROM") and "INSERT" in outline:
            return read_inserts(statement, self._translator)
        if statement.peek() in ("DESC", "DESCRIBE", "SHOW") or statement.peek() not in QUERY_WORDS:
            return self._command(statement, text)
        return SqlStep(self._translator.query(text))

    def _command(self, statement: WordReader, text: str) -> Step:
        if statement.accept(*UPKEEP):
            return SkippedStep("the warehouse has no need of it")
        if statement.peek() in ("UPDATE", "DELETE", "MERGE"):
            return SqlStep(self._translator.generate(self._translator.parse(text)))
        if statement.accept("ALTER TABLE"):
            return read_alter_table(statement, self._translator)
        read = {
            "CREATE": self._create,
            "DESC": self._describe,
            "DESCRIBE": self._describe,
            "DROP": self._drop,
            "SET": self._set,
            "SHOW": self._show,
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
        return (
            SqlStep(f"SET TimeZone = {literal(zone)}")
            if zone
            else SkippedStep("it changes no setting of this database")
        )

    def _use(self, statement: WordReader) -> Step:
        self._names.schema = schema_of(statement.identifier())
        return SqlStep(f"USE {self._schema_sql(self._names.schema)}")

    def _create(self, statement: WordReader) -> Step:
        if statement.accept("DATABASE", "SCHEMA"):
            return self._create_database(statement)
        replaces = statement.accept("OR REPLACE")
        temporary = statement.accept("TEMPORARY", "TEMP")
        external = statement.accept("EXTERNAL")
        statement.accept("TRANSACTIONAL")
        if statement.accept("TABLE"):
            return read_create_table(
                statement, self._translator, replaces=replaces, temporary=temporary, external=external
            )
        statement.expect("VIEW")
        return self._create_view(statement, replaces=replaces, temporary=temporary)

    def _create_view(self, statement: WordReader, *, replaces: bool, temporary: bool) -> Step:
        if_not_exists = "IF NOT EXISTS " * statement.accept("IF NOT EXISTS")
        name = statement.name()
        columns = ""
        if statement.peek() == "(":
            columns = f"({', '.join(identifier(item.identifier()) for item in statement.group().items())})"
        statement.until({"AS"})
        statement.expect("AS")
        query = self._translator.query(statement.until(()).rest)
        view = self._names.create(name, temporary=temporary)
        kind = f"{'OR REPLACE ' * replaces}{'TEMP ' * temporary}VIEW"
        return SqlStep(f"CREATE {kind} {if_not_exists}{view.sql}{columns} AS {query}")

    def _create_database(self, statement: WordReader) -> Step:
        if_not_exists = "IF NOT EXISTS " * statement.accept("IF NOT EXISTS")
        schema = schema_of(statement.identifier())
        while statement.accept("COMMENT", "LOCATION", "MANAGEDLOCATION"):
            statement.string()
        if statement.accept("WITH DBPROPERTIES"):
            statement.group()
        if schema == MAIN and if_not_exists:
            return SkippedStep("the database exists")
        return SqlStep(f"CREATE SCHEMA {if_not_exists}{self._schema_sql(schema)}")

    def _drop(self, statement: WordReader) -> Step:
        kind = statement.peek()
        statement.expect("TABLE", "VIEW", "DATABASE", "SCHEMA")
        # Hive, unlike Spark, does not mind if there is no such table.
        forgiving = statement.accept("IF EXISTS") or (self._dialect == "hive" and kind in ("TABLE", "VIEW"))
        if kind in ("TABLE", "VIEW"):
            table = self._names.drop(statement.name())
            statement.accept("PURGE")
            return SqlStep(f"DROP {kind} {'IF EXISTS ' * forgiving}{table.sql}")
        schema = self._schema_sql(schema_of(statement.identifier()))
        statement.accept("RESTRICT")
        return SqlStep(f"DROP SCHEMA {'IF EXISTS ' * forgiving}{schema}{' CASCADE' * statement.accept('CASCADE')}")

    def _truncate(self, statement: WordReader) -> Step:
        statement.accept("TABLE")
        table = self._names.resolve(statement.name())
        spec = read_spec(statement) if statement.accept("PARTITION") else ()
        return FunctionStep(partial(empty_partitions, table, [spec]), (table,))

    def _describe(self, statement: WordReader) -> Step:
        statement.accept("TABLE")
        statement.accept("EXTENDED", "FORMATTED")
        return SqlStep(f"DESCRIBE {self._names.resolve(statement.name()).sql}")

    def _show(self, statement: WordReader) -> Step:
        if statement.accept("PARTITIONS"):
            table = self._names.resolve(statement.name())
            spec = read_spec(statement) if statement.accept("PARTITION") else ()
            return FunctionStep(partial(show_partitions, table, spec))
        if statement.accept("DATABASES", "SCHEMAS"):
            return SqlStep(
                "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database() ORDER BY 1"
            )
        statement.expect("TABLES")
        schema = schema_of(statement.identifier()) if statement.accept("IN", "FROM") else self._names.schema
        return SqlStep(f"SHOW TABLES FROM {self._schema_sql(schema)}")

    def _schema_sql(self, schema: str) -> str:
        return f"{identifier(self._names.catalog)}.{identifier(schema)}"
