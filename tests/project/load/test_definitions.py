import hashlib

import pytest

from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.project.checks.checker import check_definitions

SPACE = Space(name="sales", workdir="/srv/sales")
NOOP = {"type": "noop", "settings": {}}
BLOBS = {hashlib.sha256(data).hexdigest(): data for data in (b"echo", b"\xff", b"echo $[mm]")}
ECHO, BINARY, AMBIGUOUS = BLOBS


def workflow(**keys):
    return Workflow.model_validate({"tasks": {"a": NOOP}} | keys)


def check(subject, files=(), others=(), name="w", space=SPACE):
    return check_definitions(
        space, {name: Definition(workflow=subject, files=files or {})}, BLOBS.__getitem__, others or {}
    )


def shell(**settings):
    return workflow(tasks={"a": {"type": "shell", "settings": settings}})


def test_a_loaded_project_passes(folder):
    folder.write("a.sh", "echo ${bdp.system.bizdate}")
    project = folder.load(a="tasks: {a: {shell: {file: a.sh}}}", b="depends_on: a\ntasks: {b: {sql: select 1}}")
    definitions = {name: file.definition for name, file in project.workflows.items()}
    assert check_definitions(project.space, definitions, project.blobs.__getitem__, {}) == []


def test_upstreams_may_be_online_in_any_space():
    others = {("sales", "ods"): workflow(), ("fx", "rates"): workflow()}
    assert check(workflow(depends_on=["ods", {"workflow": "fx/rates", "task": "a"}]), others=others) == []
    assert check(workflow(depends_on=["fx/rate", {"workflow": "fx/rates", "task": "b"}]), others=others) == [
        'workflow "w": there is no workflow "fx/rate" online or among these to depend on; did you mean "fx/rates"?',
        'workflow "w": workflow "fx/rates" has no task "b" to depend on; add it there, or name another',
    ]


def test_a_cycle_across_spaces_is_refused():
    others = {("fx", "rates"): workflow(depends_on="base"), ("fx", "base"): workflow(depends_on="sales/w")}
    (problem,) = check(workflow(depends_on="fx/rates"), others=others)
    assert "w -> fx/rates -> fx/base -> w" in problem


def test_a_chain_of_ten_thousand_workflows_is_followed():
    others = {("sales", f"w{n}"): workflow(depends_on=f"w{n + 1}") for n in range(1, 10_000)}
    (problem,) = check(workflow(depends_on="w1"), others=others, name="w10000")
    assert "cycle: w10000 -> w1 -> w2" in problem


@pytest.mark.parametrize(("need", "words"), [({"task": "gone"}, 'no task "gone"'), ({"offset": "{-1hour}"}, "never")])
def test_a_change_may_not_break_an_online_reader(need, words):
    (problem,) = check(workflow(), others={("bi", "report"): workflow(depends_on={"workflow": "sales/w", **need})})
    assert problem.startswith('this would break the online workflow "bi/report": ')
    assert words in problem


def test_the_problems_of_unrelated_online_workflows_block_nothing():
    assert check(workflow(), others={("bi", "report"): workflow(depends_on="gone")}) == []


@pytest.mark.parametrize(
    ("subject", "files", "words"),
    [
        (workflow(tasks={}), {}, "has no tasks"),
        (workflow(schedule="daily 25:00"), {}, "hour 25"),
        (workflow(tasks={"a": {"type": "shel", "settings": {}}}), {}, 'no task type "shel"'),
        (workflow(tasks={"a": NOOP | {"after": "b"}}), {}, 'comes after "b"'),
        (workflow(tasks={"a": NOOP | {"connection": "dw"}}), {}, 'no connection "dw"'),
        (shell(), {}, 'task "a": "shell" is missing'),
        (shell(shell=5), {}, "a script is text"),
        (shell(shell="ls", arg=[]), {}, 'did you mean "args"?'),
        (shell(shell="ls", args=[1]), {}, "must be text"),
        (shell(shell="ls", env={"A": "\0"}), {}, "NUL"),
        (shell(shell={"file": "../a.sh"}), {}, "leads outside"),
        (shell(shell={"file": "a.sh"}), {}, "is not among its files"),
        (shell(shell={"file": "a.sh"}), {"a.sh": BINARY}, "not UTF-8"),
        (shell(shell={"file": "a.sh"}), {"a.sh": AMBIGUOUS}, "a.sh: $[mm] is refused"),
        (shell(shell={"file": "a.sh"}), {"a.sh": "0" * 64}, "was not sent"),
        (workflow(), {"a": "../a"}, "was not sent"),
        (workflow(), {"/tmp/a": ECHO}, "leads outside"),
        (workflow(), {"a/../../b": ECHO}, "leads outside"),
        (workflow(), {"a/../b": ECHO}, "not the plain path"),
        (workflow(), {".": ECHO}, "not the plain path"),
        (workflow(), {"a": ECHO, "a/b/c": ECHO}, "both a file and a folder"),
    ],
)
def test_no_client_is_trusted(subject, files, words):
    (problem,) = check(subject, files)
    assert words in problem


def test_the_name_and_the_space_are_checked_too():
    problems = check(workflow(), name="a/b", space=Space(workdir="work", connections={"dw": {}}))
    assert [problem.split(";")[0] for problem in problems] == [
        'the workdir "work" is not an absolute path',
        'the connection "dw" has no "url"',
        'workflow "a/b": "a/b" is not a name',
    ]


def calling(callee, **keys):
    return workflow(tasks={"a": NOOP | {"calls": callee} | keys})


def test_a_callee_in_another_space_must_be_online_and_fit():
    others = {("fx", "rates"): workflow(params={"pair": None})}
    assert check(calling("fx/rates", params={"pair": "usd"}), others=others) == []
    assert 'no workflow "fx/rate" online or among these to run' in check(calling("fx/rate"), others=others)[0]
    assert '"pair" of workflow "fx/rates" would have no value' in check(calling("fx/rates"), others=others)[0]


def test_a_change_may_not_break_an_online_caller():
    others = {("fx", "parent"): calling("sales/w", params={"pair": "usd"})}
    assert check(workflow(params={"pair": "eur"}), others=others) == []
    (problem,) = check(workflow(), others=others)
    assert problem.startswith('this would break the online workflow "fx/parent", task "a": workflow "sales/w" has no')


def test_recursion_across_spaces_is_refused():
    (problem,) = check(calling("fx/rates"), others={("fx", "rates"): calling("sales/w")})
    assert "would run itself without end: w -> fx/rates -> w" in problem
