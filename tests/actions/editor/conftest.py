from tests.actions.editor.author import site
from tests.e2e.fixtures import project, shared

__all__ = ["project", "shared", "site"]
