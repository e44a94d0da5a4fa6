"""The size limits of request bodies. `AuthMiddleware` checks them before it reads the body."""

from dawnline.actions.access.rights import Caller
from dawnline.server.api.context import PREFIX

_KIB, _MIB = 2**10, 2**20

ANONYMOUS = 8 * _KIB
_VIEWER = 64 * _KIB
_DEFAULT = _MIB
_WORKER = 512 * _MIB

# The console lists each slot that is unticked in a plan.
_PLANS = {"/backfills": 8 * _MIB, "/repairs": 8 * _MIB}
# Each limit allows the largest content that the route accepts, including Base64 or JSON escapes.
_EDITS = {
    "/publications": 512 * _MIB,
    "/drafts": 48 * _MIB,
    "/draft/text": 48 * _MIB,
    "/workbook": 32 * _MIB,
    "/queries": 24 * _MIB,
    "/drafts/publish": 8 * _MIB,
    "/drafts/pulled": 8 * _MIB,
    "/previews/columns": 8 * _MIB,
}


def body_limit(path: str, role: str, caller: Caller) -> int:
    """`role` is the token's. A route's larger limit applies only if the caller may use that route in some space."""
    route = path.removeprefix(PREFIX)
    if role == "worker":
        return _WORKER
    if role == "trigger":
        return _DEFAULT
    if caller.edits_anything:
        return _EDITS.get(route) or _PLANS.get(route, _DEFAULT)
    return _PLANS.get(route, _DEFAULT) if caller.operates_anything else _VIEWER
