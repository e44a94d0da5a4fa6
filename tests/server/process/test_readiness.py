from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.cluster.machines import Cluster, OwnPostgresql
from tests.e2e.harness import eventually

PROBES = 50
"""More than the server has threads for requests."""


@pytest.mark.needs("postgres")
def test_leader_and_follower_are_not_ready_while_the_database_is_paused(tmp_path):
    with closing(OwnPostgresql()) as database, closing(Cluster(tmp_path, database.url)) as cluster:
        servers = [cluster.server(name).up() for name in "ab"]

        def probe(server):
            return server.api.bare("GET", "/readyz").status_code

        eventually(lambda: {*map(probe, servers)} == {200})
        with database.paused(), ThreadPoolExecutor(2 * PROBES) as pool:
            assert {*pool.map(probe, servers * PROBES)} == {503}
        eventually(lambda: {*map(probe, servers)} == {200})
