"""Runs each test against every registered connector, including those of other installed packages.

A connector that is not built in needs the URL of an empty database in TEST_<NAME>_URL, unless it is a file. The tests
create and drop the table `t` there.
"""

from contextlib import closing, contextmanager

import pytest

from dawnline.connectors.registry import connector_named, connectors
from tests.connectors.sessions.conftest import Database
from tests.services import KINDS, connection_url, setting


@contextmanager
def empty_database(connector, folder):
    if connector.name in KINDS:
        with connection_url(connector.name, folder) as url:
            yield url
    elif connector.is_file:
        yield f"{connector.schemes[0]}:///{folder}/contract.db"
    else:
        url = setting(f"TEST_{connector.name.upper()}_URL")
        try:
            yield url
        finally:
            with closing(Database(connector.name, url, folder)) as db:
                db.run("DROP TABLE IF EXISTS t")


def only_with(*capabilities):
    """Limits a test to the connectors that have these capabilities."""
    names = [each.name for each in connectors() if all(getattr(each, name) for name in capabilities)]
    return pytest.mark.parametrize("connector", names, indirect=True)


@pytest.fixture(params=[each.name for each in connectors()])
def connector(request):
    return connector_named(request.param)


@pytest.fixture
def db(connector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # DuckDB's sessions change the directory, and this changes it back.
    with empty_database(connector, tmp_path) as url, closing(Database(connector.name, url, tmp_path)) as db:
        yield db
