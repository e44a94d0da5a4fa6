"""Versions, renames and environments, through the real commands."""

from datetime import UTC, datetime

import pytest

from tests.e2e.harness import DAY
from tests.e2e.tenants import NOOP, Tenant


@pytest.fixture
def site(shared, tmp_path):
    return Tenant(shared, tmp_path)


def echo(word):
    return f"tasks: {{t: {{shell: echo {word} >> ran}}}}"


def test_only_the_online_version_runs_and_each_step_says_who_and_when(site):
    began = datetime.now(UTC).replace(microsecond=0)
    site.run("apply")
    site.edit("workflows/w.yaml", echo("one"))
    assert site.standing("w") == ("draft", None, None)
    site.run("pull")
    assert "Nothing was put online" in site.run("apply", "--no-online").stdout
    assert site.standing("w") == ("published", None, 1)
    assert "offline" in site.refused("run", "w", "--as-online")
    assert site.run("online", "w").stdout == "w is online at version 1.\n"
    assert site.standing("w") == ("online", 1, 1)
    site.workflow("w", echo("two"))
    site.run("apply", "--no-online")
    assert site.standing("w") == ("online_with_new_version", 1, 2)
    site.execute("w")
    first, second = site.json("versions", "w")
    assert (first["online"], first["published_by"], first["online_by"]) == (True, "admin", "admin")
    assert (second["online"], second["online_at"], second["online_by"]) == (False, None, None)
    times = (first["published_at"], first["online_at"], second["published_at"])
    assert began <= (moments := list(map(datetime.fromisoformat, times)))[0] < moments[1] < moments[2]
    assert site.json("apply")["changes"] == [{"workflow": "w", "change": "online", "version": 2}]
    site.execute("w")
    assert site.lines("ran") == ["one", "two"]
    assert [line.split()[:2] for line in site.run("versions", "w").stdout.splitlines()][2] == ["2", "online"]


def test_workflows_go_online_together_or_not_at_all(site):
    site.workflow("up", NOOP)
    site.workflow("down", f"depends_on: up\n{NOOP}")
    site.run("apply", "--no-online")
    assert "`dawnline online up`" in site.refused("online", "down")
    assert 'no workflow "nothing"' in site.refused("online", "up", "nothing")
    assert "belongs to one workflow" in site.refused("online", "up", "down", "--version", "1")
    assert "its latest is 1" in site.refused("online", "up", "--version", "2")
    assert {each["state"] for each in site.workflows().values()} == {"published"}
    assert len(site.json("online", "down", "up")["changes"]) == 2
    assert "online already" in site.run("online", "up").stdout


def test_diff_shows_the_definition_and_the_scripts(site):
    site.write("job.sh", "echo same\necho old\n")
    site.publish("w", "tasks: {t: {shell: {file: job.sh}}}")
    assert "no version before 1" in site.refused("diff", "w")
    site.write("job.sh", "echo same\necho 新")
    site.publish("w", "tasks: {t: {shell: {file: job.sh}, retry: 2}, n: {noop: true}}")
    definition, script = site.run("diff", "w").stdout.split("--- job.sh (version 1)\n")
    assert {"+      times: 2", "+  n:", "+    noop: true"} <= set(definition.splitlines())
    assert script.splitlines()[2:] == [" echo same", "-echo old", "+echo 新", "\\ No newline at end of file"]
    assert "+echo old\n" in site.json("diff", "w", "2", "1")["diff"]
    assert site.run("diff", "w", "2").stdout == "Versions 2 and 2 are the same.\n"


def test_a_rollback_holds_until_the_file_changes_or_is_named(site):
    site.publish("w", echo("good"))
    assert "no earlier one has been online" in site.refused("rollback", "w")
    site.publish("w", echo("bad"))
    assert site.run("rollback", "w").stdout == "w is online at version 1.\n"
    site.workflow("other", NOOP)
    assert "left rolled back: w" in site.run("apply").stderr
    site.run("run", "other")
    site.execute("w")
    site.workflow("w", echo("worse"))
    site.run("apply")
    assert site.standing("w") == ("online", 3, 3)
    site.run("rollback", "w")  # Not to the version that was rolled back before.
    site.execute("w")
    assert site.lines("ran") == ["good", "good"]
    assert "goes to an earlier one" in site.refused("rollback", "w", "--version", "2")
    site.run("apply", "w")
    assert site.standing("w") == ("online", 3, 3)
    site.run("rollback", "w", "--version", "2")
    log = [(each["kind"], each["detail"]["version"]) for each in site.json("history", "w") if not each["slot"]]
    assert [version for kind, version in log if kind == "online"] == [1, 2, 1, 3, 1, 3, 2]


