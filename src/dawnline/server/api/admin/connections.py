"""A space's connections. Both routes are POST, as they may be sent settings that have not been applied."""

from dawnline.actions.settings import connections
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import CONNECTIONS

router = ActionRouter(tags=["connections"])
router.add_list(CONNECTIONS, connections.list_connections)
router.add_post("/connections/test", connections.try_connections, "Test connections from the server's machine.")
