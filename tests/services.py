"""The real services that some tests need. A variable names each service, and its tests are skipped if it is unset."""

import os
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import make_url

from dawnline.connectors.registry import target_of
from dawnline.model.definitions.space import Space

BROKERS = {"redis": "TEST_REDIS_URL", "rabbitmq": "TEST_RABBITMQ_URL"}
BACKENDS = ["sqlite", "postgresql"]
KINDS = ["warehouse", "duckdb", "sqlite", "postgres", "mysql", "hive"]
ON_BOTH_DATABASES = pytest.mark.parametrize("backend", BACKENDS, indirect=True, scope="module")


def setting(name):
    return os.environ.get(name) or pytest.skip(f"{name} is not set")


@contextmanager
def postgresql_schema():
    """The URL of an empty schema."""
    url, schema = setting("TEST_POSTGRES_URL"), f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        try:
            own = make_url(url).update_query_dict({"options": f"-csearch_path={schema}"})
            yield own.render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


@contextmanager
def mysql_database():
    """The URL of an empty database."""
    with _own_database(setting("TEST_MYSQL_URL"), "") as url:
        yield url


@contextmanager
def hive_database():
    """The URL of an empty database."""
    with _own_database(setting("TEST_HIVE_URL"), " CASCADE") as url:
        yield url


@contextmanager
def _own_database(url, cascade):
    name = f"test_{uuid4().hex}"
    with real_stage(Path(), db=url) as stage:
        stage.query("db", f"CREATE DATABASE {name}", 1)
        try:
            yield make_url(url).set(database=name).render_as_string()
        finally:
            stage.query("db", f"DROP DATABASE {name}{cascade}", 1)


@contextmanager
def connection_url(kind, folder):
    """That of an empty database of one of the `KINDS`. The embedded warehouse has none."""
    if kind in ("warehouse", "duckdb", "sqlite"):
        yield None if kind == "warehouse" else f"{kind}:///{folder}/{uuid4().hex}.{kind}"
    else:
        with {"postgres": postgresql_schema, "mysql": mysql_database, "hive": hive_database}[kind]() as url:
            yield url


def targets_of(folder, **urls):
    """What a job has for these connections and `warehouse`. A name without a URL is the warehouse too."""
    space = Space(workdir=str(folder), connections={name: {"url": url} for name, url in urls.items() if url})
    return {name: target_of(space, name if urls.get(name) else "warehouse") for name in ("warehouse", *urls)}


@contextmanager
def real_stage(folder, timezone="UTC", secrets=None, **urls):
    """The runner's own `Stage`, in this process, with the warehouse in `folder`. Its log is the list `lines`."""
    from dawnline.connectors.duckdb.warehouse import Warehouses
    from dawnline.connectors.jobs.job_context import JobContext

    folder, before, lines = folder.absolute(), Path.cwd(), []
    job = {"targets": targets_of(folder, **urls), "cwd": str(folder), "timezone": timezone, "secrets": secrets or {}}
    with closing(Warehouses(folder / "warehouse.duckdb")) as warehouses:
        stage = JobContext(job, warehouses, lines.append, threading.Event())
        stage.lines = lines
        try:
            yield stage
        finally:
            os.chdir(before)


@contextmanager
def database_of_kind(backend):
    """What DAWNLINE_DATABASE_URL is to be."""
    if backend == "sqlite":
        yield None
    else:
        with postgresql_schema() as url:
            yield url


def on(*kinds):
    """Runs a test with the fixture `db` of each of these kinds."""
    return pytest.mark.parametrize("db", kinds, indirect=True)
