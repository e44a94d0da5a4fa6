"""The request that each service gets, and how its response is interpreted."""

import base64
import hashlib
import hmac
import json
import socket

import pytest

from dawnline.engine.alerts.delivery.alert_text import AlertText
from dawnline.engine.alerts.delivery.dispatcher import try_once
from dawnline.engine.alerts.delivery.sender import send
from dawnline.model.definitions.alerts import read_address

ODD = [
    "<!channel> <@U123> @all @here <at user_id=\"all\">x</at> <a href='x'>y</a> [z](http://x)",
    "\x1b[31mred\x1b[0m\r\nBcc: other@example.com",
]
MESSAGE = AlertText(
    title="[销售] orders failed\r\nBcc: other@example.com",
    lines=["Cause: it broke"],
    log_heading="Log:",
    log=ODD,
    ending=["To fix it: dawnline resume orders"],
    link="https://dl.example.com/#/instances/7",
)
ROBOTS = {
    "dingtalk": ('{"errcode": 0}', '{"errcode": 310000, "errmsg": "no match for tok-1 at http://x/y"}'),
    "wecom": ('{"errcode": 0}', '{"errcode": 310000, "errmsg": "no match for tok-1 at http://x/y"}'),
    "feishu": ('{"code": 0}', '{"code": 310000, "msg": "no match for tok-1 at http://x/y"}'),
}


def sent(url, message=MESSAGE):
    address = read_address(url)
    return send(address, *message.text(address.service), 30, {}).error


def signature(key, text):
    return base64.b64encode(hmac.new(key.encode(), text.encode(), hashlib.sha256).digest()).decode()


def test_a_mail_is_plain_text_with_no_header_of_the_logs(mailbox):
    assert sent(mailbox.url) is None
    ((recipients, mail),) = mailbox.mails
    assert (recipients, mail["Bcc"], mail.get_content_type()) == (["oncall@example.com"], None, "text/plain")
    assert mail["Subject"].startswith("[销售] orders failed ")
    assert f"| {ODD[0]}" in mail.get_content()
    mailbox.answer = "554 not for oncall@example.com"
    assert sent(mailbox.url) == "the mail server refused it with code 554"


def test_a_webhook_gets_json_and_only_a_success_counts(hook):
    assert sent(f"{hook.url}/in?team=a%26b") is None
    (call,) = hook.calls
    assert (call.path, call.query, call.body["attachments"]) == ("/in", {"team": "a&b"}, [])
    assert call.body["message"].endswith("dawnline resume orders\nhttps://dl.example.com/#/instances/7")
    for hook.status in (500, 302):
        assert sent(f"{hook.url}/in") == f"the service answered with status {hook.status}"


def test_slack_gets_no_mention_or_markup(hook):
    assert sent(f"slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ?base={hook.url}") is None
    (call,) = hook.calls
    text = call.body["attachments"][0]["text"]
    assert (call.path, call.body["mrkdwn"]) == ("/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", False)
    assert "&lt;!channel&gt;" in text
    assert not any(each in text for each in ("<", "@here", "\x1b"))


def test_dingtalk_and_feishu_are_signed_each_in_its_own_way(hook):
    hook.reply = '{"errcode": 0, "code": 0}'
    for url in ("dingtalk://SEC%2B1@tok-1", "feishu://SEC%2B1@tok-1", "wecom://tok-1"):
        assert sent(f"{url}?base={hook.url}") is None
    ding, feishu, wecom = hook.calls
    assert (ding.path, ding.query["access_token"], len(ding.query["timestamp"])) == ("/robot/send", "tok-1", 13)
    assert ding.query["sign"] == signature("SEC+1", f"{ding.query['timestamp']}\nSEC+1")
    assert (feishu.path, len(feishu.body["timestamp"])) == ("/open-apis/bot/v2/hook/tok-1", 10)
    assert feishu.body["sign"] == signature(f"{feishu.body['timestamp']}\nSEC+1", "")
    assert (wecom.path, wecom.query) == ("/cgi-bin/webhook/send", {"key": "tok-1"})
    for text in (ding.body["text"]["content"], feishu.body["content"]["text"], wecom.body["text"]["content"]):
        assert text.startswith("[销售] orders failed")
        assert not any(each in text for each in ("<", "@all", "](", "\x1b"))


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_robots_refusal_with_status_200_is_a_failure(hook, robot):
    url = f"{robot}://tok-1?base={hook.url}"
    hook.reply = ROBOTS[robot][1]
    assert sent(url) == f"{robot} refused it with code 310000: no match for *** at …"
    hook.reply = "<html>a proxy's page</html>"
    assert sent(url) == f"the reply, with status 200, is not one of {robot}'s"


@pytest.mark.parametrize(("robot", "limit"), [("wecom", 2048), ("dingtalk", 20000), ("feishu", 20000)])
def test_a_long_message_keeps_its_last_line_its_command_and_its_link(hook, robot, limit):
    hook.reply = ROBOTS[robot][0]
    long_log = MESSAGE.model_copy(update={"log": ['错"' * 100] * 90 + ["the end"]})
    for message in (long_log, long_log.model_copy(update={"lines": ["长" * 9000]})):
        assert sent(f"{robot}://tok-1?base={hook.url}", message) is None
    for call in hook.calls:
        text = call.body["content"]["text"] if robot == "feishu" else call.body["text"]["content"]
        assert len((text if robot == "wecom" else json.dumps(call.body, ensure_ascii=False)).encode()) <= limit
        assert text.endswith(f"dawnline resume orders\n{MESSAGE.link}")
    assert "| the end" in str(hook.calls[0].body)


@pytest.mark.parametrize("form", ["http://{}/tok-1", "mailto://{}?from=a@example.com", "wecom://tok-1?base=http://{}"])
def test_a_refused_connection_is_named_without_the_address(form):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert sent(form.format(f"127.0.0.1:{closed.getsockname()[1]}")) == "the connection was refused"


def test_a_try_ends_at_its_time_limit(hook):
    assert "did not answer" in try_once(read_address(f"wecom://tok-1?base={hook.url}/hang"), MESSAGE, seconds=1).error
