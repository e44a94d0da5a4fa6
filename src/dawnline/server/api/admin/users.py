"""Users, and the audit log."""

from dawnline.actions.auth import audit, users
from dawnline.server.api.admin.sessions import EmptyResponse
from dawnline.server.api.context import CurrentApp
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import AUDIT, USERS

router = ActionRouter(tags=["access"])
router.add_list(USERS, users.list_users)
router.add_post("/users", users.add_user, "Add a user.")
router.add_post("/users/password", users.set_password, "Set a user's password, and end their sessions.")
router.add_post("/users/change", users.change_user, "Disable or enable a user, or set their administrator rights.")
router.add_post(
    "/users/remove",
    users.remove_user,
    "Remove a user with their roles, grants, sessions and personal tokens. Their other tokens and work stay.",
)
router.add_list(AUDIT, audit.list_audit)


@router.post("/users/sign-out")
def end_sessions(app: CurrentApp, request: users.UserRequest) -> EmptyResponse:
    """End all sessions and unused sign-in links of a user."""
    users.end_sessions(app, request)
    return EmptyResponse()
