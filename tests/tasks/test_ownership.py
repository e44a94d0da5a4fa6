"""Code outside `tasks/` uses a task type's members. Comparing type names would miss the types of other packages."""

import ast
import re
from pathlib import Path

import pytest

import dawnline
from dawnline.tasks.registry import task_types

SOURCE = Path(dawnline.__file__).parent
CONSOLE = Path(__file__).parents[2] / "console/src"
NAMES = set(task_types())
CLASSES = {each.__name__ for kind in task_types().values() for each in (type(kind), kind.settings)}
# Parameters, columns and files have types and kinds too, and these words mean something there.
OWN_NAMES = NAMES - {"sql", "workflow", "transform"}
TYPE_OF_TASK = re.compile(r"(task|spec|tasks\[.*\])\.type$|^kind\.name$")


def is_switch(node):
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
        return any(getattr(each, "id", None) in CLASSES for each in ast.walk(node.args[1]))
    if not isinstance(node, ast.Compare):
        return False
    sides = [node.left, *node.comparators]
    parts = [part for side in sides for part in getattr(side, "elts", [side])]
    texts = {each.value for each in parts if isinstance(each, ast.Constant)}
    written = [ast.unparse(each) for each in parts]
    is_named = any(each == "PARAMS_TASK" or each.removesuffix(".name") in CLASSES for each in written)
    if any(map(TYPE_OF_TASK.search, written)):
        return is_named or bool(texts & NAMES)
    return any(each.endswith(".type") or each == "kind" for each in written) and bool(texts & OWN_NAMES)


def switches(text):
    return [node.lineno for node in ast.walk(ast.parse(text)) if is_switch(node)]


@pytest.mark.parametrize(
    ("code", "is_found"),
    [
        ('task.type == "sql"', True),
        ('node.spec.type in ("shell", "python")', True),
        ("task.type != Sync.name", True),
        ('kind == "noop"', True),
        ("isinstance(settings, WaitSettings)", True),
        ('param.type == "sql"', False),
        ("task.type in request.types", False),
    ],
)
def test_what_counts_as_a_switch(code, is_found):
    assert bool(switches(code)) == is_found


def test_no_python_outside_tasks_switches_on_a_built_in_type():
    paths = (path for path in SOURCE.rglob("*.py") if not path.is_relative_to(SOURCE / "tasks"))
    assert [f"{path}:{line}" for path in paths for line in switches(path.read_text())] == []


def test_the_console_compares_no_type_with_a_built_in_name():
    names = "|".join(OWN_NAMES)
    comparison = re.compile(rf'\b(type|key) [!=]== "({names})"|(task\.|[^.]\b)type [!=]== "(sql|workflow)"')
    assert [str(path) for path in CONSOLE.rglob("*.ts*") if comparison.search(path.read_text())] == []
