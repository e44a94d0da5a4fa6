import pytest
import yaml
from jsonschema import Draft202012Validator

from dawnline.project.editing.schemas import json_schema

TASKS = "tasks: {a: {noop: true}}\n"


@pytest.fixture(scope="module")
def schemas():
    return {"w": Draft202012Validator(json_schema("workflow")), "space": Draft202012Validator(json_schema("space"))}


def test_the_schemas_are_valid_and_describe_their_keys(schemas):
    for validator in schemas.values():
        Draft202012Validator.check_schema(validator.schema)
    assert schemas["w"].schema["properties"]["lag"]["description"].startswith("The business date is")
    assert all("description" in key for key in schemas["space"].schema["properties"].values())


@pytest.mark.parametrize(
    ("kind", "text", "is_good"),
    [
        ("space", "", True),
        ("space", "{space: sales, timezone: UTC, limits: {tasks: 4}, params: {a: 1}, workdir: }", True),
        ("space", "{defaults: {timeout: 6h, retry: 1, dialect: hive}, connections: {warehouse: {limit: 4}}}", True),
        ("space", "{params: {a: 1}, environments: {dev: , prod: {params: {a: 2}, connections: {warehouse: }}}}", True),
        ("space", "environments: {prod: {timezone: UTC}}", False),
        ("space", "environments: {prod: {connections: {dw: {limt: 1}}}}", False),
        ("space", "calendars: {home: CN, office: {holidays: ['2026-01-01'], years: 2026}}", True),
        ("space", "calendars: {office: {days: []}}", False),
        ("space", "params: {a: {shared: true}}", False),
        ("w", TASKS + "params: {a: {shared: true}}", False),
        ("w", TASKS + "renamed_from: [a, b]\nlabel: yyyyMMdd\ncatchup: true\ncalendar: CN", True),
        ("w", TASKS + "label: {shell: date}\ncatchup: ordered\ncalendar: {name: CN, for: slot}", True),
        ("w", TASKS + "catchup: {parallel: 4, at: '2026-01-01 02:00'}", True),
        ("w", TASKS + "catchup: soon", False),
        ("w", TASKS + "label: {python: x}", False),
        ("w", "tasks: {a: {shell: ls, renamed_from: b, outputs: [n, {ok: result}]}}", True),
        ("w", "tasks: {a: {shell: ls, outputs: {n: , took: duration}}}", True),
        ("w", "tasks: {a: {shell: ls, outputs: {ok: status}}}", False),
        ("w", "tasks: {a: {shell: ls, measures: {ok: result}}}", False),
        ("space", "limits: {tasks: 0}", False),
        ("space", "defaults: {after: a}", False),
        ("space", "connections: {dw: {url: 'mysql://db', password: x}}", False),
        ("space", "{default_connection: dw, connections: {dw: {url: 'mysql://db', password_env: P}}}", True),
        ("space", "alarms: []", False),
        ("space", "alerts: [{'on': [failed], to_env: A}]", True),
        ("space", "alerts: [{'on': [broken], to_env: A}]", False),
        ("w", TASKS + "schedule: daily 02:00\nstart: 20260101\nend: '2026-12-31'\ntimer: 'off'\nlag:", True),
        ("w", TASKS + "schedule: {interval: 90s, from: '2026-01-01 00:00'}", True),
        ("w", TASKS + "params: {a: east, b: 5, c: , d: {type: number, value: 1.5}, 地区: yes}", True),
        ("w", TASKS + "depends_on: a", True),
        ("w", TASKS + "depends_on: {workflow: a}", True),
        ("w", TASKS + "depends_on: [a, {workflow: b, offset: '(-7day,0]', when: finished}]", True),
        ("w", "tasks: {a: {sql: select 1, dialect: hive, retry: {times: 3, delay: 0, matching: [x]}, after: b}}", True),
        (
            "w",
            "tasks: {a: {python: {file: a.py}, files: '*.py', outputs: [n], retry: 3, after: [b, {c: failure}]}}",
            True,
        ),
        ("w", "tasks: {a: {shell: ls, args: [1], env: {A: 1}, after: {b: failure}, position: {x: 1, y: 2}}}", True),
        ("w", "", False),
        ("w", "tasks: {}", False),
        ("w", "schedule: hourly", False),
        ("w", TASKS + "shcedule: hourly", False),
        ("w", TASKS + "schedule: {interval: 90s}", False),
        ("w", TASKS + "max_parallel: 0", False),
        ("w", TASKS + "missed: some", False),
        ("w", TASKS + "params: {a: {type: float}}", False),
        ("w", TASKS + "depends_on: [{task: a}]", False),
        ("w", "tasks: {a: {}}", False),
        ("w", "tasks: {a: {noop: false}}", False),
        ("w", "tasks: {a: {shell: ls, sql: select 1}}", False),
        ("w", "tasks: {a: {shell: ls, dialect: hive}}", False),
        ("w", "tasks: {a: {shell: {path: a.py}}}", False),
        ("w", "tasks: {a: {shell: ls, timeout: 30}}", False),
        ("w", "tasks: {a: {shell: ls, after: {b: done}}}", False),
        ("w", "tasks: {a: {type: shell, settings: {shell: ls}}}", False),
    ],
)
def test_the_schema_and_the_loader_agree(schemas, folder, kind, text, is_good):
    assert schemas[kind].is_valid(yaml.safe_load(text)) == is_good
    folder.write("a.py", "pass")
    if is_good:
        folder.load(**{kind: text})
    else:
        assert folder.problems(**{kind: text})


@pytest.mark.parametrize(
    ("kind", "text", "is_good"),
    [
        ("dataset", "", True),
        ("dataset", "{table: t, key: id, refresh: {from: {file: a.csv}, mode: incremental, retry: 2}}", True),
        ("dataset", "refresh: {from: {file: a.csv}, mode: upsert}", False),
        ("dataset", "refresh: {mode: full}", False),
        ("transform", "{inputs: [a], outputs: {b: select 1, c: {file: c.sql}, d: {sql: select 1, dataset: e}}}", True),
        ("transform", "inputs: {a: b}", False),
        ("workflow", "{on_datasets: [a], depends_on: auto, tasks: {a: {refresh: a}, b: {transform: t}}}", True),
        ("workflow", "tasks: {a: {transform: {name: t, inputs: {a: b, c: {where: x}}, outputs: {d: e}}}}", True),
        ("workflow", "tasks: {a: {refresh: a, sync: {}}}", False),
        ("workflow", "tasks: {a: {_params: x}}", False),
    ],
)
def test_datasets_and_transforms(kind, text, is_good):
    assert Draft202012Validator(json_schema(kind)).is_valid(yaml.safe_load(text)) is is_good
