"""Signing in and out, and what the caller may do."""

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from sqlalchemy.exc import OperationalError

from dawnline.actions.access import callers, passwords
from dawnline.actions.auth import sign_in as signing
from dawnline.actions.common.responses import Time, View
from dawnline.errors import InputError, UnavailableError
from dawnline.server.api.authentication import SESSION_COOKIE
from dawnline.server.api.context import PREFIX, Presented, Running
from dawnline.server.api.errors import ErrorResponse

router = APIRouter(tags=["access"])
entrance = APIRouter(prefix=PREFIX, tags=["access"], responses={"4XX": {"model": ErrorResponse}})

_BROWSER_COOKIE = "dawnline_browser"
_TURNS = CapacityLimiter(passwords.AT_ONCE)
"""Those who wait to sign in hold none of the threads that other requests need."""


class SignedIn(View):
    user: str
    expires: Time
    csrf: str
    """What to send as the header `Dawnline-Csrf` beside the cookie, in every request but GET."""
    token: str | None
    """With `bearer`."""


class EmptyResponse(View):
    pass


@entrance.post("/sign-in")
async def sign_in(app: Running, request: signing.SignIn, http: Request, response: Response) -> SignedIn:
    """Needs no credentials. Too many wrong passwords are answered with 429 and `Retry-After`."""
    if not http.headers.get("content-type", "").startswith("application/json"):  # Another site's page cannot send it.
        raise InputError("send the body with Content-Type: application/json")
    origin = (http.client.host if http.client else "", http.cookies.get(_BROWSER_COOKIE))
    try:
        session = await to_thread.run_sync(signing.sign_in, app, request, *origin, limiter=_TURNS)
    except (OperationalError, UnavailableError):  # The causes are not for strangers.
        raise UnavailableError("the server cannot sign anybody in just now; try again") from None
    if not request.bearer:
        _set_cookie(http, response, SESSION_COOKIE, session.secret, signing.SESSION_SECONDS)
    if session.browser:
        _set_cookie(http, response, _BROWSER_COOKIE, session.browser, signing.BROWSER_SECONDS)
    response.headers["Cache-Control"] = "no-store"
    token = session.secret if request.bearer else None
    return SignedIn(user=session.user, expires=session.expires, csrf=callers.csrf_token(session.secret), token=token)


@router.post("/sign-out")
def sign_out(app: Running, credentials: Presented, http: Request, response: Response) -> EmptyResponse:
    signing.sign_out(app, credentials.session)
    _set_cookie(http, response, SESSION_COOKIE, "", 0)
    return EmptyResponse()


@router.get("/me")
def describe_caller(app: Running, credentials: Presented, response: Response) -> signing.CurrentUser:
    """Who the caller is, and what they may do."""
    response.headers["Cache-Control"] = "no-store"
    return signing.describe_caller(app, credentials.session)


@router.post("/me/password")
def change_password(app: Running, request: signing.PasswordChange) -> EmptyResponse:
    """All of the caller's sessions end, this one too."""
    signing.change_password(app, request)
    return EmptyResponse()


@router.post("/links")
def make_link(app: Running, request: signing.LinkRequest) -> signing.SignInLink:
    """A link that signs a user in once, within 15 minutes."""
    return signing.make_link(app, request)


def _set_cookie(http: Request, response: Response, name: str, value: str, seconds: int) -> None:
    # Whoever lies in these headers only keeps their own cookie from plain HTTP.
    signs = (http.scope["scheme"], http.headers.get("x-forwarded-proto", ""), http.headers.get("origin", ""))
    is_secure = any(each.startswith("https") for each in signs)
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="strict")
