from difflib import ndiff

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dawnline.errors import InputError
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.yaml import patch
from dawnline.project.yaml.patch import read_plain, rewrite, with_value

FILE = """\
# 销售 😀
space:   sales   # aligned
params:
    month: 2020_03
    at: '22:00'
    top:  # the largest
        type: number
        query: |  # slow
            select max(id)
            from orders

    empty:
connections:
    dw: {url: "postgresql://db/dw", limit: 4}  # main
    # old: {url: "mysql://db/old"}
alerts:
- {on: [failed, late], to_env: A}  # night
- to_env: B  # day
  language: zh
limits: {
  tasks: 4  # for now
}
# The end.
"""


def patched(text, keys, value):
    source = SourceFile("dawnline.yaml", text)
    return rewrite(source, with_value(read_plain(source), keys, value))


def changes(before, after):
    return [line for line in ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]


@pytest.mark.parametrize(
    ("keys", "value", "old", "new"),
    [
        (("space",), "ops", "sales   #", "ops   #"),
        (("params", "at"), "it's", "'22:00'", "'it''s'"),
        (("params", "month"), "a: b", "2020_03", '"a: b"'),
        (("params", "month"), "null", "2020_03", '"null"'),
        (("params", "month"), "daily 02:00", "2020_03", "daily 02:00"),
        (("params", "month"), {"type": "date", "value": "$[yyyy]"}, "2020_03", '{type: date, value: "$[yyyy]"}'),
        (("params", "month"), "a\nb", "2020_03", "|-\n        a\n        b"),
        (("params", "month"), None, "    month: 2020_03\n", ""),
        (("params", "empty"), "x", "empty:", "empty: x"),
        (("params", "top", "query"), "select max(id)\nfrom refunds\n", "from orders", "from refunds"),
        (("params", "top", "value"), "1", "from orders\n", "from orders\n        value: 1\n"),
        (("params", "top"), "7", FILE[FILE.index("top:") : FILE.index("\n\n")], "top: 7  # the largest"),
        (("params", "新"), "值", "    empty:\n", "    empty:\n    新: 值\n"),
        (("connections", "dw", "limit"), "8", "limit: 4", "limit: 8"),
        (("connections", "dw", "limit"), None, ", limit: 4", ""),
        (("connections", "dw", "url"), None, 'url: "postgresql://db/dw", ', ""),
        (("connections", "dw", "password_env"), "PW", "limit: 4}", "limit: 4, password_env: PW}"),
        (("connections", "b"), {"url": "sqlite:///b"}, "# main\n", '# main\n    b: {url: "sqlite:///b"}\n'),
        (("alerts", 0), None, "- {on: [failed, late], to_env: A}  # night\n", ""),
        (("alerts", 1), None, "- to_env: B  # day\n  language: zh\n", ""),
        (("alerts", 2), {"to_env": "C"}, "language: zh\n", "language: zh\n- {to_env: C}\n"),
        (("alerts", 1, "language"), None, "  language: zh\n", ""),
        (("alerts", 1, "to_env"), None, "to_env: B  # day\n  ", ""),
        (("alerts", 0, "on"), ["stale", "failed", "late"], "[failed", "[stale, failed"),
        (("alerts", 0, "on"), ["late"], "failed, ", ""),
        (("limits", "instances"), "2", "4  # for now\n", "4,  # for now\n  instances: 2\n"),
        (("a", "b", "c"), "d", "}\n# The end", "}\na:\n    b: {c: d}\n# The end"),
        (("nothing", "here"), None, "", ""),
    ],
)
def test_only_the_edited_value_changes(keys, value, old, new):
    assert old in FILE
    assert patched(FILE, keys, value) == FILE.replace(old, new)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "a: {b: c}\n"),
        ("# only this", "# only this\na: {b: c}\n"),
        ("---\n", "---\na: {b: c}\n"),
        ("a: {}  # none yet\n", "a: {b: c}  # none yet\n"),
        ("\ufeffx: 1\r\n", "\ufeffx: 1\r\na: {b: c}\r\n"),
        ("x: |\n  text", "x: |\n  text\na: {b: c}\n"),
        ("{a: {b}}\n", "{a: {b: c}}\n"),
    ],
)
def test_a_bare_or_foreign_file_keeps_its_form(before, after):
    assert patched(before, ("a", "b"), "c") == after


