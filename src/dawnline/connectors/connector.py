"""The interface between Dawnline and one kind of database.

Every command that reads a project loads this module and the subclasses. So a method imports a driver, Arrow or sqlglot
only when it is called.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.connections import check_address
from dawnline.model.jobs import Target

if TYPE_CHECKING:
    from dawnline.connectors.base.connection import DbConnection
    from dawnline.connectors.base.stage import JobSessions
    from dawnline.connectors.hiveql.target import HiveTarget
    from dawnline.connectors.sessions.session import ServerSession
    from dawnline.connectors.transfer.batches import SourceColumn, Spool
    from dawnline.connectors.transfer.plan import TransferPlan
    from dawnline.connectors.transfer.table_writer import TableWriter

Reader = Callable[[Any, str, "TransferPlan", "Spool"], list["SourceColumn"]]
"""Runs a query on a driver's connection, adds its rows to the spool as Arrow batches, and returns its columns."""


class Connector:
    """A DB-API database needs only `name`, `title`, `schemes`, `dialect` and `connection_class`."""

    name: ClassVar[str]
    """Identifies the connector in jobs and in the API, as a connection's `kind`."""
    title: ClassVar[str]
    """The product's name, for users."""
    extra: ClassVar[str | None] = None
    """The extra of Dawnline that installs the driver."""

    schemes: ClassVar[tuple[str, ...]]
    """The URL schemes that select this connector. The first is the standard one."""
    url_options: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The options that a URL may have, with their allowed values. An empty tuple allows any value."""
    harmless_options: ClassVar[tuple[str, ...]] = ()
    """The options that cannot open a local file or socket. Only a trusted user may set the others."""
    is_file: ClassVar[bool] = False
    """The URL names a file, and SQL runs inside the runner. On a server, a statement can outlive its runner."""

    dialect: ClassVar[str]
    """The name of the SQL dialect in sqlglot."""
    quote_mark: ClassVar[str] = '"'
    lowercases_names: ClassVar[bool] = False
    """Names are case-sensitive, and a name without quotes is read in lower case."""
    default_schema: ClassVar[str | None] = None
    """The schema of a table name that has none. If None, it is the database in the URL."""
    version_query: ClassVar[str] = "SELECT version()"
    placeholder: ClassVar[str] = "?"
    """Marks a parameter for the driver. The default writer uses it."""
    columns_query: ClassVar[str] = (
        "SELECT column_name, data_type, is_nullable = 'YES', column_default IS NOT NULL FROM information_schema.columns"
        " WHERE table_name = ? AND table_schema = coalesce(?, current_schema) ORDER BY ordinal_position"
    )
    """Describes a table for the default writer. The parameters are the table and its schema, which may be NULL."""

    has_transactions: ClassVar[bool] = True
    can_cancel: ClassVar[bool] = False
    """The `DbConnection` implements `cancel`. If not, a kill takes effect when the running statement ends."""
    can_be_sync_target: ClassVar[bool] = True
    takes_whole_scripts: ClassVar[bool] = False
    """The driver accepts several statements in one call, as `split: false` asks."""
    sends_local_files: ClassVar[bool] = False
    """During a bulk load, the server can ask the driver for any file of this machine."""
    needs_single_process: ClassVar[bool] = False
    """Only one process can open the database at a time, so all its jobs share one runner."""

    @property
    def url_example(self) -> str:
        return self.schemes[0] + (":///file" if self.is_file else "://user@host:port/database")

    def parse_url(self, url: str) -> str:
        """Validates a URL, and returns the `url` of its `Target`. An error never quotes it: it may hold a password."""
        scheme, rest = self.schemes[0], url.partition("://")[2]
        if not self.is_file:
            check_address(scheme, url, self.url_options)
            return f"{scheme}://{rest}"
        if not rest.startswith("/") or rest.strip("/") in ("", ":memory:") or "?" in rest:
            raise InputError(Message("connectors.bad_file_url", scheme=scheme))
        return rest[1:]

    def open_connection(
        self, target: Target, log: Callable[[str], None] = lambda line: None, *, loads_files: bool = False
    ) -> "DbConnection":
        try:
            connection = self.connection_class()(self, target, log)
        except ModuleNotFoundError:
            if self.extra is None:
                raise
            raise InputError(Message("connectors.needs_extra", kind=self.name, extra=self.extra)) from None
        try:
            connection.connect(loads_files=loads_files)
        except connection.errors as error:
            raise InputError(" ".join(connection.explain(error).split())) from None
        return connection

    def preload(self, *, for_transfer: bool) -> None:
        """Imports what a job needs, for a process that is about to lose the right to read the installation."""
        from sqlglot import Dialect

        Dialect.get_or_raise(self.dialect)
        self.job_sessions_class()
        self.hive_target_class()
        with suppress(NotImplementedError):
            self.connection_class()
            self.session_class()
        if for_transfer:
            self.reader()
            self.writer_class()

    def connection_class(self) -> "type[DbConnection]":
        """Wraps the driver: connects, runs and cancels a statement, marks commits and ends orphan sessions."""
        raise NotImplementedError

    def session_class(self) -> "type[ServerSession]":
        """Runs a script on a connection. A subclass adds the database's own rules for transactions and lock waits."""
        from dawnline.connectors.sessions.session import ServerSession

        return ServerSession

    def job_sessions_class(self) -> "type[JobSessions]":
        """Opens the sessions of a job. Only a database that does not use `connection_class` needs its own."""
        from dawnline.connectors.dbapi.job_sessions import DbApiJobSessions

        return DbApiJobSessions

    def hive_target_class(self) -> "type[HiveTarget] | None":
        """Runs Hive statements, such as INSERT OVERWRITE. By default, only sqlglot translates a Hive script."""
        return None

    def reader(self) -> Reader:
        from dawnline.connectors.dbapi.transfer import read

        return read

    def writer_class(self) -> "type[TableWriter]":
        """Loads a table for a sync. The default uses INSERT; a subclass can use the database's bulk load."""
        from dawnline.connectors.dbapi.transfer import DbApiWriter

        return DbApiWriter
