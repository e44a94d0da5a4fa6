"""Spaces, their members and their grants."""

from dawnline.actions.admin import spaces
from dawnline.actions.auth import users
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import GRANTS, MEMBERS, SPACES

router = ActionRouter(tags=["spaces"])
router.add_list(SPACES, spaces.list_spaces)
router.add_post("/spaces", spaces.change_space, "Override the priority or a limit of dawnline.yaml, until `reset`.")
router.add_list(MEMBERS, users.list_members)
router.add_post("/members", users.set_role, "Set or remove a user's role in a space.")
router.add_list(GRANTS, users.list_grants)
router.add_post("/grants", users.set_grant, "Give or remove a grant on a folder, workflow or other file.")
