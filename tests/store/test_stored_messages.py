"""A stored message is translated if this version knows its code, and otherwise shows its stored text."""

import pytest

from dawnline.messages import Message, localize
from dawnline.store.schema.stored_messages import decode_message, encode_message


def test_a_message_keeps_its_code_and_arguments():
    message = Message("plans.needs", need=Message("scheduler.need_once", workflow="w"))
    assert localize(decode_message("", encode_message(message)), "zh") == localize(message, "zh")


def test_a_message_without_arguments_is_stored_as_its_code_and_plain_text_has_none():
    assert (encode_message(Message("plans.deleted")), encode_message("text")) == ("plans.deleted", None)


@pytest.mark.parametrize(
    "encoded",
    [
        None,
        "plans.of_a_later_version",
        "later_topic.name",
        '{"code":"plans.needs","arguments":{"renamed":"x"}}',
        '{"code":"scheduler.instance_at_slot","arguments":{"workflow":"w","date":"d","slot":"s"}}',
    ],
)
def test_a_missing_or_unknown_code_shows_the_stored_text(encoded):
    assert localize(decode_message("as stored", encoded), "zh") == "as stored"
