import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dawnline.project.yaml.documents import MAX_YAML_BYTES

TASKS = "tasks: {a: {noop: true}}\n"


@pytest.mark.parametrize(
    "text", ["22:00", "no", "0123", "1.10", "2020_03", "2026-03-05", "1e3", "0x1F", ".nan", "中文"]
)
def test_scalars_stay_as_typed(folder, text):
    assert folder.workflow(f"params:\n  p: {text}\n{TASKS}").params["p"].value == text


@pytest.mark.parametrize("empty", ["", "~", "null", "NULL"])
def test_an_empty_optional_key_is_not_set(folder, empty):
    keys = ("schedule", "lag", "timer", "params", "depends_on", "defaults", "description", "timezone")
    text = "".join(f"{key}: {empty}\n" for key in keys)
    text += f"tasks:\n  a:\n    noop: true\n    retry: {empty}\n    after: {empty}\n    sql: {empty}\n"
    assert folder.definition(text).digest == folder.definition(TASKS).digest


def test_a_quoted_null_is_text(folder):
    params = folder.workflow(f'params: {{a: "null", b: "", c: null}}\n{TASKS}').params
    assert [param.value for param in params.values()] == ["null", "", None]


def test_anchors_and_merges(folder):
    tasks = folder.workflow("""
        tasks:
          a: &slow {shell: &script echo a, timeout: 1h, retry: 1}
          b: &keen {shell: echo b, retry: 5, allow_failure: true}
          c:
            timeout: 2h
            <<: [*slow, *keen]
          d: {python: *script}
    """).tasks
    assert (tasks["c"].timeout, tasks["c"].retry.times, tasks["c"].allow_failure) == (7200, 1, True)
    assert tasks["c"].settings == {"shell": "echo a"}
    assert tasks["d"].settings == {"python": "echo a"}


def test_a_problem_in_what_is_merged_is_told_once(folder):
    folder.expect(
        'w.yaml:4: "soon" is not a duration',
        w="""
        tasks:
          a: &a
            noop: true
            timeout: soon
          b: {<<: *a}
          c: *a
        """,
    )


def test_a_byte_order_mark_and_crlf_change_nothing(folder):
    text = "schedule: hourly\ntasks:\n  a:\n    shell: |\n      echo 1\n      echo 2\n"
    windows = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    assert folder.definition(windows).digest == folder.definition(text).digest


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet\n", "---\n", "~", b"\xef\xbb\xbf"])
def test_the_space_file_may_be_empty(folder, text):
    assert folder.load(space=text).space.name == "default"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("tasks:\n\ta: {noop: true}", "2: indented with a tab"),
        ("tasks:\n  a:\n  \tnoop: true", "3: indented with a tab"),
        ("tasks: !include other.yaml", "1: tags are not read"),
        ("tasks:\n  a:\n    shell: !!python/object/apply:os.getcwd []", "3: tags are not read"),
        ("tasks:\n  a:\n    shell: ! grep -q ERROR log", "3: put the text in quotes"),
        (f"{TASKS}---\n{TASKS}", "2: second YAML document"),
        (b"owner: a\ndescription: \xb6\xa9\xb5\xa5\n", "2: not UTF-8"),
        (TASKS.encode("utf-16"), "1: not UTF-8"),
        ("owner: 张三李四王五\ndescription: a\x00b", "2: control character U+0000"),
        ("owner: a\ndescription: \x1b[0m", "2: control character U+001B"),
        ("tasks: &loop\n  a: *loop", "2: inside the value that it stands for"),
        ("tasks: *nowhere", "1: no anchor &nowhere"),
        ("tasks:\n  a:\n    <<: text", '3: "<<" merges mappings'),
        ("owner: {{ name }}", "1: a key must be text"),
        ("schedule: */5 * * * *", "1: put quotes around"),
        ("schedule: @daily", "1: put quotes around"),
        ("tasks:\n  a:\n    shell: echo a: b", "3: put quotes around"),
        ('owner: "open\n\ntasks:\n', "1: close the quote"),
        ("owner: a\ndepends_on: [a, b\ntasks:\n  a: b", "2: is not closed"),
        ("owner: a\nschedule:hourly\ntasks:", '2: not "key: value"'),
        ("owner: a\nschedule：hourly\ntasks:", "2: full-width"),
        ("- a\n- b", "1: the file must be a mapping"),
        ("words", "1: the file must be a mapping"),
        ("", "1: has no tasks"),
    ],
)
def test_what_is_not_a_workflow_gets_one_clear_refusal(folder, text, problem):
    folder.expect(f"w.yaml:{problem}", w=text)


def test_repeated_keys_are_errors_at_every_level(folder):
    folder.expect(
        'w.yaml:2: "owner" is repeated from line 1',
        'w.yaml:4: "noop" is repeated from line 4',
        'w.yaml:5: "a" is repeated from line 4',
        w="""
        owner: a
        owner: b
        tasks:
          a: {noop: true, noop: true}
          a: {shell: echo}
        """,
    )


@pytest.mark.parametrize("opening", ["[", "{a: ", "- ", "{<<: ", "? "])
def test_deep_nesting_is_refused_without_a_crash(folder, opening):
    folder.expect("w.yaml:1: nested more than 64 deep", w=opening * 500_000)


def test_nesting_through_aliases_counts(folder):
    text = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 5000))
    folder.expect("w.yaml:65: nested more than 64 deep", w=text)


@pytest.mark.parametrize(("seed", "line"), [("x", 7), ("x" * 100_000, 4)], ids=["values", "characters"])
def test_an_alias_bomb_is_refused_before_it_is_expanded(folder, seed, line):
    text = f"a0: &a0 {seed}\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 10}]\n" for n in range(1, 30))
    folder.expect(f"w.yaml:{line}: with its aliases expanded", w=text)


def test_a_file_past_the_limit_is_not_parsed(folder):
    folder.expect("w.yaml:1: over 8 MiB", w=b"#" * (MAX_YAML_BYTES + 1))


WORDS = """tasks a b shell python noop file after retry times params value type depends_on workflow w offset schedule
    interval from defaults env args files outputs timeout position connections warehouse limits 1 ~ $[mm] ${a} **"""
words = st.sampled_from([f"'{word}'" for word in WORDS.split()] + ["~", "true"])
values = st.recursive(
    words,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(words, inner, max_size=4).map(lambda d: f"{{{', '.join(f'{k}: {v}' for k, v in d.items())}}}")
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(key=words, value=values)
def test_any_shape_anywhere_gets_plain_words_and_no_traceback(folder, key, value):
    text = f"{key}: {value}\ntasks:\n  a: {value}\n  b: {{shell: echo, {key}: {value}}}\n"
    for problem in folder.problems(w=text, space=f"{key}: {value}"):
        assert not any(word in problem for word in ("Input should", "Value error", "pydantic", "JSON Schema"))
