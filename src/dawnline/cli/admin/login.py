"""Signing in to a server, signing out, and showing the current user."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from dawnline.cli.common.context import CliContext, server_urls
from dawnline.cli.common.logins import login_file, save_login, saved_login
from dawnline.cli.common.output import print_json, say, warn
from dawnline.cli.common.prompts import ExtraArguments, read_password, refuse_extra_arguments
from dawnline.errors import InputError, UnauthenticatedError
from dawnline.server.lists.declaration import short_time

if TYPE_CHECKING:
    from dawnline.cli.common.client import ApiClient, Endpoint


@dataclass(frozen=True)
class _LoginServer:
    """Locates a server for signing in or out. It ignores DAWNLINE_TOKEN."""

    server: str
    token: str = ""

    def locate(self, failures: int) -> "Endpoint":
        from dawnline.cli.common.client import Endpoint

        urls = server_urls(self.server)
        return Endpoint(urls[failures % len(urls)], self.token)

    @property
    def client(self) -> "ApiClient":
        from dawnline.cli.common.client import ApiClient

        return ApiClient(self)


def login(
    context: CliContext,
    user: Annotated[str, Argument(metavar="USER", help="Your user name.")],
    extra: ExtraArguments = None,
) -> None:
    """Sign in to --server for a week.

    Commands then need no token. The password is asked for, or read from standard input.
    """
    refuse_extra_arguments(extra)
    target = _LoginServer(_named(context.server))
    request = {"user": user, "password": read_password(f"Password of {user}"), "bearer": True}
    session = target.client.post("/sign-in", request, repeatable=False)
    save_login(target.server, session["token"])
    context.print_result(
        {"user": session["user"], "expires": session["expires"]},
        f"Signed in as {session['user']} until {short_time(session['expires'])} UTC.",
    )
    if os.environ.get("DAWNLINE_TOKEN"):
        warn("DAWNLINE_TOKEN is set, and is used instead until you unset it.")


def logout(context: CliContext) -> None:
    """End the session that `login` began."""
    url = _named(context.server)
    if token := saved_login(url):
        login_file(url).unlink()
        with suppress(UnauthenticatedError):  # The session has expired, or was ended on the server.
            _LoginServer(url, token).client.post("/sign-out", repeatable=False)
    context.print_result({"signed_out": bool(token)}, "Signed out." if token else "You were not signed in.")


def whoami(context: CliContext) -> None:
    """Show your user name, roles and grants."""
    me = context.client.get("/me")
    del me["csrf"]
    if context.json:
        print_json(me)
    elif me["is_admin"]:
        say(f"{me['user']}, an administrator of the server")
    else:
        roles = (f"  {role} in {space}" for space, role in me["roles"].items())
        grants = (f"  {each['level']} of the {each['kind']} {each['name']} in {each['space']}" for each in me["grants"])
        say("\n".join([me["user"], *roles, *grants]))


def _named(server: str | None) -> str:
    if not server:
        raise InputError("name the server with --server or DAWNLINE_SERVER; in its own home you are the administrator")
    return server
