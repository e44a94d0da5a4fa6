from tests.e2e.fixtures import project

__all__ = ["project"]
