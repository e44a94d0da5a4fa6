"""Failures inside the engine. A trigger in the real database makes a commit fail, as a full disk would."""

from contextlib import contextmanager

from tests.e2e.harness import DAY, eventually, until
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

# A deferred constraint lets every statement pass, and refuses the COMMIT of a batch that adds to the table.
FAULTS = {
    "sqlite": [
        "CREATE TABLE orphan (id INTEGER REFERENCES attempt (id) DEFERRABLE INITIALLY DEFERRED)",
        "CREATE TRIGGER fault AFTER INSERT ON {table} BEGIN INSERT INTO orphan VALUES (-1); END",
    ],
    "postgresql": [
        "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN RAISE ''FOREIGN KEY constraint failed''; END'",
        "CREATE CONSTRAINT TRIGGER fault AFTER INSERT ON {table} "
        "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fault()",
    ],
}
CURES = {"sqlite": "DROP TRIGGER fault", "postgresql": "DROP FUNCTION fault CASCADE"}

BROKEN_TYPE = """
from dawnline.tasks.base import Settings, TaskType

class BrokenSettings(Settings):
    broken: str

class Prepared:
    def job(self, context):
        raise RuntimeError("a fault in the plug-in")

class Broken(TaskType):
    name = "broken"
    settings = BrokenSettings

    def prepare(self, task):
        return Prepared()
"""


@contextmanager
def failing_commits(project, table):
    with project.database() as connection:
        for statement in FAULTS[connection.dialect.name]:
            connection.exec_driver_sql(statement.format(table=table))
    yield
    with project.database() as connection:
        connection.exec_driver_sql(CURES[connection.dialect.name])


def wait_until_ready(project):
    eventually(lambda: project.api.bare("GET", "/readyz").status_code == 200)


def test_a_request_whose_commit_fails_starts_nothing_and_can_be_sent_again(project):
    project.publish("w", "tasks: {t: {shell: echo ran >> events}}")
    request = {"workflow": "w", "date": DAY, "request_id": "once"}
    with failing_commits(project, "operation"):
        response = project.api.send("POST", "/runs", json=request)
        assert response.status_code == 503
        assert response.json()["error"].endswith("did not carry out the request: FOREIGN KEY constraint failed")
        wait_until_ready(project)
        assert project.api.get("/operations")["items"] == project.api.instances("w") == []
        assert project.lines("events") == []
    assert project.api.finish(project.api.post("/runs", request)["operation"]) == "success"
    assert project.lines("events") == ["ran"]


def test_a_result_whose_commit_fails_is_kept_and_what_follows_starts_once(project):
    project.publish(
        "w",
        f"""
        tasks:
          first: {{shell: 'echo first >> events; {until("go")}; export n=7', outputs: [n]}}
          second: {{after: first, shell: echo second $n >> events}}
        """,
    )
    operation = project.api.run("w")
    project.wait_for("events")
    with failing_commits(project, "attempt"):
        project.write("go", "")
        eventually(lambda: project.home.engine_log.read_text().count("a batch failed") >= 2)
        assert project.lines("events") == ["first"]
    wait_until_ready(project)
    assert project.api.finish(operation) == "success"
    assert project.lines("events") == ["first", "second 7"]


def test_a_fault_in_a_task_type_fails_that_task_alone(project):
    project.write("plugins/broken_type.py", BROKEN_TYPE)
    project.write("plugins/broken_type-1.dist-info/METADATA", "Name: broken_type\nVersion: 1\n")
    project.write("plugins/broken_type-1.dist-info/entry_points.txt", "[dawnline.tasks]\nbroken = broken_type:Broken\n")
    project.env["PYTHONPATH"] = str(project.root / "plugins")
    project.publish("w", "tasks: {t: {broken: x}, sound: {shell: 'true'}}")
    assert "task t: a fault in the plug-in" in project.run("run", "w", "--date", DAY, status=1).stdout
    assert project.api.task("w", "sound")["state"] == "success"


def test_a_damaged_copy_of_a_published_script_is_written_again(project):
    project.write("job.sh", "echo ran >> events")
    project.publish("w", "tasks: {t: {shell: {file: job.sh}}}")
    project.api.finish(project.api.run("w"))
    project.crash()
    (copy,) = project.home.root.glob("files/*/job.sh")
    copy.unlink()
    copy.touch()  # What a power cut can leave.
    project.run("run", "w", "--date", DAY)
    assert project.lines("events") == ["ran", "ran"]
