import pytest

from dawnline.errors import InputError
from dawnline.execution.attempts.outputs import parse_outputs

DECLARED = ["a", "ab", "行数", "x-y"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("", {}),
        ("a=1\nab=2", {"a": "1", "ab": "2"}),
        ("a=\n", {"a": ""}),
        ("a= x=$y <<z \r\n", {"a": " x=$y <<z \r"}),
        ("a=1\na=2\n", {"a": "2"}),
        ("行数=3\nx-y=4\n", {"行数": "3", "x-y": "4"}),
        ("a=one\n\n two=2\n1<<3\nk<<3\n\nab=\u2028\n", {"a": "one\n\n two=2\n1<<3\nk<<3\n", "ab": "\u2028"}),
        ("\na<<END\nab=1\nc=2\n END\n\nEND\n\nab=2\n", {"a": "ab=1\nc=2\n END\n", "ab": "2"}),
        ("a<<E\nE", {"a": ""}),
    ],
)
def test_lines_and_blocks_are_read(text, values):
    assert parse_outputs(text, DECLARED) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a=1\nc=2\n", "sets 'c', which is not among the task's outputs"),
        ("列数=2\n", "sets '列数'"),
        ("a = 1\n", "has the line 'a = 1'; write name=value"),
        ("a<<END\n1\nEND\n2\n", "has the line '2'"),
        ("a<<END\n1\n", "has no closing line 'END'"),
    ],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_outputs(text, DECLARED)
