import subprocess
import sys
from datetime import date

import pytest

from dawnline.errors import InputError
from dawnline.model.definitions.task import Dependency, Param, Retry
from dawnline.model.definitions.workflow import MAX_TASKS, Definition
from dawnline.model.diagnostics import Diagnostic
from dawnline.project.problems import ProjectError
from dawnline.project.root import find_root

TASKS = "tasks: {a: {noop: true}}\n"


def test_a_workflow_with_every_key_survives_publishing(folder):
    definition = folder.definition("""
        description: Orders
        owner: li
        schedule: {interval: 90s, from: "2026-01-01 00:00"}
        timer: OFF
        timezone: asia/shanghai
        lag: 1
        start: 2026/1/5
        end: 20261231
        missed: Latest
        params: {top: {type: Number, value: 010, description: how many}}
        depends_on: [other/fx]
        previous: success
        wait_limit: 2h
        max_parallel: 4
        task_limit: 2
        priority: -1
        on_failure: terminate
        tasks:
          b: {shell: echo, args: [1, no], env: {A: 1.10}, strict: no, group: loads, position: [10, 20.5]}
          a: {sql: select 1, dialect: Hive, join: any, retry: {times: 3, delay: 30s, matching: Timeout}}
    """)
    workflow = definition.workflow
    assert (workflow.timezone, workflow.fires, workflow.missed) == ("Asia/Shanghai", False, "latest")
    assert (workflow.start, workflow.end, workflow.wait_limit) == (date(2026, 1, 5), date(2026, 12, 31), 7200)
    assert workflow.params == {"top": Param(type="number", value="010", description="how many")}
    assert list(workflow.tasks) == ["b", "a"]
    assert workflow.tasks["b"].settings == {"shell": "echo", "args": ["1", "no"], "env": {"A": "1.10"}, "strict": False}
    assert workflow.tasks["a"].retry == Retry(times=3, delay=30, matching=("Timeout",))
    published = Definition.model_validate_json(definition.canonical)
    assert published == definition
    assert published.digest == definition.digest


@pytest.mark.parametrize(
    ("written", "edges"),
    [
        ("a", {"a": "success"}),
        ("[a, b]", {"a": "success", "b": "success"}),
        ("[a, a]", {"a": "success"}),
        ("{a: Failure, b: }", {"a": "failure", "b": "success"}),
        ("[a, {b: finished}]", {"a": "success", "b": "finished"}),
        ("[]", {}),
    ],
)
def test_shorthands_of_after(folder, written, edges):
    assert folder.workflow(f"tasks: {{c: {{noop: true, after: {written}}}}}").tasks["c"].after == edges


@pytest.mark.parametrize(
    ("written", "dependencies"),
    [
        ("ods", [{"workflow": "ods"}]),
        ("sales/ods", [{"workflow": "sales/ods"}]),
        ("{workflow: fx, task: load}", [{"workflow": "fx", "task": "load"}]),
        ("[ods, {workflow: fx, when: finished}]", [{"workflow": "ods"}, {"workflow": "fx", "when": "finished"}]),
    ],
)
def test_shorthands_of_depends_on(folder, written, dependencies):
    workflow = folder.workflow(f"depends_on: {written}\ntasks: {{a: {{noop: true, depends_on: {written}}}}}")
    assert workflow.depends_on == workflow.tasks["a"].depends_on == tuple(Dependency(**each) for each in dependencies)


def test_the_nearest_default_wins_and_a_types_key_reaches_only_that_type(folder):
    tasks = folder.workflow(
        """
        defaults: {timeout: 2h, strict: false}
        tasks:
          own: {shell: echo, timeout: 1m, retry: 0}
          query: {sql: select 1, timeout: }
          script: {python: pass}
        """,
        space="defaults: {timeout: 6h, retry: 2, dialect: hive, interpreter: python3}",
    ).tasks
    assert [(task.timeout, task.retry.times) for task in tasks.values()] == [(60, 0), (7200, 2), (7200, 2)]
    assert [task.settings for task in tasks.values()] == [
        {"shell": "echo", "strict": False},
        {"sql": "select 1", "dialect": "hive"},
        {"python": "pass", "interpreter": "python3"},
    ]


def test_only_sql_tasks_get_the_default_connection(folder):
    tasks = folder.workflow("tasks: {a: {sql: select 1}, b: {shell: ls}, c: {shell: ls, connection: warehouse}}").tasks
    assert [task.connection for task in tasks.values()] == ["warehouse", None, "warehouse"]


def test_the_spaces_params_and_zone_are_folded_in(folder):
    project = folder.load(
        space="timezone: Asia/Shanghai\nparams: {region: east, 地区: 华东}",
        plain=TASKS,
        own=f"timezone: UTC\nparams: {{region: west}}\n{TASKS}",
    )
    plain, own = (project.workflows[name].definition.workflow for name in ("plain", "own"))
    assert (plain.timezone, own.timezone) == ("Asia/Shanghai", "UTC")
    assert {name: param.value for name, param in own.params.items()} == {"region": "west", "地区": "华东"}
    assert plain.params["region"].value == "east"


