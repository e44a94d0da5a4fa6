"""Plan notes, refusals and root causes come in the caller's language. Only the command line's texts name commands."""

from base64 import b64encode

import pytest

from tests.e2e.harness import DAY
from tests.project.excel.books import book
from tests.server.api.team import NOOP
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


@pytest.fixture(scope="module")
def api(team):
    workflows = {
        "broken": "tasks: {t: {shell: exit 1}}",
        "after_broken": f"depends_on: broken\n{NOOP}",
        "idle": NOOP,
        "after_idle": f"depends_on: idle\n{NOOP}",
        "slow": "tasks: {t: {shell: sleep 60, timeout: 1s}}",
        "minutely": f"schedule: every 1 minutes\ntimer: off\n{NOOP}",
    }
    team.api.post("/publications", team.publication(**workflows))
    return team.api


def ask(api, language, method, path, **options):
    headers = {"Authorization": f"Bearer {api.token}"} | ({"Accept-Language": language} if language else {})
    return api.bare(method, f"/api/v1{path}", headers=headers, **options).json()


@pytest.mark.parametrize("last", [DAY, "2026-03-25"], ids=["small", "planned in a subprocess"])
def test_a_left_out_instance_has_a_translated_reason_and_a_code(api, last):
    omit = [{"workflow": "idle", "slots": ["2026-03-06T00:00:00Z"]}]
    request = {"workflows": ["idle", "minutely"], "from": DAY, "to": last, "omit": omit, "dry_run": True}
    (left_out,) = ask(api, "zh-CN", "POST", "/backfills", json=request)["left_out"]
    assert (left_out["reason"], left_out["code"]) == ("已取消勾选", "plans.omitted")


def test_a_refusal_names_options_only_for_the_command_line(api):
    request = {"workflow": "after_idle", "date": DAY}
    chinese, english, cli = (ask(api, each, "POST", "/runs", json=request) for each in ("zh", "en", None))
    assert chinese["lacking"] == [f"after_idle {DAY} 依赖 idle {DAY}，但它从未运行"]
    assert english["lacking"] == cli["lacking"] == [f"after_idle for {DAY} needs idle for {DAY}, which never ran"]
    assert ["--upstream" in each["error"] for each in (chinese, english, cli)] == [False, False, True]


def test_a_stored_note_and_a_root_cause_are_translated(api):
    operation = api.backfill("broken", DAY, DAY, downstream=True)
    api.finish(operation)
    chinese, cli = (ask(api, each, "GET", f"/operations/{operation}/items")["items"][1] for each in ("zh", None))
    assert chinese["note"] == f"依赖 broken {DAY}，但它的状态是“失败”"
    assert cli["note"] == f"it needs broken for {DAY}, whose state is failed"
    (cause,) = ask(api, "zh", "GET", "/why", params={"workflow": "after_broken", "date": DAY})["causes"]
    assert cause["message"] == f"broken {DAY} 的任务“t” 失败（运行出错）"


def test_the_stored_message_of_an_attempt_is_translated(api):
    api.finish(api.run("slow"))
    instance = ask(api, "zh", "GET", "/instance", params={"workflow": "slow", "date": DAY})
    assert instance["tasks"]["t"]["history"][0]["message"] == "运行时间超过了超时限制 1s"
    assert api.task("slow")["history"][0]["message"] == "ran past its timeout of 1s"


def ask_in_chinese(team, person, method, path, **options):
    headers = {"Accept-Language": "zh"} | ({"Authorization": f"Bearer {person.token}"} if person.token else {})
    return team.api.bare(method, path if path == "/metrics" else f"/api/v1{path}", headers=headers, **options).json()


def test_refusals_of_signing_in_and_of_rights_are_translated(team):
    viewer, wrong = team.person(default="viewer"), {"user": "stranger", "password": "wrong horse"}
    refusals = [
        ask_in_chinese(team, team.nobody, "POST", "/sign-in", json=wrong),
        ask_in_chinese(team, viewer, "GET", "/secrets"),
        ask_in_chinese(team, viewer, "GET", "/metrics"),
    ]
    assert [each["error"] for each in refusals] == [
        "用户名或密码错误，或该用户已停用",
        "此操作需要作业空间“default”的开发者角色；请联系该空间的管理员",
        "只有系统管理员可以读取监控指标；请使用监控指标专用的令牌",
    ]


def test_refusals_of_trust_and_a_connection_test_are_translated(team):
    developer = team.person(other="developer")
    publication = team.publication("other", risky="tasks: {t: {shell: date}}")
    refusal = ask_in_chinese(team, developer, "POST", "/publications", json=publication)["error"]
    assert refusal.startswith("risky：任务“t”会运行 shell 脚本，且使用服务器自身的账号\n系统管理员可以")
    (result,) = ask_in_chinese(team, developer, "POST", "/connections/test", json={"space": "other"})
    assert not result["ok"]
    assert result["message"].startswith("该查询会在内置数仓上运行 SQL")


def test_the_problems_and_notes_of_a_workbook_are_translated(api):
    sheets = {"作业": [["作业名称"], ["empty"]], "任务": [["作业名称", "任务名称", "任务类型"]], "Scratch": [["x"]]}
    request = {"content": b64encode(book(sheets)).decode(), "dry_run": True}
    preview = ask(api, "zh", "POST", "/workbook", json=request)
    assert preview["problems"][0]["message"] == "此工作流没有任务；请在“任务”工作表中添加"
    assert [each["message"] for each in preview["notes"]] == ["此工作表不属于六个标准工作表，不会读取"]


def test_a_schedule_in_words_is_translated(api):
    def schedule(language):
        found = ask(api, language, "GET", "/workflows")["items"]
        return next(each["schedule"] for each in found if each["name"] == "minutely")

    assert [schedule(each) for each in (None, "en", "zh")] == ["every 1 minutes", "every 1 minutes", "每 1 分钟"]
