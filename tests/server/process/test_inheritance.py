"""Tasks get the environment of the command that starts them, if the background engine can be restarted."""

from tests.e2e.harness import DAY, until

ECHO = "max_parallel: 8\ntasks: {t: {shell: 'echo $bizdate ${COLOUR:-none} >> seen'}}"
NOTE = "environment of the busy background engine"


def test_an_idle_engine_is_restarted_for_another_environment_and_a_busy_one_is_not(project):
    project.workflow("held", f"tasks: {{t: {{shell: '{until('go')}'}}}}")
    project.publish("w", ECHO)
    assert NOTE not in project.run("run", "w", "--date", DAY, "--apply", env={"COLOUR": "red"}).stderr
    operation, engine = project.api.run("held"), project.address
    noise = {"COLOUR": "red", "SHLVL": "9", "OLDPWD": "/", "COLUMNS": "33"}
    assert NOTE not in project.run("rerun", "w", "--date", DAY, env=noise).stderr
    assert NOTE in project.run("rerun", "w", "--date", DAY, env={"COLOUR": "blue"}).stderr
    project.write("go", "")
    project.api.finish(operation)
    project.run("run", "w", "--dry-run", env={"COLOUR": "blue"})
    assert project.address == engine
    project.run("rerun", "w", "--date", DAY)
    assert project.lines("seen") == ["20260305 red"] * 3 + ["20260305 none"]


def test_commands_at_once_each_get_their_environment_or_are_told(project):
    project.publish("w", ECHO)
    commands = {}
    for day, colour in enumerate(("red", "red", "blue", "green"), 1):
        project.env["COLOUR"] = colour
        commands[f"2026030{day} {colour}"] = project.start("run", "w", "--date", f"2026030{day}")
    told = {line for line, command in commands.items() if NOTE in command.communicate()[1]}
    assert [command.returncode for command in commands.values()] == [0] * 4
    assert len(project.lines("seen")) == 4
    assert commands.keys() - set(project.lines("seen")) == told


def test_neither_a_query_nor_a_server_is_ended_for_it(project):
    project.publish("w", ECHO)
    query = project.start("sql", "COPY (SELECT 1) TO 'begun'; SELECT max(hash(range)) FROM range(1000000000000000)")
    project.wait_for("begun")
    assert NOTE in project.run("run", "w", env={"COLOUR": "red"}).stderr
    assert query.poll() is None
    query.kill()
    server = project.serve()
    assert NOTE not in project.run("run", "w", env={"COLOUR": "red"}).stderr
    assert project.address.pid == server.pid
