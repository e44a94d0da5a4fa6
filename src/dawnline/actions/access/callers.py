"""Finds the holder of a token or session. Rights are read for each request, so a change applies at once."""

from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.actions.access.rights import LOCAL_ADMIN, Caller, Role, folders_of, highest
from dawnline.store.accounts import sessions, user_accounts
from dawnline.store.accounts.tokens import TokenGrant, hashed
from dawnline.store.accounts.user_accounts import Level, UserGrant

ROLE_OF_LEVEL: dict[Level, Role] = {"viewer": "viewer", "user": "operator", "owner": "developer"}


class Credentials(NamedTuple):
    caller: Caller
    grant: TokenGrant
    session: str | None = None
    """The session's secret, if the caller has signed in."""


def of_grant(connection: Connection, grant: TokenGrant) -> Credentials | None:
    caller: Caller | None = LOCAL_ADMIN
    if grant.role == "user":
        caller = of_user(connection, grant.account or "")
    elif grant.role != "admin":
        caller = Caller(f"token {grant.name}", workflows={} if grant.workflow is None else {grant.workflow: "operator"})
    return Credentials(caller, grant) if caller else None


def of_session(connection: Connection, secret: str, now: float) -> Credentials | None:
    name = sessions.holder(connection, "session", secret, now)
    caller = of_user(connection, name) if name else None
    return Credentials(caller, TokenGrant(caller.name, "user", account=name), secret) if caller else None


def csrf_token(session: str) -> str:
    """Returns the session's CSRF token. Another site can make a browser send the cookie, but cannot read this token."""
    return hashed(f"csrf {session}")


def of_user(connection: Connection, name: str) -> Caller | None:
    """None if the user is disabled or removed."""
    if name == LOCAL_ADMIN.name:
        return LOCAL_ADMIN
    account = user_accounts.find(connection, name)
    if account is None or account.disabled:
        return None
    if account.is_admin:
        return Caller(name, is_admin=True)
    workflows: dict[int, Role] = {}
    files: dict[tuple[str, str], Role] = {}
    grants = user_accounts.grants(connection, account=name)
    for space, group in groupby(grants, lambda grant: grant.space):
        own = list(group)
        by_id = {int(each.subject): ROLE_OF_LEVEL[each.level] for each in own if each.kind == "workflow"}
        subjects = {_subject(each): ROLE_OF_LEVEL[each.level] for each in own if each.kind != "workflow"}
        folders = [subject for subject in subjects if subject.endswith("/")]
        for id_, path in user_accounts.workflow_paths(connection, space, by_id, folders).items():
            workflows[id_] = highest(by_id.get(id_), *map(subjects.get, folders_of(path))) or "viewer"
            if id_ in by_id and path:  # A pruned workflow has no path.
                subjects[path] = by_id[id_]
        files |= {(space, subject): role for subject, role in subjects.items()}
    roles = {row.space: row.role for row in user_accounts.members(connection, account=name)}
    return Caller(name, False, roles, workflows, files, frozenset(each.space for each in grants))


def _subject(grant: UserGrant) -> str:
    return f"{grant.subject}/" if grant.kind == "folder" else f"{grant.kind} {grant.subject}"
