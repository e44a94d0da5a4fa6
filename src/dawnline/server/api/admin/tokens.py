"""The tokens of users, workers and triggers."""

from dawnline.actions.auth import tokens
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import TOKENS

router = ActionRouter(tags=["tokens"])
router.add_list(TOKENS, tokens.list_tokens)
router.add_post("/tokens/revoke", tokens.revoke_token, "Revoke a token. Workers that use it stop their tasks and exit.")
router.add_post("/tokens", tokens.create_token, "Create a token. Only this answer contains its secret.")
