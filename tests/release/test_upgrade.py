"""A home and a backup that the released version wrote are opened by the current code."""

import shutil
import socket
import sqlite3
from contextlib import closing
from datetime import datetime
from itertools import pairwise
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from tests.e2e.harness import DAY, Project, eventually
from tests.release.old_home import PASSWORD, fill, open_gate
from tests.release.released import ReleasedProject
from tests.services import ON_BOTH_DATABASES, database_of_kind

_SETTLED = ("orders", "报表", "broken", "history", "cold")
_LISTS = (
    *("/users", "/spaces", "/members?space=default", "/grants?space=default", "/secrets?space=default"),
    *("/drafts?space=default", "/drafts?space=sales", "/draft?space=sales&path=workflows/unfinished.yaml"),
    *("/streams", "/stream/versions?stream=clicks", "/stream/code?stream=clicks", "/stream/events?stream=clicks"),
    *("/workflows", "/operations"),
)
# Wording that a later version may improve, and values that move by themselves.
_NOT_COMPARED = ("causes", "warnings", "next_slot", "held")


def stored(api):
    """What the API shows of all that is stored and not under way."""
    paths = [*_LISTS]
    for name in _SETTLED:
        paths += [f"/{route}?workflow={name}" for route in ("versions", "runs", "instances", "workflows/code")]
        paths += [f"/instance?id={each['id']}" for each in api.instances(name)]
    shown = {path: api.bare("GET", f"/api/v1{path}", headers=_bearer(api.token)) for path in paths}
    return {path: answer.raise_for_status().json() for path, answer in shown.items()} | {
        "log": api.log("orders", "count"),
        "tables": [api.rows(f"FROM {table} ORDER BY ALL") for table in ("orders", "report", "effects")],
    }


def _bearer(token):
    return {"Authorization": f"Bearer {token}"}


def differences(old, new, where=""):
    """The places where `new` lacks or has changed something of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - _NOT_COMPARED:
            yield from differences(old[key], new.get(key, "(missing)"), f"{where} {key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where} {index}")
    elif old != new:
        yield f"{where}: {old!r} became {new!r}"


def _back_up_between_polls(project):
    """Return whether no attempt was running. A restore counts such an attempt as lost, and its task fails."""
    (file := project.root / "old.zip").unlink(missing_ok=True)
    project.run("backup", file.name)
    with ZipFile(file) as backup, closing(sqlite3.connect(backup.extract("state.db", project.root))) as state:
        return not state.execute("SELECT 1 FROM attempt WHERE ended IS NULL").fetchall()


@pytest.fixture(scope="module")
def old(release, backend, tmp_path_factory):
    """A home whose released server has stopped, with a task still running, and a backup from before that task."""
    root = tmp_path_factory.mktemp("old")
    with (
        socket.socket() as no_flink,
        database_of_kind(backend) as url,
        closing(ReleasedProject(release, root, url)) as project,
    ):
        no_flink.bind(("127.0.0.1", 0))
        operations, token = fill(project, no_flink.getsockname()[1])
        at_backup, audit = stored(project.api), project.api.every("/audit")
        eventually(lambda: _back_up_between_polls(project))
        operations["long"] = project.api.run("long")
        project.wait_for("began")
        at_stop = stored(project.api)
        project.run("stop")
        yield SimpleNamespace(
            project=project, operations=operations, token=token, audit=audit, at_backup=at_backup, at_stop=at_stop
        )


def check_nothing_is_lost(project, old, before):
    api = project.api
    assert list(differences(before, stored(api))) == []
    assert list(differences(old.audit, api.every("/audit")[-len(old.audit) :])) == []
    assert [each["readable"] for each in project.json("secret", "list")] == [True]
    assert api.bare("GET", "/api/v1/me", headers=_bearer(old.token)).json()["user"] == "mei"
    assert api.bare("POST", "/api/v1/sign-in", json={"user": "mei", "password": PASSWORD}).status_code == 200


def check_work_goes_on(project, old):
    api = project.api
    for gate in ("arrival", "callee"):
        open_gate(api, gate)
    project.run("resume", "--operation", str(old.operations["history"]))
    api.rows("CREATE TABLE made_later AS SELECT 1")
    project.run("resume", "broken", "--date", DAY)
    for name in ("arrival", "caller", "follower"):
        assert api.finish(old.operations[name]) == "success"
    assert api.rows("FROM effects ORDER BY ALL") == [
        ["arrival", "20260305"],
        ["callee", "east"],
        ["caller", "east-7"],
        ["first", ""],
        ["follower", "20260303"],
        *(["given", f"2026030{day}"] for day in (1, 2, 3)),
        ["second", "5"],
    ]

    assert [(each["workflow"], each["bizdate"]) for each in project.json("repair")["instances"]] == [("报表", DAY)]
    assert api.rows("FROM report ORDER BY ds") == [["20260303", 7], ["20260304", 7], ["20260305", 70]]
    assert api.finish(api.run("orders", "2026-03-03")) == "success"  # What the old version read is still known.
    assert [each["bizdate"] for each in api.instances("报表", stale=True)] == ["2026-03-03"]


def check_partitions_are_known(project):
    """Only the table's mark says that this replaces one day, and not all."""
    project.publish("fix", "tasks: {t: {dialect: hive, sql: \"INSERT OVERWRITE TABLE orders SELECT 8, '20260304'\"}}")
    assert project.api.finish(project.api.run("fix")) == "success"
    assert project.api.rows("SELECT amount FROM orders ORDER BY ds") == [[7], [8], [70]]


