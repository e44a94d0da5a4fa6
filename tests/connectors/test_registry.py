import subprocess
import sys

import pytest

from dawnline.connectors import registry
from dawnline.connectors.hiveql.target import HiveTarget
from dawnline.connectors.sessions.session import ServerSession
from dawnline.connectors.transfer.table_writer import TableWriter
from dawnline.errors import InputError

PLUGINS = """
from dawnline.connectors.connector import Connector

class Good(Connector):
    name = title = "good"
    dialect, schemes = "trino", ("good",)

class Greedy(Good):
    name, schemes = "greedy", ("mysql",)

class Incomplete(Connector):
    name = "incomplete"
"""


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    (tmp_path / "some_connectors.py").write_text(PLUGINS)
    (info := tmp_path / "some_connectors-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: some-connectors\nVersion: 1\n")
    points = [f"{name} = some_connectors:{name}" for name in ("Absent", "Incomplete", "Greedy", "Good")]
    (info / "entry_points.txt").write_text("\n".join(["[dawnline.connectors]", *points]))
    monkeypatch.syspath_prepend(tmp_path)
    registry._plugins.cache_clear()
    yield
    registry._plugins.cache_clear()


def test_a_broken_plugin_is_reported_and_disables_no_other_connector(plugins):
    assert registry.connector_for_url("good://db").parse_url("GOOD+driver://db/x") == "good://db/x"
    assert registry.connector_for_url("mysql://db").name == "mysql"
    with pytest.raises(InputError, match='"absent" is not installed') as caught:
        registry.connector_named("absent")
    assert all(f"some_connectors:{name} " in str(caught.value) for name in ("Absent", "Incomplete", "Greedy"))


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "dawnline.connectors.mysql.connection", raising=False)
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(InputError, match=r'pip install "\.\[mysql\]"'):
        registry.connector_named("mysql").open_connection({"kind": "mysql", "url": "", "password": None})


def test_loading_the_registry_imports_nothing_slow():
    code = "import sys; from dawnline.connectors.registry import connectors; list(connectors()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"duckdb", "pyarrow", "sqlglot", "psycopg", "pymysql", "impala"}.isdisjoint(loaded)


def test_every_part_of_a_built_in_connector_loads():
    for connector in registry.connectors():
        connector.preload(for_transfer=True)
        assert issubclass(connector.writer_class(), TableWriter)
        assert issubclass(connector.session_class(), ServerSession)
        assert issubclass(connector.hive_target_class() or HiveTarget, HiveTarget)
