import pytest

from dawnline.connectors.registry import connector_of, reaches_server, target_of
from dawnline.errors import InputError
from dawnline.model.connections import refuse_passwords
from dawnline.model.definitions.space import Space

SELECT = "tasks: {a: {sql: select 1, connection: dw}}"
WITH_PASSWORDS = [
    "postgresql://etl:hunter2@db/dw",
    "postgresql://etl:hunter2/#?@db/dw",
    "postgresql://etl@corp:hunter2@db/dw",
    "postgresql://db/dw?sslmode=require&Password=hunter2",
    "postgresql:///dw?sslpassword=hunter2",
    "postgresql://db/dw?pass%77ord=hunter2",
    "mariadb+pymysql://:hunter2@db",
    "hive://etl:1/hunter2@db:10000",
]


@pytest.mark.parametrize(
    ("url", "kind", "found"),
    [
        ("postgres://etl@[::1]:5432/dw", "postgres", "postgresql://etl@[::1]:5432/dw"),
        ("postgresql+psycopg://a:1,b:2/dw", "postgres", "postgresql://a:1,b:2/dw"),
        ("greenplum://a:1/dw?user=x@y", "postgres", "postgresql://a:1/dw?user=x@y"),
        ("MariaDB://etl@db:3306/dw?ssl_ca=/ca.pem", "mysql", "mysql://etl@db:3306/dw?ssl_ca=/ca.pem"),
        ("hive://db", "hive", "hive://db"),
        ("duckdb:///data/集市.duckdb", "duckdb", "/work/data/集市.duckdb"),
        ("sqlite:////srv/a:b@c.db", "sqlite", "/srv/a:b@c.db"),
    ],
)
def test_urls(url, kind, found):
    target = target_of(Space(workdir="/work", connections={"dw": {"url": url}}), "dw")
    assert target == {"kind": kind, "url": found, "password": None}
    refuse_passwords(f"# password: see the wiki\nconnections: {{dw: {{url: '{url}', password_env: P}}}}")


@pytest.mark.parametrize(
    "connection",
    [
        *(f"{{url: '{url}'}}" for url in WITH_PASSWORDS),
        "'mysql://etl:hunter2@db'",
        "{url: 'mysql://db', password: hunter2}",
    ],
)
def test_a_password_is_refused_and_not_repeated(folder, connection):
    space = f"connections: {{dw: {connection}}}"
    (problem,) = folder.problems(space=space, w=SELECT)
    with pytest.raises(InputError, match="line 1 holds a password") as caught:
        refuse_passwords(space)
    assert "hunter2" not in f"{problem} {caught.value}"


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("connections: {dw: {limit: 2}}", 'has no "url"'),
        ("connections: {dw: {url: 'oracle://db'}}", "install the package that adds its connector"),
        ("connections: {dw: {url: 'db:5432'}}", "not the URL of a database"),
        ("connections: {dw: {url: 'sqlite://a.db'}}", "sqlite:///file"),
        ("connections: {dw: {url: 'mysql://db:port/dw'}}", "host or port"),
        ("connections: {dw: {url: 'hive://db?aut=ldap'}}", 'did you mean "auth"'),
        ("connections: {dw: {url: 'hive://db', password_env: DAWNLINE_TOKEN}}", "choose another name"),
        ("connections: {dw: {url: 'hive://db'}, warehouse: {url: 'duckdb:///a'}}", "is the embedded DuckDB"),
        ("{connections: {dw: {url: 'hive://db'}}, default_connection: dww}", 'did you mean "dw"'),
    ],
)
def test_one_mistake_is_one_problem(folder, space, message):
    folder.expect(f"dawnline.yaml:1: {message}", space=space, w=SELECT)


def test_a_connection_may_be_in_some_environments_only():
    space = Space(workdir="/", environments={"prod": {"connections": {"dw": {"url": "mysql://db"}}}})
    assert (connector_of(space, "dw").dialect, target_of(space.for_environment("prod"), "dw")["kind"]) == (
        "mysql",
        "mysql",
    )
    with pytest.raises(InputError, match="only in the environments prod"):
        target_of(space, "dw")


def test_sql_is_checked_in_its_connections_dialect_and_every_connection_is_looked_for(folder):
    folder.expect(
        'w.yaml:3: did you mean "dw"',
        "w.yaml:4: cannot run on the queue",
        space="connections: {dw: {url: 'mysql://db'}}",
        w="""
        tasks:
          a: {connection: dw, queue: q, sql: "select 1 # it's ${unknown}"}
          b: {sync: {from: {connection: dww, table: t}, to: {connection: dw, table: u}, mode: append}}
          c: {queue: q, sync: {from: {connection: dw, table: t}, to: {connection: warehouse, table: u}, mode: append}}
        """,
    )


@pytest.mark.parametrize("line", ["# mssql://etl:hunter2@db", "url: host=db password=hunter2", "passwd: hunter2"])
def test_a_draft_may_not_hold_a_password_in_any_spelling(line):
    with pytest.raises(InputError, match="holds a password"):
        refuse_passwords(line)


def test_a_url_in_place_of_a_name_is_not_repeated_with_its_password(folder):
    (problem,) = folder.problems(w="tasks: {a: {sql: select 1, connection: 'postgresql://etl:hun@ter2@db/dw'}}")
    assert '"postgresql://etl:***@db/dw" is not a name' in str(problem)


def test_a_stored_connection_loads_without_its_connector():
    space = Space.model_validate_json('{"workdir": "/", "connections": {"dw": {"url": "oracle://db/dw"}}}')
    assert reaches_server(space, ["dw"])
    with pytest.raises(InputError, match="install the package that adds its connector"):
        target_of(space, "dw")
