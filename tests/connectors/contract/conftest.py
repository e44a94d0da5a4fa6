"""Runs each test against every registered connector, including those of other installed packages.

A connector that is not built in needs the URL of an empty database in TEST_<NAME>_URL, unless it is a file. The tests
create and drop the table `t` there.
"""

from contextlib import closing, contextmanager

import pytest

from dawnline.connectors.registry import connectors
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


@pytest.fixture(params=list(connectors()), ids=lambda connector: connector.name)
def connector(request):
    """The mark `needs` names the capabilities without which a test does not apply."""
    for mark in request.node.iter_markers("needs"):
        if missing := [name for name in mark.args if not getattr(request.param, name)]:
            pytest.skip(f"{request.param.name} lacks {missing[0]}")
    return request.param


@pytest.fixture
def db(connector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # DuckDB's sessions change the directory, and this changes it back.
    with empty_database(connector, tmp_path) as url, closing(Database(connector.name, url, tmp_path)) as db:
        yield db
