"""Every name that users' files, scripts and packages could use in the release still exists. New names may be added."""

import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.e2e.harness import DAY, Project
from tests.release.old_home import DAILY
from tests.release.released import ReleasedProject

# Only Dawnline's own worker, of the same version, may call these.
_PRIVATE_ROUTES = "/api/v1/worker/"


@pytest.fixture(scope="module")
def versions(release, tmp_path_factory):
    """A project with a server of the release, and the same with the current code."""
    with (
        closing(ReleasedProject(release, tmp_path_factory.mktemp("old"))) as old,
        closing(Project(tmp_path_factory.mktemp("new"))) as new,
    ):
        for project in (old, new):
            project.serve()
        yield old, new


def check_all_are_kept(versions, names_of, *examples):
    old, new = (set(names_of(project)) for project in versions)
    assert set(examples) <= old
    assert sorted(old - new) == []


def schema_names(schema, document, path, seen=()):
    """The path of each field and each listed value in a JSON Schema. The names of its models do not matter."""
    if not isinstance(schema, dict):
        return
    if (reference := schema.get("$ref")) and reference not in seen:
        target = document
        for key in reference.split("/")[1:]:
            target = target[key]
        yield from schema_names(target, document, path, (*seen, reference))
    for value in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"{path}={value}"
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from schema_names(field, document, f"{path}.{name}", seen)
    inner = [each for key in ("anyOf", "oneOf", "allOf", "prefixItems") for each in schema.get(key, [])]
    inner += [schema.get("items"), schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    for each in inner:
        yield from schema_names(each, document, path, seen)


def json_names(value, path):
    if isinstance(value, dict):
        for name, field in value.items():
            yield f"{path}.{name}"
            yield from json_names(field, f"{path}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from json_names(each, path)


def test_commands_and_options(versions):
    def names(project):
        script = Path(__file__).with_name("list_commands.py")
        return subprocess.check_output([sys.executable, "-P", script], env=project.env, text=True).splitlines()

    check_all_are_kept(versions, names, "dawnline stream stop --cancel")


def test_routes_with_their_parameters_and_fields(versions):
    def names(project):
        document = project.api.get("/openapi.json")
        for path, methods in document["paths"].items():
            for method, route in () if path.startswith(_PRIVATE_ROUTES) else methods.items():
                yield (name := f"{method} {re.sub(r'{.*?}', '{}', path)}")
                for each in route.get("parameters", []):
                    if each["in"] != "path":
                        yield f"{name} ?{each['name']}"
                        yield from schema_names(each["schema"], document, f"{name} ?{each['name']}")
                for part, body in {"takes": route.get("requestBody", {}), **route["responses"]}.items():
                    schema = body.get("content", {}).get("application/json", {}).get("schema")
                    yield from schema_names(schema, document, f"{name} {part} ")

    check_all_are_kept(versions, names, "get /api/v1/instance 200 .tasks.history.id")


def test_keys_of_a_projects_files(versions):
    def names(project):
        for kind in ("workflow", "space", "dataset", "transform", "stream"):
            document = project.json("schema", kind)
            yield from schema_names(document, document, kind)

    check_all_are_kept(versions, names, "workflow.tasks.retry.backoff")


_SESSION = f"""
    check
    slots source --count 1
    render source t --date {DAY}
    apply
    backfill source --from {DAY} --to {DAY} --downstream --dry-run
    backfill source --from {DAY} --to {DAY} --downstream
    rerun source --date {DAY}
    why reader --date {DAY}
    repair
    follow 1
    operations
    workflows
    instances
    show reader --date {DAY}
    runs
    attempts
    logs source t --date {DAY}
    sql FROM(VALUES(1))
    connections
    workers
    purge --dry-run
    backup b.zip
    delete reader --date {DAY}
"""


def test_json_of_commands_with_metrics_and_the_variables_of_a_script(versions):
    def names(project):
        project.workflow("source", f"{DAILY}\ntasks: {{t: {{shell: 'compgen -e > variables'}}}}")
        project.workflow("reader", f"{DAILY}\ndepends_on: source\ntasks: {{t: {{sql: SELECT 1}}}}")
        for command in map(str.strip, _SESSION.strip().splitlines()):
            yield from json_names(project.json(*command.split()), command)
        yield from (f"${name}" for name in project.lines("variables") if name not in project.env)
        metrics = project.api.bare("GET", "/metrics", headers={"Authorization": f"Bearer {project.api.token}"}).text
        yield from re.findall(r"^# TYPE (dawnline_.*)", metrics, re.MULTILINE)
        for metric, labels in re.findall(r"^(dawnline_\w+)\{(.*)\}", metrics, re.MULTILINE):
            yield from (f"{metric} {label}" for label in re.findall(r'(\w+)="', labels))

    check_all_are_kept(
        versions, names, "repair.instances.bizdate", "$DAWNLINE_OUTPUT", "dawnline_instances_ended_total state"
    )


_PLUGIN = """
    from dawnline.model.connections import SecretName
    from dawnline.tasks.base import Done, Settings, Stage, TaskType

    class MeasureSettings(Settings):
        measure: str
        key_env: SecretName

    class Prepared:
        def __init__(self, task):
            self.settings = dict(task.settings)

        def render(self, context):
            return self.settings["measure"]

        def job(self, context):
            return {
                "kind": "routine",
                "routine": "measuring:run",
                "arguments": self.settings,
                "targets": {"warehouse": context.target("warehouse")},
                "cwd": context.workdir,
                "timezone": "UTC",
            }

    def run(arguments, stage: Stage) -> Done:
        key = stage.secret(arguments["key_env"])
        stage.log(f"the key is {key}")
        rows = stage.query("warehouse", arguments["measure"], 1)["rows"]
        return Done(outputs={"n": str(rows[0][0] + len(key))}, not_yet=None, memo="")

    class Measure(TaskType):
        name = "measure"
        settings = MeasureSettings

        def prepare(self, task):
            return Prepared(task)
"""


def test_a_task_type_that_was_written_for_the_release_runs(project):
    project.write("package/measuring.py", _PLUGIN)
    project.write("package/measuring-1.dist-info/METADATA", "Name: measuring\nVersion: 1\n")
    project.write("package/measuring-1.dist-info/entry_points.txt", "[dawnline.tasks]\nmeasure = measuring:Measure\n")
    project.env |= {"PYTHONPATH": str(project.root / "package"), "MEASURE_KEY": "ten-digits"}
    project.workflow("w", "tasks: {t: {measure: SELECT 32, key_env: MEASURE_KEY, outputs: [n]}}")
    project.run("run", "w", "--date", DAY, "--apply")
    assert project.api.task("w")["outputs"] == {"n": "42"}
    assert "the key is" in project.api.log("w")
    assert "ten-digits" not in project.api.log("w")
