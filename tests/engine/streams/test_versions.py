"""Streams share drafts, versions and rights with workflows. None of this needs a cluster."""

import json
import socket

import pytest

from tests.actions.editor.author import Author
from tests.e2e.tenants import NOOP
from tests.server.api.team import PASSWORD, Person

S = "streams/s.yaml"
TEXT = "savepoints: file:///state\nflink_sql: {file: s.sql}\n"
USES_LEAST = "savepoints: file:///state\nflink_sql: INSERT INTO t SELECT ${least}\n"


@pytest.fixture
def site(shared, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        site = Author(shared, tmp_path)
        site.configure(f"connections: {{flink: {{url: 'flink://127.0.0.1:{silent.getsockname()[1]}'}}}}")
        site.write(S, TEXT)
        site.write("s.sql", "INSERT INTO t SELECT 1")
        site.run("apply")
        yield site


def standing(site, name="s"):
    stream = site.get("/stream", stream=name)
    return stream["status"], stream["online"] and stream["online"]["number"], stream["latest"]["number"]


def person(site):
    site.api.post("/users", {"name": site.space, "password": PASSWORD})
    return Person(site.api, site.space, site.api.post("/tokens", {"name": "cli", "user": site.space})["token"])


def test_apply_publishes_all_or_nothing_and_leaves_a_rollback_alone(site):
    site.write("s.sql", "INSERT INTO t SELECT 2")
    site.workflow("w", "tasks: [")
    site.refused("apply")
    assert standing(site) == ("online", 1, 1)
    assert "changed  stream s (version 2)" in site.run("apply", "s", "--no-online").stdout
    assert standing(site) == ("online_with_new_version", 1, 2)
    site.workflow("w", NOOP)
    site.run("apply")
    site.run("stream", "online", "s", "--version", "1")
    assert "Nothing to apply" in site.run("apply").stdout
    assert "+INSERT INTO t SELECT 2" in site.run("stream", "diff", "s", "1", "2").stdout
    (site.root / S).unlink()
    assert "the stream s" in site.run("apply").stderr
    site.run("apply", "--prune")
    assert standing(site) == ("published", None, 2)


def test_a_start_on_a_silent_cluster_is_refused_and_leaves_nothing(site):
    assert "does not answer" in site.refused("stream", "start", "s")
    assert site.json("stream", "history", "s") == []


@pytest.mark.parametrize("version", ["1.17.2", "1.9.3", "3.0-SNAPSHOT", "<unknown>"])
def test_a_flink_that_is_not_supported_is_refused(site, hook, version):
    hook.page = json.dumps({"flink-version": version, "slots-total": 1, "slots-available": 1})
    site.configure(f"connections: {{flink: {{url: 'flink://127.0.0.1:{hook.server_port}'}}}}")
    site.run("apply")
    assert f"Flink {version} is not supported" in site.refusal("/stream/start", stream="s")
    assert site.get("/stream/instances", stream="s")["items"] == []


def test_the_state_cannot_be_moved_by_a_key_of_an_older_flink(site):
    site.write(S, TEXT + "settings: {execution.savepoint-restore-mode: CLAIM}")
    assert 'Dawnline sets "execution.savepoint-restore-mode"' in site.refused("apply")


def test_a_change_in_settings_republishes_or_lists_each_stream_that_uses_it(site):
    site.write("dawnline.yaml", (site.root / "dawnline.yaml").read_text() + "\nparams: {least: 5}")
    for name in ("clean", "edited", "off", "back"):
        site.write(f"streams/{name}.yaml", USES_LEAST)
    site.run("apply")
    site.write("streams/back.yaml", f"{USES_LEAST}owner: me")
    site.run("apply")
    site.post("/stream/online", stream="back", version=1)
    site.post("/stream/offline", stream="off")
    site.edit("streams/edited.yaml", USES_LEAST.replace("${least}", "1"))

    def change(setting, **fields):
        done = site.post(f"/settings/{setting}", replaces=site.get("/settings")["hash"], **fields)
        return done["published_streams"], {each["stream"]: each["reason"] for each in done["kept_streams"]}

    kept, least = {"edited": "draft", "off": "offline", "back": "other_version"}, {"value": "7"}
    assert change("parameter", name="least", parameter=least, dry_run=True) == (["clean"], kept)
    assert standing(site, "clean") == ("online", 1, 1)
    assert change("parameter", name="least", parameter=least) == (["clean"], kept)
    assert "SELECT 7" in site.get("/stream/code", stream="clean")["sql"]
    assert change("timezone", timezone="Asia/Shanghai") == (["clean", "s"], kept)
    assert "timezone: Asia/Shanghai" in site.get("/stream/code", stream="s")["definition"]
    assert standing(site, "edited") == ("online", 1, 1)


def test_a_draft_is_moved_published_and_pulled_with_its_history(site):
    site.post("/draft/move", path="s.sql", to="sql/s.sql")
    site.post("/draft/move", path=S, to=(path := "streams/web/clicks.yaml"))
    assert "take it offline" in site.refusal("/draft/remove", path=path)
    assert "whose state it would take" in site.refusal("/draft/copy", path=path, to=S)
    assert site.get("/draft/script", path="sql/s.sql")["text"] == "INSERT INTO t SELECT 1"
    shown = site.get("/stream/draft", path=path)
    site.refusal("/stream/publish", 409, path=path, digest="another")
    changes = site.post("/stream/publish", path=path, digest=shown["digest"])["streams"]
    assert changes == [{"stream": "clicks", "change": "renamed", "version": 2}]
    site.run("pull")
    assert "Nothing to apply" in site.run("apply").stdout


def test_a_grant_shows_one_stream_and_an_operator_cannot_drop_its_state(site):
    site.write("streams/other.yaml", TEXT)
    site.run("apply")
    guest, naming = person(site), {"space": site.space, "stream": "s"}
    site.post("/grants", user=guest.name, kind="stream", name="s", level="user")
    assert [(each["name"], each["role"]) for each in guest.get("/streams")] == [("s", "operator")]
    guest.refused(404, "GET", "/stream", naming | {"stream": "other"})
    assert "does not answer" in guest.refused(400, "POST", "/stream/start", naming)
    guest.refused(403, "POST", "/stream/start", naming | {"drop_state": True})


def test_a_developer_runs_nothing_new_on_the_servers_own_machine(site):
    developer = person(site)
    site.post("/members", user=developer.name, role="developer")
    edit = {"space": site.space, "path": "s.sql", "text": "", "replaces": site.get("/draft/text", path="s.sql")["hash"]}
    assert "server's own machine" in developer.refused(403, "POST", "/draft/text", edit)
    site.edit(path := "streams/mine.yaml", TEXT)
    request = {"space": site.space, "path": path, "digest": site.get("/stream/draft", path=path)["digest"]}
    assert "server's own machine" in developer.refused(403, "POST", "/stream/publish", request)


def test_a_refusal_is_worded_for_the_console_without_commands(site):
    site.run("stream", "offline", "s")
    assert "`dawnline stream online s`" in site.refused("stream", "start", "s")
    headers = {"Authorization": f"Bearer {site.api.token}", "Accept-Language": "zh"}
    refusal = site.api.bare("POST", "/api/v1/stream/start", json={"stream": f"{site.space}/s"}, headers=headers)
    assert refusal.json()["error"] == "s 未上线；请先上线"
