"""`dawnline user`: users, their passwords and their roles."""

from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print, fetch_rows
from dawnline.cli.common.options import SpaceName
from dawnline.cli.common.output import Record, print_json, say, warn
from dawnline.cli.common.prompts import ExtraArguments, read_password, refuse_extra_arguments
from dawnline.errors import InputError
from dawnline.server.lists.admin import TOKENS, USERS
from dawnline.server.lists.declaration import short_time
from dawnline.server.process.address import find_address

_Name = Annotated[str, Argument(metavar="NAME", help="The user's name.")]
_OptionalName = Annotated[str | None, Argument(metavar="[NAME]", help="The user's name. Default: you.")]


def add(
    context: CliContext,
    name: _Name,
    extra: ExtraArguments = None,
    admin: Annotated[bool, Option("--admin", help="Make the user an administrator of the server.")] = False,
) -> None:
    """Add a user. Their password is asked for, or read from standard input."""
    refuse_extra_arguments(extra)
    request = {"name": name, "password": read_password(f"Password for {name}", twice=True), "is_admin": admin}
    user = context.client.post("/users", request, repeatable=False)
    hint = "" if admin else f" `dawnline user role {user['name']} ROLE` lets them into a space."
    context.print_result(user, f"Added {user['name']}.{hint}")


def list_users(context: CliContext) -> None:
    """List the users, with their roles."""
    fetch_and_print(context, USERS)


def passwd(context: CliContext, name: _OptionalName = None, extra: ExtraArguments = None) -> None:
    """Set a user's password, and end their sessions.

    Without a name, change your own password. That asks for the current password first.
    """
    refuse_extra_arguments(extra)
    if name is None:
        request = {"current": read_password("Current password"), "new": read_password("New password", twice=True)}
    else:
        request = {"name": name, "password": read_password(f"New password for {name}", twice=True)}
    answer = context.client.post("/me/password" if name is None else "/users/password", request, repeatable=False)
    context.print_result(answer, "Changed the password. The sessions that began with the old one have ended.")


def role(
    context: CliContext,
    name: _Name,
    role: Annotated[str, Argument(metavar="ROLE", help="viewer, operator, developer, admin or none.")],
    space: SpaceName = None,
) -> None:
    """Set a user's role in a space."""
    member = context.client.post(
        "/members", {"space": space or context.space, "user": name, "role": None if role == "none" else role}
    )
    has = f"the role {role}" if member["role"] else "no role"
    context.print_result(member, f"{member['user']} has {has} in {member['space']}.")


def admin(
    context: CliContext,
    name: _Name,
    revoke: Annotated[bool, Option("--revoke", help="Remove the administrator rights.")] = False,
) -> None:
    """Make a user an administrator of the server, who may do everything."""
    user = context.client.post("/users/change", {"name": name, "is_admin": not revoke})
    context.print_result(user, f"{user['name']} is {'not ' if revoke else ''}an administrator of the server.")


def disable(context: CliContext, name: _Name) -> None:
    """End a user's sessions, and refuse their password and personal tokens."""
    _end_access(context, "/users/change", {"name": name, "disabled": True}, f"Disabled {name}.")


def enable(context: CliContext, name: _Name) -> None:
    """Enable a disabled user."""
    context.print_result(context.client.post("/users/change", {"name": name, "disabled": False}), f"Enabled {name}.")


def sign_out(context: CliContext, name: _Name) -> None:
    """End a user's sessions and unused links."""
    context.print_result(context.client.post("/users/sign-out", {"name": name}), f"Signed {name} out everywhere.")


def remove(context: CliContext, name: _Name) -> None:
    """Remove a user, with their roles, grants and personal tokens."""
    _end_access(context, "/users/remove", {"name": name}, f"Removed {name}.")


def _end_access(context: CliContext, path: str, request: Record, done: str) -> None:
    tokens = list(fetch_rows(context, TOKENS))  # Read them first: the user may be the caller.
    user = context.client.post(path, request, repeatable=False)
    context.print_result(user, done)
    if names := [token.name for token in tokens if token.created_by == user["name"] != token.user]:
        warn(f"These tokens that they made still work: {', '.join(names)}. `dawnline token revoke NAME` ends one.")


def link(context: CliContext, name: _OptionalName = None) -> None:
    """Print a sign-in link that works once, within 15 minutes."""
    if not (context.server or ((address := find_address(context.home)) and address.timer)):
        raise InputError("no server is running to sign in to; start one with `dawnline serve`")
    made = context.client.post("/links", {"user": name})
    url = context.locate().url.rstrip("/") + made["path"]
    if context.json:
        print_json(made | {"url": url})
    else:
        say(url)
        warn(f"It signs {made['user']} in once, until {short_time(made['expires'])} UTC.")


GROUP = CommandGroup(
    "user",
    "Manage users, their passwords and their roles.",
    {
        "add": add,
        "list": list_users,
        "passwd": passwd,
        "role": role,
        "admin": admin,
        "disable": disable,
        "enable": enable,
        "sign-out": sign_out,
        "remove": remove,
        "link": link,
    },
)
