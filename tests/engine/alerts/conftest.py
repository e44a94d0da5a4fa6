import pytest

from tests.core.conftest import make_night, night, schema  # noqa: F401
from tests.e2e.fixtures import project  # noqa: F401
from tests.engine.alerts.receivers import mail_server, web_server
from tests.project.conftest import folder  # noqa: F401


@pytest.fixture
def hook():
    with web_server() as server:
        yield server


@pytest.fixture
def mailbox():
    with mail_server() as server:
        yield server
