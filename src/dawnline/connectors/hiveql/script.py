"""Parses the statements of a Hive script in order. Variables and names carry over from one statement to the next."""

import re
from functools import partial

from dawnline.connectors.base.steps import QUERY_WORDS, FunctionStep, SkippedStep, Step
from dawnline.connectors.hiveql.clauses import read_definition, read_elements, read_inserts, read_spec, read_specs
from dawnline.connectors.hiveql.tables import Namespace, PartitionSpec, TableDefinition, schema_of
from dawnline.connectors.hiveql.target import NO_SETTING, HiveFeature, HiveTarget, unsupported
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.sql.tokens.quoting import MAIN, TEMPORARY, TableName
from dawnline.sql.tokens.tokenizer import WordReader, read_words

_MAINTENANCE = (
    *("ADD JAR", "ADD JARS", "ADD FILE", "ADD FILES", "ADD ARCHIVE", "ADD ARCHIVES"),
    *("ANALYZE TABLE", "MSCK", "REFRESH", "RESET"),
)
_STORAGE_CHANGES = (
    *("SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "SET SERDEPROPERTIES"),
    *("SET FILEFORMAT", "SET LIFECYCLE"),
)
_VARIABLE = re.compile(r"\$\{(?:(?P<namespace>hivevar|hiveconf):)?(?P<name>[\w.-]+)\}")
_ASSIGNMENT = re.compile(r"(?:(?P<namespace>hivevar|hiveconf):)?(?P<name>[^=]+)=(?P<value>.*)", re.DOTALL)
_ZONE_SETTINGS = ("hive.local.time.zone", "spark.sql.session.timezone", "odps.sql.timezone")


class HiveScript:
    def __init__(self, dialect: str, target: HiveTarget, catalog: str = "") -> None:
        self._dialect = dialect
        self._target = target
        self._names = Namespace(catalog)
        self._transpiler = target.transpiler(dialect, self._names)
        self._variables: dict[str, dict[str, str]] = {"hivevar": {}, "hiveconf": {}}

    def step(self, written: str) -> Step:
        """Returns the step that runs the script's next statement. Raises `InputError` if the statement is refused."""
        text = _VARIABLE.sub(self._variable, written)
        words = read_words(text, self._dialect)
        for reference in _VARIABLE.finditer("".join(text[word.start : word.end] for word in words)):
            if reference["namespace"]:  # Hive would use the text of the unset variable as a partition name.
                raise InputError(Message("hiveql.unset_variable", reference=reference[0], name=reference["name"]))
        statement = WordReader(text, words)
        first = statement.peek() or ""
        if first in ("INSERT", "WITH", "FROM") and any(word.key == "INSERT" and not word.depth for word in words):
            inserts = read_inserts(statement, self._transpiler)
            return FunctionStep(partial(self._target.load, inserts), tuple(insert.table for insert in inserts))
        if statement.accept(*_MAINTENANCE):
            return SkippedStep("this database does not need it")
        read = {
            "ALTER": self._alter,
            "CREATE": self._create,
            "DESC": self._describe,
            "DESCRIBE": self._describe,
            "DROP": self._drop,
            "SET": self._set,
            "SHOW": self._show,
            "TRUNCATE": self._truncate,
            "USE": self._use,
        }.get(first)
        if read:
            statement.take()
            step = read(statement)
            statement.finish()
            return step
        if first in QUERY_WORDS or first in ("UPDATE", "DELETE", "MERGE"):
            return self._target.sql(self._transpiler.query(text, may_write=True))
        raise statement.unexpected()

    def _require(self, feature: HiveFeature) -> None:
        if feature not in self._target.features:
            raise unsupported()

    def _variable(self, reference: re.Match[str]) -> str:
        for namespace in (reference["namespace"] or "hivevar", *self._variables):
            if reference["name"] in self._variables[namespace]:
                return self._variables[namespace][reference["name"]]
        return reference[0]

    def _set(self, statement: WordReader) -> Step:
        if statement.accept("TIME ZONE"):
            return self._target.set_time_zone(statement.string())
        assignment = _ASSIGNMENT.fullmatch(statement.until(()).rest)
        if assignment is None:
            return NO_SETTING
        name, value = assignment["name"].strip(), assignment["value"].strip()
        if len(value) > MAX_OUTPUT_BYTES:
            raise InputError(Message("hiveql.variable_too_long", name=name, limit=MAX_OUTPUT_BYTES // 1024))
        self._variables[assignment["namespace"] or "hiveconf"][name] = value
        if (name.lower(), value.lower()) == ("spark.sql.sources.partitionoverwritemode", "static"):
            raise InputError(Message("hiveql.static_overwrite_mode"))
        return self._target.set_time_zone(value) if name.lower() in _ZONE_SETTINGS else NO_SETTING

    def _use(self, statement: WordReader) -> Step:
        self._names.schema = schema_of(statement.identifier())
        return self._target.use(self._names.catalog, self._names.schema)

    def _create(self, statement: WordReader) -> Step:
        if statement.accept("DATABASE", "SCHEMA"):
            return self._create_database(statement)
        replaces = statement.accept("OR REPLACE")
        temporary = statement.accept("TEMPORARY", "TEMP")
        external = statement.accept("EXTERNAL")
        transactional = statement.accept("TRANSACTIONAL")
        if not statement.accept("TABLE"):
            statement.expect("VIEW")
            if temporary or external or transactional:
                self._require(HiveFeature.VIEW_OPTIONS)
            return self._create_view(statement, replaces=replaces, temporary=temporary)
        if replaces:
            self._require(HiveFeature.REPLACE_TABLE)
        definition = TableDefinition(replaces, statement.accept("IF NOT EXISTS"), external)
        name = statement.name()
        read_definition(statement, self._transpiler, definition)
        self._target.check_table(definition)
        table = self._names.create(name, temporary=temporary)
        return FunctionStep(partial(self._target.create_table, table, definition), (table,))

    def _create_view(self, statement: WordReader, *, replaces: bool, temporary: bool) -> Step:
        if_not_exists = "IF NOT EXISTS " * statement.accept("IF NOT EXISTS")
        name = statement.name()
        if if_not_exists or statement.peek() != "AS":
            self._require(HiveFeature.VIEW_OPTIONS)
        columns = ""
        if statement.peek() == "(":
            columns = f"({', '.join(self._target.name_sql(item.identifier()) for item in statement.group().items())})"
        statement.until({"AS"})
        statement.expect("AS")
        query = self._transpiler.query(statement.until(()).rest)
        view = self._target.table_sql(self._names.create(name, temporary=temporary))
        kind = f"{'OR REPLACE ' * replaces}{'TEMP ' * temporary}VIEW"
        return self._target.sql(f"CREATE {kind} {if_not_exists}{view}{columns} AS {query}")

    def _create_database(self, statement: WordReader) -> Step:
        if_not_exists = statement.accept("IF NOT EXISTS")
        schema = schema_of(statement.identifier())
        while statement.accept("COMMENT", "LOCATION", "MANAGEDLOCATION"):
            statement.string()
        if statement.accept("WITH DBPROPERTIES"):
            statement.group()
        if schema == MAIN and if_not_exists:
            return SkippedStep("the database exists")
        return self._target.create_database(self._names.catalog, schema, if_not_exists=if_not_exists)

    def _drop(self, statement: WordReader) -> Step:
        kind = statement.peek()
        if statement.accept("TABLE", "VIEW"):
            # Unlike in Spark, dropping a missing table is not an error in Hive.
            if_exists = "IF EXISTS " * (statement.accept("IF EXISTS") or self._dialect == "hive")
            table = self._target.table_sql(self._names.drop(statement.name()))
            statement.accept("PURGE")
            return self._target.sql(f"DROP {kind} {if_exists}{table}")
        statement.expect("DATABASE", "SCHEMA")
        self._require(HiveFeature.DROP_DATABASE)
        if_exists = "IF EXISTS " * statement.accept("IF EXISTS")
        schema = self._target.schema_sql(self._names.catalog, schema_of(statement.identifier()))
        statement.accept("RESTRICT")
        return self._target.sql(f"DROP SCHEMA {if_exists}{schema}{' CASCADE' * statement.accept('CASCADE')}")

    def _truncate(self, statement: WordReader) -> Step:
        statement.accept("TABLE")
        table = self._names.resolve(statement.name())
        return self._empty_partitions(table, [read_spec(statement, self._transpiler)])

    def _empty_partitions(self, table: TableName, specs: list[PartitionSpec]) -> Step:
        return FunctionStep(partial(self._target.empty_partitions, table, specs), (table,))

    def _alter(self, statement: WordReader) -> Step:
        statement.expect("TABLE")
        name = statement.name()
        table = self._names.resolve(name)
        if statement.accept("RENAME TO"):
            return self._rename(statement, name)
        if statement.accept("ADD COLUMNS", "ADD COLUMN"):
            step = self._target.add_columns(table, read_elements(statement, self._transpiler))
            statement.accept("CASCADE", "RESTRICT")
        elif statement.accept("ADD IF NOT EXISTS", "ADD"):
            specs = read_specs(statement, self._transpiler, ranges=False)
            step = self._target.skip_alter(table, specs, "a partition exists as soon as it has rows")
        elif statement.accept("DROP IF EXISTS", "DROP"):
            step = self._empty_partitions(table, read_specs(statement, self._transpiler, ranges=True))
            statement.accept("PURGE")
        else:
            statement.expect(*_STORAGE_CHANGES)
            statement.until(())
            step = self._target.skip_alter(table, [], "this database stores tables in its own way")
        if statement.peek() == "LOCATION":
            raise InputError(Message("hiveql.no_location"))
        return step

    def _rename(self, statement: WordReader, name: list[str]) -> Step:
        self._require(HiveFeature.RENAME_TABLE)
        new_name = statement.name()
        statement.finish()
        old = self._names.drop(name)
        new = self._names.create(new_name, temporary=old.catalog == TEMPORARY)
        if new.schema.lower() != old.schema.lower():
            raise InputError(Message("hiveql.rename_to_other_database"))
        target = self._target
        return target.sql(f"ALTER TABLE {target.table_sql(old)} RENAME TO {target.name_sql(new.name)}")

    def _describe(self, statement: WordReader) -> Step:
        self._require(HiveFeature.DESCRIBE)
        statement.accept("TABLE")
        statement.accept("EXTENDED", "FORMATTED")
        return self._target.sql(f"DESCRIBE {self._target.table_sql(self._names.resolve(statement.name()))}")

    def _show(self, statement: WordReader) -> Step:
        if statement.accept("PARTITIONS"):
            table = self._names.resolve(statement.name())
            return self._target.show_partitions(table, read_spec(statement, self._transpiler))
        if statement.accept("DATABASES", "SCHEMAS"):
            return self._target.show_databases()
        statement.expect("TABLES")
        schema = schema_of(statement.identifier()) if statement.accept("IN", "FROM") else self._names.schema
        return self._target.show_tables(self._names.catalog, schema)