def test_the_last_entry_leaves_an_empty_collection():
    assert patched("a:  # all\n  - x\nb: 1\n", ("a", 0), None) == "a: []  # all\nb: 1\n"


def test_a_value_that_is_shared_changes_in_one_place_or_is_refused():
    text = "a: &common {x: 1, y: 2}\nb: *common\nc:\n  <<: *common\n"
    assert changes(text, patched(text, ("b", "x"), "3")) == ["- b: *common", "+ b: {x: 3, y: 2}"]
    assert changes(text, patched(text, ("c", "x"), "3")) == ["+   x: 3"]
    for keys, value in ((("a", "x"), "3"), (("a",), None), (("c", "x"), None)):
        with pytest.raises(InputError, match="shared through an anchor"):
            patched(text, keys, value)


def test_what_cannot_be_read_or_has_no_such_place_is_refused():
    with pytest.raises(InputError, match=r'dawnline\.yaml:2: "a" is repeated'):
        patched("a: 1\na: 2\n", ("b",), "1")
    for keys in (("alerts", 3), ("space", "name"), ("params", 0)):
        with pytest.raises(InputError, match="no place"):
            patched(FILE, keys, "1")


_TEXTS = st.text(" \n\t#:-,[]{}'\"\\&*!|>?%~.a字\x85\u2028\x01😀", max_size=6)
_VALUES = st.recursive(
    _TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=3), max_leaves=6
)


def _places(value, keys=()):
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    if isinstance(value, dict | list):
        yield (*keys, "new" if isinstance(value, dict) else len(value))
    for key, each in parts:
        yield (*keys, key)
        yield from _places(each, (*keys, key))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_any_edits_read_back_and_keep_the_outer_comments(data):
    text = FILE
    for _ in range(4):
        document = read_plain(SourceFile("f", text))
        keys, value = data.draw(st.sampled_from(list(_places(document)))), data.draw(st.none() | _VALUES)
        holder = document
        for key in keys[:-1]:
            holder = holder[key]
        if isinstance(holder, list):
            holder[keys[-1] : keys[-1] + 1] = [] if value is None else [value]
        elif value is None:
            holder.pop(keys[-1], None)
        else:
            holder[keys[-1]] = value
        text = rewrite(SourceFile("f", text), document)
        assert read_plain(SourceFile("f", text)) == document
        assert text.startswith("# 销售 😀\n")
        assert text.endswith("# The end.\n")


def test_a_change_to_each_of_many_entries_reads_the_file_a_few_times(monkeypatch):
    source = SourceFile("w.yaml", "tasks:\n" + "".join(f"  t{n}:  # {n}\n    noop: true\n" for n in range(300)))
    tasks = {f"t{n}": {"noop": "true", "position": ["1", "2"]} for n in range(0, 600, 2)}
    sizes, read_spans = [], patch.read_spans
    monkeypatch.setattr(patch, "read_spans", lambda text: sizes.append(len(text)) or read_spans(text))
    text = rewrite(source, {"tasks": tasks})
    assert read_plain(SourceFile("", text)) == {"tasks": tasks}
    assert "  t298:  # 298\n    noop: true\n    position: [1, 2]\n" in text
    assert sum(sizes) < 10 * len(text)


def test_a_renamed_key_keeps_its_place_and_its_comment():
    source = SourceFile("w.yaml", "tasks:\n  a: 1  # one\n  'b': 2\n  c: 3\n")
    assert patch.rename_keys(source, ("tasks",), {"a": "b", "b": "甲"}) == "tasks:\n  b: 1  # one\n  甲: 2\n  c: 3\n"
    assert patch.rename_keys(source, ("tasks",), {"a": "c"}) == source.text
