"""Spaces, their members and their grants."""

from dawnline.actions.admin import spaces
from dawnline.actions.auth import members
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import GRANTS, MEMBERS, SPACES

router = ActionRouter(tags=["spaces"])
router.add_list(SPACES, spaces.list_spaces)
router.add_post("/spaces", spaces.change_space, "Override the priority or a limit of dawnline.yaml, until `reset`.")
router.add_list(MEMBERS, members.list_members)
router.add_post("/members", members.set_role, "Set or remove a user's role in a space.")
router.add_list(GRANTS, members.list_grants)
router.add_post("/grants", members.set_grant, "Give or remove a grant on a folder, workflow or other file.")
