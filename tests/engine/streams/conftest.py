from tests.e2e.fixtures import shared
from tests.engine.alerts.conftest import hook
from tests.engine.streams.flink import flink, site
from tests.project.conftest import folder

__all__ = ["flink", "folder", "hook", "shared", "site"]
