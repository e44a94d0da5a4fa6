"""A request that is too large, or has very many errors, is refused cheaply and with a short message."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.e2e.harness import DAY

SPAN = {"workflows": ["job"], "from": DAY, "to": DAY}
MANY = 300_000


def status_for_length(team, person, path, length):
    """Only the head is sent, so an answer shows that the body was not waited for."""
    url = urlsplit(team.api.url)
    lines = [f"POST /api/v1{path} HTTP/1.1", f"Host: {url.netloc}", f"Authorization: Bearer {person.token}"]
    with socket.create_connection((url.hostname, url.port), timeout=60) as connection:
        connection.sendall("\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode())
        return int(connection.recv(100).split()[1])


def peak_mib(team):
    status = Path(f"/proc/{team.project.address.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def test_each_route_has_a_size_limit_that_is_checked_before_reading(team):
    viewer, operator = team.person(default="viewer"), team.person(default="operator")
    for person, path, length in [
        (viewer, "/backfills", 100_000),
        (operator, "/publications", 2_000_000),
        (team.admin, "/backfills", 30_000_000),
        (team.admin, "/users", 2_000_000),
        (team.admin, "/workbook", 40_000_000),
    ]:
        assert status_for_length(team, person, path, length) == 413


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/backfills", lambda: SPAN | {"workflows": [1] * MANY}, "workflows is"),
        ("/backfills", lambda: SPAN | {"params": dict.fromkeys(map(str, range(MANY)), 1)}, "params.0 is"),
        ("/backfills", lambda: SPAN | {"omit": [{"workflow": "job", "slots": ["x"] * MANY}]}, "omit.slots is"),
        ("/backfills", lambda: dict.fromkeys(map(str, range(MANY)), 1), "300,000 fields"),
        ("/backfills", lambda: SPAN | {"x" * MANY: 1}, "is not a field of this request"),
        ("/backfills", lambda: SPAN | {"spaces": ["x" * MANY]}, "there is no space"),
        ("/reruns", lambda: {"state": [1] * MANY}, "state is"),
        ("/publications", lambda: {"workflows": {"w": {"definition": {"files": [1] * 2 * MANY}}}}, "500,000 values"),
    ],
)
def test_a_request_with_many_errors_gets_a_short_answer(team, path, body, words):
    before = peak_mib(team)
    error = team.admin.refused(400, "POST", path, body())
    assert words in error
    assert len(error) < 2000
    assert peak_mib(team) - before < 100
