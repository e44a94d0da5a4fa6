"""The outbox's retries, on a clock that the test moves."""

import pytest

from dawnline.engine.alerts.delivery.alert_text import AlertText
from dawnline.engine.alerts.delivery.dispatcher import (
    BURST,
    INTERVAL_SECONDS,
    PATIENCE_SECONDS,
    Dispatcher,
    retry_delay,
)
from dawnline.errors import InputError
from dawnline.model.definitions.alerts import read_address
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertBatch, AlertChannel, OutboxMessage, SentNotice
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

CHANNEL = AlertChannel("default", "ONCALL")


class Office:
    def __init__(self, connection, hook):
        self.connection, self.now, self.url = connection, 1000.0, None
        self.working_url = f"wecom://key?base={hook.url}"
        self.courier = Dispatcher(lambda change: change(connection), self._locate, lambda: self.now)
        hook.reply = '{"errcode": 0}'

    def _locate(self, _):
        if self.url is None:
            raise InputError("ONCALL has no value")
        return read_address(self.url) if self.url else None

    def post(self, title, follows=None, channel=CHANNEL, **more):
        id_ = outbox.last_id(self.connection) + 1
        letter = OutboxMessage(id_, *channel, 1, "failed", AlertText(title=title, **more).model_dump_json(), follows)
        harvest = AlertBatch(outbox.place(self.connection), 0, "{}", [letter], [SentNotice(title, *CHANNEL, "", id_)])
        outbox.save(self.connection, harvest, self.now)
        return id_

    def deliver(self, after=0):
        self.now += after
        while self.courier.deliver_next(CHANNEL):
            pass
        rows = outbox.listing(self.connection, "default", None, (), None, 1000)[::-1]
        return [(row.state, row.tries) for row in rows]


@pytest.fixture
def office(night, hook):
    return Office(night.connection, hook)


def test_a_dead_channel_costs_one_try_at_a_time_and_a_recovery_waits_for_its_trouble(office, hook):
    office.post("recovered", follows=office.post("failed"))
    assert office.deliver() == office.deliver(1) == [("pending", 1), ("pending", 0)]
    assert office.deliver(1) == office.deliver(3) == [("pending", 2), ("pending", 0)]
    office.url = office.working_url
    assert office.deliver(1) == [("sent", 3), ("sent", 1)]
    assert [body["text"]["content"].strip() for body in hook.taken] == ["failed", "recovered"]
    assert retry_delay(10**6) == 600


def test_a_message_that_keeps_failing_holds_up_no_newer_one(office):
    office.post("old")
    office.deliver()
    office.post("new")
    assert outbox.due_messages(office.connection, CHANNEL, office.now + 5)[0].id == 2


def test_what_is_given_up_counts_as_never_told_and_is_purged_in_the_end(office):
    first = office.post("failed")
    office.now += PATIENCE_SECONDS
    office.post("recovered", follows=first)
    office.post("newer")
    assert [state for state, _ in office.deliver(1)] == ["given_up", "given_up", "pending"]
    assert outbox.message(office.connection, first).error == "ONCALL has no value"
    assert [each.topic for each in outbox.notices(office.connection, ["failed", "newer"])] == ["newer"]
    outbox.purge(office.connection, office.now + 1)
    assert office.deliver() == [("pending", 0)]
    office.url = ""  # Its rule is removed.
    assert office.deliver(600) == [("given_up", 1)]


def test_a_try_whose_server_died_is_made_again(office):
    office.post("failed")
    outbox.begin_try(office.connection, [1], office.now + 2)
    assert office.deliver(1) == [("pending", 1)]
    assert office.deliver(1) == [("pending", 2)]


def test_a_burst_is_one_summary_that_is_soon_tried_again(office, hook):
    for number in range(30):
        office.post(f"[default] w{number} 运行失败", error="no answer from db", language="zh", link="http://dl/#/i/1")
    office.url, hook.reply = office.working_url, '{"errcode": 45009}'
    assert office.deliver() == [("pending", 1)] * 30
    hook.reply = '{"errcode": 0}'
    assert office.deliver(2) == [("sent", 2)] * 30
    title, error, *listed, command, link = hook.taken[1]["text"]["content"].splitlines()
    assert (title, error) == ("[default] 30 条告警：失败 30", "其中 30 条的错误：no answer from db")
    assert (listed, link) == ([f"- w{number} 运行失败" for number in range(30)], "http://dl/")
    assert "dawnline alerts --full --space default" in command


def test_an_address_is_paced_across_the_spaces_that_name_it(office, hook):
    office.url = office.working_url
    for number in range(BURST):
        office.post(f"elsewhere {number}", channel=(other := AlertChannel(f"space{number}", "ROBOT")))
        assert office.courier.deliver_next(other)
    for title in ("one", "two"):
        office.post(title)
        assert set(office.deliver(1)) == {("pending", 0)}
    assert office.deliver(INTERVAL_SECONDS) == [("sent", 1)] * 2
    assert len(hook.taken) == BURST + 1


def test_each_recipient_gets_a_mail_once_and_a_permanent_refusal_is_not_retried(office, mailbox):
    office.url = f"{mailbox.url},gone@example.com,busy@example.com&cc=boss@example.com"
    mailbox.refusals = {"gone@example.com": "550 no such user", "busy@example.com": "452 mailbox full"}
    first = office.post("failed")
    assert office.deliver() == [("pending", 1)]
    assert office.deliver(2) == [("pending", 2)]
    del mailbox.refusals["busy@example.com"]
    assert office.deliver(4) == [("sent", 3)]
    got = [sorted(to) for to, _ in mailbox.mails]
    assert got == [["boss@example.com", "oncall@example.com"], ["busy@example.com"]]
    assert mailbox.asked.count("gone@example.com") == 1
    stored = outbox.message(office.connection, first)
    assert stored.error == "of 4 recipients, the mail server refused recipient 2 with code 550"
    assert "example.com" not in stored.content

    mailbox.answer = "554 looks like spam"
    office.post("refused")
    assert office.deliver() == [("sent", 3), ("given_up", 1)]


def test_a_recipient_who_is_never_reached_does_not_hold_up_the_others_recovery(office, mailbox):
    office.url, mailbox.refusals = f"{mailbox.url},busy@example.com", {"busy@example.com": "452 mailbox full"}
    office.post("recovered", follows=office.post("failed"))
    office.deliver()
    assert [mail["Subject"] for _, mail in mailbox.mails] == ["failed", "recovered"]
    assert [state for state, _ in office.deliver(PATIENCE_SECONDS)] == ["sent", "sent"]
    assert len(mailbox.mails) == 2


def test_each_slack_channel_gets_a_message_once(office, hook):
    office.url = f"slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/#data/#ops?base={hook.url}"
    hook.reply, hook.missing = "ok", ["#ops"]
    office.post("failed", lines=["It broke."])
    assert office.deliver() == [("pending", 1)]
    hook.missing = []
    assert office.deliver(2) == [("sent", 2)]
    assert [each["channel"] for each in hook.taken] == ["#data", "#ops"]
