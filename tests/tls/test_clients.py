"""Each client accepts only certificates from the authority in SSL_CERT_FILE."""

import asyncio
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from kombu.exceptions import OperationalError

from dawnline.cli.common import client
from dawnline.connectors.flink.rest_client import FlinkCluster as Flink
from dawnline.connectors.flink.rest_client import UnreachableError
from dawnline.engine.alerts.delivery.sender import send
from dawnline.errors import InputError, UnavailableError
from dawnline.execution.executors import broker
from dawnline.execution.worker.reports import ServerClient
from dawnline.model.definitions.alerts import read_address
from dawnline.tasks.http import calls
from dawnline.tls import client_context
from tests.cluster.machines import Cluster
from tests.e2e.harness import DAY, eventually
from tests.engine.alerts.receivers import mail_server, web_server
from tests.services import postgresql_schema, setting
from tests.tls.certificates import Authority, tls_proxy


@pytest.fixture
def company(tmp_path, monkeypatch):
    authority = Authority(tmp_path / "company")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    client_context.cache_clear()
    yield authority
    client_context.cache_clear()


@pytest.fixture
def contexts(company, tmp_path):
    """A sound certificate, one of another authority, and one for another host."""
    stranger = Authority(tmp_path / "stranger")
    return company.server_context(), stranger.server_context(), company.server_context("127.0.0.2")


def alert(url):
    if error := send(read_address(url), "title", "body", 30, {}).error:
        raise UnavailableError(error)


def flink(url):
    with Flink(f"{url.replace('https', 'flink')}?ssl=true") as cluster:
        cluster.jobs()


CLIENTS = {
    "command": lambda url: client.ApiClient(SimpleNamespace(locate=lambda _: client.Endpoint(url, "t"))).request(
        "GET", "/server", {}, repeatable=False
    ),
    "worker": lambda url: ServerClient([url], "token", 30).file(1, "digest"),
    "flink": flink,
    "http task": lambda url: asyncio.run(calls._exchange(httpx.Request("GET", url))),
    "webhook": alert,
    "slack": lambda url: alert(f"slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ?base={url}"),
    "robot": lambda url: alert(f"wecom://key?base={url}"),
}


@pytest.mark.parametrize("name", CLIENTS)
def test_an_http_client_verifies(contexts, name):
    with web_server() as server:
        server.page, server.reply = '{"jobs": []}', '{"errcode": 0}' if name == "robot" else "ok"
        with tls_proxy(server.url, contexts[0]) as url:
            CLIENTS[name](url)
        for context in contexts[1:]:
            refusals = (UnavailableError, UnreachableError, httpx.ConnectError)
            with tls_proxy(server.url, context) as url, pytest.raises(refusals, match="certificate"):
                CLIENTS[name](url)


@pytest.mark.parametrize(("mode", "option"), [("starttls", "tls_context"), ("ssl", "ssl_context")])
def test_email_verifies_unless_told_not_to(contexts, mode, option):
    for context in contexts:
        with mail_server(**{option: context}) as mailbox:
            url = f"{mailbox.url.replace('mailto', 'mailtos')}&mode={mode}"
            if context is not contexts[0]:
                with pytest.raises(UnavailableError, match="certificate"):
                    alert(url)
                url += "&verify=no"
            alert(url)
            assert len(mailbox.mails) == 1


@pytest.mark.parametrize("service", ["redis", "rabbitmq"])
def test_a_broker_is_verified(contexts, service):
    def connect(context):
        plain = setting(f"TEST_{service.upper()}_URL")
        with tls_proxy(plain, context) as url, broker._app(url).connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    connect(contexts[0])
    for context in contexts[1:]:
        with pytest.raises(OperationalError, match="certificate"):
            connect(context)
    with pytest.raises(InputError, match="amqps://"):
        broker.broker_url("amqp://127.0.0.1/?ssl=true")


@pytest.mark.slow
@pytest.mark.needs("postgres", "redis")
def test_a_command_goes_through_a_follower_to_a_worker_with_tls_on_every_link(company, tmp_path):
    context = company.server_context()
    with (
        postgresql_schema() as database,
        tls_proxy(setting("TEST_REDIS_URL"), context) as redis,
        closing(Cluster(tmp_path, database, redis)) as cluster,
    ):
        leader, follower = cluster.server("a"), cluster.server("b")
        with tls_proxy(leader.url, context) as leader_url, tls_proxy(follower.url, context) as follower_url:
            port = str(urlsplit(leader.url).port)
            leader.start("serve", "--port", port, "--advertise", leader_url, "--json").stdout.readline()
            eventually(lambda: leader.leads)
            follower.up()
            cluster.worker("w", queue="default", urls=[follower_url])
            follower.env |= {"DAWNLINE_SERVER": follower_url, "DAWNLINE_TOKEN": follower.api.token}
            follower.publish("w", f"tasks: {{t: {{http: {{url: '{leader_url}/healthz'}}}}}}")
            follower.run("run", "w", "--date", DAY)
            assert 'Status 200: "ok"' in leader.api.log("w")
