import pytest

from tests.project.excel.books import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "project")
