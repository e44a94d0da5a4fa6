"""How `check` validates alert rules, and how addresses are parsed."""

import pytest

from dawnline.errors import InputError
from dawnline.model.definitions.alerts import read_address, refuse_tokens

TASKS = "\ntasks: {t: {shell: x}}"


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("{on: [faild], to_env: A}", 'did you mean "failed"'),
        ("{on: [], to_env: A}", '"on" is empty'),
        ("{on: failed}", "one address"),
        ("{to: 'json://host', to_env: A}", "one address"),
        ("{to_env: A, language: fr}", "en or zh"),
        ("{to_env: 'slack://hunter2/b/c'}", "not its value"),
        ("slack://hunter2/b/c", "a rule is a mapping"),
        ("{to: 'slack://hunter2/b/c'}", "to_env: NAME"),
        ("{to: 'dingtalk://hunter2'}", "to_env: NAME"),
        ("{to: 'https://open.feishu.cn/open-apis/bot/v2/hook/hunter2'}", "to_env: NAME"),
        ("{to: 'mailtos://me:hunter2@example.com'}", "to_env: NAME"),
        ("{to: 'https://example.com/hook?token=hunter2'}", "to_env: NAME"),
        ("{to: 'json://example.com?+Authorization=hunter2'}", "to_env: NAME"),
        ("{to: 'json://example.com:hunter2/'}", "host or port"),
        ("{to: 'syslog://hunter2'}", "not an address that alerts can go to"),
        ("{to: 'dbus://'}", "not an address that alerts can go to"),
        ("{to: 'mailto://example.com?to=a@example.com;%70gppub=hunter2'}", "do not take"),
        ("{to: 'json://example.com?optional=yes'}", "do not take"),
    ],
)
def test_a_wrong_rule_is_refused_at_its_line_without_its_secret(folder, rule, words):
    rules = f"alerts:\n  - {{to_env: SOUND}}\n  - {rule}"
    folder.expect(f"dawnline.yaml:3: {words}", f"w.yaml:3: {words}", space=rules, w=rules + TASKS)
    assert "hunter2" not in str(folder.problems())


def test_an_environment_replaces_the_rules_only_if_it_has_its_own(folder):
    space = folder.load(
        space="""
        alerts: {to_env: A}
        environments: {prod: {alerts: [{to_env: B}]}, quiet: {alerts: []}, same: {priority: 1}}
        """
    ).space
    stored = type(space).model_validate_json(space.model_dump_json())
    found = [[rule.channel for rule in stored.for_environment(name).alerts] for name in ("prod", "quiet", "same")]
    assert found == [["B"], [], ["A"]]
    assert stored.alert_variables() == {"A", "B"}


@pytest.mark.parametrize(
    ("pasted", "written"),
    [
        ("https://oapi.dingtalk.com/robot/send?access_token=abc&secret=SEC1", "dingtalk://SEC1@abc"),
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=a-b", "wecom://a-b"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/a-b", "feishu://a-b"),
        ("https://open.larksuite.com/open-apis/bot/v2/hook/a-b", "lark://a-b"),
        ("https://hooks.slack.com/services/T1/B2/c3", "slack://T1/B2/c3"),
        ("https://example.com/hook?team=dw", "jsons://example.com/hook?-team=dw"),
    ],
)
def test_a_url_may_be_pasted_as_its_service_gives_it(pasted, written):
    assert read_address(pasted) == read_address(written)


def test_a_draft_is_not_stored_with_a_token():
    refuse_tokens("alerts:\n  - {to: 'json://example.com/hook'}\n  - to: nonsense://x")
    with pytest.raises(InputError, match="line 2 holds a token"):
        refuse_tokens('alerts:\n  - {on: failed, to: "wecom://abc"}')
