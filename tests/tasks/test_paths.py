"""A key that takes a local path never treats a URL as a folder."""

import subprocess
import sys
from datetime import date

import pytest

from dawnline.errors import InputError
from dawnline.model.definitions.task import Task
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.params.values import Value
from dawnline.project.checks.checker import check_project
from dawnline.project.problems import ProjectError
from dawnline.tasks.base import Context
from dawnline.tasks.registry import task_type


def check(root, task="noop: true", space=""):
    (root / "workflows").mkdir()
    (root / "dawnline.yaml").write_text(space)
    (root / "workflows/w.yaml").write_text(f"params: {{here: data, lake: 'oss://bucket'}}\ntasks: {{t: {{{task}}}}}")
    check_project(root)


@pytest.mark.parametrize(
    "task",
    [
        "sync: {from: {table: t}, to: {file: 's3://bucket/x.parquet'}, mode: replace}",
        "sync: {from: {file: 'HDFS://nn/part-0'}, to: {table: t}, mode: replace}",
        "sync: {from: {file: 'https://a.example/${bizdate}.csv'}, to: {table: t}, mode: replace}",
        "sync: {from: {table: t}, to: {file: 'dbfs:/mnt/x.csv'}, mode: replace}",
        "sync: {from: {table: t}, to: {file: 'etl@host:/out/x.csv'}, mode: replace}",
        r"sync: {from: {table: t}, to: {file: 'D:\out\x.csv'}, mode: replace}",
        "wait: {file: 'hdfs:///in/*/_SUCCESS'}",
        "shell: ls, cwd: 'oss://bucket'",
        "wait: {file: '${lake}/_SUCCESS'}",
        "shell: ls, interpreter: 's3://bucket/bash -e'",
        "shell: ls, files: 's3://bucket/*.jar'",
        "sql: {file: 'gs://bucket/q.sql'}",
    ],
)
def test_check_refuses_a_url_in_a_task(tmp_path, task):
    with pytest.raises(ProjectError, match=r"workflows/w.yaml:2: .* is a URL"):
        check(tmp_path, task)


@pytest.mark.parametrize(
    "space",
    [
        "workdir: s3://bucket/etl",
        "environments: {prod: {workdir: 'hdfs://nn/etl'}}",
        "connections: {lake: {url: 'duckdb:///s3://bucket/a.duckdb'}}",
    ],
)
def test_check_refuses_a_url_in_the_space(tmp_path, space):
    with pytest.raises(ProjectError, match=r"dawnline.yaml:1: .* is a URL"):
        check(tmp_path, space=space)


def test_a_colon_in_a_local_name_is_accepted(tmp_path):
    check(tmp_path, "wait: {file: '${here}/at:/12:30.csv'}")


@pytest.mark.parametrize(
    "settings",
    [
        {"sync": {"from": {"table": "t"}, "to": {"file": "${base}/x.csv"}, "mode": "replace"}},
        {"sync": {"from": {"file": "in/${base}/x.csv"}, "to": {"table": "t"}, "mode": "replace"}},
        {"wait": {"file": "${base}/*.csv"}},
        {"wait": {"file": "*/${base}"}},
        {"shell": "ls", "cwd": "${base}"},
    ],
)
def test_a_url_in_a_value_fails_the_task(settings):
    (slot,) = Workflow(schedule="daily 02:00", tasks={}).timetable.on_date(date(2026, 3, 5))
    context = Context(slot, 0, {"base": Value("s3a://bucket")}, "/work", "/files", "s", "w", "t", str)
    kind = next(iter(settings))
    with pytest.raises(InputError, match="is a URL"):
        task_type(kind).prepare(Task(type=kind, settings=settings)).job(context)


@pytest.mark.parametrize("command", [["export", "excel", "--template"], ["init"], ["demo"]])
def test_a_command_writes_to_no_url(tmp_path, command):
    arguments = [sys.executable, "-m", "dawnline", *command, "s3://bucket/a.xlsx"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "is a URL" in result.stderr
    assert not list(tmp_path.iterdir())
