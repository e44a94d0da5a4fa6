"""Signing in to a server, and asking who one is there."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from dawnline.cli.common.context import CliContext, server_urls
from dawnline.cli.common.logins import login_file, save_login, saved_login
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import print_json, say, short_time, warn
from dawnline.cli.common.passwords import Stray, read_password, refuse_stray
from dawnline.errors import InputError, UnauthenticatedError

if TYPE_CHECKING:
    from dawnline.cli.common.client import ApiClient, Endpoint


@dataclass(frozen=True)
class _Door:
    """A server, whatever DAWNLINE_TOKEN says."""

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
    user: Annotated[str, Argument(metavar="USER", show_default=False)],
    stray: Stray = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Sign in to --server, so that commands to it need no token for a week. The password is asked for, or piped in."""
    refuse_stray(stray)
    door = _Door(_named(server))
    request = {"user": user, "password": read_password(f"Password of {user}"), "bearer": True}
    session = door.client.post("/sign-in", request, repeatable=False)
    save_login(door.server, session["token"])
    if json:
        print_json({"user": session["user"], "expires": session["expires"]})
    else:
        say(f"Signed in as {session['user']} until {short_time(session['expires'])} UTC.")
    if os.environ.get("DAWNLINE_TOKEN"):
        warn("DAWNLINE_TOKEN is set, and is used instead until you unset it.")


def logout(server: Server = None, json: Json = False) -> None:
    """End the session that `login` began."""
    server = _named(server)
    if token := saved_login(server):
        login_file(server).unlink()
        with suppress(UnauthenticatedError):  # It has expired, or been ended on the server.
            _Door(server, token).client.post("/sign-out", repeatable=False)
    if json:
        print_json({"signed_out": bool(token)})
    else:
        say("Signed out." if token else "You were not signed in.")


def whoami(server: Server = None, json: Json = False) -> None:
    """Show who you are to the server, with your roles and grants."""
    me = CliContext(server).client.get("/me")
    del me["csrf"]
    if json:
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
