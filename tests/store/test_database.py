from contextlib import closing
from uuid import uuid4

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import make_url
from sqlalchemy.exc import IntegrityError

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.errors import InputError
from dawnline.store.database import connect, describe, open_database, postgresql_url
from dawnline.store.queries import reads
from dawnline.store.scheduler import worker_logs
from dawnline.store.schema import tables
from tests.core.night import Night
from tests.services import BACKENDS, database_of_kind, postgresql_schema, setting

INDEXES = {
    "sqlite": "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL",
    "postgresql": """
        SELECT indexname, replace(indexdef, schemaname, '') FROM pg_indexes
        WHERE schemaname = current_schema() AND tablename <> 'dawnline_schema'
    """,
}


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def location(tmp_path, database_url):
    return postgresql_url(database_url) if database_url else tmp_path / "100% 状态?.db"


@pytest.fixture
def night(tmp_path, database_url):
    """One attempt is running."""
    with closing(Night(tmp_path, database_url=database_url)) as night:
        night.behaviours["t"] = SimulatedResult(seconds=1000)
        night.apply(w="")
        night.submit("w", 5)
        yield night


def test_the_migrations_give_the_schema(tmp_path, backend, location):
    with (
        database_of_kind(backend) as other,
        open_database(location).connect() as migrated,
        connect(postgresql_url(other) if other else tmp_path / "declared.db").connect() as declared,
    ):
        tables.metadata.create_all(declared)
        context = MigrationContext.configure(migrated, opts={"version_table": tables.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        # Alembic does not compare their conditions.
        assert set(migrated.exec_driver_sql(INDEXES[backend])) == set(declared.exec_driver_sql(INDEXES[backend]))


def test_every_commit_on_sqlite_is_durable(tmp_path):
    with open_database(tmp_path / "100% 状态?.db").connect() as connection:
        settings = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")]
    assert settings == ["wal", 2]


@pytest.mark.parametrize(("given", "in_effect"), [("off", "on"), ("remote_apply", "remote_apply")])
@pytest.mark.needs("postgres")
def test_every_commit_on_postgresql_is_durable(given, in_effect):
    with postgresql_schema() as text:
        url = postgresql_url(text).update_query_dict({"options": f"-csynchronous_commit={given}"})
        with connect(url).connect() as connection:
            assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == in_effect


def test_a_state_from_a_newer_version_is_refused(location):
    with open_database(location).begin() as connection:
        connection.exec_driver_sql("UPDATE dawnline_schema SET version_num = '9999'")
    with pytest.raises(InputError, match="newer version"):
        open_database(location)


@pytest.mark.needs("postgres")
def test_many_rows_with_chinese_names_are_stored_in_a_database_without_an_encoding(tmp_path):
    url, name = setting("TEST_POSTGRES_URL"), f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
        own = make_url(url).set(database=name).render_as_string(hide_password=False)
        try:
            with closing(Night(tmp_path, database_url=own)) as night:
                night.apply(w="tasks:\n" + "".join(f"  任务{n}: {{noop: true}}\n" for n in range(10)))
                night.backfill("w", 5)
                assert night.tasks("w", 5) == {f"任务{n}": "success" for n in range(10)}
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.needs("postgres")
def test_another_program_s_table_is_named_and_left_alone():
    with postgresql_schema() as url, psycopg.connect(url, autocommit=True) as other:
        other.execute("CREATE TABLE event AS SELECT 'precious' AS kind")
        with pytest.raises(InputError, match='"event" already exists'):
            open_database(postgresql_url(url))
        assert other.execute("SELECT * FROM event").fetchall() == [("precious",)]
        assert other.execute("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()").fetchone() == (1,)


@pytest.mark.parametrize("text", ["postgres://etl:secret@db:6432/dw", " PostgreSQL+psycopg2://etl:secret@db:6432/dw\n"])
def test_a_url_may_be_spelt_as_for_other_programs(text):
    assert postgresql_url(text) == make_url("postgresql+psycopg://etl:secret@db:6432/dw")
    assert describe(postgresql_url(text)) == "postgresql://etl@db:6432/dw"


@pytest.mark.parametrize(
    "text",
    ["secret", "mysql://etl:secret@db/dw", "postgresql://etl:secret@db:port/dw", "postgresql://e:p@secret@db/dw"],
)
def test_a_bad_url_is_refused_without_its_password(text):
    with pytest.raises(InputError, match="not a PostgreSQL URL") as refusal:
        postgresql_url(text)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("table", [tables.instance, tables.attempt])
def test_the_schema_allows_one_instance_a_period_and_one_unended_attempt_a_task(night, table):
    twin = dict(night.connection.execute(table.select()).mappings().one(), id=99)
    with pytest.raises(IntegrityError, match=r"(?i)unique"):
        night.connection.execute(table.insert(), twin)


def test_a_message_that_no_database_takes_is_stored_all_the_same(night):
    night.do(lambda core: core.attempt_ended(1, {"outcome": "error", "ended": night.now, "message": "a\0b\udcff中"}))
    assert reads.attempt(night.connection, 1).message == "a?b?中"


def test_pieces_of_a_log_may_repeat_and_overlap(night):
    pieces = [(0, b"ab\0"), (0, b"ab\0\xffc"), (0, b"a"), (5, b"de"), (7, b"")]
    assert [worker_logs.append(night.connection, 1, *piece, 100) for piece in pieces] == [3, 5, 5, 7, 7]
    whole, log = b"ab\0\xffcde", worker_logs.StoredLog(night.connection, 1)
    for start in range(9):
        for length in range(9):
            assert log.read(start, length) == (start, whole[start : start + length])


def test_a_stored_log_drops_its_middle_and_is_read_up_to_each_gap(night):
    for piece in [(0, b"ab"), (2, b"cd"), (4, b"ef"), (6, b"gh"), (20, b"uv"), (22, b"wx"), (24, b"yz")]:
        worker_logs.append(night.connection, 1, *piece, 8)
    log = worker_logs.StoredLog(night.connection, 1)
    assert (log.size, log.read(1, 99), log.read(4, 3), log.read(25, 9)) == (26, (1, b"bcd"), (22, b"wxy"), (25, b"z"))


def test_a_sqlite_that_is_too_old_is_refused_with_the_version_that_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 22, 0))
    with pytest.raises(InputError, match=r"needs 3\.26 or newer"):
        open_database(tmp_path / "state.db")
