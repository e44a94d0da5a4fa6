"""Data that a newer version has written is refused, and is left unchanged."""

import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from dawnline.core.state.workflows import WorkflowName
from dawnline.errors import NewerVersionError
from dawnline.store.catalog import stored_version
from dawnline.store.schema import tables as t
from tests.cluster.test_backups import rows
from tests.e2e.tenants import NOOP
from tests.services import ON_BOTH_DATABASES

NEWER = "written by a newer version of Dawnline; upgrade Dawnline"


def files(home):
    passing = ("engine.log", "engine.lock", "state.db-shm", "state.db-wal")
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file() and path.name not in passing}


@ON_BOTH_DATABASES
def test_a_newer_format_schema_or_home_is_refused_before_anything_changes(project):
    project.publish("w", NOOP)
    project.run("backup", "b.zip")
    project.run("stop")

    def require_refusals(*commands):
        before = rows(project), files(project.home)
        for command in commands:
            assert NEWER in project.refused(*command.split())
        assert (rows(project), files(project.home)) == before

    with project.database() as connection:
        content = connection.execute(t.version.select()).one().content
        connection.execute(t.version.update().values(content=content.replace('"format":1', '"format":2')))
    require_refusals("serve --port 0", "workflows")
    with project.database() as connection:
        connection.execute(t.version.update().values(content=content))
        known = connection.exec_driver_sql(f"SELECT version_num FROM {t.VERSION_TABLE}").scalar_one()
        connection.exec_driver_sql(f"UPDATE {t.VERSION_TABLE} SET version_num = '9999'")
    require_refusals("workflows", "restore b.zip --force")
    with project.database() as connection:
        connection.exec_driver_sql(f"UPDATE {t.VERSION_TABLE} SET version_num = '{known}'")
    (project.home.root / "format").write_text("2\n")
    require_refusals("workflows")


def test_a_backup_with_a_newer_schema_is_not_restored(project):
    project.publish("w", NOOP)
    project.run("backup", "b.zip")
    with ZipFile(project.root / "b.zip") as archive, ZipFile(project.root / "newer.zip", "w") as newer:
        state = archive.extract("state.db", project.root)
        with closing(sqlite3.connect(state, isolation_level=None)) as database:
            database.execute(f"UPDATE {t.VERSION_TABLE} SET version_num = '9999'")
        newer.write(state, "state.db")
        newer.writestr("backup.json", archive.read("backup.json"))
    before = rows(project)
    assert f"newer.zip was {NEWER}" in project.refused("restore", "newer.zip", "--force")
    assert (rows(project), len(project.json("workflows"))) == (before, 1)


def test_a_version_that_a_newer_server_has_just_published_is_named():
    with pytest.raises(NewerVersionError, match=f"version 3 of w was {NEWER}"):
        stored_version(1, WorkflowName("default", "w"), 3, '{"format":12,"flow":{}}', "[]", lambda _: None)
