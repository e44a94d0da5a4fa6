"""Passwords, sessions, links and personal tokens."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from sqlalchemy import select

from dawnline.actions.access import passwords
from dawnline.store.schema import tables as t
from tests.cluster.machines import Cluster
from tests.e2e.harness import COMMAND, eventually
from tests.server.api.team import PASSWORD, Person
from tests.services import postgresql_schema


def browser(api, address="192.0.2.1"):
    """The address is only what a proxy on the same machine would say of it."""
    headers = {"X-Forwarded-For": address}
    return closing(httpx.Client(base_url=f"{api.url}/api/v1", trust_env=False, verify=False, headers=headers))


def sign_in(client, user, password=PASSWORD, **options):
    return client.post("/sign-in", json={"user": user, "password": password}, **options)


def command(project, *args, stdin="", status=0, **env):
    done = subprocess.run(
        [*COMMAND, *args], cwd=project.root, env=project.env | env, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def test_a_cookie_is_guarded_and_changes_nothing_without_the_csrf_header(team):
    user, run = team.person(default="operator").name, {"workflow": "job", "dry_run": True}
    with browser(team.api) as client, browser(team.api) as second:
        answer = sign_in(client, user.upper())
        cookie = answer.headers.get_list("set-cookie")[0].lower()
        assert ("httponly" in cookie, "samesite=strict" in cookie, "secure" in cookie) == (True, True, False)
        assert answer.json()["token"] is None
        me = client.get("/me").json()
        assert (me["user"], me["roles"], me["csrf"]) == (user, {"default": "operator"}, answer.json()["csrf"])

        behind_tls = sign_in(second, user, headers={"X-Forwarded-Proto": "https"})
        assert all("Secure" in each for each in behind_tls.headers.get_list("set-cookie"))
        for headers in ({}, {"Dawnline-Csrf": behind_tls.json()["csrf"]}):
            assert client.post("/runs", json=run, headers=headers).status_code == 403
        assert client.post("/runs", json=run, headers={"Dawnline-Csrf": me["csrf"]}).status_code == 200

        copy = Person(team.api, user, client.cookies["dawnline_session"])
        client.post("/sign-out", headers={"Dawnline-Csrf": me["csrf"]})
        assert "dawnline_session" not in client.cookies
        copy.refused(401, "GET", "/me")
        assert team.audit(limit=1)[0]["kind"] == "sign_out"
        form = client.post("/sign-in", content=f'{{"user": "{user}", "password": "{PASSWORD}"}}')
        assert form.status_code == 400


@pytest.mark.parametrize("end", ["password", "own password", "disable", "remove", "sign-out", "expiry"])
def test_a_session_ends(team, end):
    person = team.person()
    token = team.nobody.post("/sign-in", {"user": person.name, "password": PASSWORD, "bearer": True})["token"]
    session, name = Person(team.api, person.name, token), {"name": person.name}
    session.get("/me")
    if end == "password":
        team.api.post("/users/password", name | {"password": "another one"})
    elif end == "own password":
        assert "is wrong" in session.refused(403, "POST", "/me/password", {"current": "no", "new": "another one"})
        session.post("/me/password", {"current": PASSWORD, "new": "another one"})
        team.nobody.post("/sign-in", {"user": person.name, "password": "another one", "bearer": True})
    elif end == "disable":
        team.api.post("/users/change", name | {"disabled": True})
        person.refused(401, "GET", "/me")
        team.nobody.refused(401, "POST", "/sign-in", {"user": person.name, "password": PASSWORD})
        team.api.post("/users/change", name | {"disabled": False})
        person.get("/me")
    elif end == "expiry":
        with team.project.database() as connection:
            connection.execute(t.session.update().values(expires=1))
    else:
        team.api.post(f"/users/{end}", name)
    if end == "remove":
        team.api.post("/users", name | {"password": PASSWORD})  # A namesake inherits nothing.
        person.refused(401, "GET", "/me")
    session.refused(401, "GET", "/me")


def test_guessing_is_throttled_alike_for_any_name_and_keeps_nobody_else_out(team):
    user, answers = team.person().name, []
    with browser(team.api, "192.0.2.7") as own, browser(team.api, "192.0.2.7") as guesser:
        sign_in(own, user)
        for name in (user, "a-password-by-mistake"):
            with ThreadPoolExecutor(8) as pool:
                tries = list(pool.map(lambda _, name=name: sign_in(guesser, name, "wrong"), range(8)))
            answers.append(sorted((each.status_code, each.text) for each in tries))
        assert answers[0] == answers[1]
        assert [status for status, _ in answers[0]] == [401] * 5 + [429] * 3
        assert int(sign_in(guesser, user).headers["Retry-After"]) > 0
        assert sign_in(own, user).status_code == 200
        with browser(team.api, "192.0.2.8") as elsewhere:
            assert sign_in(elsewhere, user).status_code == 200
        with team.project.database() as connection:
            connection.execute(t.throttle.update().values(expires=1))
        assert sign_in(guesser, user).status_code == 200
    assert {each["user"] for each in team.audit(kind="sign_in_failed", limit=10)} == {user, ""}


def test_an_address_and_a_name_each_have_a_count_across_the_other():
    def shared(one, other):
        return sorted(one[key] for key in one.keys() & other.keys())

    first = passwords.for_unknown_browser("ann", "2001:db8::1")
    assert shared(first, passwords.for_unknown_browser("bob", "2001:db8::2")) == [passwords.PER_ADDRESS]
    assert shared(first, passwords.for_unknown_browser("ann", "2001:db8:1::1")) == [passwords.PER_NAME]
    assert shared(*(passwords.for_unknown_browser(name, f"::ffff:192.0.2.{len(name)}") for name in ("a", "bb"))) == []


def test_a_personal_token_is_its_owners_to_see_and_ends_when_it_expires_or_is_revoked(team):
    person, other = team.person(default="viewer"), team.person(default="admin")
    assert "cannot make another" in person.refused(403, "POST", "/tokens", {"name": "more"})
    other.refused(403, "POST", "/tokens", {"name": "more", "user": person.name})
    token = team.nobody.post("/sign-in", {"user": person.name, "password": PASSWORD, "bearer": True})["token"]
    made = Person(team.api, person.name, token).post("/tokens", {"name": "ci", "expires_in": "30d"})
    assert (made["name"], made["used"], made["expires"] > made["created"]) == (f"{person.name}/ci", None, True)
    holder = Person(team.api, person.name, made["token"])
    assert [(each["user"], bool(each["used"])) for each in holder.get("/tokens")] == [(person.name, True)] * 2
    assert person.name not in str(other.get("/tokens"))
    other.refused(404, "POST", "/tokens/revoke", {"name": made["name"]})
    with team.project.database() as connection:
        connection.execute(t.token.update().where(t.token.c.name == made["name"]).values(expires=1))
    holder.refused(401, "GET", "/me")
    person.post("/tokens/revoke", {"name": "cli"})
    person.refused(401, "GET", "/me")


def test_no_secret_is_stored_or_logged(team):
    person = team.person()
    session = team.nobody.post("/sign-in", {"user": person.name, "password": PASSWORD, "bearer": True})["token"]
    team.nobody.refused(401, "POST", "/sign-in", {"user": "my-password", "password": "my-name"})
    link = team.api.post("/links", {"user": person.name})["path"].partition("=")[2]
    team.secret()
    team.api.rows("select 'sesame'")
    with team.project.database() as connection:
        stored = str([connection.execute(select(table)).all() for table in t.metadata.sorted_tables])
    assert "$argon2id$" in stored
    secrets = (PASSWORD, person.token, session, link, "hush-hush", "sesame", "my-password", "my-name")
    assert [each for each in secrets if each in stored] == []


def test_the_first_serve_prints_a_link_that_works_once_and_never_into_a_file(project):
    with (log := project.root / "serve.log").open("w") as file:
        server = subprocess.Popen([*COMMAND, "serve", "--port", "0"], cwd=project.root, env=project.env, stdout=file)
    with server:
        try:
            eventually(lambda: "user link" in log.read_text())
        finally:
            server.terminate()
    assert "link=" not in log.read_text()

    lines = project.start("serve", "--port", "0").stdout
    url, _, link = [lines.readline() for _ in range(3)][2].split()[-1].partition("/#/sign-in?link=")
    assert url == project.api.url
    with browser(project.api) as client:
        assert client.post("/sign-in", json={"link": link}).json()["user"] == "admin"
        assert client.get("/me").json()["is_admin"]
        assert client.post("/sign-in", json={"link": link}).status_code == 401
        link = project.json("user", "link")["url"].partition("=")[2]
        assert client.post("/sign-in", json={"link": link}).status_code == 200
    project.run("stop")
    assert '"link": null' in project.start("serve", "--port", "0", "--json").stdout.readline()


def test_the_commands_add_a_user_who_signs_in_from_elsewhere(team, tmp_path):
    project, remote = team.project, {"DAWNLINE_SERVER": team.api.url, "XDG_CONFIG_HOME": str(tmp_path)}
    assert "hunter22" not in command(project, "user", "add", "ann", "hunter22", status=2)
    assert "from 8 to" in command(project, "user", "add", "ann", stdin="short\n", status=2)
    command(project, "user", "add", "ann", stdin=f"{PASSWORD}\n")
    command(project, "user", "role", "ann", "viewer")
    command(project, "grant", "add", "ann", "user", "workflow", "job")
    command(project, "login", "ann", stdin=PASSWORD, **remote)
    assert [each.stat().st_mode & 0o777 for each in tmp_path.glob("dawnline/logins/*")] == [0o600]
    assert "viewer in default\n  user of the workflow job" in command(project, "whoami", **remote)
    assert "needs the role operator" in command(project, "freeze", "spare", status=2, **remote)
    command(project, "logout", **remote)
    assert "dawnline login" in command(project, "whoami", status=2, **remote)
    shown = command(project, "audit", "--user", "Ann", "--limit", "1")
    assert ("sign_out" in shown, "sign_in" in shown, "--before" in shown) == (True, False, True)


def test_logout_ends_a_session_that_the_server_has_ended_already(team, tmp_path):
    name, remote = team.person().name, {"DAWNLINE_SERVER": team.api.url, "XDG_CONFIG_HOME": str(tmp_path)}
    command(team.project, "login", name, stdin=PASSWORD, **remote)
    team.api.post("/users/sign-out", {"name": name})
    assert command(team.project, "logout", **remote) == "Signed out.\n"
    assert not list(tmp_path.glob("dawnline/logins/*"))


@pytest.mark.needs("postgres")
def test_sessions_and_throttling_hold_across_servers(tmp_path):
    with postgresql_schema() as url, closing(Cluster(tmp_path, url)) as cluster:
        leader, follower = cluster.server("a").up(), cluster.server("b").up()
        assert (leader.leads, follower.leads) == (True, False)
        follower.api.post("/users", {"name": "ann", "password": PASSWORD, "is_admin": True})
        with browser(follower.api) as client, browser(leader.api) as one, browser(follower.api) as other:
            proof = {"Dawnline-Csrf": sign_in(client, "ann").json()["csrf"]}
            assert client.post("/tokens", json={"name": "relayed"}, headers=proof).json()["user"] == "ann"
            assert client.post("/sign-out", headers=proof).status_code == 200
            assert "dawnline_session" not in client.cookies
            assert [sign_in(each, "ann", "no").status_code for each in (one, other) * 3] == [401] * 5 + [429]
        follower.run("stop")
        eventually(lambda: "down" in str(servers := leader.api.get("/servers")) and servers)
        leader.api.post("/servers/forget", {"id": follower.home.identify()})
        assert [each["kind"] for each in leader.api.get("/audit", limit=2)["items"]] == ["forget_server", "stop_server"]
