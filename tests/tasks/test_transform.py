"""The query that a transform's SQL becomes means the same on every database."""

import sqlite3
from contextlib import closing, contextmanager
from uuid import uuid4

import duckdb
import psycopg
import pymysql
import pytest
from sqlalchemy import make_url

from dawnline.tasks.transform import Syncs
from tests.services import postgresql_schema, setting

TABLES = [
    "create table a (n int)",
    "insert into a values (1), (2), (3)",
    "create table b (n int)",
    "insert into b values (10)",
]
FILTERED = {"a": {"table": "a", "where": "n = 1 or n = 3 -- odd"}}
CASES = [
    (FILTERED, "select sum(n) from a;", 4),
    (FILTERED, "-- with care\n/* x */ WITH c AS (select n from a) select sum(n) from c", 4),
    (
        FILTERED,
        "with recursive c as (select max(n) n from a union select n - 1 from c where n > 1) select sum(n) from c;",
        6,
    ),
    ({"a": {"table": "b"}, "b": {"table": "a"}}, "select (select sum(n) from a) - (select sum(n) from b)", 4),
]


def query(inputs, sql, dialect):
    output = {"from": {"query": sql}, "to": {"table": "t"}, "mode": "replace"}
    return Syncs.model_validate({"inputs": inputs, "outputs": {"o": output}}).query("o", dialect)


@contextmanager
def on_postgres():
    with postgresql_schema() as url, psycopg.connect(url, autocommit=True) as connection:
        yield connection


@contextmanager
def on_mysql():
    url, name = make_url(setting("TEST_MYSQL_URL")), f"test_{uuid4().hex}"
    with pymysql.connect(
        host=url.host, port=url.port or 3306, user=url.username, password=url.password or ""
    ) as server:
        server.cursor().execute(f"CREATE DATABASE {name}")
        try:
            server.select_db(name)
            yield server
        finally:
            server.cursor().execute(f"DROP DATABASE {name}")


DATABASES = {
    "duckdb": duckdb.connect,
    "sqlite": lambda: closing(sqlite3.connect(":memory:")),
    "postgres": on_postgres,
    "mysql": on_mysql,
}


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.needs("mysql", "postgres")
def test_an_input_means_what_the_task_says(dialect):
    with DATABASES[dialect]() as connection:
        cursor = connection.cursor()
        for statement in TABLES:
            cursor.execute(statement)
        for inputs, sql, expected in CASES:
            cursor.execute(query(inputs, sql, dialect))
            assert cursor.fetchall()[0][0] == expected, sql
