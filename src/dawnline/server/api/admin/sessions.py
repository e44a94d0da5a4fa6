"""Signing in and out, and what the caller may do."""

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from sqlalchemy.exc import OperationalError

from dawnline.actions.access import callers, passwords
from dawnline.actions.auth import sign_in
from dawnline.actions.common.responses import Time, View
from dawnline.errors import InputError, UnavailableError
from dawnline.messages import Message
from dawnline.server.api.authentication import SESSION_COOKIE
from dawnline.server.api.context import PREFIX, CurrentApp, CurrentCredentials
from dawnline.server.api.errors import ErrorResponse
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["access"])
public_router = APIRouter(prefix=PREFIX, tags=["access"], responses={"4XX": {"model": ErrorResponse}})
router.add_post("/links", sign_in.make_link, "Make a link that signs a user in once, within 15 minutes.")

_BROWSER_COOKIE = "dawnline_browser"
_SIGN_IN_LIMITER = CapacityLimiter(passwords.AT_ONCE)
"""Requests that wait to sign in do not use the threads that other requests need."""


class SignedIn(View):
    user: str
    expires: Time
    csrf: str
    """Send this as the header `Dawnline-Csrf`, with the cookie, in every request except GET."""
    token: str | None
    """The session's token, if the request set `bearer`."""


class EmptyResponse(View):
    pass


@public_router.post("/sign-in", name="sign_in")
async def start_session(app: CurrentApp, request: sign_in.SignIn, http: Request, response: Response) -> SignedIn:
    """Start a session. It needs no credentials. Too many wrong passwords give 429 with `Retry-After`."""
    if not http.headers.get("content-type", "").startswith("application/json"):  # Other sites cannot send this type.
        raise InputError(Message("api.content_type"))
    origin = (http.client.host if http.client else "", http.cookies.get(_BROWSER_COOKIE))
    try:
        session = await to_thread.run_sync(sign_in.sign_in, app, request, *origin, limiter=_SIGN_IN_LIMITER)
    except (OperationalError, UnavailableError):  # An unknown caller must not see the cause.
        raise UnavailableError(Message("api.sign_in_unavailable")) from None
    if not request.bearer:
        _set_cookie(http, response, SESSION_COOKIE, session.secret, sign_in.SESSION_SECONDS)
    if session.browser:
        _set_cookie(http, response, _BROWSER_COOKIE, session.browser, sign_in.BROWSER_SECONDS)
    response.headers["Cache-Control"] = "no-store"
    token = session.secret if request.bearer else None
    return SignedIn(user=session.user, expires=session.expires, csrf=callers.csrf_token(session.secret), token=token)


@router.post("/sign-out")
def sign_out(app: CurrentApp, credentials: CurrentCredentials, http: Request, response: Response) -> EmptyResponse:
    """End the caller's session."""
    sign_in.sign_out(app, credentials.session)
    _set_cookie(http, response, SESSION_COOKIE, "", 0)
    return EmptyResponse()


@router.get("/me")
def describe_caller(app: CurrentApp, credentials: CurrentCredentials, response: Response) -> sign_in.CurrentUser:
    """Get the caller's name, roles and grants."""
    response.headers["Cache-Control"] = "no-store"
    return sign_in.describe_caller(app, credentials.session)


@router.post("/me/password")
def change_password(app: CurrentApp, request: sign_in.PasswordChange) -> EmptyResponse:
    """Change the caller's password, and end all of their sessions, including this one."""
    sign_in.change_password(app, request)
    return EmptyResponse()


def _set_cookie(http: Request, response: Response, name: str, value: str, seconds: int) -> None:
    # These headers may be forged: a false value only stops the sender's own cookie from working over plain HTTP.
    signs = (http.scope["scheme"], http.headers.get("x-forwarded-proto", ""), http.headers.get("origin", ""))
    is_secure = any(each.startswith("https") for each in signs)
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="strict")
