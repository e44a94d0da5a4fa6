import os
import subprocess
import sys

import pytest

from dawnline.errors import InputError
from dawnline.tasks.registry import task_type, task_types

PLUGIN = """
from dawnline.tasks.base import Settings, TaskType
from dawnline.tasks.noop import PreparedNoop

class PingSettings(Settings):
    ping: str
    count: int = 1

class Ping(TaskType):
    name = "ping"
    settings = PingSettings
    inherits = ("count",)

    def prepare(self, task):
        return PreparedNoop()
"""

CHECK = """
import pathlib
from dawnline.errors import InputError
from dawnline.project.checks.checker import check_project
try:
    print(check_project(pathlib.Path()).workflows["w"].definition.workflow.tasks["a"].settings)
except InputError as error:
    print(error)
"""


def test_the_built_in_types():
    assert {name: (kind.needs_worker, kind.takes_warehouse_file) for name, kind in task_types().items()} == {
        "sql": (True, False),
        "shell": (True, True),
        "python": (True, True),
        "noop": (False, False),
        "workflow": (False, False),
        "check": (True, False),
        "wait": (True, False),
        "http": (True, False),
        "sync": (True, False),
        "refresh": (True, False),
        "transform": (True, False),
        "_params": (True, False),
    }
    with pytest.raises(InputError, match='did you mean "python"'):
        task_type("Python3")


@pytest.mark.parametrize(
    ("target", "printed"),
    [
        ("pinger:Ping", "{'ping': 'db', 'count': 3}"),
        ("pinger:Gone", "the task type pinger:Gone does not load"),
        ("dawnline.tasks.shell:Shell", 'adds the task type "shell", which exists'),
    ],
)
def test_another_package_adds_a_type(tmp_path, target, printed):
    files = {
        "pinger.py": PLUGIN,
        "pinger-1.dist-info/METADATA": "Name: pinger\nVersion: 1\n",
        "pinger-1.dist-info/entry_points.txt": f"[dawnline.tasks]\nping = {target}\n",
        "dawnline.yaml": "defaults: {count: 3}",
        "workflows/w.yaml": "tasks: {a: {ping: db}}",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert printed in subprocess.check_output([sys.executable, "-c", CHECK], cwd=tmp_path, env=environment, text=True)
