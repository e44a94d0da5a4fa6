"""Messages keep their codes, and the catalogs agree with the code that uses them."""

import ast
import json
import pickle
import re
from functools import cache
from string import Formatter

import pytest

from dawnline.actions.common.responses import Localized, View
from dawnline.errors import InputError, did_you_mean
from dawnline.messages import (
    LOCALES_FOLDER,
    Message,
    code_of,
    from_json,
    join,
    localize,
    read_topic,
    to_json,
    using_locale,
)

SOURCE = LOCALES_FOLDER.parent
CATALOG = {
    f"{path.stem}.{name}": wordings
    for path in LOCALES_FOLDER.glob("*.toml")
    for name, wordings in read_topic(path.stem).items()
}
COMMAND_LINE_ADVICE = re.compile(r"\bdawnline [a-z]|(?<![\w-])--[a-z]")


def placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


@cache
def source_nodes():
    return [
        (f"{path.relative_to(SOURCE)}:{node.lineno}", node)
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call | ast.Constant | ast.JoinedStr)
    ]


def calls_of(name):
    return [
        (place, node)
        for place, node in source_nodes()
        if isinstance(node, ast.Call) and re.fullmatch(name, getattr(node.func, "id", "")) and node.args
    ]


def is_text(node):
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and " " in str(node.value))


def codes_named_by(node):
    """`Message(f"topic.prefix_{kind}")` names every code with that prefix."""
    if isinstance(node, ast.IfExp):
        return codes_named_by(node.body) + codes_named_by(node.orelse)
    if isinstance(node, ast.JoinedStr) and node.values and isinstance(first := node.values[0], ast.Constant):
        return [code for code in CATALOG if code.startswith(first.value)] if "." in first.value else []
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def test_every_message_has_english_and_chinese():
    wrong = [
        code
        for code, wordings in CATALOG.items()
        if set(wordings) - {"cli"} != {"en", "zh"}
        or (not re.search("[\u3000-\u9fff\uff00-\uffef“]", wordings["zh"]) and wordings["zh"] == wordings["en"])
    ]
    assert wrong == []


def test_only_the_wording_for_the_command_line_names_commands_and_options():
    wrong = [code for code, wordings in CATALOG.items() if COMMAND_LINE_ADVICE.search(wordings["en"] + wordings["zh"])]
    assert wrong == []


def test_every_call_gives_a_known_code_and_the_arguments_that_its_wordings_use():
    wrong = []
    for place, call in calls_of("Message"):
        given = {keyword.arg for keyword in call.keywords}
        for code in codes_named_by(call.args[0]):
            used = set().union(*map(placeholders, CATALOG.get(code, {}).values()))
            is_exact = isinstance(call.args[0], ast.Constant)
            if code not in CATALOG or (None not in given and (used != given if is_exact else used - given)):
                wrong.append(f"{place} {code}")
    assert wrong == []


def test_every_code_is_used():
    assert set(CATALOG).difference(*(codes_named_by(node) for _, node in source_nodes())) == set()


@pytest.mark.parametrize(
    "carry",
    [
        lambda message: str(InputError(message)),
        lambda message: pickle.loads(pickle.dumps(message)),
        lambda message: from_json(json.loads(json.dumps(to_json(message)))),
    ],
)
def test_a_message_keeps_its_code_and_its_parts(carry):
    hint = did_you_mean("ordres", ["orders"])
    message = carry("a.yaml: " + Message("errors.newer_version", subject=join("/", ["{x}", hint])))
    assert message.startswith('a.yaml: {x}/; did you mean "orders"? was written by a newer version')
    assert localize(message, "zh").startswith("a.yaml: {x}/；是否想写“orders”？ 由更新版本")
    assert code_of(message) == "errors.newer_version"


@pytest.mark.parametrize(
    ("template", "value", "english", "chinese"),
    [
        ("{value:task/tasks}", 1, "1 task", "1 task"),
        ("{value:task/tasks}", 2000, "2,000 tasks", "2,000 tasks"),
        ("{value:and}", ["a", "b", "c"], "a, b and c", "a、b 和 c"),
        ("{value:or}", ["a"], "a", "a"),
        ("{value:list}", ["a", "b"], "a, b", "a、b"),
        ("{value:and}", [], "", ""),
    ],
)
def test_counts_and_lists(monkeypatch, template, value, english, chinese):
    monkeypatch.setitem(read_topic("errors"), "example", {"en": template, "zh": template})
    message = Message("errors.example", value=value)
    assert (localize(message, "en"), localize(message, "zh")) == (english, chinese)


def test_a_view_is_worded_for_the_caller_when_it_is_sent():
    class Advice(View):
        text: Localized | None

    view = Advice(text=Message("errors.unmet_dependency_advice"))
    assert "--upstream" in view.model_dump_json()
    with using_locale("en"):
        assert "Include the upstream" in view.model_dump_json()
    with using_locale("zh"):
        assert "上游实例" in view.model_dump_json()
        assert Advice(text=None).model_dump_json() == '{"text":null}'


def test_no_refusal_that_can_reach_the_console_is_a_bare_text():
    """What only a terminal, a worker or a task's log shows may be plain English."""
    english_only = ("cli/", "execution/", "server/backup", "server/process/", "store/database", "home", "extras")
    english_only += ("actions/admin/cluster",)
    refusals = "(Input|NotFound|Forbidden|Unauthenticated|Conflict|PlanChanged|Unavailable)Error|Diagnostic|refusal"
    bare = [
        place
        for place, call in calls_of(refusals)
        if not place.startswith(english_only) and any(map(is_text, call.args))
    ]
    assert bare == []


def test_the_codes_that_the_console_names_exist():
    topics = "|".join(path.stem for path in LOCALES_FOLDER.glob("*.toml"))
    files = (SOURCE.parents[1] / "console/src").rglob("*.ts*")
    named = {code for file in files for code in re.findall(rf'"((?:{topics})\.[a-z]+_[a-z_]+)"', file.read_text())}
    assert "access.no_user" in named
    assert named - set(CATALOG) == set()