def check_nothing_to_apply(project):
    versions = {each["name"]: each["latest_version"] for each in project.api.every("/workflows")}
    assert "Nothing to apply" in project.run("apply").stdout
    assert {each["name"]: each["latest_version"] for each in project.api.every("/workflows")} == versions


@ON_BOTH_DATABASES
def test_a_home_of_the_release_carries_on_where_it_stopped(old):
    project, api = old.project, old.project.api
    project.upgrade()
    server = project.serve()
    upgraded = datetime.now().astimezone()
    check_nothing_is_lost(project, old, old.at_stop)
    check_nothing_to_apply(project)

    project.write("go", "")
    assert api.finish(old.operations["long"]) == "success"
    assert (api.task("long")["outputs"], project.lines("began")) == ({"n": "3"}, ["began"])
    check_work_goes_on(project, old)
    check_partitions_are_known(project)

    def ticks():
        return [datetime.fromisoformat(each["slot"]) for each in api.instances("tick", state="success")]

    eventually(lambda: ticks()[-1] > upgraded)
    assert {(later - earlier).total_seconds() for earlier, later in pairwise(ticks())} == {1}
    assert {each["number"] for each in api.every("/runs", workflow="tick")} == {1}
    server.terminate()


@ON_BOTH_DATABASES
@pytest.mark.needs("postgres")
def test_a_backup_of_the_release_is_restored_into_the_other_database(old, backend, tmp_path):
    other = "postgresql" if backend == "sqlite" else "sqlite"
    with database_of_kind(other) as url, closing(Project(tmp_path, url)) as project:
        project.run("restore", str(old.project.root / "old.zip"))
        project.serve()
        check_nothing_is_lost(project, old, old.at_backup)
        held = {each["name"]: each["held"] for each in project.api.every("/workflows") if each["held"]}
        assert {name: [each["cause"] for each in holds] for name, holds in held.items()} == {"tick": ["restore"]}
        check_work_goes_on(project, old)
        check_partitions_are_known(project)


def test_the_demo_project_of_the_release_gets_no_new_versions(release, tmp_path):
    """It has the keys that the home above lacks: syncs, datasets, lineage and deadlines."""
    with closing(ReleasedProject(release, tmp_path)) as project:
        shutil.copytree(release / "dawnline/cli/demo_project", tmp_path, dirs_exist_ok=True)
        assert len(project.json("apply")["changes"]) == 7
        project.run("stop")
        project.upgrade()
        project.serve()
        check_nothing_to_apply(project)