def test_the_spaces_own_settings(folder):
    folder.write("work/keep", "")
    space = folder.load(
        space="""
        space: sales
        description: Orders
        workdir: work
        priority: 3
        limits: {tasks: 4, instances: 2}
        default_connection: warehouse
        connections: {warehouse: {limit: 2}}
        """
    ).space
    assert space.model_dump() == {
        "name": "sales",
        "description": "Orders",
        "timezone": "UTC",
        "workdir": str(folder.root.resolve() / "work"),
        "root": str(folder.root.resolve()),
        "priority": 3,
        "limits": {"tasks": 4, "instances": 2},
        "default_connection": "warehouse",
        "connections": {"warehouse": {"url": None, "password_env": None, "limit": 2}},
        "environments": {},
        "params": {},
        "alerts": (),
        "live": {},
        "queue": None,
        "run_as": None,
        "trusted": False,
    }
    assert folder.load(space="").space.workdir == str(folder.root.resolve())


def test_workflows_are_found_in_folders_and_under_any_yaml_extension(folder):
    for path in ("a.yaml", "ods/b.yml", "ods/deep/C.YAML", "订单.v2.Yml"):
        folder.write(f"workflows/{path}", TASKS)
    for path in (".a.yaml.swp", "a.yaml~", "#a.yaml#", ".#a.yaml", "._a.yaml", "~$a.yaml", ".old/a.yaml", "README.md"):
        folder.write(f"workflows/{path}", "[")
    assert {name: file.path for name, file in folder.load().workflows.items()} == {
        "a": "workflows/a.yaml",
        "b": "workflows/ods/b.yml",
        "C": "workflows/ods/deep/C.YAML",
        "订单.v2": "workflows/订单.v2.Yml",
    }


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("workflows/a.yml", 'a.yml:1: workflows/a.yaml is also named "a"'),
        ("workflows/old/a.yaml", 'old/a.yaml:1: workflows/a.yaml is also named "a"'),
        ("workflows/a copy.yaml", 'a copy.yaml:1: named by its file, and "a copy" is not a name'),
        ("dawnline.yml", "dawnline.yml:1: only dawnline.yaml is read"),
    ],
)
def test_a_misnamed_file_is_not_ignored(folder, path, problem):
    folder.write(path, TASKS)
    folder.expect(problem, a=TASKS)


def test_a_file_name_that_is_not_utf8_can_be_printed():
    assert str(Diagnostic.at_line("workflows/a\udcff.yaml", 1, "wrong")).encode() == b"workflows/a\\udcff.yaml:1: wrong"


def test_a_misnamed_workflows_folder_is_not_ignored(folder):
    folder.write("Workflows/a.yaml", TASKS)
    folder.expect('Workflows:1: only the folder "workflows" is read')


def test_loading_refuses_load_problems_in_all_files(folder):
    with pytest.raises(ProjectError) as refusal:
        folder.load(a=f"lag: x\n{TASKS}", b=f"{TASKS}colour: red")
    assert [(each.file, each.line) for each in refusal.value.problems] == [
        ("workflows/a.yaml", 1),
        ("workflows/b.yaml", 2),
    ]


def test_too_many_tasks_are_refused_unread(folder):
    text = "tasks:\n" + "".join(f"  t{n}:\n" for n in range(MAX_TASKS + 1))
    folder.expect("w.yaml:1: the limit is 50,000", w=text)


def test_defaults_count_towards_the_size_once_for_each_task(folder):
    tasks = "".join(f"  t{n}: {{shell: ls}}\n" for n in range(200))
    folder.expect("w.yaml:1: over 128 MiB", w=f"defaults: {{cwd: {'x' * 2**20}}}\ntasks:\n{tasks}")


def test_the_root_is_the_nearest_folder_with_a_space_file(folder, tmp_path):
    folder.write("sql/deep/a.sql", "")
    folder.write("inner/dawnline.yaml", "")
    folder.write("misspelt/dawnline.yml", "")
    assert find_root(folder.root / "sql/deep") == folder.root.resolve()
    assert find_root(folder.root / "inner") == folder.root.resolve() / "inner"
    with pytest.raises(InputError, match=r"rename it to dawnline\.yaml"):
        find_root(folder.root / "misspelt")
    with pytest.raises(InputError, match="dawnline init"):
        find_root(tmp_path)


def test_loading_imports_no_database_library(folder):
    folder.add(w="tasks: {a: {sql: select 1, dialect: hive}}")
    script = (
        "import sys, pathlib; from dawnline.project.checks.checker import FolderSource, Loader;"
        "Loader(FolderSource(pathlib.Path())).workflow('workflows/w.yaml');"
        "print(sorted({'sqlglot', 'duckdb', 'sqlalchemy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=folder.root, text=True) == "[]\n"
