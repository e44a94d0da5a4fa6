"""Secrets. No route returns the value of a secret."""

from dawnline.actions.settings import secrets
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import SECRETS

router = ActionRouter(tags=["secrets"])
router.add_list(SECRETS, secrets.list_secrets)
router.add_post("/secrets", secrets.set_secret, "Store a secret. Attempts that start later get the new value.")
router.add_post("/secrets/remove", secrets.remove_secret, "Remove a secret.")
