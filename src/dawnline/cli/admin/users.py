"""`dawnline user`: users, their passwords and their roles."""

from typing import Annotated

from typer import Argument, Option, Typer

from dawnline.cli.common.command import Command
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server, SpaceName
from dawnline.cli.common.output import Record, print_json, print_table, say, short_time, tell, warn
from dawnline.cli.common.passwords import Stray, read_password, refuse_stray
from dawnline.errors import InputError
from dawnline.server.process.address import find_address

VERBS = ("add", "list", "passwd", "role", "admin", "disable", "enable", "sign-out", "remove", "link")

app = Typer(name="user", help="Manage users, their passwords and their roles.", rich_markup_mode=None)

_Name = Annotated[str, Argument(metavar="NAME", show_default=False)]
_Own = Annotated[str | None, Argument(metavar="[NAME]")]


@app.command(cls=Command)
def add(
    name: _Name,
    stray: Stray = None,
    admin: Annotated[bool, Option("--admin", help="Make them an administrator of the server.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Add a user. Their password is asked for, or read from standard input."""
    refuse_stray(stray)
    request = {"name": name, "password": read_password(f"Password for {name}", twice=True), "is_admin": admin}
    user = CliContext(server).client.post("/users", request, repeatable=False)
    hint = "" if admin else f" `dawnline user role {user['name']} ROLE` lets them into a space."
    tell(user, f"Added {user['name']}.{hint}", json=json)


@app.command("list", cls=Command)
def list_users(server: Server = None, json: Json = False) -> None:
    """List the users, with their roles."""
    found = CliContext(server).client.get("/users")
    if json:
        print_json(found)
        return
    rows = (
        (
            each["name"],
            "disabled" if each["disabled"] else "active",
            "administrator"
            if each["is_admin"]
            else ", ".join(f"{role} in {key}" for key, role in each["roles"].items()),
            short_time(each["created"]),
        )
        for each in found
    )
    print_table(("NAME", "STATE", "ROLES", "CREATED (UTC)"), rows)


@app.command(cls=Command)
def passwd(name: _Own = None, stray: Stray = None, server: Server = None, json: Json = False) -> None:
    """Set a user's password, and end their sessions.

    Without a name it changes your own, and reads the current one first.
    """
    refuse_stray(stray)
    if name is None:
        request = {"current": read_password("Current password"), "new": read_password("New password", twice=True)}
    else:
        request = {"name": name, "password": read_password(f"New password for {name}", twice=True)}
    answer = CliContext(server).client.post(
        "/me/password" if name is None else "/users/password", request, repeatable=False
    )
    tell(answer, "Changed the password. The sessions that began with the old one have ended.", json=json)


@app.command(cls=Command)
def role(
    name: _Name,
    role: Annotated[str, Argument(metavar="ROLE", show_default=False)],
    space: SpaceName = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Give a user their role in a space: viewer, operator, developer, admin or none."""
    context = CliContext(server)
    member = context.client.post(
        "/members", {"space": space or context.space, "user": name, "role": None if role == "none" else role}
    )
    has = f"the role {role}" if member["role"] else "no role"
    tell(member, f"{member['user']} has {has} in {member['space']}.", json=json)


@app.command(cls=Command)
def admin(
    name: _Name,
    revoke: Annotated[bool, Option("--revoke", help="Take it away.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Make a user an administrator of the server, who may do everything."""
    user = CliContext(server).client.post("/users/change", {"name": name, "is_admin": not revoke})
    tell(user, f"{user['name']} is {'not ' if revoke else ''}an administrator of the server.", json=json)


@app.command(cls=Command)
def disable(name: _Name, server: Server = None, json: Json = False) -> None:
    """End a user's sessions, and refuse their password and personal tokens."""
    _end_access(CliContext(server), "/users/change", {"name": name, "disabled": True}, f"Disabled {name}.", json=json)


@app.command(cls=Command)
def enable(name: _Name, server: Server = None, json: Json = False) -> None:
    """Let a disabled user in again."""
    tell(
        CliContext(server).client.post("/users/change", {"name": name, "disabled": False}),
        f"Enabled {name}.",
        json=json,
    )


@app.command("sign-out", cls=Command)
def sign_out(name: _Name, server: Server = None, json: Json = False) -> None:
    """End a user's sessions and unused links."""
    tell(CliContext(server).client.post("/users/sign-out", {"name": name}), f"Signed {name} out everywhere.", json=json)


@app.command(cls=Command)
def remove(name: _Name, server: Server = None, json: Json = False) -> None:
    """Remove a user, with their roles, grants and personal tokens."""
    _end_access(CliContext(server), "/users/remove", {"name": name}, f"Removed {name}.", json=json)


def _end_access(context: CliContext, path: str, request: Record, done: str, *, json: bool) -> None:
    tokens = context.client.get("/tokens")  # First, as the user may be the caller.
    user = context.client.post(path, request, repeatable=False)
    tell(user, done, json=json)
    if names := [each["name"] for each in tokens if each["created_by"] == user["name"] != each["user"]]:
        warn(f"These tokens that they made still work: {', '.join(names)}. `dawnline token revoke NAME` ends one.")


@app.command(cls=Command)
def link(name: _Own = None, server: Server = None, json: Json = False) -> None:
    """Print a link that signs you, or a user, in once within 15 minutes."""
    context = CliContext(server)
    if not (server or ((address := find_address(context.home)) and address.timer)):
        raise InputError("no server is running to sign in to; start one with `dawnline serve`")
    made = context.client.post("/links", {"user": name})
    url = context.locate().url.rstrip("/") + made["path"]
    if json:
        print_json(made | {"url": url})
    else:
        say(url)
        warn(f"It signs {made['user']} in once, until {short_time(made['expires'])} UTC.")
