"""The tokens of users, workers and triggers."""

from dawnline.actions.auth import tokens
from dawnline.server.api.context import CurrentApp, CurrentCredentials
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import TOKENS

router = ActionRouter(tags=["tokens"])
router.add_list(TOKENS, tokens.list_tokens)
router.add_post("/tokens/revoke", tokens.revoke_token, "Revoke a token. Workers that use it stop their tasks and exit.")


@router.post("/tokens")
def create_token(app: CurrentApp, credentials: CurrentCredentials, request: tokens.TokenRequest) -> tokens.NewToken:
    """Create a token. Only this answer contains its secret."""
    return tokens.create_token(app, credentials, request)
