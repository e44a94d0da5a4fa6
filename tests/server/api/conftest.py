import pytest

from tests.e2e.fixtures import project, shared
from tests.server.api.team import Team

__all__ = ["project", "shared"]


@pytest.fixture(scope="module")
def team(shared):
    return Team(shared)
