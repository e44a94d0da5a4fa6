"""Invisible and look-alike characters are named where they change a file's meaning, and are kept elsewhere."""

import pytest

from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.yaml.patch import read_plain, rewrite

TASKS = "tasks:\n  a: {noop: true}\n"


@pytest.mark.parametrize(
    ("text", "line", "name"),
    [
        ("owner:\xa0data team\nschedule: hourly\n", 1, "U+00A0 no-break space"),
        ("owner: a\nschedule:\xa0hourly\n", 2, "U+00A0"),
        ("owner:\u202fa\n\n# note\nschedule: hourly\n", 1, "U+202F"),
        ("params:\n\xa0\xa0region: east\n", 2, "U+00A0"),
        ("params:\n  a: b\n\u3000region: east\n", 3, "U+3000"),
        ("params:\n  region:\xa0east\n", 2, "U+00A0"),
        ("params:\n  region: \xa0east\n", 2, "U+00A0"),
        ("params:\n  region: east\xa0\n", 2, "U+00A0"),
        ("params:\n  region: east\xa0# the default\n", 2, "U+00A0"),
        ("params:\n  region: ea\u200bst\n", 2, "U+200B zero width space"),
        ("params:\n  region: 'east'\xa0\n", 2, "U+00A0"),
        ("params:\n  region: “east”\n", 2, "U+201C"),
        ("params:\n  region：east\n", 1, "U+FF1A"),
        ("params: {a: b，c: d}\n", 1, "U+FF0C"),
        ("params: {a:\xa0b}\n", 1, "U+00A0"),
        ("owner: a\n\xa0\nschedule: hourly\n", 2, "U+00A0"),
        ("owner: a\n\u200bschedule: hourly\n", 2, "U+200B"),
        ("owner: a\nschedule\xa0: hourly\n", 2, "U+00A0"),
        ("owner: a # b\u2028timer: off\n", 1, "U+2028"),
        ("description: |\xa0\n  text\n", 1, "U+00A0"),
        ("depends_on:\n  -\xa0b\n", 2, "U+00A0"),
        ("depends_on:\n  \u2013 b\n", 1, "U+2013"),
        ("depends_on: [b，c]\n", 1, "U+FF0C"),
        ("depends_on: 【b】\n", 1, "U+3010"),
        ("s\u0441hedule: hourly\n", 1, "U+0441 cyrillic"),
        ("\uff4c\uff41\uff47: 1\n", 1, "U+FF4C"),
        ("lag: \uff11\n", 1, "U+FF11"),
    ],
)
def test_a_character_that_changes_the_yaml_is_named(folder, text, line, name):
    folder.expect(f"w.yaml:{line}: {name}", w=(text + TASKS).encode())


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("shell: |\n      true\n      touch a\xa0b", "U+00A0"),
        ("shell: |\n      true\n      grep -c “ERROR log", "U+201C"),
        ("shell: |\n      true\n      sort \u2013u a", "U+2013"),
        ("sql: |\n      create table\n      t\u200b as select 1", "U+200B"),
        ("sql: |\n      select\n      a as x，b from t", "U+FF0C"),
        ("sql: |\n      select\n      a\xa0b from t\n    dialect: postgres", "U+00A0"),
    ],
)
def test_a_character_that_changes_a_script_is_named(folder, task, name):
    folder.expect(f"w.yaml:5: {name}", w=f"tasks:\n  a:\n    {task}\n".encode())


def test_text_keeps_its_characters(folder):
    text = """
        description: “Orders”，by\xa0day\xa0
        params: {a: "\xa0x\u200b", b: 10\xa0km, c: 华东，华北, d: 👩\u200d💻, e: "“x”"}  # \xa0“”
        tasks:
          a:
            shell: |
              echo "a\xa0b “c” $(echo ‘好’)" '\u200b' 开始“加载”  # \u2013x\xa0
              cat <<END
              \xa0“x”
              END
          b:
            sql: |
              select\xa0'“a”，\u200b' as "x，y", 1 as 金额（元）, '${a}' -- “b”，\u200b
    """
    assert folder.problems(w=text) == []
    values = [param.value for param in folder.load().workflows["w"].definition.workflow.params.values()]
    assert values == ["\xa0x\u200b", "10\xa0km", "华东，华北", "👩\u200d💻", "“x”"]


@pytest.mark.parametrize("value", ["“x”", "a，b", "x\xa0", "a\u2028b", "a\u2028b\nc\n", "a：b"])
def test_a_value_from_a_form_is_written_so_that_it_reads_back(value):
    document = {"args": ["a", value], "params": {"p": value}, "shell": value}
    assert read_plain(SourceFile("", rewrite(SourceFile("", "args: [a]\nparams: {p: a}\n"), document))) == document
