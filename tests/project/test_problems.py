"""Problems keep their messages' codes."""

import pickle

import pytest

from dawnline.messages import code_of, localize
from dawnline.project.checks.checker import check_project
from dawnline.project.problems import ProjectError, without_suggestions


@pytest.fixture
def error(folder):
    folder.add(w="tasks: {load: {noop: true}, b: {noop: true, after: laod}}")
    with pytest.raises(ProjectError) as refusal:
        check_project(folder.root)
    return refusal.value


def test_a_project_error_can_be_localized_in_another_process(error):
    copy = pickle.loads(pickle.dumps(error))
    assert copy.problems == error.problems
    assert localize(str(copy), "zh").startswith("workflows/w.yaml:1: 任务“b”排在“laod”之后")


def test_a_suggestion_is_removed_in_every_language(error):
    message = without_suggestions(error.problems[0].message)
    assert code_of(message) == "project.no_earlier_task"
    assert ["load" in localize(message, each) for each in ("cli", "en", "zh")] == [False] * 3
    assert without_suggestions('no such thing; did you mean "load"?') == "no such thing"
