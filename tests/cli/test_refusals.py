"""Bad input gives an error with its cause, exit status 2, one JSON value, no traceback and no change of state."""

import json
import shlex
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

HUGE = "9" * 30


@pytest.fixture(scope="module", autouse=True)
def published(shared):
    shared.workflow("hourly", "schedule: hourly\ntimer: off\ntasks: {t: {noop: true}}")
    shared.workflow("w", "start: 2026-01-01\nparams: {n: {type: number, value: 1}}\ntasks: {t: {noop: true}}")
    shared.run("apply")


def cause_of(project, *args, env=None):
    done = project.run(*args, "--json", status=2, env=env)
    error = json.loads(done.stdout)["error"]
    assert done.stderr == error + "\n"
    return error


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "name a command"),
        ("bakcfill", "backfill"),
        ("run", "See `dawnline run --help`"),
        ("run W", 'did you mean "w"'),
        ("run w --dat 1", "--date"),
        ("run w --date 2026-02-30", '"2026-02-30" is not a date'),
        ("run w --date 2025-12-31", "2026-01-01"),
        ("run w --date 20260305 --date 20260306", "--date is given 2 times"),
        ("run w --date 20260305 --slot 2026-03-06T00:00", "not two"),
        ("run w --slot 2026-03-06T00:01", "2026-03-06"),
        ("run w -p n", "NAME=VALUE"),
        ("run w -p n=x", '"x" is not a number'),
        ("run w -p m=1", 'no parameter "m"'),
        ("run w -p n=1 -p n=2", "two different values"),
        ("run w -p n=\udcff", 'the argument "n=\\xff" is not UTF-8'),
        ("run w --apply --as-online", "contradict"),
        ("run w --apply --dry-run", "--dry-run changes nothing"),
        ("backfill w --from 2026-03-05", "--to"),
        ("backfill w --from 2025-03-05 --to 2025-03-06", "no instance from 2025-03-05"),
        ("backfill w --from 0001-01-01 --to 9999-12-31", "out of range"),
        ("backfill hourly --from 1900-01-02 --to 2199-01-01", "more than 200,000 instances"),
        (f"backfill w --from 20260305 --to 20260305 --parallel {HUGE}", f'parallel is "{HUGE}"'),
        ("run w:t", "`dawnline backfill w:t`"),
        ("backfill w:x --from 20260305 --to 20260305", 'no task "x"'),
        ("backfill w --from 20260305 --to 20260305 --parallel 0", '"unlimited"'),
        ("backfill w --from 20260305 --to 20260305 --order up", "--order"),
        ("backfill w --from 20260305 --to 20260305 --between 1-3", "01:30-03:00"),
        ("backfill w --from 20260305 --to 20260305 --at tonight", '"tonight" is not a time'),
        ("backfill w --from 20260305 --to 20260305 --type sql", "--downstream"),
        ("backfill w --from 20260305 --to 20260305 --downstream --space sales", 'no space "sales"'),
        ("backfill w --from 20260305 --to 20260305 --exclude w", "it is excluded"),
        ("repair --from 20260306 --to 20260305", "swap them"),
        ("rerun w", "say which instances"),
        ("rerun w --date 20260305", "never run"),
        ("rerun w --date 20260305 --task ''", "empty name"),
        ("rerun w --date 20260305 --latest --original", "contradict"),
        ("rerun w --date 20260305 --from 20260305", "not both"),
        ("resume --operation 1 --dry-run", "only with --detach"),
        ("mark-success w --date 20260305 --output n", "--output takes NAME=VALUE"),
        ("delete w --date 20260305", "nothing to delete"),
        ("pause", "name one operation"),
        ("pause nightly", 'no operation "nightly"'),
        ("why w --id 1", "no instance with id 1"),
        ("apply nothing", 'no workflow "nothing"'),
        ("instances --state done", 'state is "done"'),
        ("instances --date 20260305 --from 20260301", "not both"),
        ("show w", "--date or --slot"),
        ("show w --date 20260305", "has not run"),
        ("logs w t --date 20260305 -f", "--follow"),
        ("kill", "name what to kill"),
        ("kill w --operation 1", "not both"),
        ("kill w --date 20260305", "nothing to kill"),
        (f"follow {HUGE}", HUGE),
        ("follow 7", "no operation 7"),
        ("sql ' '", "empty"),
        ("sql 'FROM nothing'", "nothing does not exist"),
        ("sql 'SELECT 1' --connection dw", 'connection "dw"'),
        (f"sql 'SELECT 1' --limit {HUGE}", "--limit"),
        ("slots w --after soon", '"soon" is not a time'),
        ("render w nothing", '"nothing"'),
        ("serve --port 65536", "--port"),
    ],
)
def test_a_bad_command_line(shared, command, cause):
    before = shared.api.every("/workflows")
    assert cause in cause_of(shared, *shlex.split(command))
    assert shared.api.get("/operations")["items"] == []
    assert shared.api.every("/workflows") == before


@pytest.mark.parametrize("home", ["~no-such-user/home", "dawnline.yaml", "dawnline.yaml/home"])
def test_a_home_that_cannot_be_a_folder(shared, home):
    assert f'DAWNLINE_HOME is "{home}"' in cause_of(shared, "workflows", env={"DAWNLINE_HOME": home})


def test_a_bad_address_or_token(shared):
    url, env = shared.api.url, {"DAWNLINE_TOKEN": shared.api.token}
    wrapped = f"http://127.0.0.1:{int(url.rpartition(':')[2]) + 2**16}"  # The system would take it for this server's.
    for address in (url.removeprefix("http://"), "http://[x", "http://[x]", "http://..", wrapped):
        assert "is not the address of a server" in cause_of(shared, "workflows", "--server", address, env=env)
    assert "set DAWNLINE_TOKEN" in cause_of(shared, "workflows", "--server", url, env={"DAWNLINE_TOKEN": "令牌"})


def test_a_server_that_is_not_there(shared):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert f"no answer from {url}" in cause_of(shared, "workflows", "--server", url, env={"DAWNLINE_TOKEN": "x"})


def test_a_server_that_is_not_dawnline(shared):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html>")

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert "not JSON" in cause_of(shared, "workflows", "--server", url, env={"DAWNLINE_TOKEN": "x"})
