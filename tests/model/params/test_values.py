from datetime import date

import pytest

from dawnline.errors import InputError
from dawnline.model.definitions.task import Param
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.params.values import MAX_VALUE_BYTES, Value, check_given, given_for, resolve

NOOP = {"type": "noop", "settings": {}}
(SLOT,) = Workflow(schedule="daily 02:30", tasks={}).timetable.on_date(date(2025, 11, 14))


def values(declared, outputs=None, given=None):
    return resolve(declared, SLOT, 0, outputs=outputs or {}, given=given or {})


def test_given_values_beat_outputs_which_beat_declared_ones():
    declared = {name: Param(value="declared") for name in "abc"}
    assert values(declared, {"b": "output", "c": "output", "d": "output"}, dict.fromkeys("cde", "given")) == {
        "a": Value("declared"),
        "b": Value("output"),
        "c": Value("given"),
        "d": Value("output"),
    }
    assert values({}) == {}


def test_macros_are_expanded_except_in_outputs():
    text = "$[yyyy-MM] ${bizdate} ${yyyymmdd-1} $(date) ${HOME}"
    expanded = Value("2025-11 20251114 20251113 $(date) ${HOME}")
    declared = {"a": Param(value=text), "b": Param(), "c": Param()}
    assert values(declared, {"c": text}, {"b": text}) == {"a": expanded, "b": expanded, "c": Value(text)}


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("number", " -0.50 ", "-0.50"),
        ("number", "1e3", "1e3"),
        ("number", "$[yyyyMM]", "202511"),
        ("date", "20260305\n", "20260305"),
        ("date", "$[yyyy-MM-dd]", "2025-11-15"),
        ("text", " a=b\n$c 中文 ", " a=b\n$c 中文 "),
        ("text", "", ""),
        ("sql", "a IN (1, 2)", "a IN (1, 2)"),
    ],
)
def test_a_value_keeps_its_spelling_and_its_type(kind, text, value):
    assert values({"p": Param(type=kind)}, given={"p": text}) == {"p": Value(value, kind)}


@pytest.mark.parametrize("source", ["given", "outputs"])
@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        *[("number", text, "is not a number") for text in ("", "1; DROP", "1,000", "nan", "1_0", "١", "--1", "1\n2")],
        ("date", "2026-02-30", "is not a date"),
        ("text", "a\0b", "NUL"),
        ("text", "\udcff", "not UTF-8"),
        pytest.param("text", "中" * (MAX_VALUE_BYTES // 3 + 1), "over 64 KiB", id="long"),
    ],
)
def test_a_value_that_is_not_of_its_type_is_refused_by_name(source, kind, text, words):
    with pytest.raises(InputError, match=f'"p": .*{words}'):
        values({"p": Param(type=kind)}, **{source: {"p": text}})


def test_a_missing_value_says_how_to_give_it():
    with pytest.raises(InputError, match="-p region=VALUE"):
        values({"region": Param()})


WORKFLOWS = {
    "sales/one": Workflow(params={"region": "east"}, tasks={"a": NOOP}),
    "sales/two": Workflow(
        tasks={
            "a": NOOP | {"params": {"top": {"type": "number"}}, "outputs": "rows"},
            "b": NOOP | {"params": {"rows": {"type": "number"}}, "after": "a"},
            "c": NOOP | {"params": {"unused": None}, "disabled": True},
        }
    ),
}


def test_a_given_value_may_belong_to_any_workflow_or_task_of_the_run():
    check_given(WORKFLOWS, {"region": "west", "top": "$[yyyy]"}, SLOT)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, '"top" has no value'),
        ({"top": "ten"}, "is not a number"),
        ({"top": "1", "region": "$[mm]"}, "is refused"),
        ({"top": "1", "Region": "x"}, 'did you mean "region"'),
        ({"top": "1", "bizdate": "20260101"}, "--date"),
        ({"top": "1", "flow_batch_date": "x"}, "system name"),
        ({"top": "1", "z:top": "1"}, 'no task "z"'),
        ({"top": "1", "one:b:rows": "1"}, 'no task "b"'),
        ({"top": "1", "twoo:a:top": "1"}, 'no workflow "twoo"'),
        ({"top": "1", "hr/two:a:top": "1"}, 'no workflow "hr/two"'),
        ({"top": "1", "b:top": "1"}, 'no parameter "top" of task "b"'),
        ({"two:a:top": "ten"}, "is not a number"),
        ({"b:rows": "1"}, '"top" has no value'),
        *[({key: "1"}, "does not name a parameter") for key in (":top", "a:", "two::top", "s:two:a:top")],
    ],
)
def test_given_values_are_checked_before_the_run(given, words):
    with pytest.raises(InputError, match=words):
        check_given(WORKFLOWS, given, SLOT)


@pytest.mark.parametrize("key", ["a:top", "two:a:top", "sales/two:a:top", "two : a : top"])
def test_a_value_for_one_task_is_enough_for_that_task(key):
    check_given(WORKFLOWS, {key: "1"}, SLOT)
    assert given_for({key: "1"}, "sales/two", "a") == {"top": "1"}
    assert given_for({key: "1"}, "sales/two", "b") == {}


@pytest.mark.parametrize(
    ("workflow", "task", "value"),
    [("s/w", "t", "space"), ("w", "t", "workflow"), ("r/w", "t", "workflow"), ("v", "t", "task"), ("w", "u", "all")],
)
def test_the_most_specific_given_value_wins(workflow, task, value):
    given = {"s/w:t:p": "space", "w:t:p": "workflow", "t:p": "task", "p": "all", "q": "a:b"}
    for each in (given, dict(reversed(given.items()))):
        assert given_for(each, workflow, task) == {"p": value, "q": "a:b"}
