"""Commands that need only the files."""

import subprocess
import sys

from dawnline import __version__
from tests.e2e.harness import DAY, Project

ORDERS = """
    schedule: daily 02:00
    params: {region: east}
    tasks:
      加载:
        sql: SELECT '${region}', '${bizdate}', '地区'
    """


def test_the_starter_runs_as_init_says(project):
    starter = Project(project.root / "新 项目")
    (starter.root / "dawnline.yaml").unlink()
    try:
        said = project.run("init", "新 项目").stdout.splitlines()
        assert said[-3] == "  cd '新 项目'"
        for line in said[-2:]:
            last = starter.run(*line.split()[1:])
        assert "2 success" in last.stdout
        assert "exists already" in starter.refused("init")
    finally:
        starter.close()


def test_check_lists_every_problem_with_its_place(project):
    project.workflow("orders", ORDERS)
    assert project.run("check").stdout == "1 workflow, no problems\n"
    project.workflow("a", "schedule: daily 25:00\ntasks: {t: {noop: true}}")
    project.workflow("b", "tasks:\n  build: {noop: true}\n  t: {noop: true, after: biuld}")
    lines = project.run("check", status=2).stdout.splitlines()
    assert [line.split(": ")[0] for line in lines] == ["workflows/a.yaml:1", "workflows/b.yaml:3"]
    assert [problem["line"] for problem in project.json("check", status=2)["problems"]] == [1, 3]


def test_slots_come_strictly_after_a_time_in_the_zone_of_the_space(project):
    project.write("dawnline.yaml", "timezone: Asia/Shanghai")
    project.workflow("orders", ORDERS)
    slots = project.json("slots", "orders", "--after", "2026-03-05 02:00", "--count", "2")
    assert [(each["slot"], each["bizdate"]) for each in slots] == [
        ("2026-03-06T02:00:00+08:00", "2026-03-05"),
        ("2026-03-07T02:00:00+08:00", "2026-03-06"),
    ]
    assert not project.home.root.exists()


def test_render_fills_in_values_whatever_the_locale(project):
    project.workflow("orders", ORDERS)
    command = ("render", "orders", "加载", "--date", DAY, "-p", "region=o'x")
    assert project.run(*command).stdout == "SELECT 'o''x', '20260305', '地区'\n"
    latin = {"PYTHONIOENCODING": "latin-1"}
    assert "\\u5730\\u533a" in project.run(*command, env=latin).stdout
    assert "地区" in project.run(*command, "--json", env=latin).stdout
    assert not project.home.root.exists()


def test_schema_describes_both_kinds_of_file(project):
    assert "tasks" in project.json("schema")["properties"]
    assert "timezone" in project.json("schema", "space")["properties"]


def test_help_and_version(project):
    assert project.json("--version") == {"version": __version__}
    assert "backfill" in project.run().stdout
    assert project.run("backfill", "-h").stdout.startswith("Usage: dawnline backfill [OPTIONS] WORKFLOW[:TASK]...\n")


def test_help_groups_the_commands_by_job_and_lists_arguments(project):
    assert "\nStart work:\n  run " in project.run("--help").stdout
    assert "\nArguments:\n  WORKFLOW " in project.run("logs", "--help").stdout


def test_help_imports_nothing_slow():
    slow = "{'duckdb', 'fastapi', 'sqlalchemy', 'sqlglot', 'uvicorn', 'yaml'}"
    code = f"import sys, dawnline.cli.main; print({slow} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_outside_a_project_a_command_says_how_to_make_one(project):
    (project.root / "dawnline.yaml").unlink()
    for command in ("check", "workflows", "stop"):
        assert "dawnline init" in project.refused(command)
    assert list(project.root.iterdir()) == []
