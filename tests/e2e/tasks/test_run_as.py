import os
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from tests.e2e.harness import DAY, Project, eventually, runs, until
from tests.services import postgresql_schema

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch user")


@pytest.fixture(scope="module")
def project():
    """Not in pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder, "project"))) as project:
        Path(folder).chmod(0o755)
        (project.root / "work").mkdir()
        (project.root / "work").chmod(0o777)
        project.write("dawnline.yaml", "run_as: nobody\nworkdir: work")
        project.serve()
        yield project


def test_a_space_runs_as_its_user_through_a_crash_of_the_server(project):
    project.write("who.sh", f"echo begun > begun; {until('go')}; export who=$(id -un); ! cat {project.home.token}")
    project.publish(
        "mine",
        """
        tasks:
          who: {shell: {file: who.sh}, outputs: [who]}
          keep: {sql: "create table t as select '${who}' as who", after: who}
          out: {sync: {from: {table: t}, to: {file: t.parquet}, mode: replace}, after: keep}
          slow: {shell: sleep 600, timeout: 1s, on_kill: id -un > killer, allow_failure: true, after: keep}
        """,
    )
    operation = project.api.run("mine")
    project.wait_for("work/begun")
    project.crash()
    project.write("work/go", "")
    project.serve()
    assert project.api.finish(operation) == "success", project.api.log("mine", "out")
    assert project.json("sql", "select who from t")["rows"] == [["nobody"]]
    assert (project.root / "work/t.parquet").owner() == "nobody"
    assert project.lines("work/killer") == ["nobody"]
    assert "Permission denied" in project.run("logs", "mine", "who", "--date", DAY).stdout


@pytest.mark.needs("postgres")
def test_the_user_ends_the_statement_that_its_dead_process_has_left(project):
    with postgresql_schema() as url, psycopg.connect(url, autocommit=True) as database:
        address = make_url(url)
        project.api.post("/secrets", {"name": "RUN_AS_PASSWORD", "value": address.password or "none"})
        plain = address._replace(password=None).render_as_string()
        connection = f"{{url: '{plain}', password_env: RUN_AS_PASSWORD}}"
        project.write("dawnline.yaml", f"run_as: nobody\nworkdir: work\nconnections: {{db: {connection}}}")
        mark = f"run_as_{os.getpid()}"
        project.publish("long", f"tasks: {{t: {{sql: select pg_sleep(600) as {mark}, connection: db}}}}")
        operation = project.api.run("long")

        def statements():
            return database.execute(f"select 1 from pg_stat_activity where query ~ '^select pg_sleep.*{mark}'").rowcount

        eventually(statements)
        (child,) = (
            each for each in project.runner("run_as").children() if runs(each, "dawnline.execution.run_as.child")
        )
        assert child.username() == "nobody"
        child.kill()
        assert project.api.finish(operation) == "failed"
        assert project.api.task("long")["history"][-1]["cause"] == "lost"
        assert not statements()
