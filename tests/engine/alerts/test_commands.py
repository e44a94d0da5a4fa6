"""Alerts through the real command, with real engines."""

from tests.e2e.harness import DAY, eventually
from tests.services import ON_BOTH_DATABASES


@ON_BOTH_DATABASES
def test_an_alert_outlives_kill_9_and_a_hanging_channel_holds_up_nothing(project, hook):
    project.env |= {"ONCALL": f"{hook.url}/tok-1", "DAWNLINE_PUBLIC_URL": "https://dl.example.com/"}
    project.write("dawnline.yaml", f"alerts: [{{on: failed, to: '{hook.url}/hang'}}, {{to_env: ONCALL}}]")
    project.publish("w", "tasks: {t: {shell: 'echo sees ${ONCALL:-nothing}; test -e mended'}}")
    hook.status = 503
    assert project.api.finish(project.api.run("w")) == "failed"

    def of_oncall():
        return [each for each in project.api.get("/alerts")["items"] if each["channel"] == "ONCALL"]

    eventually(lambda: any(each["error"] == "the service answered with status 503" for each in of_oncall()))
    project.kill_all()  # With any try that is under way, which could otherwise deliver it.
    hook.status = 200
    assert hook.taken == []
    project.serve()
    (failure,) = eventually(lambda: hook.taken)
    assert failure["title"] == f"[default] w {DAY} failed"
    assert "| sees nothing" in failure["message"]
    assert failure["message"].endswith(f"https://dl.example.com/#/instances/{project.api.instances('w')[0]['id']}")

    project.write("mended", "")
    assert project.api.finish(project.api.run("w")) == "success"
    eventually(lambda: [each["state"] for each in of_oncall()] == ["sent", "sent"])
    assert [each["title"] for each in hook.taken[1:]] == [f"[default] recovered: w {DAY}"]
    assert hook.hanging.is_set()
    (hanging,) = project.json("alerts", "--state", "pending")
    assert hanging["channel"].startswith("http#")
    with project.database() as connection:
        stored = connection.exec_driver_sql("SELECT * FROM alert").all()
    shown = str([stored, project.api.get("/alerts"), project.home.engine_log.read_text()])
    assert "tok-1" not in shown
    assert hook.url not in shown


def test_the_rules_can_be_tried_with_an_address_from_the_store(project, hook, mailbox):
    project.write("dawnline.yaml", f"alerts: {{to: '{mailbox.url}', language: zh}}")
    project.publish("w", "alerts: [{to_env: ROBOT}, {to_env: UNSET}]\ntasks: {t: {shell: 'true'}}")
    project.api.post("/secrets", {"name": "ROBOT", "value": f"feishu://tok-1?base={hook.url}"})
    hook.reply = '{"code": 0}'
    results = project.json("alerts", "test", status=1)
    assert [each["sent"] for each in results] == [True, True, False]
    assert "dawnline secret set UNSET" in results[2]["error"]
    assert [mail["Subject"] for _, mail in mailbox.mails] == ["[default] 告警规则测试"]
    assert "admin asked for this message" in hook.taken[0]["content"]["text"]
    assert 'did you mean "ROBOT"' in project.refused("alerts", "test", "w", "--channel", "ROBOTS")


def test_thirty_failures_at_once_come_as_a_few_messages(project, hook):
    project.write("dawnline.yaml", "alerts: {to_env: ROBOT}")
    project.env["ROBOT"], hook.reply = f"dingtalk://tok-1?base={hook.url}", '{"errcode": 0}'
    names = [f"load_{number:02}" for number in range(30)]
    for name in names:
        project.workflow(name, "tasks: {t: {shell: exit 3}}")
    project.serve()
    project.run("apply")
    for name in names:
        project.api.run(name)
    eventually(lambda: len(project.api.get("/alerts", state="sent")["items"]) == 30)
    texts = [each["text"]["content"] for each in hook.taken]
    assert len(texts) < 15
    assert all(f"{name} {DAY} failed" in "".join(texts) for name in names)
    command = next(line for line in "\n".join(texts).splitlines() if "dawnline alerts" in line)
    assert "exit status 3" in project.run(*command.partition("dawnline ")[2].split()).stdout


def test_a_command_names_its_space_where_there_are_several(project, hook):
    project.serve()
    for space in ("ops", "fin"):
        project.write("dawnline.yaml", f"space: {space}\nalerts: [{{on: failed, to: '{hook.url}/ok'}}]")
        project.publish("w", "tasks: {t: {shell: 'test -e fixed && echo x >> fixed'}}")
    project.run("run", "w", "--date", DAY, status=1)
    (failure,) = eventually(lambda: hook.taken)
    assert f"dawnline resume fin/w --date {DAY}" in failure["message"]
    project.write("dawnline.yaml", "space: ops")
    project.write("fixed", "")
    project.run("repair", "--space", "fin")
    assert project.lines("fixed") == ["x"]
