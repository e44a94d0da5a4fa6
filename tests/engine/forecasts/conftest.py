from tests.core.conftest import backend, make_night, night, schema

__all__ = ["backend", "make_night", "night", "schema"]