def test_a_rollback_that_would_break_a_reader_is_refused(site):
    site.publish("up", NOOP)
    site.workflow("up", "tasks: {t: {noop: true}, added: {noop: true}}")
    site.workflow("down", f"depends_on: {{workflow: up, task: added}}\n{NOOP}")
    site.run("apply")
    assert 'would break the online workflow "down"' in site.refused("rollback", "up")
    assert site.standing("up") == ("online", 2, 2)


def test_a_renamed_workflow_keeps_its_history_and_its_readers_in_other_spaces(site, shared, tmp_path_factory):
    readers = Tenant(shared, tmp_path_factory.mktemp("readers"))
    site.publish("old", NOOP)
    readers.publish("reader", f"depends_on: {site.name('old')}\n{NOOP}")
    site.execute("old")
    (site.root / "workflows/old.yaml").unlink()
    site.workflow("new", f"renamed_from: old\n{NOOP}")
    assert site.json("apply", "new")["changes"] == [{"workflow": "new", "change": "renamed", "version": 2}]
    assert list(site.workflows()) == ["new"]
    assert site.states("new") == ["success"]
    assert 'renamed to "new"' in site.refused("versions", "old")
    assert "from old" in site.run("history", "new").stdout
    assert readers.execute("reader") == "success"
    assert readers.execute("reader", "2026-03-06", upstream=True) == "success"
    site.run("rollback", "new")
    assert site.standing("new") == ("online_with_new_version", 1, 2)
    assert readers.execute("reader", "2026-03-07", upstream=True) == "success"
    assert site.states("new") == ["success"] * 3


def test_a_renamed_task_keeps_its_history_while_a_new_one_takes_its_name(site):
    site.workflow("up", "tasks: {a: {shell: echo first}}")
    site.workflow("early", f"depends_on: {{workflow: up, task: a}}\n{NOOP}")
    site.run("apply")
    site.execute("up")
    site.workflow("up", "tasks: {b: {shell: echo first, renamed_from: a}, a: {shell: echo second >> ran}}")
    site.workflow("of_b", f"depends_on: {{workflow: up, task: b}}\n{NOOP}")
    site.workflow("of_a", f"depends_on: {{workflow: up, task: a}}\n{NOOP}")
    site.run("apply")
    assert (site.execute("early"), site.execute("of_b")) == ("success", "success")
    assert "up" in site.refused("run", "of_a", "--date", DAY)  # The new task has never run.
    assert site.execute("of_a", upstream=True) == "success"
    assert site.lines("ran") == ["second"]


def test_a_task_sees_the_value_of_the_servers_environment(project):
    project.write("dawnline.yaml", "params: {schema: dev}\nenvironments: {prod: {params: {schema: dw}}}")
    project.workflow("w", "tasks: {t: {shell: echo $schema >> ran}, s: {sql: \"SELECT '${schema}'\"}}")
    prod, mistyped = {"DAWNLINE_ENV": "prod"}, {"DAWNLINE_ENV": "prd"}
    assert project.run("render", "w", "s").stdout == "SELECT 'dev'\n"
    assert project.run("render", "w", "s", env=prod).stdout == "SELECT 'dw'\n"
    for command in (("render", "w", "s"), ("labels", "w"), ("apply",)):
        assert 'no environment "prd"; did you mean "prod"' in project.refused(*command, env=mistyped)
    assert project.api.every("/workflows") == []
    project.run("stop")
    project.run("run", "w", "--apply", env=prod)
    project.run("stop")
    assert 'no environment "prd"' in project.refused("serve", "--port", "0", env=mistyped)
    project.run("run", "w")
    project.serve()
    assert "the engine that would run this has none" in project.refused("run", "w", env=prod)
    assert project.lines("ran") == ["dw", "dev"]
    assert len(project.api.get("/versions", workflow="w")) == 1
