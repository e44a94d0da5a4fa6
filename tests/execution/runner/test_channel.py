import socket

import pytest

from dawnline.execution.runner.channel import Channel


@pytest.fixture
def ends():
    one, other = socket.socketpair()
    with one, other:
        yield one, other


def test_a_sender_never_waits_and_order_is_kept(ends):
    sender, receiver = map(Channel, ends)
    sent = [["start", n, "东\n\udcff" * (n % 3 * 20_000)] for n in range(12)]
    for message in sent:
        sender.send([message])
    received = []
    while len(received) < len(sent):
        received += receiver.receive()
    assert received == sent


def test_a_message_torn_by_the_death_of_its_sender_is_dropped(ends):
    ends[0].sendall(b'["kill", 1]\n["kill", 2')
    ends[0].close()
    channel = Channel(ends[1])
    channel.send([["ended", 1, {}]])
    assert [channel.receive(), channel.receive()] == [[["kill", 1]], None]
